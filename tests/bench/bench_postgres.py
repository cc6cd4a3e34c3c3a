"""Posting over SOAP into PostgreSQL, beside a stock gSOAP server that uses COPY on the same one."""

from collections.abc import Callable
from functools import partial

from tests.bench.load import Load, run_gateway, run_peer, soap_load
from tests.bench.measure import Bench, Sample
from tests.bench.shapes import PLAIN, SHAPES, Shape
from tests.postgres import Postgres, sql

PEER = "gSOAP, a row per record with COPY"


def run_copy_peer(load: Load, url: str) -> Sample:
    return run_peer(load, "postgres", url,
                    lambda: int(sql(url, "SELECT count(*) FROM records")[0][0]))


def on_new_database(server: Postgres, contender: Callable[[str], Sample]) -> Sample:
    """Drops it afterwards, so that the next contender inherits no pages to write or vacuum."""
    url = server.database()
    sample = contender(url)
    sql(server.url(), f"DROP DATABASE {url.rsplit('/', 1)[1]} WITH (FORCE)")
    return sample


def run(bench: Bench) -> None:
    # With the default sizes, checkpoints would slow the peer, which writes far more.
    with Postgres(shared_buffers="512MB", max_wal_size="4GB") as server:
        def compare(shape: Shape, records: int, connections: int, target: float,
                    ids: bool = False) -> None:
            title = f"PostgreSQL {records:,} x {connections}, {shape.title}, "
            load = soap_load(bench.folder, shape, records, connections)
            load = load.with_ids() if ids else load
            bench.compare(title + ("with IDs" if ids else "no IDs"), {
                "deltagate": partial(on_new_database, server, partial(run_gateway, load)),
                PEER: partial(on_new_database, server, partial(run_copy_peer, load)),
            }, {PEER: target})

        compare(PLAIN, 1, 32, 1.3)
        compare(PLAIN, 1, 32, 1.3, ids=True)
        for shape in SHAPES:
            compare(shape, 1000, 4, 2)
