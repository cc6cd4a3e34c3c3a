"""Bundles to a REST receiver."""

import base64
import itertools
import json
import os
import random
import threading
import time
from pathlib import Path

import pytest

from tests.extractions import Database, definition, extraction, post, queue, refusal_to_activate
from tests.harness import SEED

OK = (200, "", {})
STOCK = """[datasource]
name = "STOCK"
fields = [{ name = "ID", type = "INT4", key = true }, { name = "VERSION", type = "INT4" }]
"""


@pytest.fixture
def shop(tmp_path):
    return Database(tmp_path / "shop.sqlite")


def test_max_records_and_a_filter_decide_the_number_of_bundles(dg, each_database, receiver):
    dg.activate(extraction("out", {**each_database.numbers(12_000), "max_records": 10_000},
                           receiver.destination(topic="words", bundle_size=1000, max_threads=3)))
    job = dg.json("run", "out")
    assert (job["state"], job["records"], job["bundles"]) == ("finished", 10_000, 10)
    assert sorted((one.json["bundle"], len(one.records)) for one in receiver.posts) == [
        (number, 1000) for number in range(1, 11)]
    assert {(one.path, one.json["extraction"], one.json["topic"], one.json["job"])
            for one in receiver.posts} == {("/words", "out", "words", job["job"])}

    receiver.taken.clear()
    job = dg.json("run", "out", "--where", "id between 100 and 6700")
    assert (job["records"], job["bundles"]) == (6601, 7)
    assert sorted(record["id"] for record in receiver.records()) == list(range(100, 6701))
    assert dg.json("run", "out", "--max-records", 0, "--bundle-size", 5000)["bundles"] == 3


def test_the_receiver_sees_max_threads_requests_at_once_and_never_more(dg, shop, receiver):
    together = threading.Barrier(4, timeout=30)

    def answer(_post):
        together.wait()
        time.sleep(0.05)
        return OK

    receiver.answer = answer
    dg.activate(extraction("out", shop.numbers(120), receiver.destination(bundle_size=10)))
    assert dg.json("run", "out", "--max-threads", 4)["bundles"] == 12
    assert receiver.most_at_once == 4


def test_a_thread_sleeps_after_each_bundle(dg, shop, receiver):
    times = []
    receiver.answer = lambda _post: times.append(time.monotonic()) or OK
    dg.activate(extraction("out", shop.numbers(3), receiver.destination(bundle_size=1, delay=0.2)))
    dg.run("run", "out")
    assert len(times) == 3 and all(b - a >= 0.2 for a, b in itertools.pairwise(times))


def test_the_path_comes_from_the_run_the_extraction_the_connection_or_the_topic(dg, shop, receiver):
    source = shop.numbers(1)

    def path(connection, destination, *overrides):
        dg.activate(definition(connection={"name": "crm", "url": receiver.url + "/ws?v=2",
                                           **connection})
                    + extraction("out", source, {"type": "http", "connection": "crm",
                                                 "topic": "topic", **destination}))
        dg.run("run", "out", *overrides)
        return receiver.posts[-1].path

    assert path({"path": "/c"}, {"path": "e/f"}, "--path", "/r") == "/ws/r?v=2"
    assert path({"path": "/c"}, {"path": "e/f"}) == "/ws/e/f?v=2"
    assert path({"path": "/c"}, {}) == "/ws/c?v=2"
    assert path({}, {}) == "/ws/topic?v=2"
    hostile = '../a b?x=1#"\r\nHost: elsewhere'
    assert path({}, {}, "--topic", hostile) == (
        "/ws/..%2Fa%20b%3Fx=1%23%22%0D%0AHost:%20elsewhere?v=2")
    assert receiver.posts[-1].json["topic"] == hostile
    assert "step out" in dg.refusal("run", "out", "--path", "a/../../admin")
    assert "UTF-8" in dg.refusal("run", "out", "--topic", os.fsdecode(b"\xe9"))
    assert "The extraction out uses crm" in dg.refusal("remove", "crm")


def test_a_bare_list_has_the_chosen_columns_under_their_new_names(dg, shop, receiver):
    dg.activate(extraction("out", {**shop.numbers(3), "columns": ["word"], "where": "id > 1"},
                           receiver.destination(body="array", rename={"word": "text"})))
    dg.run("run", "out")
    assert receiver.posts[0].json == [{"text": "w2"}, {"text": "w3"}] == dg.records("peek", "out")
    assert '"id"' in dg.refusal("run", "out", "--where", "id = 2")


def test_a_failing_receiver_loses_nothing_and_sees_a_keys_changes_in_order(dg, receiver):
    chance = random.Random(SEED)
    faults = [lambda _: (429, "", {"Retry-After": "1"}), lambda _: (500, "", {}),
              lambda _: None, receiver.hang] * 2
    failing = dict(zip(chance.sample(range(60), len(faults)), faults))
    arrivals = itertools.count()

    def answer(one):
        time.sleep(chance.random() / 100)
        return failing.get(next(arrivals), lambda _: OK)(one)

    receiver.answer = answer
    dg.activate(STOCK + extraction("out", queue("STOCK"), receiver.destination(
        bundle_size=5, max_threads=4, request_timeout=1)))
    sent = [{"ID": chance.randrange(100), "VERSION": version} for version in range(300)]
    post(dg, "STOCK", sent)
    assert dg.json("run", "out")["records"] == 300
    arrived = [{"ID": one["ID"], "VERSION": one["VERSION"]} for one in receiver.records()]
    assert sorted(arrived, key=lambda one: one["ID"]) == sorted(sent, key=lambda one: one["ID"])
    assert len(receiver.posts) >= 68 and receiver.most_at_once > 1
    assert len({one.key for one in receiver.posts}) == 60
    assert len({(one.key, json.dumps(one.records)) for one in receiver.posts}) == 60


def test_retry_after_is_heeded_and_retries_run_out(dg, shop, receiver):
    times = []
    receiver.answer = lambda _: times.append(time.monotonic()) or (
        429, "slow", {"Retry-After": "1"})
    dg.activate(extraction("out", shop.numbers(1), receiver.destination(retries=1)))
    assert 'answered 429: "slow"' in dg.refusal("run", "out")
    assert len(times) == 2 and times[1] - times[0] >= 1


def test_a_400_stops_the_job_and_the_next_one_repeats_the_same_bundles(dg, receiver):
    receiver.answer = lambda one: (400, "no such\nplant", {}) if one.json["bundle"] == 3 else OK
    dg.activate(STOCK + extraction("out", queue("STOCK"), receiver.destination(bundle_size=4)))
    post(dg, "STOCK", [{"ID": number} for number in range(10)])
    error = dg.refusal("run", "out")
    assert 'answered 400: "no such plant"' in error
    assert "8 records in 2 bundles got through" in error
    first = [(one.key, one.records) for one in receiver.posts]

    receiver.answer = lambda _post: OK
    post(dg, "STOCK", [{"ID": 10}])
    dg.run("run", "out", "--bundle-size", 7, "--max-threads", 1)
    assert [(one.key, one.records) for one in receiver.posts[3:6]] == first
    assert [record["_seq"] for record in receiver.records()] == list(range(1, 12))


def test_bundles_that_are_too_large_for_the_receiver_can_be_made_smaller(dg, receiver):
    receiver.answer = lambda one: (413, "", {}) if len(one.records) > 2 else OK
    dg.activate(STOCK + extraction("out", queue("STOCK"), receiver.destination()))
    post(dg, "STOCK", [{"ID": number} for number in range(5)])
    assert "413" in dg.refusal("run", "out")
    assert dg.json("run", "out", "--bundle-size", 2)["bundles"] == 3


def test_equal_rows_in_two_bundles_or_two_jobs_get_different_keys(dg, shop, receiver):
    shop.sql("CREATE VIEW twice AS SELECT 1 AS n UNION ALL SELECT 1")
    dg.activate(extraction("out", shop.table("twice"), receiver.destination(bundle_size=1)))
    dg.run("run", "out")
    dg.run("run", "out")
    assert len({one.key for one in receiver.posts}) == 4


def test_a_refused_bundle_can_be_parked_but_a_refused_sign_in_stops_the_job(dg, receiver):
    dg.activate(STOCK + extraction("out", queue("STOCK"),
                                   receiver.destination(bundle_size=1, on_reject="park")))
    post(dg, "STOCK", [{"ID": 1}, {"ID": 2}, {"ID": 3}])
    receiver.answer = lambda _post: (401, "", {})
    assert "401" in dg.refusal("run", "out")
    receiver.answer = lambda one: (422, "not 2", {}) if one.records[0]["ID"] == 2 else OK
    job = dg.json("run", "out")
    assert (job["records"], job["parked"]) == (2, 1)
    (reject,) = dg.json("rejects")["rejects"]
    assert "not 2" in reject["error"]["text"]
    assert json.loads(dg.run("rejects", reject["id"]).stdout)["records"][0]["ID"] == 2
    assert "stays parked" in dg.refusal("rejects", "retry", reject["id"])
    receiver.answer = lambda _post: OK
    dg.run("rejects", "retry", reject["id"])
    assert [one["ID"] for one in receiver.records()] == [1, 3, 2]
    assert len({one.key for one in receiver.posts}) == 3 and dg.json("rejects")["rejects"] == []


@pytest.mark.parametrize("sign_in, header", [
    ({"token_env": "CRM_SECRET"}, "Bearer s3cret-word"),
    ({"user": "ann", "password_env": "CRM_SECRET"},
     "Basic " + base64.b64encode(b"ann:s3cret-word").decode()),
    ({"headers_env": {"Authorization": "CRM_SECRET"}}, "s3cret-word")])
def test_a_secret_reaches_the_receiver_and_nothing_else(dg, shop, receiver, sign_in, header):
    receiver.answer = lambda one: (403, "bad " + one.headers["Authorization"], {})
    dg.activate("# s3cret-word\n" + definition(connection={
        "name": "crm", "url": receiver.url, "headers": {"X-Plant": "1000"}, **sign_in})
        + extraction("out", shop.numbers(1), {"type": "http", "connection": "crm"}))
    assert "CRM_SECRET is not set" in dg.refusal("run", "out")
    dg.environment["CRM_SECRET"] = "s3cret-word"
    shown = dg.refusal("run", "out") + dg.run("jobs", 2).stdout + dg.run("show", "crm").stdout
    assert receiver.posts[0].headers["Authorization"] == header
    assert receiver.posts[0].headers["X-Plant"] == "1000"
    stored = b"".join(path.read_bytes() for path in Path(dg.folder).glob("store.db*"))
    assert "***" in shown
    for secret in ("s3cret-word", header.split()[-1]):
        assert secret not in shown and secret.encode() not in stored


@pytest.mark.parametrize("settings", [
    {"url": "http://ann:s3cret@127.0.0.1/"}, {"url": "http://127.0.0.1/?api_key=s3cret"},
    {"url": "postgresql://ann:s3cret@127.0.0.1/db"}, {"url": "odbc:DSN=erp; Pwd =s3cret"},
    {"url": "postgresql://127.0.0.1/db?%70assword=s3cret"},
    {"headers": {"authorization": "s3cret"}}, {"token_env": "s3cret!"},
    {"headers": {"X-Note": "s3cret\r\nHost: elsewhere"}}])
def test_a_connection_that_spells_out_a_secret_is_refused_without_repeating_it(dg, settings):
    error = refusal_to_activate(
        dg, definition(connection={"name": "crm", "url": "http://127.0.0.1/", **settings}))
    assert "INVALID_DEFINITION" in error and "s3cret" not in error
