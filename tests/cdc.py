"""What the tests of Table CDC share: a source database, and extractions that watch it."""

import itertools
import json
import sqlite3
from collections import Counter
from contextlib import closing

import psycopg2
import pytest

from tests.extractions import Database, extraction

TRIGGERS = ["sqlite-triggers", "postgresql-triggers"]
WAYS = TRIGGERS + ["sqlite-compare", "postgresql-compare", "odbc-compare"]
ORDERS = "CREATE TABLE t (id INTEGER PRIMARY KEY, note VARCHAR(20), amount INTEGER)"
ABR = {"images": "before_after", "key_figures": ["amount"]}
THREE = "INSERT INTO t VALUES (1, 'a', 10), (2, 'b', 20), (3, 'c', 30)"
users = (f"user_{number}" for number in itertools.count())


def on(*ways):
    """Gives a test the fixture `cdc` for each of these engines and ways to capture."""
    return pytest.mark.parametrize("cdc", ways, indirect=True)


class Cdc:
    """A source database whose table `t` the program watches."""

    def __init__(self, dg, way, fixture):
        self.dg = dg
        self.engine, self.capture = way.split("-")
        self.replica = Database(dg.folder / "replica.sqlite")
        self.seen = set()
        if self.engine == "sqlite":
            self.url = str(dg.folder / "source.sqlite")
            self.sql("PRAGMA journal_mode = WAL")
        elif self.engine == "postgresql":
            self.url = fixture("postgres").database()
        else:
            self.server = fixture("mariadb")
            self.name = self.server.database()
            self.url = self.server.url(self.name)

    def connect(self):
        """A connection that commits each statement, unless it is told to BEGIN."""
        if self.engine == "sqlite":
            return sqlite3.connect(self.url, timeout=60, isolation_level=None)
        if self.engine == "odbc":
            return self.server.connect(self.name)
        connection = psycopg2.connect(self.url)
        connection.autocommit = True
        return connection

    def sql(self, *statements):
        """Runs statements on one new connection, and returns the last one's rows."""
        with closing(self.connect()) as connection:
            cursor = connection.cursor()
            for statement in statements:
                cursor.execute(statement)
            return list(cursor.fetchall()) if cursor.description else None

    def new_user(self, *rights):
        """A PostgreSQL role with just these rights on `t`: its name, and its URL."""
        name = next(users)
        self.sql(f"CREATE ROLE {name} LOGIN", *(f"GRANT {one} ON t TO {name}" for one in rights))
        return name, self.url.replace("postgres@", f"{name}@")

    def definition(self, name, destination, general=None, **source):
        source = {"type": "table_cdc", "database": self.url, "table": "t",
                  "capture": self.capture, **source}
        return extraction(name, source, destination, **(general or {}))

    def watch(self, name="copy", destination=None, **source):
        """Activates an extraction, by default into the replica's table of the same name."""
        self.dg.activate(self.definition(name, destination or self.replica.table(name), **source))

    def watch_into_files(self, **source):
        self.watch("files", {"type": "file", "directory": "out"}, **source)

    def run(self, name="copy", *arguments):
        return self.dg.json("run", name, *arguments)

    def records(self, *arguments):
        """Runs the extraction into files, and returns the new records."""
        self.run("files", *arguments)
        new = set((self.dg.folder / "out").glob("*.jsonl")) - self.seen
        self.seen |= new
        return sorted((json.loads(line) for path in new
                       for line in path.read_text().split("\n")[:-1]), key=lambda one: one["_seq"])

    def changes(self, *fields):
        return [tuple(one[field] for field in ("_operation", *fields)) for one in self.records()]

    def assert_in_step(self, name="copy", columns="id, note, amount", where=""):
        self.run(name)
        # As text, which is how SQLite holds sums.
        copied, source = (
            Counter(tuple(cell if cell is None else str(cell) for cell in row) for row in rows)
            for rows in (self.replica.sql(f"SELECT {columns} FROM {name}"),
                         self.sql(f"SELECT {columns} FROM t {where}")))
        assert copied == source, f"{name} lacks {source - copied}, and has {copied - source}"

    def stop_reason(self, name="copy"):
        """What a job that fails says, which the next one must say again."""
        reason, again = (self.dg.run("run", name, "--json", status=1).stdout for _ in range(2))
        assert json.loads(reason)["error"] == json.loads(again)["error"]
        return json.loads(reason)["error"]

    def status(self, name="copy"):
        (report,) = self.dg.json("status", name)["extractions"]
        return report

    def objects(self):
        """The names of what the program has made in the source."""
        names = ("SELECT name FROM sqlite_schema" if self.engine == "sqlite" else
                 "SELECT relname AS name FROM pg_class UNION SELECT proname FROM pg_proc "
                 "UNION SELECT tgname FROM pg_trigger")
        return [name for (name,) in self.sql(names) if name.startswith("deltagate")]

    def log(self, name="copy"):
        return self.dg.json("show", name)["change_log"]


@pytest.fixture(name="cdc")
def cdc_fixture(request, dg):
    return Cdc(dg, request.param, request.getfixturevalue)
