"""Ctrl-C, SIGTERM and SIGHUP. Training saves and stops at them, and other work cleans up."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import Any

STOP_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]

Handler = Callable[[int, Any], None]


def handle_stops(handler: Handler) -> dict[int, Any]:
    """Install `handler`, and return the earlier ones. Under `nohup`, SIGHUP stays ignored."""
    if threading.current_thread() is not threading.main_thread():
        return {}
    heeded = (each for each in STOP_SIGNALS if each.name != "SIGHUP" or signal.getsignal(each) != signal.SIG_IGN)
    return {number: signal.signal(number, handler) for number in heeded}


@contextmanager
def _handling_stops(handler: Handler) -> Iterator[None]:
    before = handle_stops(handler)
    try:
        yield
    finally:
        for number, earlier in before.items():
            signal.signal(number, earlier)


class _Stopped(KeyboardInterrupt):
    """Its argument is the signal."""


def interruptible() -> AbstractContextManager[None]:
    """Inside the `with` block, every stop signal raises KeyboardInterrupt, so that `finally` clauses run."""

    def interrupt(number: int, _frame: object) -> None:
        if not isinstance(sys.exc_info()[1], KeyboardInterrupt):  # a repeat must not cut the cleaning up short
            raise _Stopped(number)

    return _handling_stops(interrupt)


def exit_status(interrupt: KeyboardInterrupt) -> int:
    return 128 + (interrupt.args[0] if isinstance(interrupt, _Stopped) else signal.SIGINT)


class StopRequest:
    """The signal that asked this process to stop, or 0. Repeats are ignored, since launchers pass signals on."""

    def __init__(self) -> None:
        self.signal = 0

    def _note(self, number: int, _frame: object) -> None:
        self.signal = self.signal or number

    def listening(self) -> AbstractContextManager[None]:
        """Forget an earlier signal, and note the first one inside the `with` block."""
        self.signal = 0
        return _handling_stops(self._note)

    def passed_on(self, process_ids: Callable[[], list[int]]) -> AbstractContextManager[None]:
        """Forward stop signals to the workers inside the `with` block, so that the parent can wait while they save."""

        def pass_on(number: int, frame: object) -> None:
            self._note(number, frame)
            for process_id in process_ids():
                with suppress(ProcessLookupError):
                    os.kill(process_id, number)

        return _handling_stops(pass_on)


def spawned_workers() -> list[int]:
    return [child.pid for child in multiprocessing.active_children() if child.pid]


stop_request = StopRequest()
