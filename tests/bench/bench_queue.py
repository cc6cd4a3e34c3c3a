"""Reading a queue: `pull`, and the subscribers' SOAP service, beside the sqlite3 shell."""

import csv
import http.client
import subprocess
import time
from functools import partial
from pathlib import Path

from tests import soap
from tests.bench.measure import Bench, Sample
from tests.bench.shapes import SHAPES, Shape
from tests.harness import PROGRAM, Deltagate, Gateway, peak_memory_mb

SMALL_RECORDS = 1000
LARGE_CELLS = 6_000_000
MESSAGE_RECORDS = 1000
PEER = "sqlite3 -json"


def fill(dg: Deltagate, shape: Shape, count: int) -> Path:
    """Puts `count` records into the queue, and the same rows into the SQLite file it returns."""
    dg.activate(shape.definition())
    dg.run("subscribe", shape.name, "bench")
    gateway = dg.serve()
    for seed in range(count // MESSAGE_RECORDS):
        rows = shape.rows(MESSAGE_RECORDS, seed)
        items = "".join(soap.item(**dict(zip(shape.names, row))) for row in rows)
        soap.post(gateway, soap.message(shape.name, items)).receipt
    gateway.stop()
    table = dg.write("rows.csv", dg.run("peek", shape.name, "--format", "csv-raw").stdout)
    with table.open() as lines:
        names = next(csv.reader(lines))
    types = {c.name: "INTEGER" if "INT4" in c.settings else "TEXT" for c in shape.columns}
    columns = ", ".join(f"{name} {types.get(name, 'TEXT')}" for name in names[1:])
    peer = Path(dg.folder) / "peer.db"
    subprocess.run(["sqlite3", peer, f"CREATE TABLE t (_seq INTEGER PRIMARY KEY, {columns})",
                    f".import --csv --skip 1 {table} t"], check=True)
    return peer


def check_all_confirmed(dg: Deltagate, count: int) -> None:
    [subscriber] = dg.json("status")["datasources"][0]["subscribers"]
    assert subscriber["confirmed_seq"] == count, subscriber


def pull(bench: Bench, dg: Deltagate, name: str, count: int) -> Sample:
    dg.run("rewind", name, "bench", "--to", 1)
    sample = bench.time_command(count, [PROGRAM, "pull", name, "bench"], dg.environment)
    check_all_confirmed(dg, count)
    return sample


def fetch_and_confirm(dg: Deltagate, gateway: Gateway, name: str, count: int, size: int) -> Sample:
    """One subscriber, which receives each package whole and looks at its `lastSeq` only."""
    connection = http.client.HTTPConnection("127.0.0.1", gateway.port)

    def call(operation: str, more: str) -> bytes:
        body = (f'<{operation} xmlns="urn:deltagate:queue"><datasource>{name}</datasource>'
                f"<subscriber>bench</subscriber>{more}</{operation}>")
        connection.request("POST", "/soap/queue", soap.envelope(body).encode(),
                           {"Content-Type": "text/xml"})
        reply = connection.getresponse()
        tail = b""
        while piece := reply.read(256 * 1024):
            tail = tail[-200:] + piece[-200:]
        assert reply.status == 200, tail
        return tail

    dg.run("rewind", name, "bench", "--to", 1)
    times = [time.perf_counter()]
    last_seq = 0
    while last_seq < count:
        last_seq = int(call("Fetch", f"<size>{size}</size>").split(b"lastSeq>")[1][:-2])
        call("Confirm", f"<lastSeq>{last_seq}</lastSeq>")
        times.append(time.perf_counter())
    connection.close()
    check_all_confirmed(dg, count)
    cycles = sorted(end - start for start, end in zip(times, times[1:]))
    return Sample(count / (times[-1] - times[0]), cycles[len(cycles) * 99 // 100] * 1000,
                  peak_memory_mb(gateway.process.pid))


def run(bench: Bench) -> None:
    for shape in SHAPES:
        for count in (SMALL_RECORDS, LARGE_CELLS // len(shape.columns)):
            case = f"{count:,} records, {shape.title}"
            pulling = f"pull as JSON Lines: {case}"
            fetching = {size: f"SOAP Fetch and Confirm, packages of {size:,}: {case}"
                        for size in (1000, 50_000) if size == 1000 or count > SMALL_RECORDS}
            if not any(map(bench.wants, [pulling, *fetching.values()])):
                continue
            folder = bench.folder / f"{shape.name}-{count}"
            folder.mkdir()
            with Deltagate(folder) as dg:
                peer = partial(bench.time_command, count,
                               ["sqlite3", "-json", fill(dg, shape, count), "SELECT * FROM t"])
                bench.compare(
                    pulling, {"deltagate": partial(pull, bench, dg, shape.name, count), PEER: peer},
                    {PEER: 5})
                gateway = dg.serve()
                for size, title in fetching.items():
                    ours = partial(fetch_and_confirm, dg, gateway, shape.name, count, size)
                    bench.compare(title, {"deltagate": ours, PEER: peer})
