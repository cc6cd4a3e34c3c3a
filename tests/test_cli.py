"""The commands that manage definitions and read queues."""

import csv
import io
import json
import re
import shlex
import sqlite3
import time
from contextlib import closing
from itertools import takewhile

import pytest

from tests.harness import SAMPLES
from tests.soap import item, message, post

NOTES = """[datasource]
name = "notes"
retention = "0s"
fields = [{ name = "ID", type = "INT4", selectable = true }, { name = "NOTE", type = "STRING" }]
"""


@pytest.fixture
def notes(dg):
    """Posts a message to NOTES, with a record for each ID."""
    dg.activate(NOTES)
    gateway = dg.serve()
    return lambda *ids, note="": post(
        gateway, message("NOTES", "".join(item(ID=i, NOTE=note) for i in ids))).receipt


def ids(records):
    return [record["ID"] for record in records]


def test_every_command_explains_itself_with_an_example_that_it_accepts(dg):
    def check(*command):
        text = dg.run(*command, "--help").stdout
        for name in re.findall(r"^  ([a-z]+)  ", text.partition("Subcommands:")[2], re.M):
            yield from check(*command, name)
        if command:
            words = shlex.split(re.search(r"Example:\n +deltagate (.*)", text)[1])
            yield command, list(takewhile(lambda word: word not in ("<", ">", ">>", "|"), words))

    examples = dict(check())
    assert len(examples) > 20
    for command, words in examples.items():
        assert command[0] in words
        # The store cannot be opened, so a call that is accepted does nothing.
        if "--store" not in words:
            done = dg.run("--store", "no/such/store", *words, status=None, stdin="")
            assert done.returncode == 1, (words, done.stderr)


@pytest.mark.parametrize("call", [
    [], ["nonsense"], ["peek"], ["peek", "A", "--limit", "-1"],
    ["pull", "A", "b", "--format", "x"]])
def test_a_wrong_call_exits_with_2(dg, call):
    assert dg.run(*call, status=2).stderr


def test_activation_generates_the_xml_datasource(dg):
    for outcome in "created", "unchanged":
        assert dg.json("activate", SAMPLES / "sales.toml")["datasources"][0]["outcome"] == outcome
    assert dg.json("show", "6asales").items() >= {
        "xml_datasource": "6ASALES", "function_group": "/BIO/QI6ASALES", "version": 1,
        "function_module": "/BIO/QI6ASALES_RFC", "delta_process": "ABR"}.items()
    assert re.search(r"AMOUNT +CURR 15,2 +key figure, required", dg.run("show", "SALES").stdout)
    assert "unchanged" in dg.activate(dg.run("show", "SALES", "--toml").stdout).stdout
    assert re.search(r"SALES +DataSource \(ABR\) +1 +Invoice lines", dg.run("list").stdout)
    assert "both" in dg.refusal("activate", dg.write("a.toml", NOTES.replace("notes", "6ASALES")))


def test_a_running_gateway_follows_the_definitions_at_once(dg_each_store):
    dg = dg_each_store
    gateway = dg.serve()
    wider = message("NOTES", item(ID=1, DAY="20240229"))
    assert post(gateway, wider).error == "UNKNOWN_DATASOURCE"
    dg.activate(NOTES)
    assert post(gateway, wider).error == "INVALID_RECORDS"
    dg.activate(NOTES.replace("}]", '}, { name = "DAY", type = "DATS" }]'))
    assert post(gateway, wider).receipt == (1, 1, 1, False)
    assert "1 unconfirmed" in dg.refusal("remove", "NOTES")
    dg.run("remove", "NOTES", "--force")
    assert post(gateway, wider).error == "UNKNOWN_DATASOURCE"


def test_the_sample_request_is_accepted_and_the_wsdl_names_the_gateway(dg):
    dg.run("activate", SAMPLES / "types.toml")
    gateway = dg.serve()
    assert post(gateway, dg.run("sample", "TYPES").stdout).receipt == (1, 1, 1, False)
    assert None not in dg.records("peek", "TYPES")[0].values()
    for path in "wsdl?services=types", "wsdl11?sap-client=1&services=/BIO/QI6ATYPES_RFC":
        served = gateway.request("/sap/bc/soap/" + path).text
        assert served == dg.run("wsdl", "TYPES", "--public-url", gateway.url).stdout
    proxied = dg.serve("--public-url", "https://gateway.example/")
    assert ('"https://gateway.example/sap/bc/soap/rfc"'
            in proxied.request("/sap/bc/soap/wsdl?services=TYPES").text)


def test_subscribers_read_confirm_and_rewind_on_their_own(dg, notes):
    dg.run("subscribe", "NOTES", "all")
    dg.run("subscribe", "NOTES", "high", "--where", "ID > 2")
    notes(1, 2, 3)
    notes(4, 1)
    some = dg.records("peek", "NOTES", "--after", 1, "--limit", 2, "--where", "ID != 3")
    assert ids(some) == [2, 4]
    assert ids(dg.records("pull", "NOTES", "high", "--package-size", 1)) == [3, 4]
    assert dg.records("pull", "NOTES", "high") == []
    dg.run("rewind", "NOTES", "high", "--to", 4)
    [status] = dg.json("status")["datasources"]
    assert (status["records"], status["messages"], status["last_seq"]) == (5, 2, 5)
    assert [(s["name"], s["confirmed_seq"], s["lag"]) for s in status["subscribers"]] == [
        ("all", 0, 5), ("high", 3, 2)]
    assert ids(dg.records("pull", "NOTES", "all")) == [1, 2, 3, 4, 1]
    assert ids(dg.records("peek", "NOTES")) == [4, 1]
    assert "--start" in dg.refusal("subscribe", "NOTES", "late")
    dg.run("subscribe", "NOTES", "late", "--start", "oldest")
    dg.run("unsubscribe", "NOTES", "late")
    assert "no subscriber" in dg.refusal("pull", "NOTES", "late")


def test_pull_confirms_nothing_that_it_could_not_write(dg, notes):
    dg.run("subscribe", "NOTES", "a")
    notes(1, 2)
    with open("/dev/full", "w") as full:
        assert dg.start("pull", "NOTES", "a", stdout=full).wait() == 1
    assert ids(dg.records("pull", "NOTES", "a")) == [1, 2]


def test_pull_follows_until_it_is_told_to_stop(dg, notes):
    dg.run("subscribe", "NOTES", "a")
    follower = dg.start("pull", "NOTES", "a", "--follow")
    for number in 1, 2:
        notes(number)
        assert json.loads(follower.stdout.readline())["ID"] == number
    follower.terminate()
    assert follower.wait(30) == 0
    assert dg.records("pull", "NOTES", "a") == []


def test_csv_keeps_text_from_running_as_a_formula(dg, notes):
    notes(-1, note='=1+"2",\n3')
    for form, note in ("csv", '\'=1+"2",\n3'), ("csv-raw", '=1+"2",\n3'):
        printed = dg.run("peek", "NOTES", "--format", form).stdout
        assert list(csv.reader(io.StringIO(printed))) == [
            ["_seq", "RECORDMODE", "ID", "NOTE"], ["1", "", "-1", note]]


def test_a_gateway_deletes_what_has_expired(dg, notes):
    notes(1)
    dg.run("subscribe", "NOTES", "a", "--start", "now")
    deadline = time.monotonic() + 60
    while dg.records("peek", "NOTES"):
        assert time.monotonic() < deadline
        time.sleep(0.2)
    assert notes(2) == (1, 2, 2, False)


@pytest.mark.parametrize("kind, words", [
    ("newer", "newer release"), ("foreign", "another program's"),
    ("text", "not a deltagate store")])
def test_a_file_that_is_not_our_store_is_refused_untouched(dg, kind, words):
    store = dg.folder / "store.db"
    if kind == "text":
        store.write_text("not a database\n" * 100)
    else:
        if kind == "newer":
            dg.activate(NOTES)
        with closing(sqlite3.connect(store)) as database:
            database.executescript("PRAGMA user_version = 2; CREATE TABLE theirs (a)")
    before = store.read_bytes()
    for command in (["status"], ["activate", SAMPLES / "sales.toml"],
                    ["serve", "--listen=localhost:0"]):
        assert words in dg.refusal(*command)
    assert store.read_bytes() == before


def test_only_its_owner_can_read_the_store_and_looking_creates_none(dg):
    assert "no store" in dg.refusal("status")
    assert not list(dg.folder.glob("store.db*"))
    dg.serve().request("/healthz")
    assert {path.stat().st_mode & 0o777 for path in dg.folder.glob("store.db*")} == {0o600}


def test_serve_takes_options_from_the_line_then_the_environment_then_a_file(dg):
    config = dg.write("serve.toml", 'public_url = "http://file.example"\nmax_nesting = 9\n'
                      'log_format = "json"\nallow_plain_http = true\nstore = "other.db"\n')
    dg.run("--store", "other.db", "activate", SAMPLES / "types.toml")
    del dg.environment["DELTAGATE_STORE"]

    def address(*options):
        gateway = dg.serve("--config", config, *options)
        assert "limit of 9" in post(gateway, message("TYPES", "", header="<a>" * 9)).text
        assert "/sap/bc/soap/rfc 500" in json.loads(gateway.log.read_text())["message"]
        return re.search(r"//(\w+)\.example", gateway.request(
            "/sap/bc/soap/wsdl?services=TYPES").text)[1]

    assert address() == "file"
    dg.environment["DELTAGATE_PUBLIC_URL"] = "http://environment.example"
    assert address() == "environment"
    assert address("--public-url", "http://line.example") == "line"
    misspelt = dg.write("b.toml", "lisen = 1")
    assert "Did you mean listen?" in dg.refusal("serve", "--config", misspelt)
