"""The senders' service: every form of request gives the same records, or a fault that says why."""

import gzip
import re
import zlib

import pytest

from tests.harness import SAMPLES, Deltagate
from tests.soap import RFC, SOAP11, SOAP12, call, envelope, item, message, post

WSA = "http://www.w3.org/2005/08/addressing"
WSSE = "http://docs.oasis-open.org/wss/2004/01/oasis-200401-wss-wssecurity-secext-1.0.xsd"
SAP = "http://www.sap.com/webas/640/soap/features/messageId/"
ITEM = item(ID=1, NOTE="Łódź <&>")
CLEAN = message("TYPES", ITEM)


class Service:
    def __init__(self, dg):
        self.dg = dg
        dg.run("activate", SAMPLES / "types.toml", SAMPLES / "sales.toml")
        self.gateway = dg.serve()

    def last_seq(self):
        return self.dg.json("status", "TYPES")["datasources"][0]["last_seq"]

    def posted(self, body, headers=None, query=""):
        count, first, _, _ = post(self.gateway, body, headers, query).receipt
        records = self.dg.records("peek", "TYPES", "--after", first - 1)
        assert len(records) == count
        return records

    def refused(self, body, headers=None):
        before = self.last_seq()
        answer = post(self.gateway, body, headers)
        assert answer.error, answer.reply.text
        assert self.last_seq() == before
        return answer


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with Deltagate(tmp_path_factory.mktemp("soap")) as dg:
        yield Service(dg)


def declared(encoding):
    return f'<?xml version="1.0" encoding="{encoding}"?>{CLEAN}'


def charset(name):
    return {"Content-Type": f"text/xml; charset={name}"}


def in_data(content):
    return message("TYPES", content)


def in_call(parameters):
    return envelope(call("TYPES", parameters))


def with_header(header, **options):
    return message("TYPES", ITEM, header=header, **options)


def bare_deflate(data):
    packer = zlib.compressobj(wbits=-15)
    return packer.compress(data) + packer.flush()


SAME_RECORDS = {
    "UTF-8 with a mark": ("\ufeff" + CLEAN, None),
    "UTF-16LE with a mark": (("\ufeff" + declared("UTF-16")).encode("utf-16-le"), None),
    "UTF-16BE with a mark": (("\ufeff" + CLEAN).encode("utf-16-be"), None),
    "UTF-16 by charset": (declared("UTF-16").encode("utf-16-le"), charset("utf-16")),
    "UTF-16 by charset, undeclared": (CLEAN.encode("utf-16-le"), charset("utf-16")),
    "UTF-16BE by charset": (CLEAN.encode("utf-16-be"), charset("UTF-16BE")),
    "UTF-32 with a mark": (CLEAN.encode("utf-32"), None),
    "Latin-2 by declaration": (declared("ISO-8859-2").encode("iso-8859-2"), None),
    "Windows-1250 by charset": (CLEAN.encode("cp1250"), charset('"windows-1250"')),
    "charset over declaration": (declared("ISO-8859-1"), charset("utf-8")),
    "charset over declared UTF-8": (declared("UTF-8").encode("iso-8859-2"), charset("ISO-8859-2")),
    "declared UTF-16 sent as UTF-8": (declared("utf-16"), charset("utf-8")),
    "mark over charset": ("\ufeff" + declared("ISO-8859-1"), charset("ISO-8859-2")),
    "gzip": (gzip.compress(CLEAN.encode()), {"Content-Encoding": "gzip"}),
    "deflate": (zlib.compress(CLEAN.encode()), {"Content-Encoding": "deflate"}),
    "bare deflate": (bare_deflate(CLEAN.encode()), {"Content-Encoding": "Deflate"}),
    "chunks of one byte": ([bytes([b]) for b in ("\ufeff" + CLEAN).encode()], None),
    "empty action": (CLEAN, {"SOAPAction": '""'}),
    "wrong action": (CLEAN, {"SOAPAction": "urn:other"}),
    "form content type": (CLEAN, {"Content-Type": "application/x-www-form-urlencoded"}),
    "default namespaces": (
        f'<Envelope xmlns="{SOAP11}"><Body><_-BIO_-QI6ATYPES_RFC xmlns="{RFC}"><DATA>{ITEM}</DATA>'
        "</_-BIO_-QI6ATYPES_RFC></Body></Envelope>", None),
    "qualified fields": (re.sub("<(/?)(?=DATA|item|ID|NOTE)", r"<\1rfc:", CLEAN), None),
    "any order and case": (in_data(item(note="Łódź <&>", Id=1)), None),
    "pretty-printed": (re.sub("><", ">\r\n\t <", CLEAN), None),
    "xsi:type": (CLEAN.replace("<ID>", '<ID xsi:type="xsd:int">'), None),
    "comments and CDATA": (in_data(
        "<!-- x --><item><ID>1</ID><NOTE>&#321;ó<!-- y -->dź<![CDATA[ <&>]]></NOTE></item>"), None),
    "DATASOURCE": (in_call(f"<DATA>{ITEM}</DATA><DATASOURCE> 6atypes </DATASOURCE>"), None),
    "empty DATASOURCE": (in_call(f"<DATASOURCE/><DATA>{ITEM}</DATA>"), None),
    "named after the DataSource": (
        in_call(f"<_--36ATYPES>6ATYPES</_--36ATYPES><DATA>{ITEM}</DATA>"), None),
    "empty header": (with_header(" "), None),
    "unknown header": (with_header('<x:Trace xmlns:x="urn:x" s:mustUnderstand="0"><a/></x:Trace>'),
                       None),
    "header for another actor": (
        with_header('<x:T xmlns:x="urn:x" s:mustUnderstand="1" s:actor="urn:proxy"/>'), None),
    "WS-Security": (with_header(
        f'<Security xmlns="{WSSE}" s:mustUnderstand="1"><u:Timestamp xmlns:u="urn:u" u:Id="t">'
        "<u:Created>2024-01-01T00:00:00Z</u:Created></u:Timestamp></Security>"), None),
}


@pytest.mark.parametrize("form", SAME_RECORDS)
def test_a_form_with_one_meaning_gives_the_same_record(service, form):
    [record] = service.posted(*SAME_RECORDS[form])
    assert {k: v for k, v in record.items() if v and k != "_seq"} == {"ID": 1, "NOTE": "Łódź <&>"}


MALFORMED = "MALFORMED_MESSAGE"
INVALID = "INVALID_RECORDS"
REFUSED = {
    "empty body": ("", MALFORMED, "empty"),
    "not XML": ('{"ID": 1}', MALFORMED, "not well-formed"),
    "ends early": (CLEAN[:-5], MALFORMED, "not well-formed"),
    "text after the root": (CLEAN + "x", MALFORMED, "Extra content"),
    "NUL after the root": (CLEAN + "\0<more/>", MALFORMED, "at the end"),
    "half a character at the end": (CLEAN.encode("utf-16") + b"x", MALFORMED, "at the end"),
    "not UTF-8": (CLEAN.encode("iso-8859-2"), MALFORMED, "UTF-8"),
    "not its charset": (
        declared("windows-1252").encode().replace(b"\xc5", b"\x8d"), MALFORMED, "conversion"),
    "NUL reference": (in_data("<item><ID>1</ID><NOTE>a&#0;b</NOTE></item>"), MALFORMED, "xmlChar"),
    "undeclared prefix": (in_data("<item><p:ID>1</p:ID></item>"), MALFORMED, "prefix p"),
    "DOCTYPE": ('<!DOCTYPE a [<!ENTITY e "1">]>' + CLEAN, MALFORMED, "DOCTYPE"),
    "no envelope": (call("TYPES", ""), MALFORMED, "not a SOAP Envelope"),
    "empty Body": (envelope(""), MALFORMED, "no Body with a call"),
    "no Body": (f'<s:Envelope xmlns:s="{SOAP11}"><s:Header/></s:Envelope>', MALFORMED, "no Body"),
    "two Bodies": (CLEAN.replace("</s:Body>", "</s:Body><s:Body/>"), MALFORMED, "out of place"),
    "second call": (envelope(call("TYPES", f"<DATA>{ITEM}</DATA>") * 2), MALFORMED, "one call"),
    "misspelt DATA": (in_call(f"<Data>{ITEM}</Data>"), MALFORMED, "<Data> is not a parameter"),
    "two DATAs": (in_call(f"<DATA>{ITEM}</DATA>" * 2), MALFORMED, "twice"),
    "DATA elsewhere": (in_call('<DATA href="#d"/>'), MALFORMED, "elsewhere"),
    "text in the call": (in_call(f"1;2<DATA>{ITEM}</DATA>"), MALFORMED, '"1;2"'),
    "other DATASOURCE": (in_call("<DATASOURCE>6ASALES</DATASOURCE>"), MALFORMED, "that of 6ATYPES"),
    "misspelt item": (in_data(ITEM + "<itme><ID>2</ID></itme>"), INVALID, "<itme>"),
    "text among records": (in_data(ITEM + "2;x"), INVALID, '"2;x" stands outside'),
    "text among fields": (in_data("<item><ID>1</ID>x</item>"), INVALID, "record 1: The text"),
    "element in a value": (
        in_data("<item><NOTE>a<b>c</b></NOTE><ID>1</ID></item>"), INVALID, 'NOTE: "<b>"'),
    "value as an attribute": (
        in_data('<item NOTE="x"><ID>1</ID></item>'), INVALID, "would be lost"),
    "nil with a value": (
        in_data('<item><ID>1</ID><BIG xsi:nil="true">2</BIG></item>'), INVALID, "xsi:nil"),
    "dangling reference": (in_data('<item href="#a"/>'), INVALID, 'id "a"'),
    "repeated field": (in_data("<item><ID>1</ID><id>1</id></item>"), INVALID, "ID: is given twice"),
    "unknown field": (in_data(item(ID=1, AMUONT=1)), INVALID, "Did you mean AMOUNT?"),
    "missing key": (in_data(item(NOTE="x")), INVALID, "ID: is missing"),
    "mode of another process": (in_data(item(ID=1, RECORDMODE="X")), INVALID, "process AIM"),
    "huge value": (in_data(item(ID=1, NOTE="x" * 9_000_000)), INVALID, "8 MiB"),
    "unknown DataSource": (message("NOPE", ITEM), "UNKNOWN_DATASOURCE", "6ANOPE"),
    "unknown function": (envelope("<Post/>"), "UNKNOWN_DATASOURCE", "<Post>"),
    "deep nesting": (with_header("<a>" * 70 + "</a>" * 70), "TOO_LARGE", "limit of 64"),
    "huge header": (with_header("<a/>" * 300_000), "TOO_LARGE", "1 MiB"),
    "crowded tag": (with_header("<a " + " ".join(f'a{i}=""' for i in range(300_000)) + "/>"),
                    "TOO_LARGE", "64 attributes"),
}


@pytest.mark.parametrize("form", REFUSED)
def test_a_form_that_would_lose_something_is_refused_with_its_cause(service, form):
    body, name, words = REFUSED[form]
    answer = service.refused(body)
    assert (answer.error, answer.code, answer.reply.status) == (name, "Client", 500)
    assert words in answer.text


@pytest.mark.parametrize("headers, body, words", [
    ({"Content-Type": 'multipart/related; type="application/xop+xml"'}, CLEAN, "MTOM"),
    (charset("klingon"), CLEAN, '"KLINGON" is not known'),
    ({"Content-Encoding": "br"}, CLEAN, "neither gzip nor deflate"),
    ({"Content-Encoding": "gzip"}, gzip.compress(CLEAN.encode(), mtime=0)[:-4], "ends early"),
], ids=["MTOM", "charset", "coding", "short gzip"])
def test_a_body_that_cannot_be_read_is_refused(service, headers, body, words):
    assert words in service.refused(body, headers).text


@pytest.mark.parametrize("field, sent, expected", [
    *[("PRICE", sent, "2.550") for sent in ("2.55", " 2.55 ", "+2.55", "002.5500", "255E-2")],
    ("PRICE", "2.55-", "-2.550"), ("PRICE", ".5", "0.500"), ("PRICE", "-0", "0.000"),
    ("AMOUNT", "9" * 29 + ".99", "9" * 29 + ".99"), ("WHOLE", "17850.0", 17850),
    ("POSITION", "10", "000010"), ("POSITION", "0000000010", "000010"),
    ("LABEL", "äöü", "äöü"), ("LABEL", "日本語", "日本語"), ("LABEL", "ab    ", "ab"),
    ("CODE", "4711", "00004711"), ("CODE", "47A1", "47A1"), ("NOTE", " text ", " text "),
    *[("DAY", f"2024-02-29{rest}", "2024-02-29") for rest in ("+01:00", "Z", "T00:00:00")],
    *[("DAY", sent, None) for sent in ("00000000", "0000-00-00", "")],
    ("DAY", "9999-12-31", "9999-12-31"), ("DAY", "0001-01-01", "0001-01-01"),
    ("CLOCK", "08:26:00.000+01:00", "08:26:00"), ("CLOCK", "08:26:00.0000000", "08:26:00"),
    ("CLOCK", "240000", "24:00:00"), ("LOCAL", "2024-02-29 08:26:00", "2024-02-29T08:26:00"),
    ("INSTANT", "2024-03-01T00:26:00.1234567+01:00", "2024-02-29T23:26:00.1234567Z"),
    ("RATIO", "1.0E-1", 0.1), ("FLAG", "X", True), ("FLAG", "0", False),
    ("BYTES", "AQ\nI=", "AQI="),
    ("LABEL", "", ""), ("BIG", "", None),
])
def test_a_value_arrives_in_its_one_form(service, field, sent, expected):
    assert service.posted(in_data(item(ID=1, **{field: sent})))[0][field] == expected


@pytest.mark.parametrize("field, sent", [
    *[("PRICE", sent)
      for sent in ("0.30000000000000004", "NaN", "123456789.0", "2,55", "-1-", ".")],
    ("WHOLE", "17850.5"), ("WHOLE", "2147483648"), ("TINY", "-1"), ("TINY", "256"),
    ("DAY", "2023-02-29"), ("DAY", "2024-02-29T13:00:00"), ("CLOCK", "08:26:00.5"),
    ("CLOCK", "24:00:01"), ("LOCAL", "2024-02-29T08:26:00Z"), ("INSTANT", "2024-02-29T08:26:00"),
    ("LABEL", "äöüß"), ("POSITION", "1234567"), ("POSITION", "-1"), ("RATIO", "INF"),
    ("RATIO", "1e999"), ("RATIO", "9007199254740993"), ("FLAG", "yes"), ("BYTES", "A=QI"),
])
def test_a_value_is_never_rounded_cut_or_guessed(service, field, sent):
    answer = service.refused(in_data(item(ID=1) + "\n" + item(ID=2, **{field: sent})))
    assert f'line 2: record 2, {field}: "{sent}"' in answer.text


def test_a_refusal_lists_a_hundred_problems_and_counts_the_rest(service):
    text = service.refused(in_data(item(ID="x") * 130)).text
    assert "130 problems, 30 of them not listed" in text
    assert text.count("is not a number") == 100


def test_a_reused_object_is_two_records(service):
    records = service.posted(in_data(ITEM.replace("<item>", '<item id="ref1">')
                                     + '<item href="#ref1"/>'))
    assert [record["NOTE"] for record in records] == ["Łódź <&>"] * 2


def test_nil_is_null_where_empty_is_text(service):
    [record] = service.posted(in_data('<item><ID/><NOTE xsi:nil="1"/><LABEL/></item>'))
    assert (record["ID"], record["NOTE"], record["LABEL"]) == (None, None, "")


@pytest.mark.parametrize("parameters", ["", "<DATA/>", '<DATA xsi:nil="true"/>'])
def test_no_records_is_a_success(service, parameters):
    assert post(service.gateway, in_call(parameters)).receipt == (0, 0, 0, False)


@pytest.mark.parametrize("version, sent_as, answered_as, code, status", [
    (SOAP11, "application/soap+xml", "text/xml", "Client", 500),
    (SOAP12, "text/xml", "application/soap+xml", "Sender", 400),
])
def test_the_reply_has_the_envelopes_version(service, version, sent_as, answered_as, code, status):
    good, bad = (post(service.gateway, message("TYPES", item(ID=value), version=version),
                      {"Content-Type": sent_as}) for value in (1, "x"))
    for answer in good, bad:
        assert (answer.version, answer.reply.headers.get_content_type()) == (version, answered_as)
    assert (good.receipt[0], bad.code, bad.reply.status) == (1, code, status)


def test_an_envelope_of_no_known_version_is_a_version_mismatch(service):
    assert service.refused(message("TYPES", ITEM, version="urn:x")).code == "VersionMismatch"


@pytest.mark.parametrize("prefix", ["BIO", "BI0", "BIC"])
def test_the_reply_echoes_the_callers_spelling(service, prefix):
    good, bad = (post(service.gateway, in_data(item(ID=value)).replace("BIO", prefix))
                 for value in (1, "x"))
    assert good.content.tag == f"{{{RFC}}}_-{prefix}_-QI6ATYPES_RFC.Response"
    assert bad.content.find("detail")[0].tag == f"{{{RFC}}}_-{prefix}_-QI6ATYPES_RFC.Exception"


@pytest.mark.parametrize("headers, children", [
    ({}, ["DATA"]),
    ({"SOAPAction": '"urn:deltagate:Post"'}, ["records", "firstSeq", "lastSeq", "duplicate"]),
    ({"Content-Type": "application/soap+xml;action=urn:deltagate:Post;charset=UTF-8"},
     ["records", "firstSeq", "lastSeq", "duplicate"]),
])
def test_the_action_picks_the_receipts_spelling(service, headers, children):
    content = post(service.gateway, CLEAN, headers).content
    assert [child.tag for child in content] == children
    assert len(content.attrib) == (4 if children == ["DATA"] else 0)


@pytest.mark.parametrize("version, attributes", [
    (SOAP11, 's:mustUnderstand="1"'), (SOAP12, 's:mustUnderstand="true"'),
    (SOAP12, f's:mustUnderstand="1" s:role="{SOAP12}/role/ultimateReceiver"'),
])
def test_an_unknown_header_that_must_be_understood_is_a_fault(service, version, attributes):
    answer = service.refused(with_header(f'<x:Tx xmlns:x="urn:x" {attributes}/>', version=version))
    assert (answer.code, answer.version) == ("MustUnderstand", version)
    assert "<Tx>" in answer.text


@pytest.mark.parametrize("wsa", [WSA, "http://schemas.xmlsoap.org/ws/2004/08/addressing"])
@pytest.mark.parametrize("value", [1, "x"])
def test_a_reply_relates_to_an_addressed_request(service, wsa, value):
    header = "".join(f'<a:{name} xmlns:a="{wsa}" s:mustUnderstand="1">{text}</a:{name}>'
                     for name, text in [("Action", "urn:deltagate:Post"), ("To", "http://x/"),
                                        ("MessageID", f"urn:m:{value}"),
                                        ("ReplyTo", f"<a:Address>{wsa}/anonymous</a:Address>")])
    answer = post(service.gateway, message("TYPES", item(ID=value), header=header, version=SOAP12))
    assert answer.error == (None if value == 1 else INVALID)
    assert answer.root.findtext(f"{{*}}Header/{{{wsa}}}RelatesTo") == f"urn:m:{value}"


def test_the_first_source_of_an_id_that_is_not_blank_counts(service):
    def send(ids):
        parameter, url, sap, key, addressing = ids
        header = (f'<m:messageId xmlns:m="{SAP}" s:mustUnderstand="1">{sap}</m:messageId>'
                  f'<a:MessageID xmlns:a="{WSA}">{addressing}</a:MessageID>')
        return post(service.gateway, message("TYPES", ITEM, parameter, header=header),
                    {"Idempotency-Key": f'"{key}"'}, f"?sap-client=001&MessageId={url}").receipt

    for first in range(5):
        ids = [""] * first + [f"id-{first}-{i}" for i in range(first, 5)]
        *counts, duplicate = send(ids)
        assert not duplicate
        assert send([ids[first], "", "", "", ""]) == (*counts, True)


def test_an_id_belongs_to_one_datasource_and_its_records(service):
    post(service.gateway, message("TYPES", ITEM, "one"))
    assert service.refused(message("TYPES", item(ID=2), "one")).error == "MESSAGE_ID_REUSED"
    sale = item(INVOICE=1, LINE=1, AMOUNT=1)
    assert post(service.gateway, message("SALES", sale, "one")).receipt == (1, 1, 1, False)


def test_headers_may_be_as_deep_as_the_highest_limit(dg):
    dg.run("activate", SAMPLES / "types.toml")
    gateway = dg.serve("--max-nesting", 256)
    deep = "<a>" * 250 + "</a>" * 250
    token = f'<Security xmlns="{WSSE}"><UsernameToken>{deep}</UsernameToken></Security>'
    for header in deep, token:
        assert post(gateway, with_header(header)).receipt[0] == 1
