"""Generates, checks and runs the clients in samples/clients, and watches what they exchange."""

import os
import subprocess
import sys
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.harness import BUILD, SAMPLES

CLIENTS = SAMPLES / "clients"
USER, PASSWORD = "erp", "a long password"
JAX_WS = "/usr/share/java/jaxws-rt.jar"


def run(folder, *command):
    # A zone far from UTC shows a date or a time that is shifted.
    environment = {**os.environ, "DELTAGATE_USER": USER, "DELTAGATE_PASSWORD": PASSWORD,
                   "TZ": "America/Los_Angeles", "LC_ALL": "C.UTF-8",
                   "JAVA_TOOL_OPTIONS": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, timeout=300)
    assert done.returncode == 0, (done.stdout + done.stderr).decode()
    return done.stdout.decode()


def java(source, wsdl):
    run(wsdl.parent, "wsimport", "-extension", "-p", "gateway", "-d", ".", wsdl)
    path = f"{JAX_WS}:."
    run(wsdl.parent, "javac", "-Xlint:all,-path", "-Werror", "-cp", path, "-d", ".", source)
    return ["java", "-cp", path, source.stem]


def mono(source, wsdl, *options):
    run(wsdl.parent, "wsdl", *options, "-out:Gateway.cs", wsdl)
    run(wsdl.parent, "mcs", "-warnaserror", "-r:System.Web.Services", "-out:client.exe", source,
        "Gateway.cs")
    return ["mono", "client.exe"]


def command(toolkit, job, wsdl, wsdl_location, endpoint):
    """What runs a toolkit's sample for `job`, "post" or "delete", in the folder of `wsdl`."""
    if toolkit in ("zeep", "suds"):
        return [sys.executable, CLIENTS / f"python/{toolkit}_{job}.py", wsdl_location]
    if toolkit == "php":
        run(wsdl.parent, "php", "--syntax-check", CLIENTS / f"php/{job}.php")
        return ["php", "-d", "error_reporting=-1", "-d", "display_errors=1",
                CLIENTS / f"php/{job}.php", wsdl_location]
    if toolkit == "node":
        run(wsdl.parent, "node", "--check", CLIENTS / f"node/{job}.js")
        return ["node", CLIENTS / f"node/{job}.js", wsdl_location]
    if toolkit == "java":
        return [*java(CLIENTS / f"java/{job.title()}.java", wsdl), wsdl_location]
    if toolkit == "mono":
        protocol = {"post": "Soap", "delete": "Soap12"}[job]
        return mono(CLIENTS / f"mono/{job.title()}.cs", wsdl, f"-protocol:{protocol}")
    # gSOAP's clients are part of the build, from the WSDL that is served but for its address.
    built_from = (BUILD / f"samples/clients/gsoap/{job}/service.wsdl").read_text()
    assert built_from.split("<wsdl:service")[0] == wsdl.read_text().split("<wsdl:service")[0]
    return [BUILD / f"gsoap_{job}", endpoint]


@dataclass
class Exchange:
    method: str
    basic: bool
    sent: bytes
    status: int
    reply: bytes


class Tap(ThreadingHTTPServer):
    """Stands before a gateway, and keeps what passes."""

    def __init__(self, gateway):
        super().__init__(("127.0.0.1", 0), Relay)
        self.gateway = gateway
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.exchanges = []
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def calls(self):
        return [one for one in self.exchanges if one.method == "POST" and one.status != 401]

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class Relay(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def relay(self):
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        reply = self.server.gateway.request(self.path, self.command, sent, dict(self.headers))
        self.server.exchanges.append(
            Exchange(self.command, "Authorization" in self.headers, sent, reply.status, reply.body))
        self.send_response_only(reply.status)
        for name, value in reply.headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(reply.body)

    do_GET = do_POST = relay
