import pytest

from tests.harness import Deltagate


@pytest.fixture
def dg(tmp_path):
    """The program on a new SQLite store."""
    with Deltagate(tmp_path) as program:
        yield program


@pytest.fixture(params=["sqlite"])
def dg_each_store(request, tmp_path):
    """The program on a new store of each kind in turn."""
    with Deltagate(tmp_path) as program:
        yield program
