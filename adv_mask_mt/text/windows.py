"""Grouping input lines into batches without keeping a slow writer, such as a person, waiting."""

import queue
import threading
from collections.abc import Iterable, Iterator
from contextlib import suppress

PAUSE_SECONDS = 0.2


def windows_as_they_come(lines: Iterable[str], size: int) -> Iterator[list[str]]:
    """Yield lists of up to `size` lines. A pause in the input ends a list early, and an error comes after its lines."""
    arrived: queue.Queue[str | Exception | None] = queue.Queue(maxsize=size)

    def read() -> None:
        try:
            for line in lines:
                arrived.put(line)
            arrived.put(None)
        except Exception as error:
            arrived.put(error)

    threading.Thread(target=read, daemon=True).start()
    item: str | Exception | None = ""
    while isinstance(item, str):
        window: list[str] = []
        with suppress(queue.Empty):  # a pause
            while len(window) < size:
                item = arrived.get(timeout=PAUSE_SECONDS if window else None)
                if not isinstance(item, str):
                    break
                window.append(item)
        if window:
            yield window
    if item is not None:
        raise item
