"""Refused messages are kept without credentials, and can be mended and posted once."""

import json
import os
import pty
import random
import re
from contextlib import suppress

import pytest

from tests import soap
from tests.api import Api, basic
from tests.extractions import Database, Receiver, extraction, post, queue
from tests.harness import SEED

NOTES = """
[datasource]
name = "NOTES"
fields = [
  { name = "ID", type = "INT4", key = true },
  { name = "TEXT", type = "CHAR", length = 5 },
  { name = "MESSAGE_ID", type = "STRING" },
]
"""
RECORDS = "/api/datasources/NOTES/records"
PASSWORD = "hunter2-hunter2"
WSSE = "http://docs.oasis-open.org/wss/2004/01/oasis-200401-wss-wssecurity-secext-1.0.xsd"
TOKEN = (f'<w:Security xmlns:w="{WSSE}">\n<w:UsernameToken><w:Username>ann</w:Username>\n'
         f"<w:Password>{PASSWORD}</w:Password></w:UsernameToken></w:Security>")
GOOD = soap.item(ID=1, TEXT="Größe")
BAD = soap.item(ID="one", TEXT="Größe")


@pytest.fixture
def gateway(dg):
    dg.activate(NOTES)
    return dg.serve()


@pytest.fixture
def guarded(dg, gateway):
    dg.run("user", "add", "ann", "--role", "sender", "--password-stdin", stdin=PASSWORD)
    return gateway


def reject_in(text):
    found = re.search(r"as reject (\d+)\.", text)
    assert found, text
    return int(found[1])


def mended(dg, reject):
    return dg.write("mended", dg.run("rejects", reject).stdout.replace("one", "1"))


def holds_password(dg):
    return any(PASSWORD.encode() in path.read_bytes().replace(b"\0", b"")
               for path in dg.folder.iterdir())


def test_a_mended_request_is_posted_once_even_if_its_sender_resends_it(dg_each_store):
    dg = dg_each_store
    dg.activate(NOTES)
    gateway = dg.serve()
    texts = {soap.post(gateway, soap.message("NOTES", BAD, "m-1")).text for _ in range(2)}
    [reject] = map(reject_in, texts)
    assert dg.json("status")["datasources"][0]["rejects"] == 1
    assert re.search(r"NOTES +- +m-1 +INVALID_RECORDS +line 1", dg.run("rejects").stdout)
    assert 'record 1, ID: "one"' in dg.run("rejects", reject).stderr
    assert "INVALID_RECORDS" in dg.refusal("rejects", "retry", reject)
    assert "no record" in dg.refusal("rejects", "retry", reject, "--file", dg.write("empty", ""))

    dg.run("rejects", "retry", reject, "--file", mended(dg, reject))
    assert soap.post(gateway, soap.message("NOTES", GOOD, "m-1")).receipt == (1, 1, 1, True)
    assert dg.json("rejects") == {"open": 0, "rejects": []}
    assert "NOT_FOUND" in dg.refusal("rejects", "retry", reject)


@pytest.mark.parametrize("items, sent_id, cut, expected", [
    (BAD, None, None, "key"),
    (BAD, "body", None, "body"),
    ("<item></one>" + soap.item(ID=1, MESSAGE_ID="field"), None, None, "key"),
    ("<item></one>" + soap.item(ID=1, MESSAGE_ID="field"), "body", None, "body"),
    ("<item></one>", "a&amp;b", None, "a&amp;b"),
    (GOOD, "body", "</DATA>", "body"),
])
def test_a_retry_has_the_id_that_a_resend_would_have(dg, gateway, items, sent_id, cut, expected):
    key = {"Idempotency-Key": "key"}
    sent = soap.message("NOTES", items, sent_id)
    reject = reject_in(soap.post(gateway, sent.split(cut)[0] if cut else sent, key).text)
    whole = dg.write("whole.xml", soap.message("NOTES", GOOD, sent_id))
    dg.run("rejects", "retry", reject, "--file", whole)
    assert soap.post(gateway, soap.message("NOTES", GOOD, expected)).receipt == (1, 1, 1, True)


def test_a_message_is_retried_as_it_was_sent_once_the_definition_takes_it(dg, gateway):
    api = Api(gateway)
    for _ in range(2):
        api.refusal(422, "POST", RECORDS + "?separator=%23", "ID#TEXT\n1#Größen".encode("cp1252"),
                    {"Content-Type": "text/csv; charset=windows-1252"})
    dg.activate(NOTES.replace("length = 5", "length = 6"))
    for reject in 1, 2:
        dg.run("rejects", "retry", reject)
    assert [record["TEXT"] for record in dg.records("peek", "NOTES")] == ["Größen"] * 2


def test_a_reused_id_is_refused_again_unless_the_retry_gives_another(dg, gateway):
    api = Api(gateway)
    api.send("POST", RECORDS + "?MessageId=m", [{"ID": 1}])
    reject = reject_in(api.refusal(409, "POST", RECORDS + "?MessageId=m", [{"ID": 2}])["text"])
    assert "MESSAGE_ID_REUSED" in dg.refusal("rejects", "retry", reject)
    dg.run("rejects", "retry", reject, "--id", "n")
    assert [record["ID"] for record in dg.records("peek", "NOTES")] == [1, 2]


@pytest.mark.parametrize("codec, declared, charset", [
    ("utf-8", "", ""), ("utf-8-sig", "", ""), ("utf-16", "", ""), ("utf-16-be", "UTF-16", ""),
    ("utf-16-le", "", "utf-16"), ("latin-1", "ISO-8859-1", ""), ("cp1252", "UTF-8", "windows-1252"),
    ("cp500", "", "IBM500"), ("utf-7", "", "UTF-7"),
])
def test_a_request_in_any_encoding_loses_its_headers(dg, guarded, codec, declared, charset):
    start = f'<?xml version="1.0" encoding="{declared}"?>\n' if declared else ""
    sent = (start + soap.message("NOTES", "\n" + BAD, header=TOKEN)).encode(codec)
    kind = {"Content-Type": f"text/xml; charset={charset}"} if charset else {}
    reject = reject_in(soap.post(guarded, sent, kind).text)
    kept = dg.json("rejects", reject)
    lines = dg.run("rejects", reject).stdout.split("\n")
    assert lines[kept["error"]["problems"][0]["line"] - 1].startswith(BAD)
    assert kept["sender"] == "ann" and not holds_password(dg)
    dg.run("rejects", "retry", reject, "--file", mended(dg, reject))
    assert dg.records("peek", "NOTES")[0]["TEXT"] == "Größe"


@pytest.mark.parametrize("blanks", [950, 5000])
def test_a_declaration_names_the_encoding_however_long_it_is(dg, guarded, blanks):
    start = f"<?xml version='1.0'{' ' * blanks}encoding = 'ISO-8859-1'?>"
    sent = (start + soap.message("NOTES", BAD, header=TOKEN)).encode("latin-1")
    assert BAD in dg.run("rejects", reject_in(soap.post(guarded, sent).text)).stdout


def test_no_password_is_kept_wherever_it_stands(dg, guarded):
    signed = basic("ann", PASSWORD)
    plain = soap.message("NOTES", BAD)
    secured = soap.message("NOTES", BAD, header=TOKEN)
    for sent in [
        plain.replace("</s:Body>", f"</s:Body><s:Header>{TOKEN}</s:Header>"),
        plain.replace("</s:Body>", TOKEN + "</s:Body>"),
        plain.replace("<DATA>", f"<!-- {TOKEN} --><DATA>"),
        soap.message("NOTES", BAD, header=f"<!-- </s:Header><s:Body> --><key>{PASSWORD}</key>"),
        secured + secured,
    ]:
        reject_in(soap.post(guarded, sent, signed).text)
    reject_in(soap.post(guarded, plain, query=f"?sap-user=ann&sap-password={PASSWORD}").text)
    reject_in(guarded.request(RECORDS, "POST", secured.encode("utf-16"), signed).text)
    chance = random.Random(SEED)
    for _ in range(200):
        at = chance.randrange(secured.index("<s:Body>"), len(secured))
        junk = chance.choice(["<", "<!--", "</s:Body>", "\0", "<![CDATA[", TOKEN])
        soap.post(guarded, secured[:at] + junk + secured[at + chance.randrange(9):])
    assert dg.json("rejects")["open"] > 100
    assert not holds_password(dg)


def test_only_who_is_admitted_to_a_datasource_leaves_or_sees_its_rejects(dg, guarded):
    dg.activate(NOTES.replace("NOTES", "OTHER"))
    for name, *rights in ("bob", "--datasource", "OTHER"), ("root",):
        dg.run("user", "add", name, "--role", "admin", *rights, "--password-stdin", stdin=PASSWORD)
    for headers in {}, basic("bob", PASSWORD):
        assert soap.post(guarded, soap.message("NOTES", BAD), headers).error == "NOT_AUTHORIZED"
        assert guarded.request(RECORDS, "POST", "[1]", headers).status in (401, 403)
    assert dg.json("rejects")["open"] == 0

    ann, bob, root = (Api(guarded, basic(name, PASSWORD)) for name in ("ann", "bob", "root"))
    ann.refusal(400, "POST", RECORDS, "<b>", {"Idempotency-Key": b"\xff"})
    assert bob.get("/api/rejects") == {"open": 0, "rejects": []}
    for method, path in ("GET", "1"), ("GET", "1/message"), ("DELETE", "1"), ("GET", "2"):
        assert "NOTES" not in bob.refusal(403, method, "/api/rejects/" + path)["text"]
    assert root.get("/api/rejects")["rejects"] == [root.get("/api/rejects/1")]
    assert root.send("GET", "/api/rejects/1/message").text == "<b>"
    root.send("DELETE", "/api/rejects/1", status=204)
    root.refusal(404, "GET", "/api/rejects/1")


def test_a_large_message_leaves_its_problems_and_its_id(dg, gateway):
    answer = soap.post(gateway, soap.message("NOTES", BAD + GOOD * 110_000, "large"))
    assert "without the message" in answer.text
    assert "--file" in dg.refusal("rejects", "retry", 1)
    dg.run("rejects", "retry", 1, "--file", dg.write("mended.json", '[{"ID": 1, "TEXT": "Größe"}]'))
    assert soap.post(gateway, soap.message("NOTES", GOOD, "large")).receipt == (1, 1, 1, True)


def test_a_refusal_is_sent_even_if_it_cannot_be_kept(dg, gateway):
    Database(dg.store).sql(
        "CREATE TRIGGER failing BEFORE INSERT ON entries BEGIN SELECT raise(ABORT, 'no'); END")
    answer = soap.post(gateway, soap.message("NOTES", BAD))
    assert answer.error == "INVALID_RECORDS" and "reject" not in answer.text
    assert Api(gateway).refusal(422, "POST", RECORDS, [{"ID": "one"}])["problems"]


def test_a_terminal_is_not_given_the_senders_control_characters(dg, gateway):
    gateway.request(RECORDS, "POST", "\x1b[2Jgone")
    ours, theirs = pty.openpty()
    with os.fdopen(theirs, "wb") as terminal:
        assert dg.start("rejects", 1, stdout=terminal, stderr=terminal).wait() == 0
    shown = b""
    with os.fdopen(ours, "rb", 0) as screen, suppress(OSError):  # which is how a terminal ends
        while piece := screen.read(4096):
            shown += piece
    assert shown.endswith(b"\\x1B[2Jgone\r\n") and b"\x1b" not in shown
    dg.run("rejects", "dismiss", 1)
    assert dg.json("status")["datasources"][0]["rejects"] == 0


def test_a_parked_bundle_stays_until_its_receiver_takes_it(dg):
    dg.activate(NOTES)
    with Receiver() as receiver:
        dg.activate(extraction("out", queue("NOTES"), receiver.destination(on_reject="park")))
        post(dg, "NOTES", [{"ID": 1, "TEXT": "one"}])
        receiver.answer = lambda sent: (400 if "one" in json.dumps(sent.records) else 200, "", {})
        dg.run("run", "out")
        assert "stays parked" in dg.refusal("rejects", "retry", 1)
        dg.run("rejects", "retry", 1, "--file", mended(dg, 1))
        assert [record["TEXT"] for record in receiver.records()] == ["1"]
    assert dg.json("rejects")["open"] == 0


@pytest.mark.parametrize("gap", ["\n  ", "\t", "&#13;\n", "stray"])
def test_headers_are_heeded_whatever_stands_between_them(dg, guarded, gap):
    named = '<messageId xmlns="http://www.sap.com/webas/640/soap/features/messageId/">m</messageId>'
    header = gap + (TOKEN + named).replace("\n", "").replace("><", f">{gap}<") + gap
    soap.post(guarded, soap.message("NOTES", BAD, header=header))
    [kept] = dg.json("rejects")["rejects"]
    assert (kept["sender"], kept["message_id"]) == ("ann", "m")
