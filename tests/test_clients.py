"""Real SOAP toolkits, which know nothing but a WSDL."""

import base64
import json
import shutil
import sys
from pathlib import Path

import pytest
import xmlschema
import zeep
from lxml import etree

from tests import soap, toolkits
from tests.harness import SAMPLES, request
from tests.toolkits import CLIENTS, PASSWORD, USER, run

TOOLKITS = ["zeep", "suds", "php", "node", "java", "mono", "gsoap"]
BASIC = {"Authorization": "Basic " + base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode()}
STANDARDS = Path(xmlschema.__file__).parent / "schemas/WSDL"

FULL = {
    "_seq": 1, "RECORDMODE": "", "ID": 1, "CODE": "00004711", "LABEL": "日本語", "CURRENCY": "EUR",
    "UNIT": "KG", "LANGUAGE": "D", "NOTE": " <a> &amp; 😀\r\n", "POSITION": "000010", "TINY": 255,
    "SMALL": -32768, "WHOLE": 2**31 - 1, "BIG": 2**63 - 1, "PRICE": "2.550",
    "AMOUNT": "12345678901234567890123456789.01", "WEIGHT": "-0.001", "RATIO": 0.1 + 0.2,
    "DAY": "2024-02-29", "CLOCK": "08:26:00", "LOCAL": "2024-02-29T08:26:00",
    "INSTANT": "2024-02-29T07:26:00.123Z", "FLAG": True, "BYTES": "AAH/"}
NULLS = {**dict.fromkeys(FULL), "RECORDMODE": ""}
BLANK = {**NULLS, "_seq": 2, "ID": 2, "NOTE": "", "WHOLE": 0, "FLAG": False}
BARE = {**NULLS, "_seq": 3, "ID": 3}

ALIKE = """
[datasource]
name = "0SALES"
require_message_id = true
fields = [
  { name = "NAME1", type = "CHAR", length = 1, key = true },
  { name = "NAME_1", type = "CHAR", length = 1 },
  { name = "/BIC/A", type = "DEC", length = 2, decimals = 2 },
  { name = "BIC_A", type = "INT4" },
  { name = "CLASS", type = "STRING", description = "<b>\\u0007" },
  { name = "RECORD_MODE", type = "NUMC", length = 1 },
  { name = "A.B$#%-C", type = "RAW", length = 1 },
]
"""


@pytest.fixture
def tap(dg):
    dg.run("activate", SAMPLES / "types.toml", CLIENTS / "materials.toml")
    dg.run("user", "add", USER, "--role", "admin", "--password-stdin", stdin=PASSWORD)
    with toolkits.Tap(dg.serve()) as listening:
        yield listening


def download(dg, url):
    reply = request(url, headers=BASIC)
    assert reply.status == 200, reply.text
    return dg.write("service.wsdl", reply.body)


def schema_of(wsdl):
    """The schema within a WSDL, once that has been held against the schemas of WSDL 1.1."""
    standard = xmlschema.XMLSchema(str(STANDARDS / "wsdl-soap.xsd"), allow="local", locations={
        "http://schemas.xmlsoap.org/wsdl/": str(STANDARDS / "wsdl.xsd")})
    standard.validate(str(wsdl))
    schema = etree.parse(str(wsdl)).find("{*}types/{*}schema")
    return xmlschema.XMLSchema(etree.tostring(schema).decode(), allow="local")


def check_content(schema, envelope):
    """Holds a call, a reply or a fault's detail against the schema."""
    content = etree.fromstring(envelope).find("{*}Body")[0]
    if etree.QName(content).localname == "Fault":
        content = content.find("detail")[0]
    schema.validate(etree.tostring(content).decode())


def is_refusal(line):
    return line.startswith("INVALID_RECORDS ") and "record 1, TINY" in line and "256" in line


@pytest.mark.parametrize("toolkit", TOOLKITS)
def test_a_client_posts_every_type_once_and_sees_a_typed_fault(dg, tap, toolkit):
    url = tap.url + "/sap/bc/soap/wsdl?services=TYPES"
    wsdl = download(dg, url)
    printed = run(dg.folder, *toolkits.command(toolkit, "post", wsdl, url, tap.url + soap.PATH))
    first, again, refusal = printed.split("\n", 2)
    assert (first.lower(), again.lower()) == ("3 1 3 false", "3 1 3 true")
    assert is_refusal(refusal), refusal
    amount = "12345678901234567890123456.01" if toolkit == "mono" else FULL["AMOUNT"]
    assert dg.records("peek", "TYPES") == [{**FULL, "AMOUNT": amount}, BLANK, BARE]
    schema = schema_of(wsdl)
    assert [call.status for call in tap.calls()] == [200, 200, 500]
    for call in tap.calls():
        check_content(schema, call.reply)
    if toolkit in ("suds", "java", "mono"):  # these send a password only when they are asked
        assert any(one.status == 401 for one in tap.exchanges)


@pytest.mark.parametrize("toolkit", TOOLKITS)
def test_a_client_deletes_by_key_under_escaped_names(dg, tap, toolkit):
    wsdl = download(dg, tap.url + "/sap/bc/soap/wsdl?services=/ABC/MATERIALS")
    command = toolkits.command(toolkit, "delete", wsdl, wsdl, tap.url + soap.PATH)
    assert run(dg.folder, *command) == "2\n"
    assert dg.records("peek", "/ABC/MATERIALS") == [
        {"_seq": 1, "RECORDMODE": "", "0MATERIAL": "M1", "/BIC/ZFOO": "foo", "NET_WEIGHT": "1.500",
         "0CREATEDON": "2024-02-29"},
        {"_seq": 2, "RECORDMODE": "D", "0MATERIAL": "M2", "/BIC/ZFOO": None, "NET_WEIGHT": None,
         "0CREATEDON": None}]
    [call] = tap.calls()
    version = soap.SOAP11 if toolkit == "suds" else soap.SOAP12
    assert etree.fromstring(call.sent).tag == f"{{{version}}}Envelope"
    by_token = toolkit not in ("mono", "gsoap")
    assert (b"UsernameToken" in call.sent, call.basic) == (by_token, not by_token)
    check_content(schema_of(wsdl), call.reply)


def test_a_client_of_saps_own_wsdl_needs_only_the_address(dg, tap):
    wsdl = Path(shutil.copy(CLIENTS / "sap/types.wsdl", dg.folder))
    printed = run(dg.folder, *toolkits.java(CLIENTS / "sap/Post.java", wsdl), tap.url + soap.PATH)
    first, again, refusal = printed.split("\n", 2)
    assert first == again == "posted" and is_refusal(refusal)
    assert dg.records("peek", "TYPES") == [FULL, {**BLANK, "FLAG": None}, BARE]
    check_content(schema_of(wsdl), tap.calls()[0].sent)


def test_a_strict_client_of_saps_own_wsdl_reads_the_reply(dg):
    dg.run("activate", SAMPLES / "types.toml")
    function = "_-BIO_-QI6ATYPES_RFC"
    service = zeep.Client(str(CLIENTS / "sap/types.wsdl")).create_service(
        f"{{{soap.RFC}}}{function}Binding", dg.serve().url + soap.PATH)
    service[function](DATA={"item": [{"ID": 3}]}, DATASOURCE="6ATYPES")
    assert dg.records("peek", "TYPES") == [{**BARE, "_seq": 1}]


def test_names_that_are_alike_but_for_their_signs_stay_apart_in_java(dg):
    dg.activate(ALIKE)
    wsdl = download(dg, dg.serve().url + "/sap/bc/soap/wsdl?services=0SALES")
    source = dg.write("Alike.java", """
        import gateway.*;
        public class Alike {
          public static void main(String[] arguments) throws Refusal {
            DS0SALESRECORD record = new DS0SALESRECORD();
            record.setNAME1("a");
            record.setNAMEX5F1("b");
            record.setBICX5FA(3);
            record.setRECORDX5FMODE("4");
            BIOQI6A0SALESRFC message = new BIOQI6A0SALESRFC();
            message.setMESSAGEID("1");
            message.setDATA(new DS0SALESRECORDS());
            message.getDATA().getItem().add(record);
            new DS0SALESService().getDS0SALESSoap().post(message);
          }
        }""")
    run(dg.folder, *toolkits.java(source, wsdl))
    assert dg.records("peek", "0SALES") == [
        {"_seq": 1, "RECORDMODE": "", "NAME1": "a", "NAME_1": "b", "/BIC/A": None, "BIC_A": 3,
         "CLASS": None, "RECORD_MODE": "4", "A.B$#%-C": None}]


def test_each_wsdl_is_valid_and_so_is_its_sample_request(dg):
    dg.activate(ALIKE)
    dg.run("activate", CLIENTS / "materials.toml",
           *(SAMPLES / f"{name}.toml" for name in ("types", "sales", "customers")))
    gateway = dg.serve()
    for name in ["0SALES", "/ABC/MATERIALS", "TYPES", "SALES", "CUSTOMERS"]:
        schema = schema_of(download(dg, f"{gateway.url}/sap/bc/soap/wsdl?services={name}"))
        sample = dg.run("sample", name).stdout.encode()
        check_content(schema, sample)
        answer = soap.post(gateway, sample, {"SOAPAction": "urn:deltagate:Post"})
        assert answer.receipt == (1, 1, 1, False)
        check_content(schema, answer.reply.body)


@pytest.mark.parametrize("spoil", [("<wsdl:portType", "<wsdl:portType colour='red'"),
                                   ('style="document"', 'style="letter"')])
def test_the_check_of_a_wsdl_can_fail(dg, spoil):
    dg.run("activate", SAMPLES / "sales.toml")
    with pytest.raises(xmlschema.XMLSchemaValidationError):
        schema_of(dg.write("spoilt.wsdl", dg.run("wsdl", "SALES").stdout.replace(*spoil)))


@pytest.fixture
def notes(dg, tap):
    """Four records of TYPES, whose NOTE is null, empty, spaced and no XML."""
    texts = [None, "", " a\r\n\t", "\x01ä"]
    records = [{"ID": 1, "NOTE": text} for text in texts]
    dg.run("push", "TYPES", dg.write("notes.json", json.dumps(records)))
    return texts


def test_a_zeep_subscriber_reads_each_record_once(dg, tap, notes):
    command = [sys.executable, CLIENTS / "python/zeep_subscribe.py", tap.url + "/soap/queue?wsdl",
               "TYPES", "audit"]
    assert [json.loads(line)["NOTE"] for line in run(dg.folder, *command).splitlines()] == notes
    assert run(dg.folder, *command) == ""


def test_a_java_subscriber_reads_each_record_once_from_valid_replies(dg, tap, notes):
    wsdl = download(dg, tap.url + "/soap/queue?wsdl")
    command = toolkits.java(CLIENTS / "java/Subscribe.java", wsdl)
    printed = run(dg.folder, *command, "TYPES", "audit")
    assert [part.split(" POSITION=")[0] for part in printed.split(" NOTE=")[1:]] == [
        "null" if note is None else f'"{note}"' for note in notes]
    assert dg.json("status", "TYPES")["datasources"][0]["subscribers"][0]["lag"] == 0
    with pytest.raises(AssertionError, match="UNKNOWN_DATASOURCE No DataSource"):
        run(dg.folder, *command, "NONE", "audit")
    listing = soap.envelope('<List xmlns="urn:deltagate:queue"/>')
    request(tap.url + "/soap/queue", "POST", listing, {**BASIC, "Content-Type": "text/xml"})
    assert [call.status for call in tap.calls()] == [200, 200, 200, 500, 200]
    schema = schema_of(wsdl)
    for call in tap.calls():
        check_content(schema, call.reply)
