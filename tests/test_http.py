"""HTTP as clients really speak it, and a gateway under more load than it should take."""

import http.client
import itertools
import resource
import socket
import time
import zlib
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.harness import SAMPLES, Reply, peak_memory_mb
from tests.soap import PATH, Answer, item, message, post

BODY = message("TYPES", item(ID=1)).encode()


@pytest.fixture
def serve(dg):
    dg.run("activate", SAMPLES / "types.toml")
    return dg.serve


def connect(gateway, sent=b""):
    connection = socket.create_connection(("127.0.0.1", gateway.port), timeout=60)
    connection.sendall(sent)
    return connection


def head(*headers, length=len(BODY), version="1.1"):
    lines = [f"POST {PATH} HTTP/{version}", f"Content-Length: {length}", *headers]
    return "\r\n".join([*lines, "", ""]).encode()


def read_reply(connection):
    response = http.client.HTTPResponse(connection)
    response.begin()
    return Reply(response.status, response.headers, response.read())


def is_closed(connection):
    try:
        return connection.recv(1) == b""
    except ConnectionResetError:
        return True


def large_message(megabytes):
    """The pieces of a message of ordinary records, and how many those are."""
    records = [item(ID=i, CODE=i * 7919 % 10**8, NOTE=f"note {i * i}", PRICE=f"{i % 9973}.25",
                    DAY="2024-02-29", AMOUNT=f"{i * 31}.50") for i in range(7000)]
    piece = "".join(records).encode()
    repeats = -(-megabytes * 10**6 // len(piece))
    before, after = message("TYPES", "|").encode().split(b"|")
    return [before, *[piece] * repeats, after], len(records) * repeats


def test_a_connection_carries_many_requests_even_back_to_back(serve):
    connection = connect(serve(), head() + BODY + b"\r\n" + head() + BODY)
    replies = b""
    while replies.count(b"</SOAP-ENV:Envelope>") < 2:
        replies += connection.recv(65536) or pytest.fail(replies)
    connection.sendall(head() + BODY)
    assert Answer(read_reply(connection)).receipt == (1, 3, 3, False)


def test_http_1_0_is_answered_and_closed_unless_it_asks_otherwise(serve):
    connection = connect(serve(), head("Connection: keep-alive", version="1.0") + BODY)
    assert read_reply(connection).headers["Connection"] == "keep-alive"
    connection.sendall(head(version="1.0") + BODY)
    assert Answer(read_reply(connection)).receipt == (1, 2, 2, False)
    assert is_closed(connection)


def test_a_client_that_expects_100_continue_gets_it_unless_it_is_refused(serve):
    gateway = serve()
    connection = connect(gateway, head("Expect: 100-continue"))
    assert connection.recv(100) == b"HTTP/1.1 100 Continue\r\n\r\n"
    connection.sendall(BODY)
    assert Answer(read_reply(connection)).receipt[0] == 1
    connection.sendall(head("Expect: 100-continue", length=300 * 2**20))
    assert Answer(read_reply(connection)).error == "TOO_LARGE"


def test_a_body_that_ends_early_posts_nothing(dg, serve):
    connection = connect(serve(), head(length=len(BODY) + 5) + BODY)
    connection.shutdown(socket.SHUT_WR)
    assert Answer(read_reply(connection)).error == "MALFORMED_MESSAGE"
    assert dg.records("peek", "TYPES") == []


@pytest.mark.parametrize("sent, status", [
    (b"nonsense\r\n\r\n", 400), (b"GET /%zz HTTP/1.1\r\n\r\n", 400),
    (b"GET / HTTP/1.1\r\nX: " + b"x" * 40000 + b"\r\n\r\n", 400),
    (head("Transfer-Encoding: chunked"), 400),
    (b"GET /nothing HTTP/1.1\r\n\r\n", 404), (f"GET {PATH} HTTP/1.1\r\n\r\n".encode(), 405),
], ids=["not HTTP", "URL", "long head", "two lengths", "path", "method"])
def test_a_wrong_request_is_told_why(serve, sent, status):
    reply = read_reply(connect(serve(), sent))
    assert reply.status == status and reply.json()["error"]["text"]


@pytest.mark.parametrize("chunked", [False, True])
def test_a_sender_over_the_size_limit_gets_to_read_the_fault(serve, chunked):
    pieces, _ = large_message(20)
    answer = post(serve("--max-message-mib", 1), pieces if chunked else b"".join(pieces))
    assert answer.error == "TOO_LARGE" and "1 MiB" in answer.text


def test_sigterm_lets_the_request_in_flight_finish(serve):
    gateway = serve()
    idle, busy = connect(gateway), connect(gateway, head("Expect: 100-continue"))
    assert busy.recv(100).startswith(b"HTTP/1.1 100")
    gateway.process.terminate()
    assert is_closed(idle)
    busy.sendall(BODY)
    assert Answer(read_reply(busy)).receipt == (1, 1, 1, False)
    assert gateway.process.wait(30) == 0


def test_stalled_idle_and_dripping_connections_are_cut(serve):
    gateway = serve("--timeout", 1, "--idle-timeout", 1)
    used = connect(gateway, head() + BODY)
    read_reply(used)
    stalled = [connect(gateway, sent) for sent in (b"", b"POST /", head() + BODY[:9])]
    dripping = connect(gateway, head(length=10**6))
    with pytest.raises(OSError):
        for _ in range(300):
            dripping.sendall(b" ")
            time.sleep(0.1)
    assert all(is_closed(connection) for connection in [used, *stalled])


def test_at_the_limit_an_idle_connection_makes_room_and_a_busy_one_does_not(serve):
    gateway = serve("--max-connections", 2)
    idle = connect(gateway)
    busy = []
    for _ in range(2):
        busy.append(connect(gateway, head("Expect: 100-continue")))
        assert busy[-1].recv(100).startswith(b"HTTP/1.1 100")
    assert is_closed(idle)
    turned_away = read_reply(connect(gateway))
    assert (turned_away.status, turned_away.headers["Retry-After"]) == (503, "5")


def test_past_the_memory_budget_a_large_sender_is_busy_and_a_small_one_is_served(serve):
    gateway = serve("--max-in-flight-mib", 8, "--timeout", 2)
    pieces, records = large_message(10)
    body = b"".join(pieces)
    # The kernel's buffers cannot hold this much, so the gateway has taken most of it in.
    padded = body[:-20] + b" " * 30_000_000
    holder = connect(gateway, head(length=len(padded) + 10**6) + padded)
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(post, gateway, body)
        while not waiting.done():
            holder.sendall(b" " * 100)
            assert post(gateway, BODY).receipt[0] == 1
            time.sleep(0.05)
    busy = waiting.result()
    assert (busy.error, busy.code, busy.reply.headers["Retry-After"]) == ("BUSY", "Server", "5")
    holder.close()
    assert post(gateway, body).receipt[0] == records


@pytest.mark.memory
def test_a_message_of_100_mb_needs_less_memory_than_that(serve):
    gateway = serve()
    pieces, records = large_message(100)
    assert post(gateway, pieces).receipt == (records, 1, records, False)
    print(f"peak memory: {peak_memory_mb(gateway.process.pid):.0f} MB")
    assert peak_memory_mb(gateway.process.pid) < 100


@pytest.mark.memory
def test_under_a_cap_of_1_gib_no_overload_ends_the_gateway(dg, serve):
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    gateway = serve("--timeout", 300, prefix=["prlimit", f"--data={2**30}"])
    stalls = itertools.cycle([b"", b"POST /", head(length=10**8) + BODY[:-60]])
    stalled = [connect(gateway, next(stalls)) for _ in range(1000)]
    pieces, records = large_message(100)
    packer = zlib.compressobj(1, wbits=31)
    gzip_bomb = b"".join([packer.compress(pieces[0]),
                          *(packer.compress(b" " * 2**20) for _ in range(400)), packer.flush()])
    entity_bomb = "<!DOCTYPE a [<!ENTITY e0 'x'>" + "".join(
        f"<!ENTITY e{i + 1} '{f'&e{i};' * 10}'>" for i in range(12)) + "]><a>&e12;</a>"

    served = 0
    with ThreadPoolExecutor(52) as pool:
        large = [pool.submit(post, gateway, pieces, timeout=600) for _ in range(50)]
        bombs = [pool.submit(post, gateway, gzip_bomb, {"Content-Encoding": "gzip"}, timeout=600),
                 pool.submit(post, gateway, entity_bomb)]
        while not all(sender.done() for sender in large):
            served += post(gateway, BODY).receipt[0]
            time.sleep(0.1)
    assert [bomb.result().error for bomb in bombs] == ["TOO_LARGE", "MALFORMED_MESSAGE"]
    assert [sender.result().receipt[0] for sender in large] == [records] * 50
    assert dg.json("status")["datasources"][0]["last_seq"] == 50 * records + served
    print(f"peak memory: {peak_memory_mb(gateway.process.pid):.0f} MB; {served} small messages")
    assert served > 5 and len(stalled) == 1000
