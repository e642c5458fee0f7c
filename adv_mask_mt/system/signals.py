"""Ctrl-C, SIGTERM and SIGHUP. Training saves and stops at them, and other work cleans up."""

import os
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress

STOP_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


def handle_stops(handler: Callable[[int, object], None]) -> ExitStack:
    """Install `handler` until the result leaves a `with` block. Under `nohup`, SIGHUP stays ignored."""
    restoring = ExitStack()
    if threading.current_thread() is threading.main_thread():
        for number in STOP_SIGNALS:
            if number.name != "SIGHUP" or signal.getsignal(number) != signal.SIG_IGN:
                earlier = signal.signal(number, handler)
                restoring.callback(signal.signal, number, earlier)
    return restoring


def interruptible() -> ExitStack:
    """Inside the `with` block, every stop signal raises KeyboardInterrupt, so that `finally` clauses run."""

    def interrupt(number: int, _frame: object) -> None:
        if not isinstance(sys.exc_info()[1], KeyboardInterrupt):  # a repeat must not cut the cleaning up short
            raise KeyboardInterrupt(number)

    return handle_stops(interrupt)


def exit_status(interrupt: KeyboardInterrupt) -> int:
    return 128 + (interrupt.args[0] if interrupt.args else signal.SIGINT)


class StopRequest:
    """The signal that asked this process to stop, or 0. Repeats are ignored, since launchers pass signals on."""

    signal = 0

    def listening(self, workers: Callable[[], list[int]] = list) -> ExitStack:
        """Forget an earlier signal, and note the first one inside the `with` block.

        Each is passed on to the process ids that `workers` gives, so that a parent can wait while they save.
        """

        def note(number: int, _frame: object) -> None:
            self.signal = self.signal or number
            for process_id in workers():
                with suppress(ProcessLookupError):
                    os.kill(process_id, number)

        self.signal = 0
        return handle_stops(note)


stop_request = StopRequest()
