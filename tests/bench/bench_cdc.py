"""Table CDC: the load beside COPY, changes a second, the cost to writers, and ten million rows."""

from contextlib import ExitStack
from functools import partial
from typing import Any

from tests.bench.bench_extract import ROWS, Stage, Table
from tests.bench.measure import Bench, Sample
from tests.extractions import Database, extraction
from tests.harness import PROGRAM

CHANGES = 100_000
FEW_CHANGES = 1000
SINGLE_WRITES = 3000
FIRST_DOC = 10**8
WAYS = ("triggers", "compare")


def update(count: int) -> str:
    return f"UPDATE sales SET menge = menge + 1 WHERE doc < '{FIRST_DOC + count}'"


def table_in(stage: Stage, engine: str) -> Table:
    if engine == "PostgreSQL":
        return stage.postgres
    Database(stage.sqlite["database"]).sql("PRAGMA journal_mode = WAL")
    return stage.sqlite


class Watcher:
    """An extraction from a table to the receiver that discards, for as long as it is entered."""

    def __init__(self, stage: Stage, table: Table, capture: str, **settings: Any) -> None:
        self.stage, self.program = stage, stage.program
        self.database = Database(table["database"])
        self.name = capture
        self.source = table | {"type": "table_cdc", "capture": capture} | settings

    def __enter__(self) -> "Watcher":
        self.program.activate(extraction(self.name, self.source, self.stage.rest))
        return self

    def __exit__(self, *_: object) -> None:
        self.program.run("remove", self.name)

    def run(self, records: int) -> Sample:
        sample = self.stage.bench.time_command(
            records, [PROGRAM, "run", self.name], self.program.environment)
        if (job := self.program.json("jobs")["jobs"][0])["records"] != records:
            raise RuntimeError(f"{job} should have delivered {records} records")
        return sample

    def follow(self, changes: int) -> Sample:
        self.database.sql(update(changes))
        return self.run(changes)


def load(stage: Stage, capture: str) -> Sample:
    with Watcher(stage, stage.postgres, capture) as watcher:
        return watcher.run(stage.rows)


def measure_changes(bench: Bench, large: Stage, small: Stage, engine: str) -> None:
    title = f"changes, {engine}: "
    if not bench.wants(title):
        return
    with ExitStack() as stack:
        def watch(stage: Stage, capture: str) -> Watcher:
            return stack.enter_context(
                Watcher(stage, table_in(stage, engine), capture, initial_load=False))

        in_large, in_small = watch(large, "triggers"), watch(small, "triggers")
        bench.compare(title + f"{FEW_CHANGES:,} with triggers, by the table's size", {
            f"{large.rows:,} rows": partial(in_large.follow, FEW_CHANGES),
            f"{small.rows:,} rows": partial(in_small.follow, FEW_CHANGES),
        }, unit="changes")
        # Each round's comparison finds the changes that were just made for the triggers.
        bench.compare(title + f"{CHANGES:,} in {large.rows:,} rows", {
            "triggers": partial(in_large.follow, CHANGES),
            "compare": partial(watch(large, "compare").run, CHANGES),
        }, unit="changes")


def measure_writers(bench: Bench, stage: Stage, engine: str) -> None:
    def time_sql(table: Table, rows: int, statements: list[str]) -> Sample:
        database = Database(table["database"])
        script = stage.folder / "writes.sql"
        script.write_text(";\n".join(statements) + ";\n")
        return bench.time_command(rows, (
            ["psql", "-X", "-q", "-v", "ON_ERROR_STOP=1", database.url, "-f", script]
            if database.is_postgres else ["sqlite3", "-bail", database.url, f".read '{script}'"]))

    def write(watched: bool, rows: int, statements: list[str]) -> Sample:
        table = table_in(stage, engine)
        if not watched:
            return time_sql(table, rows, statements)
        with Watcher(stage, table, "triggers"):
            return time_sql(table, rows, statements)

    singles = [f"UPDATE sales SET menge = menge + 1 WHERE doc = '{FIRST_DOC + i}'"
               for i in range(SINGLE_WRITES)]
    for title, work in {"a row a commit": (SINGLE_WRITES, singles),
                        f"{CHANGES:,} rows in one UPDATE": (CHANGES, [update(CHANGES)])}.items():
        bench.compare(f"writers, {engine}: {title}", {
            "with triggers": partial(write, True, *work),
            "without": partial(write, False, *work)}, unit="rows")


def measure_ten_million(bench: Bench, stage: Stage) -> None:
    if not bench.wants("ten million"):
        return
    rows = 10 * ROWS
    stage.psql("CREATE UNLOGGED TABLE long AS SELECT i AS id, 'customer ' || i % 5000 AS name, "
               f"(i % 90000 / 100.0)::numeric(15,2) AS amount FROM generate_series(1, {rows}) i",
               "ALTER TABLE long ADD PRIMARY KEY (id)")
    once = Bench(bench.folder, 1, "", bench.results)
    for capture in WAYS:
        with Watcher(stage, stage.server.table("long"), capture, package_size=0) as watcher:
            once.compare(f"ten million rows, {capture}: the load as one package",
                         {"deltagate run": partial(watcher.run, rows)})
            stage.psql(f"UPDATE long SET amount = amount + 1 WHERE id <= {ROWS}")
            once.compare(f"ten million rows, {capture}: a million changes",
                         {"deltagate run": partial(watcher.run, ROWS)}, unit="changes")


def run(bench: Bench) -> None:
    with ExitStack() as servers:
        large, small = Stage(bench, servers, ROWS), Stage(bench, servers, 10 * FEW_CHANGES)
        bench.compare("the initial load of a million PostgreSQL rows, to REST", {
            **{capture: partial(load, large, capture) for capture in WAYS},
            "COPY to /dev/null": lambda: large.psql("\\copy sales TO /dev/null"),
        })
        for engine in ("PostgreSQL", "SQLite"):
            measure_changes(bench, large, small, engine)
            measure_writers(bench, large, engine)
        measure_ten_million(bench, large)
