"""Posting over SOAP, beside stock gSOAP servers that are built from the same WSDL."""

from collections.abc import Callable
from functools import partial

from tests.bench.load import (Load, run_bare_sync, run_durable_peer, run_gateway, run_parser,
                              run_peer, soap_load)
from tests.bench.measure import Bench, Sample
from tests.bench.shapes import PLAIN, SHAPES, Shape
from tests.certificates import make_certificate

DURABLE = "gSOAP, a SQLite row per record"
FORGETFUL = "gSOAP, storing nothing"


def compare(bench: Bench, shape: Shape, records: int, connections: int, targets: dict[str, float],
            manner: str = "", adapt: Callable[[Load], Load] = lambda load: load) -> None:
    title = f"SOAP {records:,} x {connections}, {shape.title}{manner}"
    if not bench.wants(title):
        return
    load = adapt(soap_load(bench.folder, shape, records, connections))
    contenders: dict[str, Callable[[], Sample]] = {
        "deltagate": partial(run_gateway, load),
        DURABLE: partial(run_durable_peer, load),
        FORGETFUL: partial(run_peer, load, "none"),
    }
    if records == 1:
        contenders["limit: a bare sync"] = partial(run_bare_sync, load)
    else:
        contenders["limit: libxml2 alone"] = partial(run_parser, load)
    bench.compare(title, contenders, targets)


def run(bench: Bench) -> None:
    compare(bench, PLAIN, 1, 1, {DURABLE: 1})
    compare(bench, PLAIN, 1, 32, {DURABLE: 5}, ", no IDs")
    compare(bench, PLAIN, 1, 32, {DURABLE: 8}, ", with IDs", Load.with_ids)
    for records, connections in (1000, 4), (50_000, 2):
        for shape in SHAPES:
            compare(bench, shape, records, connections, {DURABLE: 3, FORGETFUL: 1.5})
    secured = partial(Load.with_ids, pem=make_certificate(bench.folder, "gateway"))
    for records, connections in (1, 32), (1000, 4):
        compare(bench, PLAIN, records, connections, {DURABLE: 2}, ", TLS, sign-in, IDs", secured)
