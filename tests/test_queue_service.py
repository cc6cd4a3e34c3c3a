"""The subscribers' SOAP service, through zeep and through requests that are built by hand."""

import base64
import json
import random
import time
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import pytest
import requests
import zeep

from tests import soap
from tests.harness import SAMPLES, SEED, peak_memory_mb

QUEUE = "urn:deltagate:queue"
NOTES = """
[datasource]
name = "NOTES"
fields = [
  { name = "ID", type = "INT4", key = true, selectable = true },
  { name = "/BIC/TEXT", type = "STRING" },
]
"""


def connect(gateway, user=None):
    session = requests.Session()
    session.auth = user and (user, "a long password")
    return zeep.Client(gateway.url + "/soap/queue?wsdl", transport=zeep.Transport(session=session))


def by_hand(gateway, operation, parameters, version=soap.SOAP11, space=QUEUE):
    body = soap.envelope(f'<{operation} xmlns="{space}">{parameters}</{operation}>', "", version)
    return soap.Answer(gateway.request("/soap/queue", "POST", body, {"Content-Type": "text/xml"}))


def refusal(operation, *arguments):
    with pytest.raises(zeep.exceptions.Fault) as fault:
        operation(*arguments)
    return fault.value.detail.findtext(f"{{{QUEUE}}}Refusal/Name")


def post(gateway, *ids):
    return soap.post(gateway, soap.message("NOTES", "".join(soap.item(ID=i) for i in ids))).receipt


def value_of(cell):
    return base64.b64decode(cell.value).decode() if cell.encoding == "base64" else cell.value


def seqs(package):
    return [record.seq for record in package.record], package.lastSeq


@pytest.fixture
def gateway(dg):
    dg.activate(NOTES)
    dg.run("subscribe", "NOTES", "audit")
    return dg.serve()


@pytest.fixture
def service(gateway):
    return connect(gateway).service


def test_a_package_ends_with_a_message_and_comes_again_until_it_is_confirmed(gateway, service):
    post(gateway, 1, 2, 3)
    post(gateway, 4)
    assert seqs(service.Fetch("NOTES", "audit", 2)) == ([1, 2, 3], 3)
    assert seqs(service.Fetch("6Anotes", "audit")) == ([1, 2, 3, 4], 4)
    position = service.Confirm("NOTES", "audit", 3)
    assert (position.name, position.confirmedSeq, position.lag) == ("audit", 3, 1)
    assert seqs(service.Fetch("NOTES", "audit")) == ([4], 4)
    service.Confirm("NOTES", "audit", 4)
    assert seqs(service.Fetch("NOTES", "audit")) == ([], 4)


def test_a_subscriber_has_a_filter_and_a_start(gateway, service):
    post(gateway, 1, 2, 3, 4)
    assert service.Subscribe("NOTES", "some", ["ID > 1", "ID < 4"]).lag == 4
    assert seqs(service.Fetch("NOTES", "some")) == ([2, 3], 4)
    assert service.Subscribe("NOTES", "late", start="now").confirmedSeq == 4


def test_status_and_list_describe_the_queues(dg, gateway, service):
    dg.run("activate", SAMPLES / "sales.toml")
    post(gateway, 1, 2)
    service.Subscribe("NOTES", "some", ["ID > 1"])
    assert zeep.helpers.serialize_object(service.Status("notes"), dict) == {
        "name": "NOTES", "deltaProcess": "AIM", "version": 1, "records": 2, "messages": 1,
        "lastSeq": 2,
        "field": [{"name": "ID", "type": "INT4", "key": True},
                  {"name": "/BIC/TEXT", "type": "STRING", "key": False}],
        "subscriber": [{"name": "audit", "confirmedSeq": 0, "lag": 2, "where": []},
                       {"name": "some", "confirmedSeq": 0, "lag": 2, "where": ["ID > 1"]}]}
    assert [(one.name, one.deltaProcess) for one in service.List()] == [
        ("NOTES", "AIM"), ("SALES", "ABR")]


def test_a_filter_that_xml_cannot_hold_does_not_spoil_the_status(dg, service):
    dg.activate(NOTES.replace('"STRING"', '"STRING", selectable = true'))
    dg.run("subscribe", "NOTES", "bell", "--where", "/BIC/TEXT = '\a'")
    assert service.Status("NOTES").subscriber[1].where == ["/BIC/TEXT = '\\x07'"]


def test_any_text_arrives_as_it_was_posted(dg, service):
    chance = random.Random(SEED)
    signs = "a ä日😀<>&\"']\r\n\t\x00\x01\x1f\x7f\x85\u2028\ufffd\ufffe\uffff"
    texts = [None, "", " ", "a\r\nb\rc\td ", "\x00", "</record><lastSeq>0</lastSeq>"]
    texts += ["".join(chance.choices(signs, k=chance.randrange(5))) for _ in range(200)]
    texts += ["x" * at + sign + "x" * after
              for sign in "\"\\<&\n\x01\uffff" for at in range(18) for after in (0, 1, 2, 5, 9)]
    records = [{"ID": 1, "/BIC/TEXT": text} for text in texts]
    dg.run("push", "NOTES", dg.write("notes.json", json.dumps(records)))
    cells = [record.cell[1] for record in service.Fetch("NOTES", "audit").record]
    assert [value_of(cell) for cell in cells] == texts
    assert [record["/BIC/TEXT"] for record in dg.records("peek", "NOTES")] == texts
    assert [cell.encoding for cell in cells[:6]] == [None, None, None, None, "base64", None]
    assert {cell.name for cell in cells} == {"/BIC/TEXT"}


def test_a_long_poll_ends_with_a_record_or_with_its_time(gateway, service):
    started = time.monotonic()
    assert seqs(service.Fetch("NOTES", "audit", wait=1)) == ([], 0)
    assert time.monotonic() - started >= 1
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(service.Fetch, "NOTES", "audit", wait=300)
        time.sleep(0.3)
        post(gateway, 7)
        assert seqs(waiting.result(60)) == ([1], 1)


@pytest.mark.memory
def test_a_very_large_message_is_fetched_in_little_memory(dg, gateway):
    count, text = 150_000, "x" * 1000
    record = soap.item(**{"ID": 1, "_-BIC_-TEXT": text})
    soap.post(gateway, soap.message("NOTES", record * count)).receipt
    reading = dg.serve()
    call = f'<Fetch xmlns="{QUEUE}"><datasource>NOTES</datasource><subscriber>audit</subscriber>'
    reply = requests.post(reading.url + "/soap/queue", soap.envelope(call + "</Fetch>"),
                          stream=True)
    seen, last_seq = 0, None
    for _, element in ElementTree.iterparse(reply.raw):
        if element.tag == "record":
            seen += 1
            assert (element.get("seq"), element[1].get("value")) == (str(seen), text)
            element.clear()
        elif element.tag == "lastSeq":
            last_seq = int(element.text)
    assert seen == last_seq == count
    assert peak_memory_mb(reading.process.pid) < 75


def test_refusals_are_typed_faults(service):
    assert refusal(service.Status, "NONE") == "UNKNOWN_DATASOURCE"
    assert refusal(service.Fetch, "NOTES", "nobody", None, 300) == "NOT_FOUND"
    assert refusal(service.Fetch, "NOTES", "audit", 0) == "INVALID_REQUEST"
    assert refusal(service.Confirm, "NOTES", "audit", -1) == "INVALID_REQUEST"
    assert refusal(service.Confirm, "NOTES", "audit", 1) == "INVALID_REQUEST"
    assert refusal(service.Subscribe, "NOTES", "audit", ["ID = 1"]) == "CONFLICT"
    assert refusal(service.Subscribe, "NOTES", "new", [], "soon") == "INVALID_REQUEST"


@pytest.mark.parametrize("version", [soap.SOAP11, soap.SOAP12])
def test_a_parameter_is_never_passed_over(dg, gateway, version):
    who = "<datasource>NOTES</datasource><subscriber>new</subscriber>"
    for operation, parameters, cause in [
        ("Subscribe", who + "<were>ID = 1</were>", "Did you mean where?"),
        ("Subscribe", who + "<where><c>ID = 1</c></where>", "<where> holds text"),
        ("Subscribe", who + "ID = 1", "stands where only elements can"),
        ("Subscribe", who + who, "<datasource> is given twice"),
        ("Confirm", who, "Confirm needs <lastSeq>"),
        ("Confirm", who + "<lastSeq>1.5</lastSeq>", "<lastSeq>"),
        ("Fetch", who + "<size>99999999999</size>", "<size>"),
        ("Status", "", "Status needs <datasource>"),
        ("Rewind", who, "not a call of this service"),
    ]:
        answer = by_hand(gateway, operation, parameters, version)
        assert (answer.version, answer.code in ("Client", "Sender")) == (version, True)
        assert cause in answer.text
    assert by_hand(gateway, "List", "", version, soap.RFC).error == "MALFORMED_MESSAGE"
    assert len(dg.json("status")["datasources"][0]["subscribers"]) == 1
    assert by_hand(gateway, "Subscribe", who, version).content.findtext(".//name") == "new"


def test_a_reader_looks_and_a_subscriber_moves_on_their_own_datasources(dg, gateway):
    dg.run("activate", SAMPLES / "sales.toml")
    for name, role, source in [("reader", "reader", "NOTES"), ("mover", "subscriber", "NOTES"),
                               ("other", "subscriber", "SALES"), ("sender", "sender", "NOTES")]:
        dg.run("user", "add", name, "--role", role, "--datasource", source, "--password-stdin",
               stdin="a long password")
    calls = {"Status": (), "Subscribe": ("audit",), "Fetch": ("audit",), "Confirm": ("audit", 0)}
    client = connect(gateway, "reader")
    for user, allowed in [("mover", calls), ("reader", ["Status", "Fetch"]), ("other", []),
                          ("sender", []), (None, [])]:
        client.transport.session.auth = user and (user, "a long password")
        for name, arguments in calls.items():
            if name in allowed:
                client.service[name]("NOTES", *arguments)
            else:
                assert refusal(client.service[name], "NOTES", *arguments) == "NOT_AUTHORIZED"
    assert refusal(client.service.List) == "NOT_AUTHORIZED"
    assert [one.name for one in connect(gateway, "other").service.List()] == ["SALES"]
