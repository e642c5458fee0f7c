"""A real server on a free port of this machine, around a translator whose answers and pace the tests control."""

import http.client
import json
import threading
import time
from contextlib import ExitStack, closing
from types import SimpleNamespace

import pytest

from adv_mask_mt.translate.serving.api import make_app
from adv_mask_mt.translate.serving.server import listen, make_server

BEAM = 3


class Shouter:
    """Translates into capitals. Each further hypothesis has one more "!". A search waits while `free` is not set."""

    def __init__(self, languages):
        self.languages = languages
        self.searches = []
        self.free = threading.Event()
        self.free.set()

    def results(self, windows, nbest):
        lines = [segment.text for window in windows for segment in window]
        assert nbest <= BEAM
        self.searches.append(lines)
        assert self.free.wait(60)
        if "crash" in lines:
            raise RuntimeError("a secret")
        ranks = [range(nbest if line else 1) for line in lines]
        yield [
            [SimpleNamespace(text=line.upper() + "!" * rank) for rank in each]
            for line, each in zip(lines, ranks, strict=True)
        ]


class Served:
    def __init__(self, translator, port):
        self.translator, self.port, self.url = translator, port, f"http://127.0.0.1:{port}/"

    def start(self, body, headers=None, method="POST", path="/translate"):
        """Send a request, and return its connection. A dictionary goes as JSON, from de to en unless it says else."""
        if isinstance(body, dict):
            body = json.dumps({"source": "de", "target": "en"} | body)
            headers = {"Content-Type": "application/json"} | (headers or {})
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        connection.request(method, path, body, headers or {})
        return connection

    def ask(self, *args, **options):
        return answer(self.start(*args, **options))

    def hold(self):
        """Keep the translator busy with one request until `translator.free` is set."""
        self.translator.free.clear()
        connection = self.start({"q": "first"})
        until(lambda: self.translator.searches)
        return connection

    def settle(self):
        """Return once the server has taken in all that was sent before."""
        for _ in range(5):
            self.ask(None, method="GET", path="/health")


def answer(connection):
    with closing(connection):
        response = connection.getresponse()
        body = response.read()
    is_json = response.headers["Content-Type"] == "application/json"
    return SimpleNamespace(status=response.status, headers=response.headers, json=json.loads(body) if is_json else None)


def until(condition):
    deadline = time.monotonic() + 60
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return result


@pytest.fixture
def serve():
    with ExitStack() as stack:

        def start(languages=("de", "en"), **options):
            translator, listener = Shouter(languages), stack.enter_context(listen("127.0.0.1", 0))
            server = make_server(make_app(translator, BEAM, **options))
            thread = threading.Thread(target=server.run, args=([listener],))
            thread.start()
            stack.callback(thread.join)
            stack.callback(setattr, server, "should_exit", True)
            stack.callback(translator.free.set)
            return Served(translator, listener.getsockname()[1])

        yield start


@pytest.fixture
def served(serve):
    return serve()
