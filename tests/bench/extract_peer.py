"""What one would write without the gateway: a table's rows to a REST service, on four threads.

Usage: python3 -m tests.bench.extract_peer DATABASE_URL TABLE RECEIVER_URL
"""

import json
import sys
import threading
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import psycopg2
import requests  # type: ignore[import]

THREADS = 4
BUNDLE_SIZE = 1000


def main(database: str, table: str, url: str) -> None:
    own = threading.local()

    def send(names: list[str], rows: list[Any]) -> None:
        if not hasattr(own, "session"):
            own.session = requests.Session()
        body = json.dumps({"records": [dict(zip(names, row)) for row in rows]}, default=str,
                          separators=(",", ":"))
        own.session.post(url, body.encode(),
                         headers={"Content-Type": "application/json"}).raise_for_status()

    cursor = psycopg2.connect(database).cursor("streamed")
    cursor.execute(f"SELECT * FROM {table}")
    pending: deque[Future[None]] = deque()
    with ThreadPoolExecutor(THREADS) as pool:
        while rows := cursor.fetchmany(BUNDLE_SIZE):
            pending.append(pool.submit(send, [column.name for column in cursor.description], rows))
            if len(pending) > 2 * THREADS:
                pending.popleft().result()
        for future in pending:
            future.result()


if __name__ == "__main__":
    main(*sys.argv[1:])
