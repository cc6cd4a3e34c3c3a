import pytest

from tests.extractions import Database, Receiver
from tests.harness import Deltagate
from tests.mariadb import MariaDb
from tests.postgres import Postgres


@pytest.fixture(scope="session")
def postgres():
    """A server that tests share: `postgres.database()` gives the URL of a new database."""
    with Postgres(fsync="off") as server:
        yield server


@pytest.fixture
def dg(tmp_path):
    """The program on a new SQLite store."""
    with Deltagate(tmp_path) as program:
        yield program


@pytest.fixture(params=["sqlite", "postgresql"])
def dg_each_store(request, tmp_path):
    """The program on a new store of each kind in turn."""
    url = request.getfixturevalue("postgres").database() if request.param == "postgresql" else None
    with Deltagate(tmp_path, url) as program:
        yield program


@pytest.fixture(scope="session")
def mariadb():
    with MariaDb() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def each_database(request, tmp_path):
    """A user's database of each kind that can be written."""
    if request.param == "sqlite":
        return Database(tmp_path / "user.sqlite")
    return Database(request.getfixturevalue("postgres").database())


@pytest.fixture
def receiver():
    with Receiver() as server:
        yield server
