"""Several gateways on one PostgreSQL store, and what happens when a part of that fails."""

import json
import os
import signal
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path

import pytest

from tests.harness import SAMPLES, Deltagate
from tests.numbered import Senders, definition, fault, post, receipt
from tests.postgres import Postgres, free_ports, sql, table_locked, wait_until


@pytest.fixture
def dg(postgres, tmp_path):
    with Deltagate(tmp_path, postgres.database()) as program:
        program.activate(definition())
        yield program


@pytest.fixture
def background():
    pool = ThreadPoolExecutor(8)
    yield pool
    pool.shutdown(wait=False)


def test_an_id_sent_to_two_gateways_at_the_same_moment_is_posted_once(dg, background):
    urls = [dg.serve().url, dg.serve().url]
    together = threading.Barrier(2)

    def send(url, message_id):
        together.wait()
        return receipt(post(url, message_id))

    for number in range(200):
        receipts = sorted(background.map(send, urls, [number] * 2))
        assert receipts == [(3 * number + 1, False), (3 * number + 1, True)]
    assert len(dg.records("peek", "NUMBERS", "--limit", 1000)) == 600


def test_an_activation_holds_on_every_gateway_at_once(dg):
    urls = [dg.serve().url, dg.serve().url]
    for _ in range(3):
        assert [fault(post(url, "a", "LATE")) for url in urls] == ["UNKNOWN_DATASOURCE"] * 2
        dg.activate(definition("LATE"))
        assert [receipt(post(url, "a", "LATE")) for url in urls] == [(1, False), (1, True)]
        dg.run("remove", "LATE", "--force")


def test_a_long_poll_wakes_for_a_record_that_came_through_another_gateway(dg, background):
    dg.run("subscribe", "NUMBERS", "audit")
    one, other = dg.serve(), dg.serve()
    poll = background.submit(
        one.request, "/api/datasources/NUMBERS/subscribers/audit/package?wait=120", timeout=30)
    assert not wait([poll], 0.5).done
    post(other.url, "a")
    assert poll.result().json()["last_seq"] == 3


def test_a_paused_gateway_holds_up_one_datasource_and_only_for_a_while(dg, background):
    paused = dg.serve()
    holders = "SELECT pid FROM pg_locks WHERE locktype = 'advisory' AND granted"
    with table_locked(dg.store, "deltagate_store.blocks"):
        cut_off = background.submit(post, paused.url, "a")
        waiters = "SELECT pid FROM pg_locks WHERE locktype = 'relation' AND NOT granted"
        holder = wait_until(lambda: sql(dg.store, f"{holders} INTERSECT {waiters}"))
        paused.process.send_signal(signal.SIGSTOP)

    dg.activate(definition("OTHER"))
    running = dg.serve()
    assert receipt(post(running.url, "b", "OTHER")) == (1, False)
    assert holder[0] in sql(dg.store, holders)
    assert receipt(post(running.url, "b")) == (1, False)

    paused.process.send_signal(signal.SIGCONT)
    assert fault(cut_off.result()) == "STORE_UNAVAILABLE"
    assert receipt(post(paused.url, "a")) == (4, False)


def test_no_receipt_comes_before_the_standby_has_the_message(tmp_path, background):
    with Postgres(synchronous_commit="off") as primary, Deltagate(tmp_path, primary.url()) as dg:
        dg.activate(definition())
        gateway = dg.serve()
        sql(dg.store, "ALTER SYSTEM SET synchronous_standby_names = '*'")
        primary.stop()
        primary.start()
        waiting = "FROM pg_stat_activity WHERE wait_event = 'SyncRep'"

        # The second attempt finds the first one's commit, which is on the primary only.
        for _ in range(2):
            attempt = background.submit(post, gateway.url, "a")
            while not attempt.done():
                sql(dg.store, f"SELECT pg_cancel_backend(pid) {waiting}")
            assert fault(attempt.result()) == "STORE_UNAVAILABLE"
            assert "may not have reached the standby" in attempt.result().text

        with Postgres(standby_of=primary):
            assert receipt(post(gateway.url, "a")) == (1, True)


def test_a_gateway_passes_over_a_standby_and_outlives_a_restart(tmp_path):
    with Postgres() as primary, Postgres(standby_of=primary) as standby:
        url = f"postgresql://postgres@127.0.0.1:{standby.port},127.0.0.1:{primary.port}/postgres"
        with Deltagate(tmp_path, url) as dg:
            dg.activate(definition())
            gateway = dg.serve()
            assert receipt(post(gateway.url, "a")) == (1, False)
            primary.stop()
            primary.start()
            assert receipt(post(gateway.url, "b")) == (4, False)
            primary.stop()
            assert fault(post(gateway.url, "c")) == "STORE_UNAVAILABLE"
            assert "read-only" in dg.refusal("status")
            primary.start()
            assert receipt(post(gateway.url, "c")) == (7, False)


class Cluster:
    """The sample, on free ports."""

    def __init__(self, process, ports):
        self.folder = Path(process.stdout.readline().split()[-1])
        self.url = f"http://127.0.0.1:{ports[0]}"
        passwords = f"?passfile={self.folder}/passwords"
        hosts = [f"127.0.0.1:{port}" for port in ports[3:]]
        self.store = f"postgresql://gateway@{','.join(hosts)}/deltagate{passwords}"
        self.standby = f"postgresql://postgres@{hosts[1]}/postgres{passwords}"

    def kill(self, name):
        """With its children, as if its machine had lost power."""
        pid = int((self.folder / f"{name}.pid").read_text())
        os.kill(pid, signal.SIGSTOP)
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        for victim in [*map(int, children), pid]:
            with suppress(ProcessLookupError):
                os.kill(victim, signal.SIGKILL)


@pytest.fixture
def cluster():
    ports = free_ports(5)
    command = [SAMPLES / "cluster/start.sh", *map(str, ports)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield Cluster(process, ports)
        finally:
            process.terminate()
            process.communicate()


def read_throughout(dg, done):
    """A record comes again only if the pull that gave it failed to confirm it."""
    seen = []
    while True:
        last = done.is_set()
        pull = dg.run("pull", "NUMBERS", "audit", status=None)
        records = [json.loads(line) for line in pull.stdout.splitlines()]
        if records:
            known = seen[records[0]["_seq"] - 1:]
            assert records[:len(known)] == known[:len(records)]
            seen += records[len(known):]
        if last:
            return seen


def test_a_failover_under_load_loses_and_doubles_nothing(cluster, tmp_path, background):
    dg = Deltagate(tmp_path, cluster.store)
    dg.activate(definition())
    dg.run("subscribe", "NUMBERS", "audit")
    done = threading.Event()
    reading = background.submit(read_throughout, dg, done)
    try:
        with Senders(cluster.url, 8) as senders:
            senders.await_receipts(1500)
            cluster.kill("gateway-1")
            senders.await_receipts(1500)
            repeats = senders.repeats
            cluster.kill("primary")
            wait_until(lambda: senders.repeats > repeats + 16)
            assert sql(cluster.standby, "SELECT pg_promote()") == [(True,)]
            senders.await_receipts(1500)
    finally:
        done.set()

    expected = senders.expected_records()
    assert [record["_seq"] for record in expected] == list(range(1, len(expected) + 1))
    assert dg.records("peek", "NUMBERS", "--limit", 10**9) == expected
    assert reading.result() == expected
    assert dg.json("verify")["message_ids"] == len(senders.first_seqs)
