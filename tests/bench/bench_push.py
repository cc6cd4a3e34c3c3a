"""`push` of a CSV file into a new store, beside the sqlite3 shell's `.import` into a new file."""

import csv
import io
from pathlib import Path

from tests.bench.measure import Bench, Sample
from tests.bench.shapes import PLAIN, SHAPES, Shape
from tests.harness import PROGRAM, Deltagate

MEGABYTE = 10**6
# The rows repeat after this many bytes, which is far more than a block that is compressed.
VARIED_BYTES = 4 * MEGABYTE


def write_file(path: Path, shape: Shape, size: int) -> int:
    """Returns the number of records."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    count = 0
    for row in shape.rows(10**9):
        writer.writerow(row)
        count += 1
        if text.tell() >= min(size, VARIED_BYTES):
            break
    rows = text.getvalue().encode()
    repeats = max(1, round(size / len(rows)))
    with path.open("wb") as file:
        file.write(",".join(shape.names).encode() + b"\n")
        file.writelines(rows for _ in range(repeats))
    return count * repeats


def remove_database(path: Path) -> None:
    for file in path.parent.glob(path.name + "*"):
        file.unlink()


def compare(bench: Bench, shape: Shape, megabytes: int) -> None:
    title = f"push of {megabytes:,} MB of CSV, {shape.title}"
    if not bench.wants(title):
        return
    path = bench.folder / "records.csv"
    count = write_file(path, shape, megabytes * MEGABYTE)

    def push() -> Sample:
        program = Deltagate(bench.folder)
        program.activate(shape.definition())
        sample = bench.time_command(count, [PROGRAM, "push", shape.name, path], program.environment)
        queued = program.json("status")["datasources"][0]["records"]
        if queued != count:
            raise RuntimeError(f"{queued} of {count} records were queued")
        remove_database(Path(program.store))
        return sample

    def shell() -> Sample:
        # As the shell is used: one transaction that is synced, text columns and no index.
        database = bench.folder / "peer.db"
        sample = bench.time_command(count, ["sqlite3", database, f".import --csv '{path}' records"])
        remove_database(database)
        return sample

    bench.compare(title, {"deltagate push": push, "sqlite3 .import": shell},
                  {"sqlite3 .import": 2})


def run(bench: Bench) -> None:
    for megabytes in (1, 100):
        for shape in SHAPES:
            compare(bench, shape, megabytes)
    compare(bench, PLAIN, 1000)
