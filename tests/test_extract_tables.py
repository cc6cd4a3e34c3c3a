"""Tables and views as sources, and whole tables in destinations."""

import csv
import random
from decimal import Decimal

import pytest

from tests.extractions import Database, definition, extraction, queue, refusal_to_activate
from tests.harness import SEED

FILES = {"type": "file", "directory": "out"}
TEXT = "tab\tline\nreturn\r back\\N 'quote\" äß 東京 😀 "
POSTGRES_VALUES = [
    ("smallint", "-32768", -32768), ("bigint", "9223372036854775807", 2**63 - 1),
    ("numeric(31,2)", "-12345678901234567890123456789.10", "-12345678901234567890123456789.10"),
    ("numeric(10,2)", "0.1", "0.10"), ("numeric", "1.50e-20", "0.0000000000000000000150"),
    ("money", "1234.5", "1234.50"), ("real", "0.1", 0.1),
    ("float8", "0.30000000000000004", 0.30000000000000004), ("boolean", "no", False),
    ("text", TEXT, TEXT), ("varchar(5)", "007 ", "007 "), ("char(5)", "ab", "ab"), ("text", "", ""),
    ("bytea", "\\x00ff5c", "AP9c"), ("bytea", "", ""), ("date", "0001-01-01", "0001-01-01"),
    ("time", "23:59:59.000001", "23:59:59.000001"),
    ("timestamp", "2024-02-29 08:26:00.5", "2024-02-29T08:26:00.5"),
    ("timestamptz", "2024-02-29 00:26:00+01", "2024-02-28T23:26:00Z"),
    ("interval", "1 day 2 hours", "P1DT2H"), ("jsonb", '{"a": [1]}', '{"a": [1]}'),
    ("int[]", "{1,NULL}", "{1,NULL}"),
    ("uuid", "A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11")]
MARIADB_VALUES = [
    ("tinyint", -128, -128), ("int unsigned", 2**32 - 1, 2**32 - 1), ("bigint", -2**63, -2**63),
    ("bigint unsigned", 2**64 - 1, str(2**64 - 1)), ("bit(1)", 1, True),
    ("decimal(65,30)", Decimal("9" * 35 + "." + "1" * 30), "9" * 35 + "." + "1" * 30),
    ("decimal(5,2)", "-0.5", "-0.50"), ("float", 0.1234567, 0.1234567),
    ("double", 0.30000000000000004, 0.30000000000000004), ("varchar(60)", TEXT, TEXT),
    ("char(5)", "ab", "ab"), ("longtext", TEXT * 2000, TEXT * 2000), ("text", "", ""),
    ("varchar(3)", "a\0b", "a\0b"), ("mediumblob", b"\0\0\0" * 9000, "AAAA" * 9000),
    ("varbinary(4)", b"", ""), ("date", "9999-12-31", "9999-12-31"), ("date", "0000-00-00", None),
    ("time(6)", "08:26:00.000001", "08:26:00.000001"), ("year", 2024, 2024),
    ("datetime(6)", "2024-02-29 08:26:00.123456", "2024-02-29T08:26:00.123456"),
    ("enum('b','a')", "a", "a"), ("json", '{"a": 1}', '{"a": 1}'), ("int(5) zerofill", 42, 42),
    ("varchar(3) collate utf8mb4_bin", "ä", "ä"), ("varchar(3) character set latin1", "ä€", "ä€"),
    ("decimal(4,1) unsigned", "999.9", "999.9"), ("bit(8)", 255, "/w==")]


def read(dg, source, *options):
    dg.activate(extraction("look", source, FILES))
    return dg.records("peek", "look", *options)


def copy(dg, source, destination):
    dg.activate(extraction("copy", source, destination))
    return dg.json("run", "copy")


def table_of(values):
    """The statements for a row of these values and a row of nulls, and what they read as."""
    columns = ", ".join(f"c{i} {kind}" for i, (kind, _, _) in enumerate(values))
    return (f"CREATE TABLE every (id int PRIMARY KEY, {columns})",
            f"INSERT INTO every VALUES (1{', %s' * len(values)}), (2{', NULL' * len(values)})",
            [{"id": 1, **{f"c{i}": value[2] for i, value in enumerate(values)}},
             {"id": 2, **{f"c{i}": None for i in range(len(values))}}])


def test_every_postgresql_type_goes_to_sqlite_and_back_exactly(dg, postgres, tmp_path):
    server, file = Database(postgres.database()), Database(tmp_path / "copy.sqlite")
    create, insert, expected = table_of(POSTGRES_VALUES)
    server.sql(create)
    server.sql(insert, [value[1] for value in POSTGRES_VALUES])
    name = server.url.rsplit("/", 1)[1]
    for setting in ("DateStyle = German", "TimeZone = 'Asia/Tokyo'", "extra_float_digits = 0"):
        server.sql(f"ALTER DATABASE {name} SET {setting}")
    assert read(dg, server.table("public.every")) == expected
    copy(dg, server.table("EVERY"), file.table("every"))
    assert read(dg, file.table("every")) == expected
    copy(dg, file.table("every"), server.table("back"))
    assert read(dg, server.table("back")) == expected


def test_every_mariadb_type_arrives_exactly_through_odbc(dg, mariadb):
    name = mariadb.database()
    create, insert, expected = table_of(MARIADB_VALUES)
    mariadb.sql(name, create)
    mariadb.sql(name, insert, [value[1] for value in MARIADB_VALUES])
    assert read(dg, Database(mariadb.url(name)).table(f"{name}.every")) == expected
    assert "no table or view" in refusal_to_activate(
        dg, extraction("x", Database(mariadb.url(name)).table("none"), FILES))


def test_sqlite_gives_loosely_typed_columns_the_type_of_their_values(dg, tmp_path):
    shop = Database(tmp_path / "shop.sqlite")
    shop.sql("CREATE TABLE t (plain DATETIME, zoned TIMESTAMP, unix DATETIME, n, word, "
             "price DECIMAL(10,2))")
    shop.sql("INSERT INTO t VALUES (NULL, '2024-02-29T08:26:00.120-01:00', 1709195160, 1, 7, 1), "
             "('2024-02-29 08:26', '2024-02-29T08:26:00Z', NULL, 2.5, 'x', 0.1 + 0.2)")
    assert [list(row.values()) for row in read(dg, shop.table("t"))] == [
        [None, "2024-02-29T09:26:00.12Z", 1709195160, "1", "7", "1.00"],
        ["2024-02-29T08:26:00", "2024-02-29T08:26:00Z", None, "2.5", "x", "0.30"]]


def test_values_beyond_our_types_stop_the_job(dg, postgres, mariadb):
    server, name = Database(postgres.database()), mariadb.database()
    for value in ("'NaN'::numeric", "'Infinity'::float8", "'infinity'::date",
                  "'0044-03-15 BC'::date", "'10000-01-01'::timestamp"):
        server.sql(f"DROP VIEW IF EXISTS v; CREATE VIEW v AS SELECT {value} AS odd")
        dg.activate(extraction("look", server.table("v"), FILES))
        assert 'In the column "odd"' in dg.refusal("run", "look")
    for kind, value in (("time", "838:59:59"), ("time", "-01:00:00"), ("date", "2024-02-00")):
        mariadb.sql(name, f"CREATE OR REPLACE TABLE t (odd {kind}) SELECT '{value}' AS odd")
        dg.activate(extraction("look", Database(mariadb.url(name)).table("t"), FILES))
        assert "failed" in dg.refusal("run", "look")


def test_an_odbc_password_comes_from_the_environment_and_shows_nowhere(dg, mariadb):
    name, password = mariadb.database(), "s3cret};x=1"
    mariadb.sql(name, "CREATE TABLE t AS SELECT 1 AS n")
    for host in ("localhost", "127.0.0.1"):
        mariadb.sql(name, f"GRANT SELECT ON t TO {name}@'{host}' IDENTIFIED BY %s", [password])
    dg.environment["ERP"] = password
    dg.activate(definition(connection={"name": "erp", "url": mariadb.url(name, user=None),
                                       "user": name, "password_env": "ERP"}))
    assert read(dg, {"type": "table", "connection": "erp", "table": "t"}) == [{"n": 1}]
    dg.environment["ERP"] = "s3cret-but-wrong"
    error = dg.refusal("run", "look")
    assert "Access denied" in error and "s3cret" not in error


@pytest.fixture(params=["sqlite", "postgresql", "odbc"])
def engine(request, tmp_path):
    """A database of each kind, a way to run SQL in it, and its mark for quoting names."""
    if request.param == "odbc":
        server = request.getfixturevalue("mariadb")
        name = server.database()
        return Database(server.url(name)), lambda text, values=None: server.sql(
            name, text.replace("(?", "(%s").replace(" ?", " %s") if values else text, values), "`"
    database = Database(tmp_path / "user.sqlite" if request.param == "sqlite"
                        else request.getfixturevalue("postgres").database())
    return database, database.sql, '"'


def test_a_filter_means_the_same_in_every_engine(dg, engine):
    database, sql, _ = engine
    chance = random.Random(SEED)
    rows = [(i, chance.choice([None, -1, 2, 10]),
             chance.choice([None, "", "a", "A", "a ", "B", "é"]),
             chance.choice([None, "2.50", "10.00"]), chance.choice(["2024-02-29", "2024-10-01"]))
            for i in range(60)]
    sql("CREATE TABLE t (id int, n int, word varchar(5), price decimal(6,2), day date)")
    sql("INSERT INTO t VALUES " + ", ".join(["(?, ?, ?, ?, ?)"] * len(rows)), sum(rows, ()))
    cases = {
        "n >= 2": (1, lambda n: n >= 2), "n not in (2, 10)": (1, lambda n: n == -1),
        "n not between 0 and 5": (1, lambda n: n != 2), "n is not null": (1, lambda n: True),
        "word = 'a'": (2, lambda w: w == "a"), "word != 'a'": (2, lambda w: w != "a"),
        "word < 'a'": (2, lambda w: w < "a"), "word in ('é', '')": (2, lambda w: w in ("é", "")),
        "word like 'a*'": (2, lambda w: w.startswith("a")),
        "price > 3": (3, lambda p: p == "10.00"), "day < 20240301": (4, lambda d: "-02-" in d)}
    dg.activate(extraction("look", database.table("t"), FILES))
    for condition, (column, holds) in cases.items():
        found = sorted(one["id"] for one in dg.records("peek", "look", "--where", condition))
        assert found == [row[0] for row in rows if row[column] is not None and holds(row[column])]
        assert found, condition


def test_a_filter_tells_neighbouring_64_bit_numbers_apart(dg, engine):
    database, sql, _ = engine
    sql("CREATE TABLE t (id bigint)")
    sql(f"INSERT INTO t VALUES ({2**60}), ({2**60 + 1}), ({2**60 + 2})")
    assert read(dg, database.table("t", where=[f"id > {2**60}", f"id != {2**60 + 2}"])) == [
        {"id": 2**60 + 1}]


def test_hostile_names_and_values_stay_text_in_sql(dg, engine, each_database):
    database, sql, mark = engine
    table, column = "t\"`'; DROP TABLE keep; --", "c\"`'?{$1) --\\"
    value = "x'); DROP TABLE keep --\\"

    def quoted(name, mark=mark):
        return mark + name.replace(mark, mark * 2) + mark

    sql("CREATE TABLE keep (word varchar(60))")
    sql("INSERT INTO keep VALUES (?), ('other')", [value])
    sql(f"CREATE TABLE {quoted(table)} AS SELECT word AS {quoted(column)}, word FROM keep")
    source = database.table(table, where="word = '" + value.replace("'", "''") + "'")
    assert copy(dg, source, each_database.table(table + "2"))["records"] == 1
    assert read(dg, each_database.table(table + "2")) == [{column: value, "word": value}]
    assert len(sql("SELECT * FROM keep")) == 2


def test_a_value_that_does_not_fit_its_type_stops_the_job_and_leaves_no_file(dg, tmp_path):
    shop = Database(tmp_path / "shop.sqlite")
    shop.sql("CREATE TABLE t (price NUMERIC(10,2), n INTEGER, word TEXT)")
    dg.activate(extraction("out", shop.table("t"), FILES))
    for row, cause in {"1.005, 1, ''": '"1.005" has 3 decimals', "1, 'many', ''": "not a number",
                       "1, 1, CAST(x'e9' AS TEXT)": "not UTF-8"}.items():
        shop.sql("DELETE FROM t")
        shop.sql(f"INSERT INTO t VALUES ({row})")
        assert cause in dg.refusal("run", "out")
    assert not list((tmp_path / "out").iterdir())


def test_csv_keeps_formulas_from_running_and_raw_csv_keeps_the_text(dg, tmp_path):
    shop = Database(tmp_path / "shop.sqlite")
    shop.sql("CREATE VIEW v AS SELECT '=1+1' AS \"@a\", -2 AS n, 'x,\"y' AS b")
    for form, mark in {"csv": "'", "csv-raw": ""}.items():
        copy(dg, shop.table("v"), {"type": "file", "directory": form, "format": form})
        (file,) = (tmp_path / form).iterdir()
        assert list(csv.reader(file.read_text().splitlines())) == [
            [mark + "@a", "n", "b"], [mark + "=1+1", "-2", 'x,"y']]


def test_a_copy_follows_its_source_and_is_never_replaced_by_a_part(dg, each_database):
    source = each_database.numbers(5)
    copy(dg, source, each_database.table("copy"))
    each_database.sql("DELETE FROM numbers WHERE id > 2")
    for override in (["--where", "id = 1"], ["--max-records", 1]):
        assert "a part of it" in dg.refusal("run", "copy", *override)
    assert len(each_database.sql("SELECT * FROM copy")) == 5
    each_database.sql("ALTER TABLE numbers ADD COLUMN n INTEGER DEFAULT 7")
    dg.run("run", "copy")
    assert each_database.sql("SELECT * FROM copy ORDER BY id") == [(1, "w1", 7), (2, "w2", 7)]
    assert "same table" in refusal_to_activate(
        dg, extraction("x", source, {**source, "adopt": True}))
    assert "belongs to the extraction copy" in refusal_to_activate(
        dg, extraction("x", source, each_database.table("copy")))


def test_a_foreign_table_needs_adopting_and_is_never_rounded_into(dg, each_database, tmp_path):
    shop = Database(tmp_path / "shop.sqlite")
    shop.sql("CREATE TABLE t (id INTEGER, price NUMERIC(10,3))")
    shop.sql("INSERT INTO t VALUES (1, 2.5), (2, 1.005)")
    each_database.sql("CREATE TABLE theirs (price NUMERIC(8,2), note TEXT, ID INTEGER)")
    each_database.sql("INSERT INTO theirs VALUES (9, 'mine', 9)")
    assert "adopt = true" in refusal_to_activate(
        dg, extraction("copy", shop.table("t"), each_database.table("theirs")))
    dg.activate(extraction("copy", shop.table("t"), each_database.table("theirs", adopt=True)))
    assert 'would change the value "1.005"' in dg.refusal("run", "copy")
    assert each_database.sql("SELECT note FROM theirs") == [("mine",)]
    shop.sql("DELETE FROM t WHERE id = 2")
    dg.run("run", "copy")
    assert each_database.sql("SELECT * FROM theirs") == [(2.5, None, 1)]


def test_a_table_is_posted_into_a_queue_whole_or_not_at_all(dg, tmp_path):
    shop = Database(tmp_path / "shop.sqlite")
    source = shop.numbers(30_000)
    fields = [{"name": "ID", "type": "INT4", "key": True},
              {"name": "WORD", "type": "CHAR", "length": 6}]
    dg.activate(definition(
        datasource={"name": "SUMS", "update_mode": "additive", "fields": fields}))
    assert "twice" in refusal_to_activate(dg, extraction("x", source, queue("SUMS")))
    dg.activate(definition(datasource={"name": "WORDS", "fields": fields,
                                       "require_message_id": True})
                + extraction("in", source, queue("WORDS")))
    shop.sql("INSERT INTO numbers VALUES (30001, 'far too long')")
    assert "record 30001, WORD" in dg.refusal("run", "in")
    assert dg.records("peek", "WORDS") == []
    shop.sql("DELETE FROM numbers WHERE id = 30001")
    assert dg.json("run", "in")["records"] == dg.json("run", "in")["records"] == 30_000
    assert dg.records("peek", "WORDS", "--after", 59_999) == [
        {"_seq": 60_000, "RECORDMODE": "", "ID": 30_000, "WORD": "w30000"}]


@pytest.mark.parametrize("source, destination, cause", [
    ({"tabel": "x"}, FILES, "Did you mean table?"), ({"table": "none"}, FILES, "no table or view"),
    ({"columns": ["wort"]}, FILES, "Did you mean word?"), ({"where": "id = x"}, FILES, "number"),
    ({"database": "missing.sqlite"}, FILES, "missing.sqlite"),
    ({}, {**FILES, "rename": {"id": "word"}}, "Two columns"),
    ({}, {"type": "http", "connection": "none"}, "no connection"),
    ({}, {"type": "table", "database": "odbc:DSN=x", "table": "t"}, "only read"),
    ({}, {"type": "table", "database": "x.db", "table": "t", "update": "sum"}, "ABR"),
    ({"max_records": 1}, {"type": "table", "database": "x.db", "table": "t"}, "arbitrary part")])
def test_activation_says_what_is_wrong(dg, tmp_path, source, destination, cause):
    numbers = Database(tmp_path / "shop.sqlite").numbers(1)
    assert cause in refusal_to_activate(dg, extraction("x", {**numbers, **source}, destination))


def test_a_large_table_comes_from_one_snapshot_while_others_write(dg, engine, receiver):
    database, sql, _ = engine
    if database.url.endswith(".sqlite"):
        sql("PRAGMA journal_mode = WAL")
    sql("CREATE TABLE digits (d int)")
    sql("INSERT INTO digits VALUES " + ", ".join(f"({d})" for d in range(250)))
    sql("CREATE TABLE t (n int, plant varchar(4), version int, PRIMARY KEY (plant, n))")
    sql("INSERT INTO t SELECT a.d * 250 + b.d, CASE WHEN b.d < 150 THEN 'a' ELSE 'B' END, 1 "
        "FROM digits a, digits b")
    receiver.answer = lambda one: (
        one.json["bundle"] == 1 and sql("UPDATE t SET version = 2") or (200, "", {}))
    dg.activate(extraction("out", database.table("t", where="n >= 7"), receiver.destination()))
    dg.run("run", "out")
    assert sorted((one["n"], one["version"]) for one in receiver.records()) == [
        (n, 1) for n in range(7, 62_500)]
    assert sql("SELECT min(version) FROM t") == [(2,)]
