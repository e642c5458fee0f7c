"""Computing the next values of a function in other processes, while this one uses the last."""

import gc
import multiprocessing
import os
import signal
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from multiprocessing.connection import Connection
from typing import Generic, TypeVar

from adv_mask_mt.system.signals import STOP_SIGNALS
from adv_mask_mt.system.workers import follow_parent

T = TypeVar("T")


class Ahead(Generic[T]):
    """Stands for a pure function that is called with n, n + 1, n + 2 and so on. Each process is one value ahead.

    The processes are forks, and end with this one. A value that none has made is computed here.
    """

    def __init__(self, function: Callable[[int], T], processes: int, in_fork: Callable[[int], T] | None = None) -> None:
        """The processes call `in_fork` in its place, if that is given. Its values must be fit to pickle."""
        self._function, self._processes, self._in_fork = function, processes, in_fork or function
        self._started = False
        self._due: dict[int, Connection] = {}  # by the number whose value comes next through it

    def __call__(self, number: int) -> T:
        if pipe := self._due.pop(number, None):
            with suppress(EOFError, OSError):  # a scheduler's signal reaches every process
                value = pipe.recv()
                self._due[number + self._processes] = pipe
                return value
        value = self._function(number)  # before the forks, which then share what it has built lazily
        if not self._started:
            self._started = True
            for first in range(number + 1, number + 1 + self._processes):
                self._due[first], sending = multiprocessing.Pipe(duplex=False)
                with sending:
                    multiprocessing.get_context("fork").Process(
                        target=self._work, args=(first, sending), daemon=True
                    ).start()
        return value

    def _work(self, first: int, pipe: Connection) -> None:
        gc.freeze()  # a fork cannot free what its parent holds on a GPU
        for number in STOP_SIGNALS:
            signal.signal(number, signal.SIG_DFL)
        for other in self._due.values():
            other.close()
        follow_parent(lambda: os._exit(1))
        with suppress(Exception):  # the parent wants no more, or will meet the same error
            for number in count(first, self._processes):
                pipe.send(self._in_fork(number))
