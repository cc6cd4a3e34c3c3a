"""`push`, `validate` and `replay`: each record once, and nothing of a file that has a bad one."""

import json
import os
import pty
import signal
import socket
import subprocess
import time

import pytest

from tests.harness import SAMPLES, Deltagate

DEFINITION = """[datasource]
name = "T"
update_mode = "additive"
fields = [
  { name = "ID", type = "INT4", key = true },
  { name = "AMOUNT", type = "DEC", length = 9, decimals = 2 },
  { name = "NOTE", type = "STRING" },
]
"""
RECORDS = 60_000


def large_file(dg, last=""):
    """Pairs of a before and an after image, enough for several parts."""
    rows = (f"{i},1.5,{'X' if i % 2 else ''},{'n' * (2000 if i % 2 else 0)}\n"
            for i in range(1, RECORDS + 1))
    return dg.write("large.csv", "ID,AMOUNT,RECORDMODE,NOTE\n" + "".join(rows) + last)


def queued(dg):
    return dg.json("status")["datasources"][0]["records"]


@pytest.fixture
def sender(tmp_path):
    """The program on a machine that has no store."""
    (tmp_path / "sender").mkdir()
    with Deltagate(tmp_path / "sender") as program:
        yield program
        assert not os.path.exists(program.store)


@pytest.fixture(params=["store", "url"])
def way(request, dg):
    """The options that take records into T."""
    dg.activate(DEFINITION)
    return ["--url", dg.serve().url] if request.param == "url" else []


def test_a_file_with_one_bad_record_posts_nothing_and_nor_do_its_neighbours(dg, way):
    dg.write("good.csv", "ID\n1\n")
    refusal = dg.refusal("push", "T", "good.csv", large_file(dg, "0,1.555,,\n"), *way)
    assert f"large.csv:{RECORDS + 2}: record {RECORDS + 1}, AMOUNT" in refusal
    assert queued(dg) == 0


def test_a_file_is_posted_once_unless_it_gets_a_new_id(dg, way):
    dg.write("a.csv", "ID\n1\n")
    dg.write("b.csv", "ID\n2\n")
    dg.run("push", "T", "a.csv", *way)
    again = dg.run("push", "T", "a.csv", *way, status=1)
    assert "pushed before" in again.stdout and "--id" in again.stderr
    assert dg.json("push", "T", "a.csv", "b.csv", *way)["records"] == 1
    assert dg.json("push", "T", "a.csv", "b.csv", "--id", "x", *way)["records"] == 2
    assert dg.json("push", "T", "a.csv", "b.csv", "--id", "x", *way)["records"] == 0
    assert "MESSAGE_ID_REUSED" in dg.refusal("push", "T", "b.csv", "--id", "x", *way)
    assert [r["ID"] for r in dg.records("peek", "T")] == [1, 2, 1, 2]


def test_a_push_that_is_killed_half_way_resumes_by_another_way_and_a_wider_definition(dg):
    dg.activate(DEFINITION)
    path = large_file(dg)
    push = dg.start("push", "T", path, "--url", dg.serve().url)
    # It runs in short spells, so that it cannot finish between two looks at the queue.
    while queued(dg) == 0:
        assert push.poll() is None
        push.send_signal(signal.SIGCONT)
        time.sleep(0.005)
        push.send_signal(signal.SIGSTOP)
    push.kill()
    push.wait()
    assert 0 < queued(dg) < RECORDS
    dg.activate(DEFINITION.replace("length = 9, decimals = 2", "length = 20, decimals = 6")
                .replace("fields = [", 'fields = [{ name = "NEW", type = "DATS" },'))
    assert 0 < dg.json("push", "T", path)["records"] < RECORDS
    ids = [r["ID"] for r in dg.records("peek", "T", "--limit", 2 * RECORDS)]
    assert ids == list(range(1, RECORDS + 1))


def test_a_part_never_ends_with_a_before_image(dg):
    dg.activate(DEFINITION)
    parts = dg.json("push", "T", large_file(dg))["files"][0]["parts"]
    gateway = dg.serve()
    assert parts > 2 and dg.json("status")["datasources"][0]["messages"] == parts
    dg.run("subscribe", "T", "s")
    for _ in range(parts):
        package = gateway.request("/api/datasources/T/subscribers/s/package?size=1").json()
        assert package["records"][-1]["RECORDMODE"] == ""
        gateway.request("/api/datasources/T/subscribers/s/confirm", "POST",
                        json.dumps({"last_seq": package["last_seq"]}),
                        {"Content-Type": "application/json"})
    assert package["last_seq"] == RECORDS


def test_every_value_is_the_same_over_soap_as_in_the_store(dg, sender):
    dg.run("activate", SAMPLES / "types.toml")
    dg.write("sample.xml", dg.run("sample", "TYPES").stdout)
    dg.run("push", "TYPES", "sample.xml")
    records = dg.records("peek", "TYPES") + [{"ID": "", "NOTE": " <&]]>\r\n😀 ", "LABEL": ""}]
    path = dg.write("all.json", json.dumps(records))
    assert sender.json("push", "TYPES", path, "--url", dg.serve().url)["records"] == 2
    assert dg.json("push", "TYPES", path, "--id", "direct")["records"] == 2
    found = [r | {"_seq": 0} for r in dg.records("peek", "TYPES", "--after", 1)]
    assert found[:2] == found[2:] and found[1]["NOTE"] == records[1]["NOTE"]


def test_text_that_xml_cannot_hold_stops_a_push_over_soap_before_its_first_part(dg):
    dg.activate(DEFINITION)
    refusal = dg.refusal("push", "T", large_file(dg, "0,1,,\x1b\n"), "--url", dg.serve().url)
    assert f"record {RECORDS + 1}, NOTE" in refusal and queued(dg) == 0


def test_a_slow_file_shows_progress_on_a_terminal(dg):
    dg.activate(DEFINITION)
    screen, terminal = pty.openpty()
    os.set_blocking(screen, False)
    push = dg.start("push", "T", "-", stdin=subprocess.PIPE, stderr=terminal)
    push.stdin.write("ID\n")
    for _ in range(4):
        push.stdin.write("1\n" * 200_000)
        time.sleep(0.15)
    push.stdin.close()
    assert push.wait() == 0 and b"MB/s" in os.read(screen, 4096)


def saved_requests(dg):
    request = dg.run("sample", "T").stdout
    (dg.folder / "saved").mkdir()
    dg.write("saved/3.xml", request.replace("</DATA>", "</DATA><MESSAGE_ID>m</MESSAGE_ID>"))
    dg.write("saved/2.xml", request.replace("<ID>1", "<ID>x"))
    dg.write("saved/1.xml", request.replace("UTF-8", "ISO-8859-1").replace(">text", ">ü")
             .encode("latin1"))


def test_validate_reports_each_file_and_posts_nothing(dg, way):
    saved_requests(dg)
    done = dg.run("validate", "T", "saved/2.xml", "saved/1.xml", "--json", *way, status=1)
    bad, good = json.loads(done.stdout)["files"]
    assert bad["error"]["problems"][0]["value"] == "x" and good["valid"] and queued(dg) == 0


def test_replay_sends_requests_in_name_order_and_reports_each(dg, sender):
    dg.activate(DEFINITION)
    saved_requests(dg)
    url = dg.serve().url
    lines = sender.run("replay", dg.folder / "saved", "--url", url, status=1).stdout
    assert lines.index("1.xml: 1 record posted") < lines.index("2.xml: INVALID_RECORDS")
    assert "3.xml: 1 record posted (_seq 2 to 2)" in lines
    assert dg.json("replay", "saved/3.xml", "--url", url)["requests"][0]["duplicate"]
    assert "pushed before" in dg.run("push", "T", "saved/3.xml", status=1).stdout
    assert [r["NOTE"] for r in dg.records("peek", "T")] == ["ü", "text"]


def test_replay_stops_where_there_is_no_answer(dg):
    dg.activate(DEFINITION)
    saved_requests(dg)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}"
        assert "2 more not sent" in dg.refusal("replay", "saved", "--url", url, "--timeout", 1)


def test_push_and_replay_verify_tls_and_sign_in(dg, sender):
    def certificate(name):
        subprocess.run(
            ["openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", f"/CN={name}",
             "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", f"{name}.key", "-out",
             f"{name}.pem"], cwd=dg.folder, check=True, capture_output=True)
        return dg.folder / f"{name}.pem", dg.folder / f"{name}.key"

    (server, server_key), (client, client_key) = certificate("gateway"), certificate("erp")
    dg.run("activate", SAMPLES / "sales.toml")
    dg.run("user", "add", "erp", "--role", "sender", "--password-stdin", stdin="s3cret word\n")
    url = dg.serve("--tls-cert", server, "--tls-key", server_key, "--tls-client-ca", client).url
    push = ["push", "SALES", SAMPLES / "sales.csv", "--url", url]
    assert "certificate" in sender.refusal(*push)
    push += ["--ca-file", server]
    assert "NOT_AUTHORIZED" in sender.refusal(*push)
    assert "DELTAGATE_PASSWORD" in sender.refusal(*push, "--user", "erp")
    sender.run(*push, "--id", 1, "--cert", client, "--key", client_key)
    sender.run(*push, "--id", 2, "--user", "erp", "--password-stdin", stdin="s3cret word\n")
    sender.environment["DELTAGATE_PASSWORD"] = "s3cret word"
    sender.run("replay", dg.write("a.xml", dg.run("sample", "SALES").stdout), *push[3:],
               "--user", "erp")
    assert queued(dg) == 11
    for exposing in (url.replace("//", "//erp:s3cret@"), url + "/?sap-password=s3cret"):
        refusal = sender.refusal(*push[:4], exposing)
        assert "password" in refusal and "s3cret" not in refusal
