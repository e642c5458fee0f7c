"""Input and output for the commands that write one line for each line that they read."""

import os
import sys
from argparse import ArgumentParser
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import BinaryIO

from tqdm import tqdm

from adv_mask_mt.cli.flags import Once
from adv_mask_mt.errors import InputError
from adv_mask_mt.system.storage import atomic_file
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


def open_output(path: Path | None, inputs: Iterable[Path | None]) -> AbstractContextManager[BinaryIO]:
    """A file that appears only once it is whole, and is none of `inputs`. None is standard output or input."""
    if path is None or str(path) == "-":
        return nullcontext(sys.stdout.buffer)
    if path.is_dir():
        raise InputError(f"--output {path} is a folder. Name a file.")
    if not path.parent.is_dir():
        raise InputError(f"--output {path}: there is no folder {path.parent}")
    if path.exists() and not path.is_file():  # a device or a pipe, which must not be replaced
        return path.open("wb")
    if path.exists():
        read = [each.stat() if each else os.fstat(sys.stdin.fileno()) for each in inputs if not each or each.exists()]
        if any(os.path.samestat(path.stat(), each) for each in read):
            raise InputError(f"--output {path} is also an input, and would be lost. Name another file.")
    return atomic_file(path.resolve())


def write_lines(lines: Iterable[str], bar: tqdm, output: BinaryIO | None = None) -> None:
    output = output or sys.stdout.buffer
    text = "".join(f"{line}\n" for line in lines)
    bar.clear()
    output.write(text.encode())
    output.flush()
