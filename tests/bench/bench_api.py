"""Posting and fetching through the JSON API, beside the durable gSOAP peer and `sqlite3 -json`."""

import http.client
import json
import time
from contextlib import closing
from dataclasses import replace
from functools import partial

from tests.bench.bench_queue import PEER, SMALL_RECORDS, check_all_confirmed, fill
from tests.bench.bench_soap import DURABLE
from tests.bench.load import Load, run_durable_peer, run_gateway, soap_load
from tests.bench.measure import Bench, Sample
from tests.bench.shapes import PLAIN, SHAPES, Shape
from tests.harness import Deltagate, Gateway, peak_memory_mb

LARGE_CELLS = 2_400_000
DISTINCT_RECORDS = 5000


def as_json(load: Load) -> Load:
    """The records of a SOAP load, as a JSON array."""
    shape = load.shape
    distinct = [dict(zip(shape.names, row))
                for row in shape.rows(min(load.records, DISTINCT_RECORDS))]
    records = [distinct[i % len(distinct)] for i in range(load.records)]
    body = load.body.with_suffix(".json")
    body.write_text(json.dumps(records, ensure_ascii=False, separators=(",", ":")))
    return replace(load, body=body, path=f"/api/datasources/{shape.name}/records",
                   content_type="application/json")


def compare_posting(bench: Bench, shape: Shape, records: int, connections: int) -> None:
    title = f"JSON post {records:,} x {connections}, {shape.title}"
    if bench.wants(title):
        load = soap_load(bench.folder, shape, records, connections)
        bench.compare(title, {"deltagate": partial(run_gateway, as_json(load).with_ids()),
                              DURABLE: partial(run_durable_peer, load)}, {DURABLE: 2})


def fetch_and_confirm(dg: Deltagate, gateway: Gateway, name: str, count: int, size: int) -> Sample:
    """One subscriber, which receives each package whole and looks at its `last_seq` only."""
    subscriber = f"/api/datasources/{name}/subscribers/bench"
    dg.run("rewind", name, "bench", "--to", 1)
    room = bytearray(256 * 1024)
    with closing(http.client.HTTPConnection("127.0.0.1", gateway.port)) as connection:
        def call(method: str, path: str, body: bytes | None = None) -> bytes:
            connection.request(method, subscriber + path, body)
            reply, tail = connection.getresponse(), b""
            while filled := reply.readinto(room):
                tail = tail[-100:] + room[max(0, filled - 100):filled]
            assert reply.status == 200, tail
            return tail

        cycles, last_seq = [], 0
        while last_seq < count:
            started = time.perf_counter()
            last_seq = int(call("GET", f"/package?size={size}").split(b'"last_seq":')[1][:-1])
            call("POST", "/confirm", json.dumps({"last_seq": last_seq}).encode())
            cycles.append(time.perf_counter() - started)
    check_all_confirmed(dg, count)
    return Sample(count / sum(cycles), sorted(cycles)[len(cycles) * 99 // 100] * 1000,
                  peak_memory_mb(gateway.process.pid))


def compare_fetching(bench: Bench, shape: Shape, count: int, sizes: list[int]) -> None:
    case = f"{count:,} records, {shape.title}"
    titles = {size: f"JSON fetch and confirm, packages of {size:,}: {case}" for size in sizes}
    if not any(map(bench.wants, titles.values())):
        return
    folder = bench.folder / f"api-{shape.name}-{count}"
    folder.mkdir()
    with Deltagate(folder) as dg:
        peer = partial(bench.time_command, count,
                       ["sqlite3", "-json", fill(dg, shape, count), "SELECT * FROM t"])
        gateway = dg.serve()
        for size, title in titles.items():
            ours = partial(fetch_and_confirm, dg, gateway, shape.name, count, size)
            bench.compare(title, {"deltagate": ours, PEER: peer}, {PEER: 2})


def run(bench: Bench) -> None:
    compare_posting(bench, PLAIN, 1, 32)
    for shape in SHAPES:
        compare_posting(bench, shape, 1000, 4)
        compare_posting(bench, shape, 50_000, 2)
    compare_fetching(bench, PLAIN, SMALL_RECORDS, [1000])
    for shape in SHAPES:
        compare_fetching(bench, shape, LARGE_CELLS // len(shape.columns), [1000, 50_000])
