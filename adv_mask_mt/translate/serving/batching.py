"""The queue in front of the translator, which joins requests that arrive together into one search."""

import asyncio
from dataclasses import dataclass
from itertools import chain
from typing import Any

from fastapi import HTTPException, Request
from starlette.requests import ClientDisconnect

from adv_mask_mt.translate.segments import Result, Segment
from adv_mask_mt.translate.translator import Translator

MAX_REQUESTS, MAX_QUEUED_CHARACTERS = 256, 200_000  # waiting for their turn
BATCH_CHARACTERS = 20_000
SLICE_CHARACTERS = 4_000  # of a file, at a time
PAUSE_SECONDS, MOST_PAUSES = 0.002, 10

Choices = list[Result]  # the translations of one segment, best first


@dataclass(eq=False)
class _Job:
    segments: list[Segment]
    characters: int
    nbest: int
    answer: asyncio.Future[list[Choices]]


class Batcher:
    """Runs one search at a time, in a thread. Everything else happens in the event loop, so nothing needs a lock."""

    def __init__(self, translator: Translator) -> None:
        self._translator = translator
        self._waiting: list[_Job] = []
        self._worker: asyncio.Task[None] | None = None
        self._crowded = False  # whether requests overlapped during the last search

    async def translate(self, segments: list[Segment], nbest: int, request: Request) -> list[Choices]:
        """Return up to `nbest` translations of each segment. If its client leaves, `request` gives up its place."""
        characters = sum(len(segment.text) for segment in segments)
        queued = sum(each.characters for each in self._waiting)
        if len(self._waiting) >= MAX_REQUESTS or queued + characters > MAX_QUEUED_CHARACTERS:
            limit = f"{MAX_REQUESTS} requests or {MAX_QUEUED_CHARACTERS:,} characters"
            raise HTTPException(429, f"the queue is at its limit of {limit}. Try again shortly.", {"Retry-After": "1"})
        return await self._queue(segments, characters, nbest, request)

    async def translate_long(self, segments: list[Segment], request: Request) -> list[Result]:
        """The best translations of a file's segments. It queues a slice at a time, so others wait for only that."""
        results: list[Result] = []
        start = characters = 0
        for stop, segment in enumerate(segments, 1):
            characters += 1 + len(segment.text)
            if characters >= SLICE_CHARACTERS or stop == len(segments):
                results += [best for [best] in await self._queue(segments[start:stop], characters, 1, request)]
                start, characters = stop, 0
        return results

    async def _queue(self, segments: list[Segment], characters: int, nbest: int, request: Request) -> list[Choices]:
        job = _Job(segments, characters, nbest, asyncio.get_running_loop().create_future())
        self._waiting.append(job)
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._work())
        leaving: asyncio.Future[Any] = asyncio.ensure_future(request.receive())  # the only message after the body
        try:
            await asyncio.wait([job.answer, leaving], return_when=asyncio.FIRST_COMPLETED)
            if not job.answer.done():
                raise ClientDisconnect
            return job.answer.result()
        finally:
            leaving.cancel()
            if job in self._waiting:
                self._waiting.remove(job)

    async def _work(self) -> None:
        while self._waiting:
            if self._crowded or len(self._waiting) > 1:  # a lone client never waits
                await self._gather()
            batch, characters = [], 0
            while self._waiting and characters < BATCH_CHARACTERS:
                batch.append(self._waiting.pop(0))
                characters += batch[-1].characters
            if batch:
                await self._answer(batch)
            self._crowded = len(batch) + len(self._waiting) > 1

    async def _gather(self) -> None:
        """Wait while requests keep coming. Clients that have just had their answers often ask again at once."""
        for _ in range(MOST_PAUSES):
            before = len(self._waiting)
            await asyncio.sleep(PAUSE_SECONDS)
            if len(self._waiting) == before:
                return

    async def _answer(self, batch: list[_Job]) -> None:
        segments, nbest = [each for job in batch for each in job.segments], max(job.nbest for job in batch)
        try:
            found = chain(*await asyncio.to_thread(lambda: list(self._translator.results([segments], nbest))))
        except Exception as error:
            if len(batch) > 1:  # only the request at fault should fail
                for job in batch:
                    await self._answer([job])
            else:
                batch[0].answer.set_exception(error)
            return
        for job in batch:
            job.answer.set_result([next(found)[: job.nbest] for _ in job.segments])
