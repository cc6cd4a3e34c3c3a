"""What the tests of extractions share: definitions, databases and a REST receiver."""

import json
import sqlite3
import threading
import uuid
from contextlib import closing
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests import postgres


def toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{toml(key)} = {toml(one)}" for key, one in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(toml, value)) + "]"
    return json.dumps(value, ensure_ascii=False)


def definition(**tables):
    return "".join(f"[{name}]\n" + "".join(f"{key} = {toml(one)}\n" for key, one in table.items())
                   for name, table in tables.items())


def extraction(name, source, destination, **settings):
    return definition(extraction={"name": name, **settings}, source=source, destination=destination)


def refusal_to_activate(dg, text):
    return dg.refusal("activate", dg.write("refused.toml", text))


def queue(name, **settings):
    return {"type": "queue", "datasource": name, **settings}


def post(dg, name, records):
    """Posts records as one message."""
    dg.run("push", name, dg.write("records.json", json.dumps(records)), "--id", uuid.uuid4())


class Database:
    """A SQLite file or a PostgreSQL database."""

    def __init__(self, url):
        self.url = str(url)
        self.is_postgres = self.url.startswith("postgresql://")

    def connect(self):
        """To a SQLite file."""
        return sqlite3.connect(self.url, timeout=60, isolation_level=None)

    def sql(self, statement, parameters=None):
        """Parameters are written as ?."""
        if self.is_postgres:
            return postgres.sql(self.url, statement.replace("?", "%s") if parameters else statement,
                                parameters)
        with closing(self.connect()) as connection:
            return connection.execute(statement, parameters or ()).fetchall()

    def table(self, name, **settings):
        """As a source or a destination."""
        return {"type": "table", "database": self.url, "table": name, **settings}

    def numbers(self, count):
        """Makes the table `numbers`, whose `id`s count from 1."""
        self.sql("CREATE TABLE numbers (id INTEGER PRIMARY KEY, word TEXT)")
        self.sql(f"WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n "
                 f"WHERE i < {count}) INSERT INTO numbers SELECT i, 'w' || i FROM n")
        return self.table("numbers")


@dataclass
class Post:
    path: str
    headers: Message
    json: dict

    @property
    def key(self):
        return self.headers["Idempotency-Key"]

    @property
    def records(self):
        return self.json if isinstance(self.json, list) else self.json["records"]


class Receiver(ThreadingHTTPServer):
    """`answer` is given each post, and returns (status, body, headers), or None to hang up."""

    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), self.Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.answer = lambda post: (200, "", {})
        self.posts, self.taken = [], []
        self.at_once = self.most_at_once = 0
        self.lock = threading.Lock()
        self.closing = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def destination(self, **settings):
        return {"type": "http", "url": self.url, **settings}

    def records(self):
        """Those of the posts that were taken, each key's once."""
        return [record for one in {one.key: one for one in self.taken}.values()
                for record in one.records]

    def hang(self, _post):
        self.closing.wait()

    def handle_error(self, *_):
        """A sender that is killed breaks its connections."""

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_POST(self):
            receiver = self.server
            body = self.rfile.read(int(self.headers["Content-Length"]))
            one = Post(self.path, self.headers, json.loads(body))
            with receiver.lock:
                receiver.posts.append(one)
                receiver.at_once += 1
                receiver.most_at_once = max(receiver.most_at_once, receiver.at_once)
            answer = receiver.answer(one)
            with receiver.lock:
                receiver.at_once -= 1
                if answer and answer[0] == 200:
                    receiver.taken.append(one)
            if answer is None:
                self.close_connection = True
                return
            status, text, headers = answer
            self.send_response(status)
            for name, value in {"Content-Length": len(text.encode()), **headers}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(text.encode())

        def log_message(self, *_):
            pass
