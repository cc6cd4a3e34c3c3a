import pytest

from tests.harness import Deltagate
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
