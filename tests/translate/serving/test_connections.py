"""Clients that stall."""

import socket
import time
from contextlib import ExitStack, suppress

import pytest

from adv_mask_mt.translate.serving import server
from tests.translate.serving.conftest import SURE, answer

HEADERS = b"POST /translate HTTP/1.1\r\nHost: a\r\n"


@pytest.fixture
def impatient(served, monkeypatch):
    monkeypatch.setattr(server, "CLIENT_SECONDS", 0.3)
    return served


def connect(served):
    return socket.create_connection(("127.0.0.1", served.port), timeout=15)


def is_closed(client):
    with suppress(ConnectionError):
        return client.recv(1) == b""
    return True


@pytest.mark.parametrize("sent", [b"", HEADERS, HEADERS + b"Content-Length: 9\r\n\r\nq="])
def test_a_stalled_request_is_closed(impatient, sent):
    with connect(impatient) as client:
        client.sendall(sent)
        assert is_closed(client)


@pytest.mark.parametrize("sent", [HEADERS + b"A: ", HEADERS + b"Content-Length: 9999\r\n\r\n"])
def test_a_drip_is_closed(impatient, sent):
    with connect(impatient) as client, pytest.raises(ConnectionError):
        for part in [sent, *[b"a"] * 500]:
            client.sendall(part)
            time.sleep(0.03)


def test_a_client_that_never_reads_is_closed(impatient):
    with connect(impatient) as client, pytest.raises(ConnectionError):
        while True:
            client.sendall(b"GET / HTTP/1.1\r\nHost: a\r\n\r\n" * 1000)


def test_a_long_translation_is_not_cut_off(impatient):
    waiting = impatient.hold()
    with connect(impatient) as later:
        assert is_closed(later)
    impatient.translator.free.set()
    assert answer(waiting).json == {"translatedText": "FIRST"} | SURE


def test_past_the_limit_the_longest_stalled_connection_makes_room(served, monkeypatch):
    monkeypatch.setattr(server, "MAX_CONNECTIONS", 3)
    waiting = served.hold()
    with ExitStack() as stack:
        stalled = [stack.enter_context(connect(served)) for _ in range(2)]
        assert served.ask(None, method="GET", path="/health").status == 200
        assert is_closed(stalled[0])
    served.translator.free.set()
    assert answer(waiting).status == 200
