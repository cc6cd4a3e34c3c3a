"""Jobs in the foreground and in gateways."""

import json
import signal
import subprocess
import threading
from contextlib import closing
from datetime import datetime
from pathlib import Path

import psycopg2
import pytest

from tests.extractions import Database, extraction, post, queue
from tests.postgres import wait_until

SALES = """[datasource]
name = "SALES"
update_mode = "additive"
fields = [{ name = "ID", type = "INT4", key = true }, { name = "N", type = "INT4" }]
"""


@pytest.fixture
def numbers(tmp_path):
    return Database(tmp_path / "shop.sqlite").numbers(10)


def ended(dg, number):
    return wait_until(lambda: (job := dg.json("jobs", number))["ended_at"] and job)


def hold(receiver):
    """Keeps requests waiting until the event that is returned is set."""
    released = threading.Event()
    receiver.answer = lambda _post: released.wait(60) and (200, "", {})
    return released


def test_a_background_job_runs_once_on_a_gateway_of_its_group(dg_each_store, numbers, receiver):
    dg = dg_each_store
    dg.activate(extraction("out", numbers, receiver.destination(), server_group="night"))
    dg.activate(extraction("other", numbers, {"type": "file", "directory": "out"}, background=True))
    number = int(dg.run("run", "out", "--background", "--where", "id <= 3").stdout)
    dg.serve()
    assert ended(dg, dg.json("run", "other")["job"])["state"] == "finished"
    assert dg.json("jobs", number)["state"] == "queued"
    assert f"job {number} of out is still queued" in dg.refusal("run", "out")
    for _ in range(3):
        dg.serve("--group", "night")
    assert ended(dg, number)["records"] == 3
    for _ in range(3):
        job = ended(dg, dg.json("run", "out", "--background")["job"])
        assert (job["attempts"], job["log"][-1]["text"]) == (1, "Finished: 10 records in 1 bundle.")
    assert len(receiver.posts) == 4


def test_gateways_share_a_schedule(dg_each_store, numbers, receiver):
    dg = dg_each_store
    dg.activate(extraction("nightly", numbers, receiver.destination(), every="1d"))
    dg.activate(extraction("often", numbers, receiver.destination(), every="1s"))
    dg.serve()
    dg.serve()
    wait_until(lambda: len(dg.json("jobs", "--extraction", "often")["jobs"]) >= 3)
    assert len(dg.json("jobs", "--extraction", "nightly")["jobs"]) == 1


def test_a_schedule_is_anchored_to_its_time_of_day(dg, numbers, receiver):
    dg.activate(extraction("out", numbers, receiver.destination(), every="6h",
                           starting="02:30+01:00"))
    due = datetime.fromisoformat(dg.json("status")["extractions"][0]["next_run"])
    assert (due.hour % 6, due.minute, due.second) == (1, 30, 0)
    assert -60 < due.timestamp() - datetime.now().timestamp() <= 6 * 3600


def test_rest_reads_the_source_and_starts_watches_and_cancels_jobs(dg, numbers, receiver):
    dg.activate(extraction("out", numbers, receiver.destination()))
    gateway = dg.serve()

    def start(**overrides):
        return gateway.request("/api/extractions/OUT/jobs", "POST", json.dumps(overrides),
                               {"Content-Type": "application/json"})

    assert gateway.request("/api/extractions/out/records?limit=1&where=id%3E4").json() == {
        "records": [{"id": 5, "word": "w5"}]}
    for wrong in ({"max_recods": 1}, {"max_records": -1}, {"bundle_size": 0}, {"where": "x = 1"}):
        assert start(**wrong).status == 400
    reply = start(max_records=4, bundle_size=2, topic="t")
    assert reply.status == 202 and reply.headers["Location"] == gateway.url + "/api/jobs/1"
    assert ended(dg, 1) == gateway.request("/api/jobs/1").json()
    assert [one.path for one in receiver.posts] == ["/t", "/t"]

    receiver.answer = receiver.hang
    start()
    wait_until(lambda: len(receiver.posts) == 3)
    assert start().status == 409
    assert gateway.request("/api/jobs/2", "DELETE").status == 202
    assert ended(dg, 2)["state"] == "cancelled"
    assert [job["job"] for job in gateway.request("/api/jobs").json()["jobs"]] == [2, 1]
    assert gateway.request("/api/extractions").json()["extractions"][0]["last_job"]["job"] == 2
    assert gateway.request("/api/jobs/3").status == 404


@pytest.mark.parametrize("view, rows", [
    pytest.param(f"SELECT id{' + 0' * 990} AS id FROM numbers", 10, id="a long sum"),
    pytest.param(" UNION ALL ".join(["SELECT id FROM numbers"] * 499), 4990, id="a long union")])
def test_rest_reads_a_view_that_is_as_deep_as_sqlite_allows(dg, numbers, receiver, view, rows):
    source = Database(numbers["database"])
    source.sql(f"CREATE VIEW deep AS {view}")
    dg.activate(extraction("out", source.table("deep"), receiver.destination()))
    gateway = dg.serve()
    assert len(gateway.request("/api/extractions/out/records").json()["records"]) == rows
    started = gateway.request("/api/extractions/out/jobs", "POST", '{"where": ["id > 0"]}')
    assert started.status == 202
    assert ended(dg, 1)["records"] == rows


@pytest.mark.parametrize("how", ["cancel", "interrupt"])
def test_a_foreground_job_can_be_stopped(dg, numbers, receiver, how):
    receiver.answer = lambda one: (200, "", {}) if one.json["bundle"] == 1 else receiver.hang(one)
    dg.activate(extraction("out", numbers, receiver.destination(bundle_size=4)))
    job = dg.start("run", "out", "--json")
    wait_until(lambda: len(receiver.posts) == 2)
    assert "still running" in dg.refusal("remove", "out")
    dg.run("cancel", 1) if how == "cancel" else job.send_signal(signal.SIGINT)
    assert job.wait(60) == 1
    result = json.loads(job.stdout.read())
    assert (result["state"], result["records"]) == ("cancelled", 4)
    assert "over already" in dg.refusal("cancel", 1)


def test_a_background_job_that_waits_for_a_lock_times_out(dg, postgres, receiver):
    database = Database(postgres.database())
    dg.activate(extraction("out", database.numbers(1), receiver.destination(), timeout=1))
    dg.serve()
    with closing(psycopg2.connect(database.url)) as other:
        other.cursor().execute("LOCK numbers")
        job = ended(dg, dg.json("run", "out", "--background")["job"])
    assert job["state"] == "failed" and "no progress for 1 seconds" in job["error"]


@pytest.mark.parametrize("how", ["kill", "stop"])
def test_the_job_of_a_gateway_that_ends_is_taken_up_again(dg_each_store, numbers, receiver, how):
    dg, released = dg_each_store, hold(receiver)
    dg.activate(extraction("out", numbers, receiver.destination(bundle_size=4), background=True))
    gateway = dg.serve()
    dg.run("run", "out")
    wait_until(lambda: receiver.posts)
    getattr(gateway, how)()
    released.set()
    dg.serve()
    job = ended(dg, 1)
    assert (job["state"], job["records"], job["attempts"]) == ("finished", 10, 2)
    assert sorted(one["id"] for one in receiver.records()) == list(range(1, 11))


def test_a_job_that_was_only_paused_can_no_longer_commit(dg, postgres):
    database = Database(postgres.database())
    dg.activate(SALES + extraction("sums", queue("SALES"), database.table("sums")))
    dg.run("run", "sums")
    post(dg, "SALES", [{"ID": 1, "N": 5}])
    with closing(psycopg2.connect(database.url)) as other:
        other.cursor().execute("LOCK sums")
        paused = dg.start("run", "sums", stderr=subprocess.STDOUT)
        wait_until(lambda: database.sql(
            "SELECT 1 FROM pg_locks WHERE NOT granted AND relation = 'sums'::regclass"))
        # Holding the store's lock makes sure that the job is not paused with it in hand.
        with closing(Database(dg.store).connect()) as store:
            store.execute("BEGIN IMMEDIATE")
            paused.send_signal(signal.SIGSTOP)
            wait_until(lambda: all(
                (task / "stat").read_text().split()[2] == "T"
                for task in Path(f"/proc/{paused.pid}/task").iterdir()))
    dg.serve()
    job = ended(dg, 2)
    assert (job["state"], job["attempts"]) == ("finished", 2)
    paused.send_signal(signal.SIGCONT)
    assert paused.wait(60) == 1 and "taken from this process" in paused.stdout.read()
    assert database.sql('SELECT "N", _count FROM sums') == [(5, 1)]
    assert dg.json("jobs", 2) == job


def test_old_jobs_and_long_logs_are_bounded(dg):
    dg.activate(SALES + extraction("out", queue("SALES", package_size=1),
                                   {"type": "file", "directory": "out"}))
    gateway = dg.serve()
    for number in range(110):
        gateway.request("/api/datasources/SALES/records", "POST", json.dumps([{"ID": number}]),
                        {"Content-Type": "application/json"})
    assert dg.json("run", "out")["packages"] == 110
    log = [line["text"] for line in dg.json("jobs", 1)["log"]]
    assert len(log) == 200 and log[0].startswith("Started") and log[-1].startswith("Finished")
    for _ in range(100):
        dg.run("run", "out")
    kept = dg.json("jobs", "--limit", 999)["jobs"]
    assert [job["job"] for job in kept] == list(range(101, 1, -1))


def test_definitions_of_several_kinds_may_share_a_name(dg):
    text = SALES + extraction("sales", queue("6ASALES"), {"type": "file", "directory": "out"})
    dg.activate(text)
    assert "sales unchanged" in dg.activate(dg.run("show", "sales", "--toml").stdout).stdout
    assert dg.json("show", "SALES")["delta_process"] == "ABR"
    assert "--kind" in dg.refusal("remove", "Sales")
    dg.run("remove", "Sales", "--kind", "extraction")
    assert [len(found) for found in dg.json("list").values()] == [1, 0, 0]
