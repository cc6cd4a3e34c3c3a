"""Delta queues into tables, files and other queues."""

import json
import os
import random
import shutil
import time
from collections import Counter
from decimal import Decimal

import pytest

from tests.extractions import Database, definition, extraction, post, queue, refusal_to_activate
from tests.harness import SEED

FILES = {"type": "file", "directory": "out"}


def orders(name="ORDERS", additive=True, amount=(15, 2), more=(), **settings):
    return definition(datasource={
        "name": name, **({"update_mode": "additive"} if additive else {"deletions": True}),
        **settings, "fields": [
            {"name": "PLANT", "type": "CHAR", "length": 4, "key": True},
            {"name": "ID", "type": "INT4", "key": True},
            {"name": "LAND", "type": "CHAR", "length": 2, "selectable": True},
            {"name": "AMOUNT", "type": "DEC", "length": amount[0], "decimals": amount[1]}, *more]})


def order(number, amount, mode="", land="DE", plant="A"):
    return {"RECORDMODE": mode, "PLANT": plant, "ID": number, "LAND": land, "AMOUNT": str(amount)}


def rows(database, table, columns='"PLANT", "ID", "LAND", "AMOUNT"'):
    """With the last column as an exact number."""
    return Counter((*row[:-1], Decimal(str(row[-1])))
                   for row in database.sql(f"SELECT {columns} FROM {table}"))


def amounts(database, table="copy"):
    return sorted(row[-1] for row in rows(database, table).elements())


def lines(folder):
    return [json.loads(line) for file in sorted(folder.glob("*.jsonl"))
            for line in file.read_text().splitlines()]


def kill_at_work(dg, name, seconds):
    """Counts from when the job is under way, as its third thread shows."""
    job = dg.start("run", name)
    while job.poll() is None and len(os.listdir(f"/proc/{job.pid}/task")) < 3:
        time.sleep(0.001)
    time.sleep(seconds)
    job.kill()
    job.wait()


class History:
    """A source system that changes its orders at random, and says so in AIMD or ABR."""

    def __init__(self, additive):
        self.chance = random.Random(SEED)
        self.additive = additive
        self.orders = {}
        self.sent = 0

    def change(self):
        chance = self.chance
        plant, number = key = chance.choice(["A", "a", ""]), chance.choice([None, *range(15)])

        def image(mode, land, amount):
            return order("" if number is None else number, amount, mode, land, plant)

        before = self.orders.pop(key, None)
        if before and chance.random() < 0.25:
            return [image("R", before[0], -before[1]) if self.additive else image("D", None, "")]
        after = self.orders[key] = (chance.choice(["DE", "FR", None]),
                                    Decimal(chance.randrange(-10**12, 10**12)) / 100)
        if not self.additive:
            return [image("", *after)]
        return [image("X", before[0], -before[1]), image("", *after)] if before else [
            image(chance.choice("NA"), *after)]

    def message(self):
        records = [one for _ in range(self.chance.randrange(1, 40)) for one in self.change()]
        self.sent += len(records)
        return records

    def table(self, lands=("DE", "FR", None)):
        return Counter((*key, *value) for key, value in self.orders.items() if value[0] in lands)

    def totals(self, lands=("DE", "FR", None)):
        return Counter((land, len(found), sum(found)) for land in lands
                       if (found := [one[1] for one in self.orders.values() if one[0] == land]))


@pytest.mark.parametrize("dg_each_store, each_database",
                         [("sqlite", "sqlite"), ("postgresql", "postgresql")], indirect=True)
@pytest.mark.parametrize("additive", [False, True], ids=["AIM", "ABR"])
def test_random_histories_match_a_model_though_jobs_are_killed(
        dg_each_store, each_database, additive):
    dg, database, history = dg_each_store, each_database, History(additive)
    german = {"where": "LAND = 'DE'"}
    targets = {"copy": ({}, database.table("copy", update="overwrite")),
               "german": (german, database.table("german", update="overwrite")),
               "journal": ({}, database.table("journal", key=[])),
               "files": ({}, FILES), "relay": ({}, queue("MIRROR"))}
    if additive:
        targets |= {"summed": ({}, database.table("summed")),
                    "totals": ({}, database.table("totals", key=["LAND"])),
                    "german_totals": (german, database.table("german_totals", key=["LAND"]))}
    dg.activate(orders(additive=additive))
    dg.activate(orders("MIRROR", additive))
    for name, (selection, destination) in targets.items():
        dg.activate(extraction(name, queue("ORDERS", package_size=1, **selection), destination))

    for _ in range(3):
        for _ in range(8):
            post(dg, "ORDERS", history.message())
        for name in targets:
            dg.run("run", name, "--max-records", 1)
            for _ in range(2):
                kill_at_work(dg, name, 0.05 * history.chance.random() ** 3)
            dg.run("run", name)
        assert rows(database, "copy") == history.table()
        assert rows(database, "german") == history.table(["DE"])
        if additive:
            assert rows(database, "summed") == history.table()
            assert rows(database, "totals", '"LAND", _count, "AMOUNT"') == history.totals()
            assert rows(database, "german_totals", '"LAND", _count, "AMOUNT"') == history.totals(
                ["DE"])
    killed = [job for job in dg.json("jobs", "--limit", 999)["jobs"] if job["state"] == "failed"]
    assert killed and all("process died" in job["error"] for job in killed)
    sent = dg.records("peek", "ORDERS")
    assert len(sent) == history.sent
    assert lines(dg.folder / "out") == sent == dg.records("peek", "MIRROR")
    assert database.sql('SELECT _seq, "RECORDMODE" FROM journal ORDER BY 1') == [
        (one["_seq"], one["RECORDMODE"]) for one in sent]


def test_additive_images_add_to_an_overwritten_row_and_keep_its_other_fields(dg, each_database):
    dg.activate(orders() + extraction("copy", queue("ORDERS", package_size=1),
                                      each_database.table("copy", update="overwrite")))
    post(dg, "ORDERS", [order(1, "1.10"), order(2, ""), order(3, 5), order(3, 1, "A", "FR")])
    post(dg, "ORDERS", [order(1, "2.20", "A", "FR"), order(2, 4, "A"), order(1, "", "A")])
    assert dg.json("run", "copy")["packages"] == 2
    assert rows(each_database, "copy") == Counter(
        [("A", 1, "DE", Decimal("3.3")), ("A", 2, "DE", 4), ("A", 3, "DE", 6)])


def test_a_key_that_comes_again_while_a_table_is_loaded_replaces_its_row(dg, each_database):
    dg.activate(orders(additive=False)
                + extraction("copy", queue("ORDERS", package_size=1), each_database.table("copy")))
    for message in ([order(1, 1)], [order(2, 2)], [order(3, 3), order(1, 10)], [order(2, 20)]):
        post(dg, "ORDERS", message)
    dg.run("run", "copy")
    assert amounts(each_database) == [3, 10, 20]


def test_sums_are_exact_to_31_digits_and_an_overflow_is_an_error(dg, each_database):
    dg.activate(orders(amount=(31, 2)) + extraction(
        "totals", queue("ORDERS"), each_database.table("totals", key=["LAND"])))
    post(dg, "ORDERS", [order(1, "9" * 29 + ".97"), order(2, "0.01"), order(3, "")])
    dg.run("run", "totals")
    post(dg, "ORDERS", [order(4, "0.01")])
    dg.run("run", "totals")
    post(dg, "ORDERS", [order(5, 1, land="FR"), order(6, "0.01")])
    assert "overflows" in dg.refusal("run", "totals")
    assert rows(each_database, "totals", '_count, "AMOUNT"') == {(4, Decimal("9" * 29 + ".99")): 1}


def test_a_row_of_doubles_goes_when_all_its_records_are_taken_back(dg, each_database):
    dg.activate(orders(more=[{"name": "KG", "type": "FLTP"}]) + extraction(
        "totals", queue("ORDERS"), each_database.table("totals", key=["LAND"], sum=["KG"])))
    post(dg, "ORDERS", [{**order(1, 1), "KG": 0.1}, {**order(2, 1), "KG": 0.2}])
    dg.run("run", "totals")
    assert each_database.sql("SELECT * FROM totals") == [("DE", 0.3, 2)]
    post(dg, "ORDERS", [{**order(1, -1, "R"), "KG": -0.1}, {**order(2, -1, "R"), "KG": -0.2}])
    dg.run("run", "totals")
    assert each_database.sql("SELECT * FROM totals") == []


def test_a_table_widens_with_its_datasource(dg, each_database):
    dg.activate(orders(additive=False, amount=(5, 2))
                + extraction("copy", queue("ORDERS"), each_database.table("copy")))
    post(dg, "ORDERS", [order(1, "0.07")])
    dg.run("run", "copy")
    dg.activate(orders(additive=False, amount=(25, 4), more=[{"name": "AT", "type": "UTCLONG"}]))
    wide = "123456789012345678901.0001"
    post(dg, "ORDERS", [{**order(2, wide), "AT": "2024-02-29T08:26:00.123456Z"}])
    dg.run("run", "copy")
    assert amounts(each_database) == [Decimal("0.07"), Decimal(wide)]
    assert each_database.sql('SELECT count("AT") FROM copy') == [(1,)]


def test_postgresql_is_never_left_to_round_a_fraction_of_a_second(dg, postgres):
    database, instant = Database(postgres.database()), "2024-02-29T08:26:00.1234567Z"
    dg.activate(orders(more=[{"name": "AT", "type": "UTCLONG"}])
                + extraction("copy", queue("ORDERS"), database.table("copy")))
    dg.run("run", "copy")
    post(dg, "ORDERS", [{**order(1, 1), "AT": instant}])
    assert "or the type text" in dg.refusal("run", "copy")
    database.sql('ALTER TABLE copy ALTER "AT" TYPE text')
    dg.run("run", "copy")
    assert database.sql('SELECT "AT" FROM copy') == [(instant,)]


@pytest.fixture
def copy(dg, tmp_path):
    """A database whose table `copy` sums ORDERS, and has the amount 1 so far."""
    database = Database(tmp_path / "user.sqlite")
    dg.activate(orders() + extraction("copy", queue("ORDERS"), database.table("copy")))
    post(dg, "ORDERS", [order(1, 1)])
    dg.run("run", "copy")
    return database


def test_no_override_and_no_other_command_moves_an_extractions_position(dg, copy):
    post(dg, "ORDERS", [order(1, 2), order(1, 4)])
    post(dg, "ORDERS", [order(1, 8)])
    assert "would be lost" in dg.refusal("run", "copy", "--where", "LAND = 'FR'")
    for command in (["pull"], ["rewind", "--to", 1], ["unsubscribe"]):
        assert "belongs to the extraction" in dg.refusal(command[0], "ORDERS", "copy", *command[1:])
    assert dg.json("run", "copy", "--max-records", 1)["records"] == 2
    assert [one["_seq"] for one in dg.records("peek", "copy")] == [4]
    assert dg.json("status", "copy")["extractions"][0]["lag"] == 1
    assert "not delivered 1 records" in dg.refusal("remove", "copy")
    dg.run("run", "copy")
    assert amounts(copy) == [15]
    dg.run("remove", "copy")
    assert dg.json("status")["datasources"][0]["subscribers"] == dg.json("jobs")["jobs"] == []


def test_a_changed_selection_needs_a_reload_which_leaves_no_stale_row(dg, copy):
    post(dg, "ORDERS", [order(2, 2, land="FR")])
    french = extraction("copy", queue("ORDERS", where="LAND = 'FR'"), copy.table("copy"))
    assert "needs --reload" in dg.activate(french).stdout
    assert "--reload" in dg.refusal("run", "copy")
    dg.activate(extraction("copy", queue("ORDERS", package_size=9), copy.table("copy"), every="1d"))
    dg.run("run", "copy")
    assert amounts(copy) == [1, 2]
    dg.activate(french)
    dg.run("run", "copy", "--reload")
    assert amounts(copy) == [2]


def restore(dg, backup):
    for file in dg.folder.glob("store.db*"):
        file.unlink()
    shutil.copy(backup, dg.store)


def test_a_restored_store_doubles_nothing_and_skips_nothing(dg, copy, tmp_path):
    dg.activate(extraction("files", queue("ORDERS"), FILES))
    post(dg, "ORDERS", [order(1, 2)])
    dg.run("backup", "backup.db")
    for _ in range(2):
        dg.run("run", "copy")
        dg.run("run", "files")
        assert amounts(copy) == [3] and len(lines(tmp_path / "out")) == 2
        restore(dg, tmp_path / "backup.db")
    post(dg, "ORDERS", [order(1, 4)])
    dg.run("run", "copy")
    dg.run("run", "files")
    assert amounts(copy) == [7] and len(lines(tmp_path / "out")) == 3

    restore(dg, tmp_path / "backup.db")
    for _ in range(2):  # the queue is too short, and then has another message at that _seq
        assert "no longer knows" in dg.refusal("run", "copy")
        assert "no longer knows" in dg.refusal("run", "files")
        post(dg, "ORDERS", [order(1, 100)])
    assert amounts(copy) == [7]
    dg.run("run", "copy", "--reload")
    assert amounts(copy) == [203]


def test_a_restored_or_dropped_table_catches_up(dg, copy, tmp_path):
    shutil.copy(copy.url, tmp_path / "earlier")
    post(dg, "ORDERS", [order(1, 2)])
    dg.run("run", "copy")
    shutil.copy(tmp_path / "earlier", copy.url)
    assert dg.json("run", "copy")["records"] == 1
    copy.sql("DROP TABLE copy")
    assert dg.json("run", "copy")["records"] == 2
    assert amounts(copy) == [3]


def test_records_that_are_gone_stop_a_reload_before_it_empties_the_table(dg, copy):
    dg.activate(orders(retention="0s"))
    dg.run("run", "copy")
    assert "are gone" in dg.refusal("run", "copy", "--reload")
    assert "are gone" in refusal_to_activate(dg, extraction("late", queue("ORDERS"), FILES))
    post(dg, "ORDERS", [order(1, 2)])
    dg.run("run", "copy")
    assert amounts(copy) == [3]
    copy.sql("DROP TABLE copy")
    assert "no longer knows" in dg.refusal("run", "copy")


def test_an_abr_queue_refuses_a_reload(dg, copy):
    dg.activate(orders("MIRROR") + extraction("relay", queue("ORDERS"), queue("MIRROR")))
    dg.run("run", "relay")
    assert "count records twice" in dg.refusal("run", "relay", "--reload")
    dg.run("run", "relay")
    assert len(dg.records("peek", "MIRROR")) == 1


@pytest.mark.parametrize("source, destination, cause", [
    (queue("ORDERS"), queue("ORDERS"), "feed itself"),
    (queue("ORDERS"), queue("STATES"), "additive"),
    (queue("STATES"), queue("ORDERS"), "twice"), (queue("STATES"), {"update": "sum"}, "ABR"),
    (queue("STATES"), {"key": ["LAND"]}, "ABR"), (queue("ORDERS"), {"key": ["AMOUNT"]}, "negate"),
    (queue("ORDERS"), {"key": ["LAND"], "update": "overwrite"}, "cannot be overwritten"),
    (queue("ORDERS"), {"key": ["LAND"], "sum": ["ID"]}, "not a key figure"),
    (queue("ORDERS", columns=["ID", "AMOUNT"]), {}, "part of the key")])
def test_activation_refuses_a_pair_that_makes_no_sense(dg, source, destination, cause):
    dg.activate(orders())
    dg.activate(orders("STATES", additive=False))
    if "type" not in destination:
        destination = Database("x.sqlite").table("t", **destination)
    assert cause in refusal_to_activate(dg, extraction("x", source, destination))
