"""A store of each released format opens whole. The dumps in stores/ are never made again."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.api import basic
from tests.soap import item, message, post

MANY = message("LEDGER", "".join(item(ID=i, AMOUNT=f"{i}.5", NOTE="ä" * i) for i in range(2, 131)),
               "many")


@pytest.mark.parametrize("dump", ["format-1.sql"])
def test_a_released_store_keeps_its_records_ids_subscribers_users_and_rejects(dg, dump):
    with closing(sqlite3.connect(dg.store)) as store:
        store.executescript((Path(__file__).parent / "stores" / dump).read_text())
    assert dg.json("verify")["faults"] == 0
    assert dg.records("peek", "LEDGER") == [
        {"_seq": 1, "RECORDMODE": "R", "ID": 1, "AMOUNT": "-0.10", "NOTE": None},
        *({"_seq": i, "RECORDMODE": "", "ID": i, "AMOUNT": f"{i}.50", "NOTE": "ä" * i}
          for i in range(2, 131))]
    assert [record["ID"] for record in dg.records("pull", "LEDGER", "audit")] == [2, 3]
    assert [one["name"] for one in dg.json("list")["extractions"]] == ["onward"]
    assert "<AMOUNT>0.001</AMOUNT>" in dg.run("rejects", 1).stdout
    # Before any gateway runs, which would forget an ID and a reject of this age.
    assert "Nothing was new" in dg.refusal("push", "LEDGER", dg.write("many.xml", MANY))
    assert post(dg.serve(), message("LEDGER", item(ID=131)),
                basic("erp", "a password")).receipt == (1, 131, 131, False)
