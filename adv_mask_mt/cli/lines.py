"""Input and output for the commands that write one line for each line that they read."""

import os
import sys
from argparse import ArgumentParser
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

from tqdm import tqdm

from adv_mask_mt.cli.flags import Once
from adv_mask_mt.text.reader import read_lines, read_stream
from adv_mask_mt.text.windows import windows_as_they_come


def add_input_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--input", action=Once, type=Path, metavar="FILE", help="lines of text (default: standard input)"
    )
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


def write_lines(lines: Iterable[str], bar: tqdm, output: BinaryIO | None = None) -> None:
    output = output or sys.stdout.buffer
    text = "".join(f"{line}\n" for line in lines)
    bar.clear()
    output.write(text.encode())
    output.flush()
