"""Worker processes: an ordered, streaming map that uses every core, and single calls that leave no memory behind."""

import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from itertools import chain, islice
from typing import Any, TypeVar

from adv_mask_mt.system.hardware import count_cores
from adv_mask_mt.system.signals import StopRequest, handle_stops

T = TypeVar("T")

_GRACE_SECONDS = 3
_KILLED = "a worker process was killed, perhaps for lack of memory"


class Workers:
    """Its processes start only for three or more jobs. Fewer run faster in the calling process."""

    def __init__(self) -> None:
        self._count = count_cores()
        self._pool: ProcessPoolExecutor | None = None

    def starmap(self, function: Callable[..., T], jobs: Iterable[tuple[Any, ...]]) -> Iterator[T]:
        """Yield `function(*job)` for each job, in order, reading only a few jobs ahead."""
        jobs = iter(jobs)
        first = list(islice(jobs, 3))
        if self._count == 1 or len(first) < 3:
            yield from (function(*job) for job in chain(first, jobs))
            return
        self._pool = self._pool or ProcessPoolExecutor(self._count, initializer=_begin_work)
        running: deque[Future[T]] = deque()
        try:
            for job in chain(first, jobs):
                running.append(self._pool.submit(function, *job))
                if len(running) > 2 * self._count:
                    yield running.popleft().result()
            while running:
                yield running.popleft().result()
        except BrokenProcessPool as error:
            raise ChildProcessError(_KILLED) from error

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown(cancel_futures=True)


def apart(function: Callable[..., T], *arguments: Any) -> T:
    """Make the call in a fork, so that this process is spared torch's hundreds of megabytes. Stop signals reach it.

    Where torch is loaded already, the call is made here: there is little to save, and its threads survive no fork.
    """
    if "torch" in sys.modules or sys.platform != "linux":
        return function(*arguments)
    stop = StopRequest()
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork"), follow_parent, (_quit,)) as pool:
        call = pool.submit(function, *arguments)
        with stop.listening(lambda: [each.pid for each in multiprocessing.active_children() if each.pid]):
            failure = call.exception()
    if stop.signal:
        raise KeyboardInterrupt(stop.signal)
    if isinstance(failure, BrokenProcessPool):
        raise ChildProcessError(_KILLED) from failure
    return call.result()


def follow_parent(on_death: Callable[[], object]) -> None:
    """Have a child process call `on_death` when its parent dies, so that it does not run on for ever."""

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            on_death()

    threading.Thread(target=watch, daemon=True).start()


def _begin_work() -> None:
    """A signal to the whole group leaves the parent time to close the pool, which hangs on a half-sent result."""

    def end_soon(number: int, _frame: object) -> None:
        if number == signal.SIGTERM:  # which is also how a broken pool ends its workers
            timer = threading.Timer(_GRACE_SECONDS, os._exit, [128 + number])
            timer.daemon = True
            timer.start()

    handle_stops(end_soon)
    follow_parent(_quit)


def _quit() -> None:
    os._exit(1)
