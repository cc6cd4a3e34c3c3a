"""Extractions: a table to REST beside Python and COPY, a queue to a table beside psql, and more."""

import csv
import itertools
import shutil
import socket
import sys
import threading
from collections.abc import Callable
from contextlib import ExitStack
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from tests.bench.measure import Bench, Sample
from tests.bench.shapes import PLAIN
from tests.extractions import Database, extraction, queue
from tests.harness import PROGRAM, Deltagate
from tests.mariadb import MariaDb
from tests.postgres import Postgres

ROWS = 1_000_000
VARIED_ROWS = 50_000
FEWER_ROWS = 400_000
BUNDLE_SIZE = 1000
COLUMNS = ("doc varchar(10) NOT NULL, pos varchar(6) NOT NULL, matnr varchar(18), text varchar(60),"
           "kunnr varchar(10), land varchar(3), budat date, uzeit time, menge integer,"
           "price numeric(11,3), netwr numeric(15,2), waers varchar(5), PRIMARY KEY (doc, pos)")
Table = dict[str, Any]


class Discarder:
    """A REST receiver that reads each request, counts it and says 200."""

    def __init__(self) -> None:
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self.listener.getsockname()[1]}/"
        self.sizes: list[int] = []
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self) -> None:
        while True:
            connection, _ = self.listener.accept()
            threading.Thread(target=self.serve, args=[connection], daemon=True).start()

    def serve(self, connection: socket.socket) -> None:
        with connection:
            while start := connection.recv(2048):
                head, body = start.split(b"\r\n\r\n", 1)
                size = int(head.lower().split(b"content-length:")[1].split()[0])
                scratch = bytearray(size - len(body))
                if scratch:
                    connection.recv_into(scratch, len(scratch), socket.MSG_WAITALL)
                self.sizes.append(size)
                connection.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")


class Stage:
    """The same rows as CSV, in a queue and in each database, made when they are first needed."""

    def __init__(self, bench: Bench, servers: ExitStack, rows: int) -> None:
        self.bench, self.servers, self.rows = bench, servers, rows
        self.folder = bench.folder / str(rows)
        self.folder.mkdir()
        self.program = Deltagate(self.folder)
        self.receiver = Discarder()
        self.rest = {"type": "http", "url": self.receiver.url, "max_threads": 4}

    @cached_property
    def csv(self) -> Path:
        path = self.folder / "rows.csv"
        varied = itertools.cycle(list(PLAIN.rows(VARIED_ROWS)))
        with path.open("w") as file:
            csv.writer(file, lineterminator="\n").writerows([PLAIN.names, *(
                [str(10**8 + number), row[1].zfill(6), row[2].zfill(18), *row[3:]]
                for number, row in zip(range(self.rows), varied))])
        return path

    @cached_property
    def server(self) -> Database:
        return Database(self.servers.enter_context(Postgres(max_wal_size="4GB")).url())

    def psql(self, *commands: str) -> Sample:
        return self.bench.time_command(self.rows, [
            "psql", "-X", "-v", "ON_ERROR_STOP=1", self.server.url, *(f"-c{c}" for c in commands)])

    @cached_property
    def postgres(self) -> Table:
        self.psql(f"CREATE TABLE sales ({COLUMNS})", f"\\copy sales FROM '{self.csv}' CSV HEADER",
                  "VACUUM ANALYZE sales", "CHECKPOINT")
        return dict(self.server.table("sales"))

    @cached_property
    def sqlite(self) -> Table:
        path = self.folder / "source.sqlite"
        self.bench.time_command(1, ["sqlite3", path, f"CREATE TABLE sales ({COLUMNS})",
                                    f".import --csv --skip 1 '{self.csv}' sales"])
        return dict(Database(path).table("sales"))

    @cached_property
    def odbc(self) -> Table:
        server = self.servers.enter_context(MariaDb())
        name = server.database()
        server.sql(name, f"CREATE TABLE sales ({COLUMNS})")
        server.sql(name, "LOAD DATA INFILE %s INTO TABLE sales COLUMNS TERMINATED BY ',' "
                         "IGNORE 1 LINES", [str(self.csv)])
        return dict(Database(server.url(name)).table("sales"))

    @cached_property
    def queue(self) -> Table:
        self.program.activate(PLAIN.definition())
        self.program.activate(PLAIN.definition().replace(PLAIN.name, "MIRROR"))
        self.program.run("push", PLAIN.name, self.csv)
        return dict(queue(PLAIN.name))

    def extract(self, source: Table, destination: Table, rows: int = 0) -> Sample:
        rows = rows or self.rows
        self.program.activate(extraction("timed", source, destination))
        sample = self.bench.time_command(rows, [PROGRAM, "run", "timed"], self.program.environment)
        if (job := self.program.json("jobs")["jobs"][0])["records"] != rows:
            raise RuntimeError(f"{job} should have delivered {rows} records")
        self.program.run("remove", "timed")
        shutil.rmtree(self.folder / "out", ignore_errors=True)
        return sample

    def posting(self, sender: Callable[[], Sample]) -> Sample:
        self.receiver.sizes.clear()
        sample = sender()
        if len(self.receiver.sizes) != self.rows // BUNDLE_SIZE:
            raise RuntimeError(f"{len(self.receiver.sizes)} bundles arrived")
        return sample

    def filling(self, database: Database, filler: Callable[[], Sample]) -> Sample:
        if database.is_postgres:
            database.sql("CHECKPOINT")
        sample = filler()
        if database.sql("SELECT count(*) FROM target") != [(self.rows,)]:
            raise RuntimeError("rows are missing from the table")
        database.sql("DROP TABLE target")
        database.sql("DROP TABLE IF EXISTS deltagate_tables")
        return sample

    def into_table(self, source: Table, database: Database, **settings: Any) -> Sample:
        return self.filling(
            database, partial(self.extract, source, database.table("target", **settings)))

    def make_target(self, full: bool) -> None:
        self.psql(f"CREATE TABLE target ({COLUMNS})",
                  *[f"\\copy target FROM '{self.csv}' CSV HEADER", "VACUUM ANALYZE target"] * full)

    def overwrite(self, full: bool) -> Sample:
        self.make_target(full)
        return self.into_table(self.queue, self.server, update="overwrite", adopt=True)

    def upsert_with_psql(self, full: bool) -> Sample:
        self.make_target(full)
        changes = ", ".join(f"{name} = excluded.{name}" for name in PLAIN.names[2:])
        return self.filling(self.server, partial(
            self.psql, "BEGIN", "CREATE TEMP TABLE staging (LIKE target)",
            f"\\copy staging FROM '{self.csv}' CSV HEADER",
            f"INSERT INTO target TABLE staging ON CONFLICT (doc, pos) DO UPDATE SET {changes}",
            "COMMIT"))


def compare_posting(bench: Bench, stage: Stage) -> None:
    script = [sys.executable, "-m", "tests.bench.extract_peer"]
    bench.compare("a million PostgreSQL rows to REST", {
        "deltagate run": lambda: stage.posting(lambda: stage.extract(stage.postgres, stage.rest)),
        "Python, 4 threads": lambda: stage.posting(lambda: bench.time_command(
            ROWS, [*script, stage.server.url, "sales", stage.receiver.url])),
        "COPY to /dev/null": lambda: stage.psql("\\copy sales TO /dev/null"),
    }, {"Python, 4 threads": 5, "COPY to /dev/null": 1 / 1.5})


def compare_overwriting(bench: Bench, stage: Stage) -> None:
    peer = "psql: COPY and one upsert"
    for full, keys in {False: "new keys", True: "every key is there"}.items():
        bench.compare(f"{stage.rows:,} queued records overwrite a PostgreSQL table, {keys}",
                      {"deltagate run": partial(stage.overwrite, full),
                       peer: partial(stage.upsert_with_psql, full)}, {peer: 1 / 1.5})


def time_each(bench: Bench, million: Stage, stage: Stage) -> None:
    def ten_million() -> Sample:
        source = million.postgres | {"table": "tenfold"}
        million.psql("CREATE VIEW tenfold AS SELECT sales.* FROM sales, generate_series(1, 10)")
        return million.extract(source, million.rest, 10 * ROWS)

    file = Database(stage.folder / "target.sqlite")
    cases: dict[str, Callable[[], Sample]] = {
        "ten million PostgreSQL rows to REST": ten_million,
        "SQLite table to REST": lambda: stage.extract(stage.sqlite, stage.rest),
        "MariaDB table, through ODBC, to REST": lambda: stage.extract(stage.odbc, stage.rest),
        "SQLite table to PostgreSQL table": lambda: stage.into_table(stage.sqlite, stage.server),
        "queue to REST": lambda: stage.extract(stage.queue, stage.rest),
        "queue to files": lambda: stage.extract(stage.queue, {"type": "file", "directory": "out"}),
        "queue to queue": lambda: stage.extract(stage.queue, queue("MIRROR")),
        "queue to SQLite, overwrite": lambda: stage.into_table(
            stage.queue, file, update="overwrite"),
        "queue to SQLite, sum": lambda: stage.into_table(stage.queue, file),
        "queue to PostgreSQL, sum": lambda: stage.into_table(stage.queue, stage.server),
        "queue to PostgreSQL, totals": lambda: stage.extract(
            stage.queue, stage.server.table("totals", key=["LAND"])),
    }
    once = Bench(bench.folder, 1, bench.only, bench.results)
    for title, case in cases.items():
        once.compare("once: " + title, {"deltagate run": case})


def run(bench: Bench) -> None:
    with ExitStack() as servers:
        million, fewer = Stage(bench, servers, ROWS), Stage(bench, servers, FEWER_ROWS)
        compare_posting(bench, million)
        compare_overwriting(bench, fewer)
        time_each(bench, million, fewer)
