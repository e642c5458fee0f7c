"""Input and output for the commands that write one line for each line that they read."""

import os
import queue
import sys
import threading
from argparse import ArgumentParser
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from tqdm import tqdm

from adv_mask_mt.cli.flags import Once
from adv_mask_mt.text.reader import read_lines, read_stream

PAUSE_SECONDS = 0.2


def add_input_arguments(parser: ArgumentParser, content: str = "lines of text") -> None:
    parser.add_argument("--input", action=Once, type=Path, metavar="FILE", help=f"{content} (default: standard input)")
    parser.add_argument("--encoding", metavar="NAME", help="of the input (default: UTF-8); the output is UTF-8")


class LineInput:
    def __init__(self, path: Path | None, encoding: str | None) -> None:
        """A file is read through first, so that a bad line is refused before any work is done."""
        self.path, self.encoding, self.total = path, encoding, None
        if path is not None and (path.is_file() or not path.exists()):
            self.total = sum(1 for _ in read_lines(path, encoding))

    def windows(self, size: int) -> Iterator[list[str]]:
        if self.path is not None:
            return windows_as_they_come(read_lines(self.path, self.encoding), size)
        # A thread reads these. If it were waiting inside sys.stdin at Ctrl-C, Python would abort while shutting down.
        stream = os.fdopen(os.dup(sys.stdin.fileno()), "rb")
        return windows_as_they_come(read_stream(stream, "standard input", self.encoding), size)

    def progress_bar(self) -> tqdm:
        typed = self.path is None and sys.stdin.isatty()
        return tqdm(total=self.total, unit="line", disable=True if typed else None, leave=False)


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


def write_lines(lines: Iterable[str], bar: tqdm, output: BinaryIO | None = None) -> None:
    output = output or sys.stdout.buffer
    text = "".join(f"{line}\n" for line in lines)
    bar.clear()
    output.write(text.encode())
    output.flush()
