"""Ctrl-C and SIGTERM ask training to save and stop. Stock fairseq dies at once, and loses all since its last save."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


class StopRequest:
    """The signal that asked this process to stop, or 0. Repeats are ignored, since launchers pass signals on."""

    def __init__(self) -> None:
        self.signal = 0

    def _note(self, number: int, _frame: object) -> None:
        self.signal = self.signal or number

    def listen(self) -> None:
        if threading.current_thread() is threading.main_thread():
            for number in STOP_SIGNALS:
                signal.signal(number, self._note)

    @contextmanager
    def passed_on(self, process_ids: Callable[[], list[int]]) -> Iterator[None]:
        """Forward stop signals to the workers inside the `with` block, so that the parent can wait while they save."""

        def pass_on(number: int, frame: object) -> None:
            self._note(number, frame)
            for process_id in process_ids():
                with suppress(ProcessLookupError):
                    os.kill(process_id, number)

        before = {number: signal.signal(number, pass_on) for number in STOP_SIGNALS}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)


def spawned_workers() -> list[int]:
    return [child.pid for child in multiprocessing.active_children() if child.pid]


stop_request = StopRequest()
