"""/healthz, /metrics, and the monitor page in Chromium."""

import json
import resource
import sqlite3
import time
from contextlib import closing

import pytest
from prometheus_client.parser import text_string_to_metric_families
from selenium.webdriver import Keys

from tests.api import basic
from tests.browser import Browser
from tests.extractions import Receiver, extraction, queue
from tests.harness import Deltagate
from tests.postgres import Postgres, sql, wait_until

MARKUP = "<img src=x onerror=alert(1)><b>bold</b>"
NOTES = f"""
[datasource]
name = "NOTES"
description = "{MARKUP}"
fields = [
  {{ name = "ID", type = "INT8", key = true, selectable = true }},
  {{ name = "TEXT", type = "STRING" }},
]
"""
PASSWORD = "a long password"


@pytest.fixture
def gateway(dg):
    dg.activate(NOTES)
    return dg.serve()


@pytest.fixture(scope="module")
def chromium():
    started = Browser()
    yield started
    started.driver.quit()


@pytest.fixture
def browser(chromium):
    chromium.driver.get("about:blank")
    chromium.complaints()
    return chromium


def post(gateway, records):
    return gateway.request("/api/datasources/NOTES/records", "POST", json.dumps(records))


def health(gateway):
    reply = gateway.request("/healthz")
    return reply.status, reply.text


def scrape(gateway, headers=None):
    """Each value, by its name and the values of its labels."""
    families = text_string_to_metric_families(gateway.request("/metrics", headers=headers).text)
    return {(sample.name.removeprefix("deltagate_"), *sample.labels.values()): sample.value
            for family in families for sample in family.samples}


def test_health_follows_a_full_disk_and_recovers(gateway):
    assert health(gateway) == (200, "ok\n")
    unlimited = resource.RLIM_INFINITY
    resource.prlimit(gateway.process.pid, resource.RLIMIT_FSIZE, (4096, unlimited))
    assert post(gateway, [{"ID": 1}]).status == 503
    wait_until(lambda: health(gateway) == (503, "unavailable\n"))
    resource.prlimit(gateway.process.pid, resource.RLIMIT_FSIZE, (unlimited, unlimited))
    wait_until(lambda: health(gateway) == (200, "ok\n"))


def test_an_idle_gateway_is_not_ready_while_commits_wait_for_a_standby(tmp_path):
    with Postgres(fsync="off") as server, Deltagate(tmp_path, server.database()) as dg:
        gateway = dg.serve()
        assert health(gateway)[0] == 200
        for standby, status in ("absent", 503), ("", 200):
            sql(server.url(), f"ALTER SYSTEM SET synchronous_standby_names = '{standby}'")
            sql(server.url(), "SELECT pg_reload_conf()")
            wait_until(lambda: health(gateway)[0] == status)


def test_probes_share_a_write(dg, gateway):
    with closing(sqlite3.connect(dg.store)) as store:
        versions, started = set(), time.monotonic()
        while (seconds := time.monotonic() - started) < 3:
            assert health(gateway)[0] == 200
            versions.add(store.execute("PRAGMA data_version").fetchone())
    assert len(versions) <= 2 + seconds // 10


def test_metrics_tell_of_requests_queues_rejects_and_jobs(dg, gateway):
    dg.run("subscribe", "NOTES", "audit")
    dg.activate(extraction("out", queue("NOTES"), {"type": "file", "directory": "out"}))
    post(gateway, [{"ID": 1}, {"ID": 2}])
    post(gateway, [{"ID": "x"}])
    gateway.request("/no/such/page")
    dg.run("run", "out")
    records = "/api/datasources/{name}/records"
    assert scrape(gateway).items() >= {
        ("http_requests_total", records, "200"): 1,
        ("http_requests_total", records, "422"): 1,
        ("http_requests_total", "none", "404"): 1,
        ("http_request_duration_seconds_count", records): 2,
        ("posted_records_total", "NOTES"): 2,
        ("queue_records", "NOTES"): 2,
        ("subscriber_lag_records", "NOTES", "audit"): 2,
        ("subscriber_lag_records", "NOTES", "out"): 0,
        ("open_rejects", "NOTES"): 1,
        ("jobs", "out", "finished"): 1,
        ("last_job_failed", "out"): 0,
    }.items()


def test_a_limited_user_is_shown_nothing_of_the_rest(dg, gateway):
    dg.activate(NOTES.replace("NOTES", "WAGES"))
    dg.activate(extraction("payroll", queue("WAGES"), {"type": "file", "directory": "out"}))
    dg.run("user", "add", "ann", "--role", "reader", "--datasource", "NOTES", "--password-stdin",
           stdin=PASSWORD)
    ann = basic("ann", PASSWORD)
    assert list(gateway.request("/monitor/gateway", headers=ann).json()["rates"]) == ["NOTES"]
    assert {key[1:] for key in scrape(gateway, ann)} == {("NOTES",), ()}
    for path, status in ("/", 401), ("/metrics", 401), ("/healthz", 200):
        assert gateway.request(path).status == status


def test_the_page_shows_queues_their_throughput_and_lag_as_they_change(dg, gateway, browser):
    dg.run("subscribe", "NOTES", "audit")
    browser.driver.get(gateway.url)
    browser.shows("up to date")
    post(gateway, [{"ID": n} for n in range(1200)])
    browser.until(lambda: browser.rows("Subscribers") == [["audit", "NOTES", "none", "0", "1,200"]])
    browser.until(lambda: post(gateway, [{"ID": 1}]) and browser.driver.execute_script(
        "return Object.values(Chart.instances)[0].data.datasets[0].data.some((rate) => rate > 0)"))
    assert browser.complaints() == []
    gateway.stop()
    browser.shows("does not answer", "[role=alert]")


def test_records_are_browsed_by_keyboard_and_shown_exactly_as_text(gateway, browser):
    post(gateway, [{"ID": n} for n in range(1, 50)] + [{"ID": 2**63 - 1, "TEXT": MARKUP}])
    browser.driver.get(gateway.url)
    browser.press("NOTES")
    last = ["50", "", "9223372036854775807", MARKUP]
    browser.until(lambda: browser.rows("Records")[-1:] == [last])
    browser.shows(MARKUP, ".heading")
    assert browser.all("main img, main b") == []
    assert [row[:2] for row in browser.rows("Structure")] == [["ID", "INT8"], ["TEXT", "STRING"]]

    def starts_with(seq):
        browser.until(lambda: browser.rows("Records")[0][0] == str(seq))

    browser.press("Filter")
    browser.type("ID > 4 and ID != 25", Keys.ENTER)
    starts_with(5)
    for button, seq in ("Next", 26), ("Previous", 5), ("Latest", 31):
        browser.press(button)
        starts_with(seq)
    assert browser.complaints() == []
    browser.find("input[name=where]").send_keys("TEXT = 1", Keys.ENTER)
    browser.shows("not selectable")
    offered = [link.get_attribute("href") for link in browser.all(".heading a")]
    assert [gateway.request(url.removeprefix(gateway.url)).status for url in offered] == [200, 200]


def test_the_browser_itself_refuses_markup_from_text_and_other_addresses(dg, gateway, browser):
    browser.driver.get(gateway.url)
    assert "TrustedHTML" in browser.driver.execute_script(
        "try { document.body.innerHTML = '<b>' } catch (error) { return error.message }")
    other = dg.serve()
    assert browser.driver.execute_script(
        "return fetch(arguments[0], {mode: 'no-cors'}).then(() => 'sent', () => 'blocked')",
        other.url + "/healthz") == "blocked"


def test_a_reject_is_shown_with_its_problems_and_dismissed(dg, gateway, browser):
    gateway.request("/api/datasources/NOTES/records", "POST", f'{{"ID": 1}}\n{{"ID": "{MARKUP}"}}')
    browser.driver.get(gateway.url)
    browser.press("Rejects")
    browser.press("Reject 1")
    browser.shows(MARKUP, "pre mark")
    assert [row[:3] for row in browser.rows("Problems")] == [["2", "2", "ID"]]
    assert browser.all("main img, main b") == []
    browser.press("Dismiss reject 1")
    browser.driver.switch_to.alert.accept()
    browser.shows("There is no open reject")
    assert dg.json("rejects")["open"] == 0


def test_a_job_is_started_watched_and_cancelled(dg, gateway, browser):
    with Receiver() as receiver:
        dg.activate(extraction("out", queue("NOTES"), receiver.destination()))
        post(gateway, [{"ID": 1}])
        receiver.answer = receiver.hang
        browser.driver.get(gateway.url + "/#/jobs")
        browser.press("Start out")
        browser.shows("running", ".facts")
        browser.press("Cancel job 1")
        browser.shows("cancelled", ".facts")
        log = [line["text"] for line in dg.json("jobs", 1)["log"]]
        assert log and [row[1] for row in browser.rows("Log")] == log


def test_a_reader_signs_in_and_is_offered_no_action(dg, gateway, browser):
    dg.activate(extraction("out", queue("NOTES"), {"type": "file", "directory": "out"}))
    dg.run("user", "add", "ann", "--role", "reader", "--password-stdin", stdin="long-enough")
    browser.driver.get(gateway.url.replace("//", "//ann:long-enough@") + "/#/jobs")
    browser.shows("queue NOTES")
    assert browser.find("#user").text == "ann" and browser.all("button") == []
