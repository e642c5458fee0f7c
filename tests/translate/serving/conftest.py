"""A real server on a free port of this machine, around a translator whose answers and pace the tests control."""

import http.client
import json
import threading
import time
from contextlib import ExitStack, closing
from types import SimpleNamespace

import pytest

from adv_mask_mt.text.sentences import split_sentences
from adv_mask_mt.translate.memory import Memory
from adv_mask_mt.translate.segments import Result, Sentence
from adv_mask_mt.translate.serving.api import make_app
from adv_mask_mt.translate.serving.corrections import Corrections
from adv_mask_mt.translate.serving.server import listen, make_server

BEAM = 3
SURE = {"confidence": 1, "doubts": []}


class Shouter:
    """Translates into capitals, and doubts a sentence with a "?". Each further hypothesis has one more "!".

    A search waits while `free` is not set.
    """

    def __init__(self, languages, memory):
        self.languages, self.memory = languages, memory
        self.searches = []
        self.free = threading.Event()
        self.free.set()

    def results(self, windows, nbest):
        segments = [segment for window in windows for segment in window]
        assert nbest <= BEAM
        self.searches.append(lines := [segment.text for segment in segments])
        assert self.free.wait(60)
        if "crash" in lines:
            raise RuntimeError("a secret")
        yield [[self._result(each, rank) for rank in range(nbest if each.text else 1)] for each in segments]

    def _result(self, segment, rank):
        sentences = [self._sentence(each.strip()) for each in split_sentences(segment.text, "de") if each.strip()]
        text = " ".join(each.translation for each in sentences)
        placed = tuple((span.start, span.end) for span in segment.protected)
        return Result(text + "!" * rank, 0.0, sentences=tuple(sentences), placed=placed)

    def _sentence(self, source):
        if approved := self.memory and self.memory.lookup(source):
            return Sentence(source, approved, from_memory=True)
        return Sentence(source, source.upper(), 0, *((0.5, ("loop",)) if "?" in source else (1.0, ())))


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

    def suggest(self, q, s, headers=None):
        return self.ask({"q": q, "s": s}, headers, path="/suggest")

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
    parsed = json.loads(body) if response.headers["Content-Type"] == "application/json" else None
    return SimpleNamespace(status=response.status, headers=response.headers, body=body, json=parsed)


def until(condition):
    deadline = time.monotonic() + 60
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return result


@pytest.fixture
def serve():
    with ExitStack() as stack:

        def start(languages=("de", "en"), memory=None, corrections=None, port=0, **options):
            translator = Shouter(languages, memory and Memory(memory))
            corrections = corrections and Corrections(corrections, languages)
            server = make_server(make_app(translator, BEAM, corrections=corrections, **options))
            listener = stack.enter_context(listen("127.0.0.1", port))
            thread = threading.Thread(target=server.run, args=([listener],))
            thread.start()
            stack.callback(thread.join)
            stack.callback(setattr, server, "should_exit", True)
            stack.callback(translator.free.set)
            served = Served(translator, listener.getsockname()[1])
            served.stop = lambda: (setattr(server, "should_exit", True), thread.join())
            return served

        yield start


@pytest.fixture
def served(serve):
    return serve()
