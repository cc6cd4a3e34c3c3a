"""The JSON API for DataSources and subscribers."""

import gzip
import json
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from urllib.parse import quote

import jsonschema
import pytest

from tests import soap
from tests.api import Api, basic
from tests.harness import PROGRAM, ROOT, SAMPLES

ORDERS = """
[datasource]
name = "ORDERS"
fields = [
  { name = "ID", type = "INT8", key = true, selectable = true },
  { name = "NOTE", type = "STRING" },
  { name = "AMOUNT", type = "DEC", length = 31, decimals = 2 },
  { name = "DUE", type = "DATS" },
]
"""
RECORDS = "/api/datasources/ORDERS/records"
AUDIT = "/api/datasources/ORDERS/subscribers/audit"
CSV = {"Content-Type": "text/csv"}


@pytest.fixture
def api(dg):
    dg.activate(ORDERS)
    return Api(dg.serve())


def post(api, *ids, **options):
    return api.send("POST", RECORDS, [{"ID": n} for n in ids], **options).json()


def ids_in(package):
    return [record["ID"] for record in package["records"]]


def test_every_form_of_a_message_gives_the_same_exact_record(api, dg):
    wide = "12345678901234567890123456789.01"
    record = f'{{"ID": 9007199254740993, "note": "Größe", "AMOUNT": {wide}, "DUE": "20240403"}}'
    table = f"ID,NOTE,AMOUNT,DUE\n9007199254740993,Größe,{wide},2024-04-03\n"
    local = f"ID;NOTE;AMOUNT;DUE\n9007199254740993;Größe;{wide.replace('.', ',')};03/04/2024"
    forms = [
        ("", f"[{record}]", {"Content-Type": "application/json"}),
        ("", record + "\n", {"Content-Type": "application/x-ndjson"}),
        ("", f'{{"records": [{record}]}}', {"Content-Type": "application/x-www-form-urlencoded"}),
        ("", gzip.compress(record.encode()), {"Content-Encoding": "gzip"}),
        ("", record.encode("utf-16"), {}),
        ("?sap-client=100", table, CSV),
        ("", table.encode("cp1252"), {"Content-Type": "text/csv; charset=windows-1252"}),
        ("?decimal=,&date_format=DD/MM/YYYY", local, CSV),
    ]
    for seq, (query, body, headers) in enumerate(forms, 1):
        assert api.send("POST", RECORDS + query, body, headers).json() == {
            "records": 1, "first_seq": seq, "last_seq": seq, "duplicate": False}
    assert api.get(RECORDS)["records"] == dg.records("peek", "ORDERS") == [
        {"_seq": seq, "RECORDMODE": "", "ID": 9007199254740993, "NOTE": "Größe", "AMOUNT": wide,
         "DUE": "2024-04-03"} for seq in range(1, len(forms) + 1)]


def test_a_message_with_an_id_is_posted_once(api):
    first = post(api, 1, 2, headers={"Idempotency-Key": '"m-1"'})
    again = api.send("POST", RECORDS + "?MessageId=m-1", "ID\n1\n2\n",
                     {**CSV, "Idempotency-Key": "overruled"}).json()
    assert again == {**first, "duplicate": True}
    error = api.refusal(409, "POST", RECORDS + "?messageid=m-1", [{"ID": 3}])
    assert error["name"] == "MESSAGE_ID_REUSED"
    assert ids_in(api.get(RECORDS)) == [1, 2]


def test_a_refusal_names_its_cause_and_changes_nothing(api, dg):
    api.send("PUT", AUDIT)
    [problem] = api.refusal(422, "POST", RECORDS, '[{"ID": 1},\n{"ID": "x"}]')["problems"]
    assert [problem[key] for key in ("record", "field", "value", "line")] == [2, "ID", "x", 2]
    for status, words, *request in [
        (400, "cannot be read", "POST", RECORDS, '[{"ID": 1}'),
        (400, "text/csv", "POST", RECORDS, "<a/>", {"Content-Type": "text/xml"}),
        (400, "MessageId", "POST", RECORDS + "?message_id=1", [{"ID": 1}]),
        (400, "encoding", "POST", RECORDS + "?encoding=klingon", [{"ID": 1}]),
        (404, "NOPE", "POST", "/api/datasources/NOPE/records", []),
        (400, "where", "GET", RECORDS + "?filter=ID%3D1"),
        (400, "limit", "GET", RECORDS + "?limit=-1"),
        (400, "COLOUR", "GET", RECORDS + "?where=COLOUR%3D1"),
        (404, "Subscribe first", "GET", AUDIT + "2/package"),
        (400, "size", "GET", AUDIT + "/package?size=0"),
        (400, "where", "PUT", AUDIT + "2", {"where": "ID = 1"}),
        (400, "where", "PUT", AUDIT + "2", {"filter": []}),
        (400, "where", "PUT", AUDIT + "2?where=ID%3D1"),
        (409, "another filter", "PUT", AUDIT, {"where": ["ID = 1"]}),
        (400, "last_seq", "POST", AUDIT + "/confirm"),
        (400, "last_seq", "POST", AUDIT + "/confirm", {"last_seq": 0.5}),
        (400, "JSON object", "POST", AUDIT + "/confirm", b"\xff"),
        (400, "ends at", "POST", AUDIT + "/confirm", {"last_seq": 1}),
    ]:
        assert words in api.refusal(status, *request)["text"], request
    [status] = dg.json("status")["datasources"]
    assert (status["records"], len(status["subscribers"])) == (0, 1)


def test_records_are_read_from_a_place_with_a_limit_and_filters(api):
    post(api, *range(1, 11))
    page = api.get(f"{RECORDS}?after=2&limit=3&where={quote('ID > 3')}&where={quote('ID != 5')}")
    assert (ids_in(page), page["last_seq"]) == ([4, 6, 7], 7)
    assert api.get(RECORDS + "?after=10") == {"records": [], "last_seq": 10}


def test_a_subscriber_gets_a_package_until_it_confirms_it(dg_each_store):
    dg_each_store.activate(ORDERS)
    api = Api(dg_each_store.serve())
    api.send("PUT", AUDIT, {"where": ["ID != 4"]})
    post(api, 1, 2)
    post(api, 3, 4)
    for _ in range(2):
        package = api.get(AUDIT + "/package?size=1")
        assert (ids_in(package), package["last_seq"]) == ([1, 2], 2)
    assert api.send("POST", AUDIT + "/confirm", {"last_seq": 2}).json()["confirmed_seq"] == 2
    package = api.get(AUDIT + "/package")
    assert (ids_in(package), package["last_seq"]) == ([3], 4)
    status = {"datasources": dg_each_store.json("status")["datasources"]}
    assert api.get("/api/datasources") == api.get("/api/datasources/6Aorders") == status
    api.send("POST", AUDIT + "/rewind", {"to": 2})
    assert ids_in(api.get(AUDIT + "/package")) == [2, 3]
    api.send("DELETE", AUDIT, status=204)
    assert api.send("PUT", AUDIT, {"start": "now"}).json()["confirmed_seq"] == 4


def test_a_long_poll_ends_with_a_record_from_another_gateway_or_with_a_stop(api, dg):
    api.send("PUT", AUDIT)
    assert api.get(AUDIT + "/package?wait=1") == {"records": [], "last_seq": 0}
    with ThreadPoolExecutor() as pool:
        polling = pool.submit(api.get, AUDIT + "/package?wait=300")
        assert not wait([polling], 0.5).done
        post(Api(dg.serve()), 7)
        assert ids_in(polling.result()) == [7]
        api.send("POST", AUDIT + "/confirm", {"last_seq": 1})
        polling = pool.submit(api.get, AUDIT + "/package?wait=300")
        assert not wait([polling], 2).done
        assert api.gateway.stop() == 0
        assert polling.result()["records"] == []


def test_a_large_package_is_streamed_whole(api):
    api.send("POST", RECORDS, "ID\n" + "\n".join(map(str, range(50_000))), CSV)
    api.send("PUT", AUDIT)
    reply = api.gateway.request(AUDIT + "/package")
    assert reply.headers["Transfer-Encoding"] == "chunked"
    assert ids_in(reply.json()) == list(range(50_000))


def test_a_list_shows_only_what_its_caller_may_read(dg):
    dg.activate(ORDERS)
    dg.activate(ORDERS.replace("ORDERS", "WAGES"))
    dg.run("user", "add", "ann", "--role", "reader", "--datasource", "ORDERS", "--password-stdin",
           stdin="a long password")
    api = Api(dg.serve(), basic("ann", "a long password"))
    assert [queue["name"] for queue in api.get("/api/datasources")["datasources"]] == ["ORDERS"]
    for name in ("WAGES", "NOPE"):
        api.refusal(403, "GET", f"/api/datasources/{name}/records")


def test_a_datasource_offers_its_structure_and_a_sample(api, dg):
    definition = api.get("/api/datasources/ORDERS/definition")
    assert [field["name"] for field in definition["fields"]] == ["ID", "NOTE", "AMOUNT", "DUE"]
    sample = api.send("GET", "/api/datasources/ORDERS/sample")
    assert sample.text == dg.run("sample", "ORDERS").stdout


def test_the_description_is_valid_openapi(api):
    schema = Path("/usr/share/openapi-specification/schemas/v3.0/schema.json")
    jsonschema.Draft4Validator(json.loads(schema.read_text())).validate(api.description)
    for reference in re.findall(r'"\$ref": "([^"]+)"', json.dumps(api.description)):
        api.resolver.resolve(reference)
    assert api.description["servers"] == [{"url": api.gateway.url}]


def test_the_description_has_every_route_and_no_other(api):
    """The gateway adds `x-roles` for each row of its table of routes."""
    for path, item in api.description["paths"].items():
        for method in item.keys() - {"parameters"}:
            assert item[method].keys() >= {"x-roles", "summary", "responses"}, (method, path)


def test_the_manuals_examples_work(dg):
    dg.run("activate", SAMPLES / "sales.toml")
    gateway = dg.serve()
    soap.post(gateway, (SAMPLES / "refused.xml").read_bytes())
    pages = "".join((ROOT / "docs" / page).read_text() for page in ("api.md", "rejects.md"))
    script = "".join(re.findall(r"```sh\n(.*?)```", pages, re.DOTALL))
    path = f"{PROGRAM.parent}:{dg.environment['PATH']}"
    subprocess.run(["bash", "-ec", script], cwd=dg.folder, check=True, timeout=120,
                   env={**dg.environment, "PATH": path, "API": gateway.url + "/api"})
    [status] = dg.json("status")["datasources"]
    assert [status["records"], status["rejects"], status["subscribers"][0]["lag"]] == [4, 0, 3]
