"""Posts one message again and again to the gateway or a peer, and checks what they stored."""

import http.client
import os
import secrets
import sqlite3
import ssl
import subprocess
import tempfile
import time
from base64 import b64encode
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import urlsplit

from tests import soap
from tests.bench.measure import Sample
from tests.bench.shapes import Shape
from tests.harness import BUILD, Deltagate, peak_memory_mb

SECONDS = 3
# wrk drops the requests that are under way when its time is up, which is too coarse past this.
MOST_BYTES_FOR_WRK = 10_000_000
PASSWORD = "benchmark"


@dataclass(frozen=True)
class Load:
    shape: Shape
    records: int
    connections: int
    body: Path
    path: str = soap.PATH
    content_type: str = "text/xml; charset=utf-8"
    ids: bool = False
    pem: Path | None = None  # a certificate and its key: TLS, and HTTP Basic

    @property
    def headers(self) -> dict[str, str]:
        basic = {"Authorization": "Basic " + b64encode(f"bench:{PASSWORD}".encode()).decode()}
        return {"Content-Type": self.content_type, **(basic if self.pem else {})}

    def with_ids(self, pem: Path | None = None) -> "Load":
        return replace(self, ids=True, pem=pem)


def soap_load(folder: Path, shape: Shape, records: int, connections: int) -> Load:
    body = folder / f"{shape.name}-{records}.xml"
    if not body.exists():
        distinct = [soap.item(**dict(zip(shape.names, row)))
                    for row in shape.rows(min(records, 5000))]
        items = "".join(distinct[i % len(distinct)] for i in range(records))
        body.write_text(soap.message(shape.name, items))
    return Load(shape, records, connections, body)


def _with_wrk(load: Load, url: str) -> tuple[int, float, float]:
    headers = [f"--header={name}: {value}" for name, value in load.headers.items()]
    printed = subprocess.run(
        ["wrk", "--threads=1", f"--connections={load.connections}", f"--duration={SECONDS}",
         "--timeout=60", *headers, f"--script={Path(__file__).with_name('post.lua')}", url,
         str(load.body), "ids" if load.ids else "plain", str(secrets.randbits(48))],
        capture_output=True, text=True, check=True).stdout
    replies, failures, seconds, p99 = printed.split("result ")[1].split()
    if int(failures):
        raise RuntimeError(f"{failures} requests to {url} failed")
    return int(replies), float(seconds), float(p99)


def _with_threads(load: Load, url: str, messages_each: int) -> tuple[int, float, float]:
    body, parts = load.body.read_bytes(), urlsplit(url)
    tls = ssl.create_default_context(cafile=load.pem) if load.pem else None

    def send(_: int) -> float:
        slowest = 0.0
        with closing(http.client.HTTPSConnection(parts.netloc, context=tls) if tls
                     else http.client.HTTPConnection(parts.netloc)) as connection:
            for _ in range(messages_each):
                named = {"Idempotency-Key": secrets.token_hex(16)} if load.ids else {}
                sent = time.perf_counter()
                connection.request("POST", parts.path, body, {**load.headers, **named})
                response = connection.getresponse()
                if not response.read() or response.status != 200:
                    raise RuntimeError(f"{url} answered {response.status}")
                slowest = max(slowest, time.perf_counter() - sent)
        return slowest

    started = time.perf_counter()
    with ThreadPoolExecutor(load.connections) as pool:
        slowest = max(pool.map(send, range(load.connections)))
    return load.connections * messages_each, time.perf_counter() - started, slowest * 1000


def drive(load: Load, base_url: str, pid: int, stored: Callable[[], int] | None) -> Sample:
    """`stored` counts the records that the server holds, if it stores any."""
    url, size = base_url + load.path, load.body.stat().st_size
    if load.pem:  # the first sign-in is slow on purpose
        _with_threads(load, url, 1)
    before = stored() if stored else 0
    replies, seconds, p99 = (_with_wrk(load, url) if size <= MOST_BYTES_FOR_WRK
                             else _with_threads(load, url, max(1, 200_000_000 // size)))
    if stored:
        messages, partial = divmod(stored() - before, load.records)
        if partial or not replies <= messages <= replies + load.connections:
            raise RuntimeError(f"{replies} replies, but {messages} messages and {partial} records")
    return Sample(replies * load.records / seconds, p99, peak_memory_mb(pid))


def drive_gateway(load: Load, dg: Deltagate) -> Sample:
    gateway = dg.serve(*(["--tls-cert", load.pem, "--tls-key", load.pem] if load.pem else []))
    sample = drive(load, gateway.url, gateway.process.pid,
                   lambda: int(dg.json("status", load.shape.name)["datasources"][0]["last_seq"]))
    gateway.stop()
    return sample


def run_gateway(load: Load, store: str | None = None) -> Sample:
    """On a new SQLite store, unless `store` names another."""
    with (tempfile.TemporaryDirectory(dir=load.body.parent) as folder,
          Deltagate(folder, store) as dg):
        dg.activate(load.shape.definition())
        if load.pem:
            dg.run("user", "add", "bench", "--role", "sender", "--password-stdin", stdin=PASSWORD)
        return drive_gateway(load, dg)


def run_peer(load: Load, store: str, database: str = "-",
             stored: Callable[[], int] | None = None) -> Sample:
    """`store` is "none", "sqlite" or "postgres"; a database gets a table `records`."""
    tls = [str(load.pem), PASSWORD] if load.pem else []
    with subprocess.Popen([str(BUILD / f"peer_{load.shape.name}"), store, database, *tls],
                          stdout=subprocess.PIPE, text=True) as peer:
        try:
            assert peer.stdout
            url = f"{'https' if tls else 'http'}://127.0.0.1:{int(peer.stdout.readline())}"
            return drive(load, url, peer.pid, stored)
        finally:
            peer.kill()


def run_durable_peer(load: Load) -> Sample:
    with tempfile.TemporaryDirectory(dir=load.body.parent) as folder:
        def stored() -> int:
            with closing(sqlite3.connect(f"{folder}/peer.db")) as database:
                return int(database.execute("SELECT max(rowid) FROM records").fetchone()[0] or 0)

        return run_peer(load, "sqlite", f"{folder}/peer.db", stored)


def run_parser(load: Load) -> Sample:
    printed = subprocess.run([BUILD / "parse_only", load.body], capture_output=True, check=True)
    return Sample(float(printed.stdout) * load.records)


def run_bare_sync(load: Load) -> Sample:
    """Overwrites a page and syncs it, with every connection's message sharing each sync."""
    with tempfile.TemporaryFile(dir=load.body.parent) as file:
        syncs, started = 0, time.perf_counter()
        while (seconds := time.perf_counter() - started) < 1:
            os.pwrite(file.fileno(), secrets.token_bytes(8) * 512, 0)
            os.fdatasync(file.fileno())
            syncs += 1
    return Sample(syncs * load.records * load.connections / seconds)
