"""The gateway is killed at random moments, under senders who retry with IDs."""

import http.client
import itertools
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from tests.harness import SAMPLES, SEED
from tests.soap import item, message, post

SENDERS = 6
KILLS = 25


def test_every_acknowledged_message_is_there_once_and_whole(dg_each_store):
    dg = dg_each_store
    dg.run("activate", SAMPLES / "types.toml")
    print(f"DELTAGATE_SEED={SEED}")
    gateways = [dg.serve()]
    finishing = threading.Event()

    def send(sender):
        chance = random.Random(SEED + sender)
        receipts, retries = {}, 0
        for number in itertools.takewhile(lambda _: not finishing.is_set(), itertools.count()):
            name = f"{sender}-{number}"
            size = chance.choices([1, 20, 1500], [30, 10, 1])[0]  # the last spans several blocks
            body = message("TYPES", "".join(item(ID=i, NOTE=name.ljust(200)) for i in range(size)),
                           name)
            while name not in receipts:
                try:
                    receipts[name] = post(gateways[-1], body).receipt
                except (OSError, http.client.HTTPException):
                    retries += 1
                    time.sleep(0.01)
            assert receipts[name][0] == size
        return receipts, retries

    chance = random.Random(SEED)
    with ThreadPoolExecutor(SENDERS) as pool:
        senders = [pool.submit(send, sender) for sender in range(SENDERS)]
        try:
            for _ in range(KILLS):
                time.sleep(chance.uniform(0, 0.15))
                gateways[-1].kill()
                gateways.append(dg.serve())
        finally:
            finishing.set()
    results = [sender.result() for sender in senders]

    expected = sorted((first + i, name, i) for receipts, _ in results
                      for name, (size, first, _, _) in receipts.items() for i in range(size))
    stored = [(r["_seq"], r["NOTE"].strip(), r["ID"]) for r in dg.records("peek", "TYPES")]
    assert stored == expected
    assert [seq for seq, _, _ in stored] == list(range(1, len(stored) + 1))
    assert len(stored) > KILLS and sum(retries for _, retries in results) >= KILLS
