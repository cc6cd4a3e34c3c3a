"""Table CDC: which records each kind of change becomes."""

import random
import sqlite3
from contextlib import closing, suppress
from datetime import datetime, timedelta, timezone

import pytest

from tests.cdc import ABR, ORDERS, THREE, TRIGGERS, WAYS, cdc_fixture, on  # noqa: F401
from tests.extractions import Database
from tests.harness import SEED


def watch_three_ways(cdc, **source):
    """After images into a table, and ABR images into one that overwrites and one that sums."""
    cdc.watch("copy", **source)
    cdc.watch("overwritten", cdc.replica.table("overwritten", update="overwrite"), **ABR, **source)
    cdc.watch("summed", **ABR, **source)

    def check(**options):
        for name in ("copy", "overwritten", "summed"):
            cdc.assert_in_step(name, **options)

    check()
    return check


@on(*WAYS)
def test_every_row_comes_once_and_then_each_insert_update_and_delete(cdc):
    cdc.sql(ORDERS, THREE)
    cdc.watch_into_files()
    assert cdc.changes("id") == [("I", 1), ("I", 2), ("I", 3)]
    assert cdc.records() == []
    cdc.sql("UPDATE t SET amount = 11 WHERE id = 1", "DELETE FROM t WHERE id = 2",
            "UPDATE t SET note = note", "INSERT INTO t VALUES (4, 'd', 40)",
            "BEGIN", "DELETE FROM t", "ROLLBACK")
    records = cdc.records()
    for record in records:
        changed = datetime.fromisoformat(record.pop("_changed_at"))
        assert abs(datetime.now(timezone.utc) - changed) < timedelta(minutes=10)
    assert records == [
        {"_seq": 4, "RECORDMODE": "", "id": 1, "note": "a", "amount": 11, "_operation": "U"},
        {"_seq": 5, "RECORDMODE": "D", "id": 2, "note": "b", "amount": 20, "_operation": "D"},
        {"_seq": 6, "RECORDMODE": "", "id": 4, "note": "d", "amount": 40, "_operation": "I"}]


@on(*WAYS)
def test_before_and_reverse_images_negate_just_the_key_figures(cdc):
    cdc.sql("CREATE TABLE t (id INTEGER PRIMARY KEY, price INTEGER, amount DECIMAL(9,2))",
            "INSERT INTO t VALUES (1, 5, 10.5), (2, 6, -0.25), (3, 7, NULL)")
    cdc.watch_into_files(**ABR)
    fields = ("RECORDMODE", "id", "price", "amount")
    assert cdc.changes(*fields) == [
        ("I", "N", 1, 5, "10.50"), ("I", "N", 2, 6, "-0.25"), ("I", "N", 3, 7, None)]
    cdc.sql("UPDATE t SET amount = 0 WHERE id = 1", "DELETE FROM t WHERE id = 2", "DELETE FROM t")
    expected = [("D", "R", 2, 6, "0.25"), ("D", "R", 3, 7, None)]
    if cdc.capture == "triggers":
        expected += [("U", "X", 1, 5, "-10.50"), ("U", "", 1, 5, "0.00"), ("D", "R", 1, 5, "0.00")]
    else:
        expected += [("D", "R", 1, 5, "-10.50")]
    assert sorted(cdc.changes(*fields), key=repr) == sorted(expected, key=repr)


@on(*TRIGGERS)
def test_many_changes_to_one_key_all_come_in_order(cdc):
    cdc.sql(ORDERS, THREE)
    cdc.watch_into_files(initial_load=False)
    check = watch_three_ways(cdc)
    cdc.sql("UPDATE t SET amount = 1 WHERE id = 3", "UPDATE t SET amount = 2 WHERE id = 1",
            "DELETE FROM t WHERE id = 3", "INSERT INTO t VALUES (3, 'c', 30)",
            "INSERT INTO t VALUES (9, 'z', 9)", "UPDATE t SET id = 8 WHERE id = 9",
            "DELETE FROM t WHERE id = 8")
    assert cdc.changes("id", "amount") == [
        ("U", 3, 1), ("U", 1, 2), ("D", 3, 1), ("I", 3, 30),
        ("I", 9, 9), ("D", 9, 9), ("I", 8, 9), ("D", 8, 9)]
    check()


@on(*WAYS)
def test_a_row_comes_as_it_enters_the_filter_and_goes_as_it_leaves(cdc):
    cdc.sql(ORDERS, THREE)
    cdc.watch_into_files(columns=["note", "id"], where=["amount >= 20"])
    assert cdc.changes("id") == [("I", 2), ("I", 3)]
    cdc.sql("UPDATE t SET amount = 25 WHERE id = 1", "UPDATE t SET amount = NULL WHERE id = 2",
            "UPDATE t SET amount = 31 WHERE id = 3", "INSERT INTO t VALUES (4, 'd', 1)")
    records = cdc.records()
    assert [(one["_operation"], one["id"]) for one in records] == [("I", 1), ("D", 2)]
    assert "amount" not in records[0]


@on(*WAYS)
def test_a_key_of_several_columns_may_change_and_null_is_not_empty_text(cdc):
    cdc.sql("CREATE TABLE t (note VARCHAR(200), amount INTEGER, id INTEGER, word VARCHAR(200), "
            "PRIMARY KEY (word, id))",
            "INSERT INTO t VALUES (NULL, 1, 1, '11'), ('', 2, 11, '1'), ('x', 3, 1, ''), "
            f"('y', 4, 1, '{'k' * 150}a'), ('z', 5, 1, '{'k' * 150}b')")
    check = watch_three_ways(cdc)
    cdc.sql("UPDATE t SET note = '' WHERE amount = 1", "UPDATE t SET note = NULL WHERE amount = 2",
            "UPDATE t SET word = 'moved' WHERE amount = 3", "UPDATE t SET id = 2 WHERE amount = 5")
    check(columns="word, id, note, amount")


@on(*WAYS)
def test_emptying_the_table_deletes_every_row(cdc):
    cdc.sql(ORDERS, THREE)
    check = watch_three_ways(cdc)
    cdc.sql("UPDATE t SET amount = 0 WHERE id = 1",
            "DELETE FROM t" if cdc.engine == "sqlite" else "TRUNCATE t",
            "INSERT INTO t VALUES (2, 'again', 7)")
    check()


@on("postgresql-triggers", "postgresql-compare", "odbc-compare")
def test_a_transaction_that_commits_after_a_later_one_is_not_missed(cdc):
    cdc.sql(ORDERS, THREE)
    cdc.watch_into_files()
    with closing(cdc.connect()) as first, closing(cdc.connect()) as second:
        for connection, statement in ((first, "INSERT INTO t VALUES (4, 'slow', 0)"),
                                      (second, "INSERT INTO t VALUES (5, 'slower', 0)")):
            connection.cursor().execute("BEGIN")
            connection.cursor().execute(statement)
        cdc.sql("INSERT INTO t VALUES (6, 'quick', 0)")
        assert cdc.changes("id") == [("I", 1), ("I", 2), ("I", 3), ("I", 6)]
        cdc.sql("UPDATE t SET amount = 1 WHERE id = 1")
        first.cursor().execute("UPDATE t SET amount = 2 WHERE id = 1")
        first.cursor().execute("COMMIT")
        assert [one for one in cdc.changes("id", "amount") if one[2] != 1] in (
            [("I", 4, 0), ("U", 1, 2)], [("U", 1, 2), ("I", 4, 0)])
        second.cursor().execute("COMMIT")
        assert cdc.changes("id") == [("I", 5)]


@on("postgresql-triggers", "postgresql-compare")
def test_keys_may_overlap_for_a_while_under_a_deferrable_constraint(cdc):
    cdc.sql("CREATE TABLE t (id int PRIMARY KEY DEFERRABLE INITIALLY DEFERRED, note text, "
            "amount int)", THREE)
    check = watch_three_ways(cdc)
    cdc.sql("UPDATE t SET id = id + 1")
    check()
    cdc.sql("BEGIN", "INSERT INTO t VALUES (2, 'twin', 5)", "DELETE FROM t WHERE note = 'twin'",
            "COMMIT", "UPDATE t SET id = 7 - id WHERE id > 2")
    check()


@on(*TRIGGERS)
def test_keys_may_overlap_while_their_unique_index_is_away(cdc):
    index = "CREATE UNIQUE INDEX ids ON t (id)"
    cdc.sql("CREATE TABLE t (id INT, note TEXT, amount INT)", index, THREE)
    check = watch_three_ways(cdc, key=["id"])
    cdc.sql("DROP INDEX ids", "INSERT INTO t VALUES (2, 'twin', 5)",
            "DELETE FROM t WHERE note = 'twin'", index)
    check()


@on(*TRIGGERS)
def test_a_trigger_of_the_application_may_change_the_same_row_again(cdc):
    steps = ["UPDATE t SET note = 'stamped' WHERE id = NEW.id AND note = 'stamp';",
             "UPDATE t SET amount = -amount WHERE id = NEW.id AND amount < 0;",
             "DELETE FROM t WHERE id = NEW.id AND note = 'undo';"]
    cdc.sql(ORDERS, THREE)
    if cdc.engine == "sqlite":
        cdc.sql(*(f"CREATE TRIGGER a_{event} AFTER {event} ON t BEGIN {' '.join(steps)} END"
                  for event in ("insert", "update")))
    else:
        cdc.sql("CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS "
                f"$$ BEGIN {' '.join(steps)} RETURN NULL; END $$",
                "CREATE TRIGGER a AFTER INSERT OR UPDATE ON t FOR EACH ROW EXECUTE FUNCTION f()")
    check = watch_three_ways(cdc)
    cdc.sql("INSERT INTO t VALUES (4, 'stamp', 1), (5, 'undo', 1)",
            "UPDATE t SET note = 'stamp' WHERE id = 1", "UPDATE t SET amount = -20 WHERE id = 2")
    check()


@on("sqlite-triggers")
@pytest.mark.parametrize("table", [
    "(id INTEGER PRIMARY KEY, note TEXT UNIQUE, amount INT)",
    "(id INT PRIMARY KEY, note TEXT COLLATE NOCASE, amount INT, UNIQUE (note))",
    "(id INT, note TEXT NOT NULL DEFAULT 'a' UNIQUE ON CONFLICT REPLACE, amount INT, "
    "PRIMARY KEY (id)) WITHOUT ROWID"])
def test_sqlite_conflict_clauses_leave_no_row_behind(cdc, table):
    chance = random.Random(SEED)
    cdc.sql(f"CREATE TABLE t {table}", THREE)
    check = watch_three_ways(cdc)

    def row():
        note = chance.choice(["NULL", *(f"'{letter}'" for letter in "abcdefghABC")])
        return f"({chance.randrange(12)}, {note}, {chance.randrange(99)})"

    for recursive in (0, 1, 0):
        with closing(cdc.connect()) as connection:
            connection.execute(f"PRAGMA recursive_triggers = {recursive}")
            connection.execute("BEGIN")
            for _ in range(chance.choice([10, 200])):
                clause = chance.choice(["OR REPLACE", "OR REPLACE", "OR IGNORE", "OR FAIL", ""])
                with suppress(sqlite3.IntegrityError):
                    connection.execute(chance.choice([
                        f"INSERT {clause} INTO t VALUES {row()}, {row()}",
                        f"INSERT INTO t VALUES {row()} ON CONFLICT (id) DO UPDATE SET amount = 1",
                        f"UPDATE {clause} t SET (id, note, amount) = {row()} WHERE id % 5 = 1",
                        f"UPDATE {clause} t SET id = id + 1 WHERE amount > 70",
                        f"DELETE FROM t WHERE id = {chance.randrange(12)}"]))
            connection.execute("COMMIT")
        check()


@on("sqlite-triggers")
def test_a_default_that_is_a_bare_word_breaks_no_write(cdc):
    cdc.sql("CREATE TABLE t (id INTEGER PRIMARY KEY, note TEXT NOT NULL UNIQUE DEFAULT none)")
    cdc.watch_into_files(initial_load=False)
    cdc.sql("INSERT INTO t (id) VALUES (1)", "REPLACE INTO t (id) VALUES (2)")
    assert cdc.changes("id", "note") == [("I", 1, "none"), ("D", 1, "none"), ("I", 2, "none")]


@on("sqlite-compare")
def test_a_computed_column_of_a_view_keeps_its_type_when_the_view_is_empty(cdc):
    cdc.sql(ORDERS, THREE, "CREATE VIEW v AS SELECT id, amount * 2 AS amount FROM t")
    cdc.watch_into_files(table="v", key=["id"], initial_load=False, **ABR)
    cdc.sql("DELETE FROM t")
    assert cdc.changes("amount") == [("D", -20), ("D", -40), ("D", -60)]


@on("sqlite-triggers")
def test_replace_through_a_second_unique_index_deletes_that_row(cdc):
    cdc.sql(ORDERS, THREE, "CREATE UNIQUE INDEX notes ON t (note)")
    cdc.watch_into_files(initial_load=False)
    cdc.sql("INSERT OR IGNORE INTO t VALUES (7, 'a', 0)", "REPLACE INTO t VALUES (NULL, 'b', 0)")
    assert cdc.changes("id", "note") == [("D", 2, "b"), ("I", 4, "b")]


@on("postgresql-triggers")
@pytest.mark.parametrize("columns", [[], ["id", "a", "c"], ["id", "d", "e"], ["id", "f"]])
def test_a_writer_needs_no_rights_on_the_log_and_its_settings_change_no_value(cdc, columns):
    values = """0.1::float8 + 0.2, 1.1, '2024-02-03', '2024-02-03 04:05:06.789+02', '\\x00ff',
        '1 day 2 hours', 12.34, '10.0.0.1', 'null', '{"b": 1,  "a": "\\u0000"}', '[0:1]={1,NULL}',
        'ab', true, E'tab\\t"q"\\\\N\\n', 1.500, '(,)', 'NULL'"""
    cdc.sql("CREATE TYPE pair AS (a int, b int)",
            "CREATE TABLE t (id int PRIMARY KEY, a float8, b real, c date, d timestamptz, e bytea, "
            "f interval, g money, h inet, i jsonb, j json, k int[], l char(5), m bool, n text, "
            "o numeric, p pair, q text)", f"INSERT INTO t VALUES (1, {values})")
    cdc.watch_into_files(**({"columns": columns} if columns else {}))
    (loaded,) = cdc.records()
    user, _ = cdc.new_user("INSERT")
    cdc.sql("CREATE SCHEMA trap", "GRANT USAGE ON SCHEMA trap TO PUBLIC",
            "CREATE FUNCTION trap.concat(text) RETURNS text LANGUAGE sql AS $$ SELECT 'wrong' $$",
            "SET session_replication_role = replica", f"SET ROLE {user}",
            "SET DateStyle = 'German'; SET TimeZone = 'Asia/Kathmandu'; SET bytea_output = escape; "
            "SET extra_float_digits = -5; SET IntervalStyle = sql_standard; "
            "SET search_path = trap, pg_catalog", f"INSERT INTO public.t VALUES (2, {values})")
    (logged,) = cdc.records()
    assert logged["id"] == 2
    assert {name for name in loaded if loaded[name] != logged[name]} == {
        "_seq", "id", "_changed_at"}
    assert cdc.sql(f"SELECT has_table_privilege('{user}', '{cdc.log('files')}', "
                   "'SELECT, INSERT, DELETE')") == [(False,)]


@on("postgresql-triggers")
def test_partitions_are_followed_as_they_come_move_rows_and_are_truncated(cdc):
    cdc.sql(f"{ORDERS} PARTITION BY RANGE (id)",
            "CREATE TABLE low PARTITION OF t FOR VALUES FROM (0) TO (10)", THREE)
    check = watch_three_ways(cdc)
    cdc.sql("CREATE TABLE high PARTITION OF t FOR VALUES FROM (10) TO (20)",
            "UPDATE t SET id = 13 WHERE id = 3")
    check()
    cdc.sql("TRUNCATE high")
    check()
    cdc.sql("ALTER TABLE t DETACH PARTITION low")
    assert "without the triggers" in cdc.stop_reason()


@on(*TRIGGERS)
def test_hostile_names_stay_names(cdc):
    table, column = "t'; DROP $$ %s \"x\" {}", "new.a\\'); --$1 ? \"{b}"
    name, cell = (text.replace('"', '""') for text in (table, column))
    cdc.sql(f'CREATE TABLE "{name}" (id INTEGER PRIMARY KEY, "{cell}" TEXT UNIQUE, o INT, day INT)')
    cdc.watch_into_files(table=table)
    cdc.records()
    cdc.sql(f"INSERT INTO \"{name}\" VALUES (1, 'x', 1, 2)",
            f'TRUNCATE "{name}"' if cdc.engine == "postgresql" else f'DELETE FROM "{name}"')
    assert cdc.changes(column, "o", "day") == [("I", "x", 1, 2), ("D", "x", 1, 2)]


@on("sqlite-triggers", "sqlite-compare")
def test_more_rows_and_changes_than_are_sorted_in_memory(cdc):
    cdc.sql("CREATE TABLE t (id INTEGER PRIMARY KEY, note TEXT, amount INTEGER)",
            "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 40000) "
            "INSERT INTO t SELECT i * 7919 % 100003 - 50000, printf('%.*c', i % 900, 'x'), i "
            "FROM n")
    cdc.watch()
    cdc.assert_in_step()
    cdc.sql("DELETE FROM t WHERE id BETWEEN 100 AND 9000", "UPDATE t SET amount = 0 WHERE id % 2",
            "UPDATE t SET note = note || note || note WHERE id < -40000",
            "UPDATE t SET id = id + 200000 WHERE id % 7 = 0")
    cdc.assert_in_step()
    assert cdc.run()["records"] == 0


@on("postgresql-triggers")
def test_changes_reach_a_receiver_a_delta_queue_and_postgresql(cdc, receiver, postgres):
    cdc.sql(ORDERS, THREE)
    cdc.dg.activate('[datasource]\nname = "ORDERS"\nupdate_mode = "additive"\nfields = ['
                    '{name = "ID", type = "INT4", key = true}, {name = "NOTE", type = "STRING"},'
                    '{name = "AMOUNT", type = "INT4"}]')
    cdc.replica = Database(postgres.database())
    cdc.watch()
    cdc.watch("rest", receiver.destination())
    cdc.watch("posted", {"type": "queue", "datasource": "ORDERS"}, **ABR)
    for change in ("SELECT 1", "UPDATE t SET amount = 5 WHERE id = 1; DELETE FROM t WHERE id = 2"):
        cdc.sql(change)
        cdc.assert_in_step()
        cdc.run("rest")
        cdc.run("posted")
    assert sorted((one["_seq"], one["_operation"], one["id"]) for one in receiver.records()) == [
        (1, "I", 1), (2, "I", 2), (3, "I", 3), (4, "U", 1), (5, "D", 2)]
    assert [(one["RECORDMODE"], one["AMOUNT"]) for one in cdc.dg.records("peek", "ORDERS")] == [
        ("N", 10), ("N", 20), ("N", 30), ("X", -10), ("", 5), ("R", -20)]
    assert "twice" in cdc.dg.refusal("run", "posted", "--reload")
