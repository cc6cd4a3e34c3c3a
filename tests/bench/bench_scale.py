"""A store with 100 million records and 10 million message IDs, beside a new one."""

import subprocess
import time
from collections.abc import Callable
from functools import partial

from tests import soap
from tests.bench.load import Load, drive_gateway, run_gateway, soap_load
from tests.bench.measure import Bench, Sample
from tests.bench.shapes import PLAIN
from tests.harness import BUILD, PROGRAM, Deltagate

RECORDS = 100_000_000
IDS = 10_000_000
OLD, NEW = "100M records, 10M IDs", "a new store"
TARGET = {NEW: 0.8}


def new_store(bench: Bench, name: str) -> Deltagate:
    (bench.folder / name).mkdir()
    dg = Deltagate(bench.folder / name)
    dg.activate(PLAIN.definition())
    return dg


def age(dg: Deltagate, bulk: Load) -> None:
    gateway = dg.serve()
    assert soap.post(gateway, bulk.body.read_text()).receipt
    gateway.stop()
    for counts in (IDS, 1, "ids"), ((RECORDS - IDS) // bulk.records, bulk.records, "plain"):
        subprocess.run([BUILD / "fill_store", dg.store, PLAIN.name, *map(str, counts)], check=True)
    assert dg.json("status")["datasources"][0]["records"] >= RECORDS


def start_up(dg: Deltagate) -> Sample:
    started = time.perf_counter()
    gateway = dg.serve()
    assert gateway.request("/api/datasources").status == 200
    seconds = time.perf_counter() - started
    gateway.stop()
    return Sample(1 / seconds)


def run(bench: Bench) -> None:
    if not bench.wants("scale"):
        return
    bulk = soap_load(bench.folder, PLAIN, 1000, 4).with_ids()
    with new_store(bench, "old") as old, new_store(bench, "new") as new:
        age(old, bulk)
        for load in soap_load(bench.folder, PLAIN, 1, 32).with_ids(), bulk:
            bench.compare(f"scale: SOAP {load.records:,} x {load.connections}, with IDs", {
                OLD: partial(drive_gateway, load, old), NEW: partial(run_gateway, load)}, TARGET)
        commands: dict[str, Callable[[Deltagate], Sample]] = {
            "status": lambda dg: bench.time_command(1, [PROGRAM, "status"], dg.environment),
            "start-up, to the first reply": start_up}
        for title, command in commands.items():
            bench.compare(f"scale: {title}",
                          {OLD: partial(command, old), NEW: partial(command, new)},
                          TARGET, unit="runs")
