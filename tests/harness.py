"""Runs the built program as its users do. The tests and the benchmark share this."""

import http.client
import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("DELTAGATE_BUILD", ROOT / "build")).resolve()
PROGRAM = BUILD / "deltagate"
SAMPLES = ROOT / "samples"
SEED = int(os.environ.get("DELTAGATE_SEED", "20240229"))


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def text(self):
        return self.body.decode()

    def json(self):
        return json.loads(self.body)


def request(url, method="GET", body=None, headers=None, timeout=60, tls=None):
    parts = urlsplit(url)
    connection = (
        http.client.HTTPSConnection(parts.netloc, timeout=timeout, context=tls)
        if parts.scheme == "https"
        else http.client.HTTPConnection(parts.netloc, timeout=timeout)
    )
    try:
        target = url[len(f"{parts.scheme}://{parts.netloc}"):]
        payload = body.encode() if isinstance(body, str) else body
        connection.request(method, target, payload, headers or {})
        response = connection.getresponse()
        return Reply(response.status, response.headers, response.read())
    finally:
        connection.close()


def peak_memory_mb(pid):
    """The most memory that a running process has held."""
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e6


class Gateway:
    """A running `deltagate serve`."""

    def __init__(self, process, log):
        self.process = process
        self.log = log
        line = process.stdout.readline()
        assert line.startswith("listening on "), log.read_text()
        self.url = line.split()[-1]
        self.port = urlsplit(self.url).port

    def request(self, path, method="GET", body=None, headers=None, **options):
        return request(self.url + path, method, body, headers, **options)

    def stop(self):
        self.process.terminate()
        return self.process.wait(60)

    def kill(self):
        self.process.kill()
        self.process.wait()


class Deltagate:
    """The program, on one store, with a scratch folder as its working directory."""

    def __init__(self, folder, store=None):
        self.folder = Path(folder)
        self.store = store or str(self.folder / "store.db")
        self.environment = {**os.environ, "DELTAGATE_STORE": self.store}
        self.started = []

    def run(self, *arguments, status=0, stdin=None):
        """Waits for a command, and checks its exit status unless `status` is None."""
        done = subprocess.run(
            [PROGRAM, *map(str, arguments)], cwd=self.folder, env=self.environment, input=stdin,
            capture_output=True, text=True, timeout=600)
        assert status in (None, done.returncode), (arguments, done.returncode, done.stderr)
        return done

    def refusal(self, *arguments):
        return self.run(*arguments, status=1).stderr

    def json(self, *arguments):
        return json.loads(self.run(*arguments, "--json").stdout)

    def records(self, *arguments):
        """What a command prints as JSON Lines."""
        return [json.loads(line) for line in self.run(*arguments).stdout.split("\n")[:-1]]

    def write(self, name, content):
        path = self.folder / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def activate(self, toml):
        return self.run("activate", self.write("definition.toml", toml))

    def start(self, *arguments, prefix=(), **options):
        """Starts a command, which `close` ends if it is still running."""
        process = subprocess.Popen(
            [*prefix, PROGRAM, *map(str, arguments)], cwd=self.folder, env=self.environment,
            text=True, **{"stdout": subprocess.PIPE, **options})
        self.started.append(process)
        return process

    def serve(self, *arguments, port=0, **options):
        log = self.folder / f"gateway-{len(self.started)}.log"
        with log.open("w") as errors:
            process = self.start(
                "serve", "--listen", f"127.0.0.1:{port}", *arguments, stderr=errors, **options)
        return Gateway(process, log)

    def close(self):
        for process in self.started:
            process.kill()
            process.wait()
            if process.stdout:
                process.stdout.close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()
