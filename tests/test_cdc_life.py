"""Table CDC from activation to removal, and what it does when the source changes under it."""

import shutil
import sqlite3
import subprocess
from contextlib import closing

import psycopg2
import pytest

from tests.cdc import ABR, ORDERS, THREE, TRIGGERS, WAYS, cdc_fixture, on  # noqa: F401
from tests.extractions import Database, refusal_to_activate
from tests.harness import BUILD, ROOT, SAMPLES
from tests.postgres import wait_until

RELOAD = "deltagate run copy --reload"


def start(cdc, **source):
    cdc.sql(ORDERS, THREE)
    cdc.watch(**source)
    cdc.run()


def add_rows(cdc, count):
    cdc.sql("INSERT INTO t VALUES " + ", ".join(f"({i}, 'n', {i})" for i in range(count)))


def assert_stops_until_reloaded(cdc, cause, **options):
    reason = cdc.stop_reason()
    assert cause in reason and RELOAD in reason
    cdc.run("copy", "--reload")
    cdc.sql("DELETE FROM t WHERE id = 3")
    cdc.assert_in_step(**options)


def choice(cdc, name, **source):
    cdc.watch(name, capture="auto", **source)
    shown = cdc.dg.json("show", name)
    assert shown["capture_reason"] in cdc.dg.run("show", name).stdout
    cdc.assert_in_step(name)
    return f"{shown['capture']}: {shown['capture_reason']}"


@on(*TRIGGERS)
def test_auto_picks_triggers_for_a_table_and_compare_for_a_view(cdc):
    cdc.sql(ORDERS, THREE, "CREATE VIEW v AS SELECT * FROM t")
    assert choice(cdc, "of_view", table="v", key=["id"]).startswith("compare: it is a view")
    assert cdc.objects() == []
    assert choice(cdc, "of_table").startswith("triggers: ")
    assert 'capture = "compare"' in refusal_to_activate(
        cdc.dg, cdc.definition("no", cdc.replica.table("no"), table="v", key=["id"]))


@on("postgresql-triggers")
def test_auto_picks_by_the_rights_of_the_user(cdc):
    cdc.sql(ORDERS, THREE)
    user, url = cdc.new_user("SELECT")
    assert choice(cdc, "reader", database=url) == "compare: the user does not own the table"
    cdc.sql(f"ALTER TABLE t OWNER TO {user}")
    assert "may not create" in choice(cdc, "owner", database=url)
    cdc.sql(f"GRANT CREATE ON SCHEMA public TO {user}")
    assert choice(cdc, "creator", database=url).startswith("triggers")
    cdc.sql("UPDATE t SET amount = 1")
    cdc.assert_in_step("creator")
    cdc.dg.run("remove", "creator")
    assert cdc.objects() == []


@on("odbc-compare", "sqlite-triggers")
def test_auto_picks_compare_where_triggers_cannot_be_had(cdc):
    cdc.sql(ORDERS, THREE)
    if cdc.engine == "sqlite":
        cdc.sql("CREATE UNIQUE INDEX folded ON t (lower(note))")
    assert ("folded" if cdc.engine == "sqlite" else "compare: ODBC") in choice(cdc, "copy")


@on("sqlite-triggers")
@pytest.mark.parametrize("source, why", [
    ({"table": "keyless"}, "`key = [...]`"),
    ({"key": ["idd"]}, "Did you mean"),
    ({"columns": ["note"]}, "is in the key"),
    ({"images": "before_after"}, "need `key_figures"),
    ({"key_figures": ["amount"]}, "goes with"),
    ({**ABR, "key_figures": ["note"]}, "only a number"),
    ({**ABR, "columns": ["id"]}, "is a key figure"),
    ({"table": "clash"}, "_operation"),
    ({"general": {"timeout": 3601}}, "3600")])
def test_a_definition_that_does_not_fit_is_refused_and_leaves_nothing(cdc, source, why):
    cdc.sql(ORDERS, "CREATE TABLE keyless (a)", "CREATE TABLE clash (a PRIMARY KEY, _operation)")
    assert why in refusal_to_activate(cdc.dg, cdc.definition("x", cdc.replica.table("x"), **source))
    assert cdc.objects() == []


@on(*WAYS)
def test_without_an_initial_load_changes_count_from_the_activation(cdc):
    cdc.sql(ORDERS, THREE)
    cdc.watch_into_files(initial_load=False)
    cdc.sql("DELETE FROM t WHERE id = 1", "INSERT INTO t VALUES (4, 'd', 40)")
    cdc.watch_into_files(initial_load=False, package_size=7)
    assert cdc.changes("id") == [("D", 1), ("I", 4)]


@on("sqlite-triggers", "sqlite-compare")
@pytest.mark.parametrize("size, packages", [(None, 2), (20000, 3), (0, 1)])
def test_the_load_comes_in_packages(cdc, size, packages):
    cdc.sql(ORDERS)
    add_rows(cdc, 50001)
    cdc.watch_into_files(**({} if size is None else {"package_size": size}))
    job = cdc.run("files")
    assert (job["records"], job["packages"]) == (50001, packages)


@on("sqlite-triggers")
def test_max_records_leaves_the_rest_waiting_and_never_parts_two_images(cdc):
    cdc.sql(ORDERS, THREE)
    cdc.watch_into_files(max_records=3, **ABR)
    assert len(cdc.records()) == 3
    cdc.sql("UPDATE t SET amount = 0")
    assert [one["RECORDMODE"] for one in cdc.records()] == ["X", "", "X", ""]
    assert cdc.status("files")["lag"] == 2
    assert "--force" in cdc.dg.refusal("remove", "files")
    assert [one["RECORDMODE"] for one in cdc.records()] == ["X", ""]


@on("postgresql-triggers")
def test_a_gateway_loads_in_the_background_and_gives_up_when_nothing_moves(cdc):
    cdc.sql(ORDERS, THREE)
    cdc.watch(general={"background": True, "timeout": 1})
    cdc.dg.serve()

    def ended():
        job = cdc.run()["job"]
        wait_until(lambda: cdc.dg.json("jobs", job)["state"] not in ("queued", "running"))
        return cdc.dg.json("jobs", job)

    with closing(cdc.connect()) as blocker:
        blocker.cursor().execute("BEGIN; LOCK TABLE t")
        assert "progress" in ended()["error"]
    cdc.watch(general={"background": True})
    assert ended()["records"] == 3


@on(*TRIGGERS)
def test_status_shows_what_waits_and_the_log_is_cleared_once_the_store_has_it(cdc, receiver):
    cdc.sql(ORDERS, THREE)
    cdc.watch(destination=receiver.destination())
    cdc.run()
    cdc.sql("UPDATE t SET amount = 0", "INSERT INTO t VALUES (4, 'd', 1)")
    assert (cdc.status()["waiting"], cdc.status()["lag"]) == (4, 0)
    receiver.answer = lambda post: (400, "not today", {})
    assert "not today" in cdc.dg.refusal("run", "copy")
    assert (cdc.status()["waiting"], cdc.status()["lag"]) == (0, 4)
    assert cdc.sql(f"SELECT count(*) FROM {cdc.log()}") == [(0,)]
    receiver.answer = lambda post: (200, "", {})
    assert cdc.run()["records"] == 4
    assert cdc.dg.json("verify")["records"] == 0


@on(*WAYS)
def test_a_reload_leaves_no_stale_or_doubled_row(cdc):
    start(cdc, **ABR)
    cdc.sql("DELETE FROM t WHERE id = 1", "UPDATE t SET amount = amount + 1")
    cdc.run("copy", "--max-records", 1)
    cdc.sql("INSERT INTO t VALUES (4, 'd', 40)")
    assert cdc.run("copy", "--reload")["records"] == 3
    cdc.sql("DELETE FROM t WHERE id = 2")
    cdc.assert_in_step()


@on(*TRIGGERS)
def test_another_selection_needs_a_reload_which_replaces_the_triggers(cdc):
    start(cdc)
    before = cdc.objects()
    cdc.watch(where=["amount > 10"])
    assert "--reload" in cdc.stop_reason()
    cdc.sql("UPDATE t SET note = 'meanwhile'")
    cdc.watch()
    cdc.assert_in_step()
    cdc.watch(columns=["id", "amount"], where=["amount > 10"])
    cdc.run("copy", "--reload")
    cdc.assert_in_step(columns="id, amount", where="WHERE amount > 10")
    assert len(cdc.objects()) == len(before) and not set(cdc.objects()) & set(before)
    cdc.watch(capture="compare")
    cdc.run("copy", "--reload")
    assert cdc.objects() == []


@on(*TRIGGERS)
def test_two_extractions_watch_one_table_and_each_takes_its_own_objects_out(cdc):
    start(cdc)
    entries = cdc.dg.json("verify")["entries"]
    cdc.watch("second")
    cdc.sql("UPDATE t SET amount = 1 WHERE id = 1")
    cdc.assert_in_step("second")
    cdc.sql("DELETE FROM t WHERE id = 2")
    cdc.assert_in_step("second")
    cdc.dg.run("remove", "second")
    assert cdc.dg.json("verify")["entries"] == entries
    cdc.sql("INSERT INTO t VALUES (4, 'd', 40)")
    cdc.assert_in_step()
    cdc.dg.run("remove", "copy")
    assert cdc.objects() == []
    cdc.sql("DELETE FROM t")


@on("sqlite-triggers")
def test_a_source_that_is_out_of_reach_is_reported_and_removed_only_by_force(cdc):
    start(cdc)
    shutil.move(cdc.url, cdc.url + ".moved")
    assert "source.sqlite" in cdc.status()["source_error"]
    assert "--force" in cdc.dg.refusal("remove", "copy")
    assert "deltagate_copy_" in cdc.dg.run("remove", "copy", "--force").stderr


@on(*WAYS)
@pytest.mark.parametrize("change", ["added", "dropped", "retyped"])
def test_a_change_of_a_column_stops_just_the_jobs_that_read_it(cdc, change):
    start(cdc)
    cdc.watch("narrow", columns=["id", "amount"])
    cdc.run("narrow")
    drop, add = "ALTER TABLE t DROP COLUMN note", "ALTER TABLE t ADD COLUMN {} INTEGER"
    retype = {"sqlite": [drop, add.format("note")],
              "postgresql": ["ALTER TABLE t ALTER note TYPE int USING length(note)"],
              "odbc": ["UPDATE t SET note = '1'", "ALTER TABLE t MODIFY note INTEGER"]}[cdc.engine]
    statements, cause, columns = {
        "added": ([add.format("more")], '"more" is new', "id, note, amount, more"),
        "dropped": ([drop], '"note" is gone', "id, amount"),
        "retyped": (retype, '"note" has another type', "id, note, amount")}[change]
    cdc.sql("UPDATE t SET amount = 1 WHERE id = 1", *statements,
            "INSERT INTO t (id, amount) VALUES (4, 40)", "UPDATE t SET amount = amount + 1",
            "DELETE FROM t WHERE id = 2")
    cdc.assert_in_step("narrow", columns="id, amount")
    assert_stops_until_reloaded(cdc, cause, columns=columns)


@pytest.mark.parametrize("cdc, statements, cause", [
    ("sqlite-triggers", ["DROP TRIGGER {}_update", "{write}"], "dropped"),
    ("sqlite-triggers", ["ALTER TABLE t RENAME TO old", ORDERS, THREE, "{write}"], "dropped"),
    ("sqlite-triggers", ["ALTER TABLE t DROP amount", "ALTER TABLE t ADD amount INTEGER"],
     "without the triggers"),
    ("sqlite-triggers", ["CREATE UNIQUE INDEX notes ON t (note)",
                         "REPLACE INTO t VALUES (9, 'a', 0)"], "without the triggers"),
    ("postgresql-triggers", ["DROP TRIGGER {} ON t", "{write}"], "dropped"),
    ("postgresql-triggers", ["DROP TABLE {}_log CASCADE", "{write}"], "dropped"),
    ("postgresql-triggers", ["{write}", "TRUNCATE {}_log"], "without the triggers"),
    ("postgresql-triggers", ["ALTER TABLE t DISABLE TRIGGER ALL", "{write}",
                             "ALTER TABLE t ENABLE TRIGGER ALL"], "disabled"),
    ("postgresql-triggers", ["ALTER TABLE t DISABLE TRIGGER {}", "{write}",
                             "ALTER TABLE t ENABLE ALWAYS TRIGGER {}"], "without the triggers"),
    ("postgresql-triggers", ["ALTER SCHEMA public RENAME TO away", "SET search_path = away",
                             "{write}", "ALTER SCHEMA away RENAME TO public"], "without the"),
    ("postgresql-triggers", ["DROP TRIGGER {}_truncate ON t", "TRUNCATE t"], "without the"),
    ("postgresql-triggers", ["ALTER TABLE t ALTER amount TYPE int USING amount * 2"], "without"),
    ("postgresql-triggers", ["ALTER TABLE t RENAME note TO n", "{write}",
                             "ALTER TABLE t RENAME n TO note"], "could not read"),
], indirect=["cdc"])
def test_a_job_never_goes_on_when_changes_have_passed_the_triggers_by(cdc, statements, cause):
    start(cdc)
    name = cdc.log().removesuffix("_log")
    cdc.sql(*(one.format(name, write="UPDATE t SET amount = 7") for one in statements))
    assert_stops_until_reloaded(cdc, cause)


@on(*TRIGGERS)
def test_the_table_is_read_only_after_something_that_could_have_hidden_changes(cdc):
    def reads_table():
        cdc.sql("UPDATE t SET amount = amount + 1 WHERE id = 1")
        log = cdc.dg.run("jobs", cdc.run()["job"]).stdout
        cdc.assert_in_step()
        return "whole table" in log

    start(cdc)
    assert not reads_table()
    cdc.sql("CREATE UNIQUE INDEX notes ON t (note)",
            "VACUUM" if cdc.engine == "sqlite" else "VACUUM FULL t")
    assert reads_table()
    if cdc.engine == "sqlite":
        cdc.sql("REPLACE INTO t VALUES (9, 'b', 0)")
    assert not reads_table()


@on("sqlite-triggers")
def test_a_new_index_that_triggers_cannot_serve_stops_the_job_and_a_reload_compares(cdc):
    start(cdc, capture="auto")
    cdc.sql("CREATE UNIQUE INDEX part ON t (note) WHERE amount")
    assert_stops_until_reloaded(cdc, "partial")
    assert cdc.objects() == []


@on("postgresql-triggers")
def test_the_log_cannot_be_dropped_from_under_the_writers(cdc):
    start(cdc)
    with pytest.raises(psycopg2.errors.DependentObjectsStillExist):
        cdc.sql(f"DROP TABLE {cdc.log()}")


@on(*TRIGGERS)
def test_a_restored_store_stops_the_job(cdc):
    cdc.sql(ORDERS, THREE)
    cdc.watch(destination={"type": "file", "directory": "out"})
    cdc.run()
    cdc.dg.run("backup", "old.db")
    cdc.sql("DELETE FROM t WHERE id = 1")
    cdc.run()
    cdc.dg.environment["DELTAGATE_STORE"] = "old.db"
    assert "restored" in cdc.stop_reason()
    assert cdc.run("copy", "--reload")["records"] == 2


@on("sqlite-triggers")
def test_a_restored_source_stops_the_job(cdc):
    start(cdc)
    with closing(cdc.connect()) as source, closing(sqlite3.connect(":memory:")) as backup:
        source.backup(backup)
        cdc.sql("DELETE FROM t WHERE id = 1")
        cdc.run()
        backup.backup(source)
    assert_stops_until_reloaded(cdc, "cannot be followed")


@on(*WAYS)
def test_a_key_that_is_not_unique_stops_the_job_until_the_rows_are_mended(cdc):
    cdc.sql("CREATE TABLE t (id INTEGER, note VARCHAR(20), amount INTEGER)", THREE,
            "INSERT INTO t VALUES (2, 'twin', 0), (NULL, 'no key', 0)")
    cdc.watch(key=["id"])
    assert 'not unique: several rows have id = "2"' in cdc.stop_reason()
    cdc.sql("DELETE FROM t WHERE note = 'twin'")
    cdc.assert_in_step()
    for twin, shown in (("3", '"3"'), ("NULL", "null")):
        cdc.sql(f"INSERT INTO t VALUES ({twin}, 'twin', 0)", "UPDATE t SET amount = amount + 1")
        assert f"id = {shown}" in cdc.stop_reason()
        cdc.sql("DELETE FROM t WHERE note = 'twin'")
        cdc.assert_in_step()


@on("sqlite-triggers")
def test_a_logged_value_that_its_column_cannot_hold_stops_the_job(cdc):
    start(cdc)
    cdc.sql("UPDATE t SET amount = 'many' WHERE id = 1", "UPDATE t SET amount = 1")
    assert_stops_until_reloaded(cdc, '"many"')


def test_the_sample_runs_as_the_manual_says(dg):
    shutil.copytree(SAMPLES / "cdc", dg.folder, dirs_exist_ok=True)
    script = (ROOT / "docs/cdc.md").read_text().split("```sh\n")[1].split("```")[0]
    done = subprocess.run(["sh", "-ec", script], cwd=dg.folder, capture_output=True, text=True,
                          env={**dg.environment, "PATH": f"{BUILD}:{dg.environment['PATH']}"})
    assert done.returncode == 0, done.stderr
    assert "DE|35.50\nFR|80.25\n" in done.stdout
    assert Database(dg.folder / "warehouse.sqlite").sql("SELECT id, status FROM orders") == [
        (1, "paid"), (2, "open"), (3, "open")]
