"""Who gets in, and what each role may do."""

import os
import re
import shutil
import ssl
from base64 import b64encode
from urllib.parse import quote

import pytest

from tests.certificates import make_certificate
from tests.harness import SAMPLES, Deltagate
from tests.soap import PATH, envelope, item, message, post
from tests.test_soap import WSSE

PASSWORD = "pässwörd: &1"
SALE = item(INVOICE=1, LINE=1, AMOUNT=1)
SEND = {"sender", "admin"}
READ = {"reader", "subscriber", "admin"}
SUBSCRIBE = {"subscriber", "admin"}
ADMIN = {"admin"}
# An admin of another DataSource may use a route that is about none, and sees nothing of ours there.
STRANGER = {"stranger"}
EVERYONE = SEND | READ | STRANGER | {None}


def queue_call(operation, more=""):
    named = "" if operation == "List" else "<datasource>SALES</datasource>"
    return envelope(f'<{operation} xmlns="urn:deltagate:queue">{named}{more}</{operation}>')


SUBSCRIBER = "<subscriber>soap</subscriber>"
OURS = "/api/datasources/{name}"
ROUTES = [
    ("GET", "/healthz", None, EVERYONE),
    ("GET", "/", None, READ | STRANGER),
    ("GET", "/metrics", None, READ | STRANGER),
    ("GET", "/monitor/gateway", None, READ | STRANGER),
    ("GET", "/monitor/monitor.css", None, READ | STRANGER),
    ("POST", PATH, message("SALES", SALE), SEND),
    ("GET", "/sap/bc/soap/wsdl?services=6ASALES", None, SEND | READ),
    ("GET", "/sap/bc/soap/wsdl11?services=sales", None, SEND | READ),
    ("GET", "/soap/queue?wsdl", None, READ | STRANGER),
    ("POST", "/soap/queue", queue_call("List"), READ | STRANGER),
    ("POST", "/soap/queue", queue_call("Status"), READ),
    ("POST", "/soap/queue", queue_call("Subscribe", SUBSCRIBER), SUBSCRIBE),
    ("POST", "/soap/queue", queue_call("Fetch", SUBSCRIBER), READ),
    ("POST", "/soap/queue", queue_call("Confirm", SUBSCRIBER + "<lastSeq>0</lastSeq>"), SUBSCRIBE),
    ("GET", "/api/openapi.json", None, SEND | READ | STRANGER),
    ("GET", "/api/datasources", None, READ | STRANGER),
    ("GET", OURS, None, READ),
    ("GET", OURS + "/definition", None, SEND | READ),
    ("GET", OURS + "/sample", None, SEND | READ),
    ("POST", OURS + "/records", '[{"INVOICE": "1", "LINE": "1", "AMOUNT": 1}]', SEND),
    ("GET", OURS + "/records", None, READ),
    ("PUT", OURS + "/subscribers/{subscriber}", None, SUBSCRIBE),
    ("GET", OURS + "/subscribers/{subscriber}/package", None, READ),
    ("POST", OURS + "/subscribers/{subscriber}/confirm", '{"last_seq": 0}', SUBSCRIBE),
    ("POST", OURS + "/subscribers/{subscriber}/rewind", '{"to": 1}', SUBSCRIBE),
    ("DELETE", OURS + "/subscribers/{subscriber}", None, SUBSCRIBE),
    ("GET", "/api/rejects", None, READ | STRANGER),
    ("GET", "/api/rejects/{id}", None, READ),
    ("GET", "/api/rejects/{id}/message", None, READ),
    ("DELETE", "/api/rejects/{id}", None, ADMIN),
    ("GET", "/api/extractions", None, READ | STRANGER),
    ("GET", "/api/extractions/{name}", None, READ),
    ("GET", "/api/extractions/{name}/records", None, READ),
    ("POST", "/api/extractions/{name}/jobs", "{}", ADMIN),
    ("GET", "/api/jobs", None, READ | STRANGER),
    ("GET", "/api/jobs/{id}", None, READ),
    ("DELETE", "/api/jobs/{id}", None, ADMIN),
]
EXTRACTION = """
extraction = { name = "sales_files" }
source = { type = "queue", datasource = "SALES" }
destination = { type = "file", directory = "out" }
"""


def basic(user, password=PASSWORD):
    return {"Authorization": "Basic " + b64encode(f"{user}:{password}".encode()).decode()}


def add_user(dg, name, role, *limits):
    dg.run("user", "add", name, "--role", role, *limits, "--password-stdin", stdin=PASSWORD + "\n")


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    """A gateway with a user of each role, and with a reject and a job to look at."""
    with Deltagate(tmp_path_factory.mktemp("access")) as dg:
        dg.run("activate", SAMPLES / "sales.toml", SAMPLES / "customers.toml")
        dg.activate(EXTRACTION)
        for role in "sender", "reader", "subscriber":
            add_user(dg, role, role, "--datasource", "6asales", "--extraction", "sales_files")
        add_user(dg, "admin", "admin")
        add_user(dg, "stranger", "admin", "--datasource", "CUSTOMERS")
        gateway = dg.serve()
        assert post(gateway, message("SALES", item(LINE="x")), basic("sender")).error
        gateway.reject = dg.json("rejects")["rejects"][0]["id"]
        gateway.job = dg.json("run", "sales_files")["job"]
        yield gateway


def test_every_route_admits_its_roles_and_nobody_else(guarded):
    for method, pattern, body, allowed in ROUTES:
        path = pattern.format(name="sales_files" if "extractions" in pattern else "sales",
                              subscriber="json",
                              id=guarded.job if "jobs" in pattern else guarded.reject)
        content = {"Content-Type": "application/json" if "/api/" in path else "text/xml"}
        for user in None, "stranger", "sender", "reader", "subscriber", "admin":
            reply = guarded.request(path, method, body, content | (basic(user) if user else {}))
            case = (method, path, body, user, reply.text)
            if user not in allowed:
                assert reply.status == (403 if user else 401), case
                assert "NOT_AUTHORIZED" in reply.text, case
            else:  # What one user has deleted or finished is gone for the next.
                gone = method == "DELETE" and reply.status in (404, 409)
                assert reply.status < 300 or gone, case
            if user == "stranger" and user in allowed and not path.endswith(("wsdl", ".json")):
                assert "sales" not in reply.text.lower(), case


def test_the_table_has_every_described_route(guarded):
    described = guarded.request("/api/openapi.json", headers=basic("admin")).json()["paths"]
    assert {(method.upper(), path) for path, methods in described.items() for method in methods
            if method != "parameters"} <= {route[:2] for route in ROUTES}


def test_a_stranger_cannot_tell_which_names_exist(guarded):
    for path in "/api/datasources/NOPE", "/sap/bc/soap/wsdl?services=NOPE":
        assert guarded.request(path, headers=basic("stranger")).status == 403
    assert post(guarded, message("NOPE", ""), basic("stranger")).error == "NOT_AUTHORIZED"


def token(password, kind="Text"):
    return f"""<Security xmlns="{WSSE}" s:mustUnderstand="1">
      <UsernameToken>
        <Username>SENDER</Username>
        <Password Type="urn:x#Password{kind}">{password.replace("&", "&amp;")}</Password>
      </UsernameToken>
    </Security>"""


def test_each_way_to_sign_in_takes_the_right_password_only_and_logs_none(guarded):
    for password, error in (PASSWORD, None), ("wrong-guess", "NOT_AUTHORIZED"):
        plain = message("SALES", SALE)
        assert post(guarded, plain, basic("sender", password)).error == error
        assert post(guarded, message("SALES", SALE, header=token(password))).error == error
        logon = f"?sap-user=sender&sap-password={quote(password)}"
        assert post(guarded, plain, query=logon).error == error
    assert "PasswordText" in post(guarded, message("SALES", SALE, header=token("x", "Digest"))).text
    assert not re.search("wrong-guess|ssw(ö|%C3)", guarded.log.read_text())
    for file in guarded.log.parent.glob("store.db*"):
        assert PASSWORD.encode() not in file.read_bytes()


@pytest.mark.parametrize("body", ["", message("SALES", SALE * 400_000)], ids=["empty", "large"])
def test_a_client_that_sends_first_and_signs_in_later_reads_the_401(guarded, body):
    reply = post(guarded, body).reply
    assert reply.status == 401 and reply.headers["WWW-Authenticate"].startswith("Basic")


def test_a_change_of_users_holds_at_once(dg_each_store):
    dg = dg_each_store
    gateway = dg.serve()
    assert gateway.request("/api/datasources").status == 200
    add_user(dg, "a", "reader")
    add_user(dg, "b", "reader")
    assert [gateway.request("/api/datasources", headers=h).status
            for h in ({}, basic("a"))] == [401, 200]
    dg.run("user", "add", "a", "--role", "reader", "--password-stdin", stdin="another")
    dg.run("user", "remove", "B")
    for user, password, status in ("a", PASSWORD, 401), ("a", "another", 200), ("b", PASSWORD, 401):
        assert gateway.request("/api/datasources", headers=basic(user, password)).status == status
    assert dg.json("user", "list") == {
        "users": [{"name": "a", "roles": ["reader"], "datasources": [], "extractions": []}]}


def test_guessing_is_stopped_and_a_known_sender_goes_on(dg):
    add_user(dg, "a", "reader")
    gateway = dg.serve("--max-failed-sign-ins", 2)
    assert [gateway.request("/metrics", headers=basic("a", password)).status
            for password in (PASSWORD, "1", "2", "3", PASSWORD)] == [200, 401, 401, 503, 200]


def test_a_gateway_with_no_users_serves_this_machine_only(dg):
    gateway = dg.serve()
    for headers, status in [({"Host": "localhost:1"}, 200), ({"Origin": gateway.url}, 200),
                            ({"Host": "evil.example"}, 403),
                            ({"Host": "127.0.0.1.evil.example"}, 403),
                            ({"Origin": "http://evil.example"}, 403), ({"Origin": "null"}, 403)]:
        assert gateway.request("/api/datasources", headers=headers).status == status, headers
    assert "no users" in dg.refusal("serve", "--listen", "0.0.0.0:0", "--allow-plain-http")
    add_user(dg, "a", "reader")
    assert "--tls-cert" in dg.refusal("serve", "--listen", "0.0.0.0:0")


def test_tls_signs_in_by_certificate_and_reloads(dg):
    first, second, authority = (make_certificate(dg.folder, name) for name in ("one", "two", "ca"))
    served = shutil.copy(first, dg.folder / "served.pem")
    dg.run("activate", SAMPLES / "sales.toml")
    dg.run("user", "add", "erp", "--role", "admin", "--certificate-only")
    gateway = dg.serve("--tls-cert", served, "--tls-key", served, "--tls-client-ca", authority)

    def send(trusted, own=None, headers=None):
        tls = ssl.create_default_context(cafile=trusted)
        if own:
            tls.load_cert_chain(own)
        return post(gateway, message("SALES", SALE), headers, tls=tls)

    with pytest.raises(OSError):
        send(first, make_certificate(dg.folder, "erp"))
    assert send(first, headers=basic("erp", "")).error == "NOT_AUTHORIZED"
    assert send(first, make_certificate(dg.folder, "nobody", authority)).error == "NOT_AUTHORIZED"
    erp = make_certificate(dg.folder, "erp", authority)
    assert send(first, erp).receipt[0] == 1

    served.write_text("half a renewal")
    os.utime(served, (1, 1))
    assert send(first, erp).receipt[0] == 1
    shutil.copy(second, served)
    assert send(second, erp).receipt[0] == 1
    assert [(m["sender"], m["last_seq"]) for m in dg.records("messages", "SALES")] == [
        ("erp", 1), ("erp", 2), ("erp", 3)]


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_tls_before_1_2_is_refused(dg):
    pem = make_certificate(dg.folder, "gateway")
    gateway = dg.serve("--tls-cert", pem, "--tls-key", pem)
    tls = ssl.create_default_context(cafile=pem)
    tls.set_ciphers("ALL:@SECLEVEL=0")
    tls.minimum_version = tls.maximum_version = ssl.TLSVersion.TLSv1_1
    with pytest.raises(ssl.SSLError, match="ALERT_PROTOCOL_VERSION"):
        gateway.request("/healthz", tls=tls)
    tls.maximum_version = ssl.TLSVersion.TLSv1_2
    assert gateway.request("/healthz", tls=tls).status == 200
