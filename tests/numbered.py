"""A DataSource of numbered messages, for tests that count what arrives."""

import http.client
import itertools
import threading
import time

from tests import soap
from tests.harness import request
from tests.postgres import wait_until


def definition(name="NUMBERS"):
    return f"""[datasource]
        name = "{name}"
        fields = [{{ name = "ID", type = "STRING" }}, {{ name = "N", type = "INT4" }}]"""


def post(url, message_id, name="NUMBERS", records=3):
    items = "".join(soap.item(ID=message_id, N=n) for n in range(records))
    body = soap.message(name, items, message_id)
    return request(url + soap.PATH, "POST", body, {"Content-Type": "text/xml"})


def receipt(reply):
    """The first _seq, and whether the message was a duplicate."""
    assert reply.status == 200, reply.text
    _, first_seq, _, duplicate = soap.Answer(reply).receipt
    return first_seq, duplicate


def fault(reply):
    return soap.Answer(reply).error


class Senders:
    """Threads that post message after message, and repeat each until it has a receipt."""

    def __init__(self, url, count):
        self.url = url
        self.first_seqs = {}
        self.repeats = 0
        self.deadline = None
        self.threads = [threading.Thread(target=self.send, args=[n]) for n in range(count)]

    def send(self, sender):
        numbers = itertools.count()
        while self.deadline is None:
            self.deliver(f"{sender}-{next(numbers)}")

    def deliver(self, message_id):
        while self.deadline is None or time.monotonic() < self.deadline:
            try:
                self.first_seqs[message_id] = receipt(post(self.url, message_id))[0]
                return
            except (AssertionError, OSError, http.client.HTTPException):
                self.repeats += 1
                time.sleep(0.02)

    def await_receipts(self, count):
        goal = len(self.first_seqs) + count
        wait_until(lambda: len(self.first_seqs) >= goal)

    def expected_records(self):
        return sorted(({"_seq": first + n, "RECORDMODE": "", "ID": message_id, "N": n}
                       for message_id, first in self.first_seqs.items() for n in range(3)),
                      key=lambda record: record["_seq"])

    def __enter__(self):
        for thread in self.threads:
            thread.start()
        return self

    def __exit__(self, failure, *_):
        self.deadline = time.monotonic() + (0 if failure else 60)
        for thread in self.threads:
            thread.join()
