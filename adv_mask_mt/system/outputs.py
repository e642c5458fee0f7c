"""The file that a user names for a command's results. It never replaces an input or a part of a model."""

import os
import sys
from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path
from typing import BinaryIO

from adv_mask_mt.errors import InputError
from adv_mask_mt.system.storage import atomic_file, followed, require_writable


def open_output(
    path: Path | None, inputs: Iterable[Path | None] = (), models: Iterable[Path] = ()
) -> AbstractContextManager[BinaryIO]:
    """Open a file that replaces none of `inputs`, and nothing in the folders `models`. A link is followed.

    None is standard output or standard input.
    """
    if path is None or str(path) == "-":
        return nullcontext(sys.stdout.buffer)
    if not path.parent.is_dir():
        raise InputError(f"{path}: there is no folder {path.parent}")
    check_output(path, inputs, models)
    if _is_same(path, 1):  # as /dev/stdout is, even where the shell has sent it to a file
        return nullcontext(sys.stdout.buffer)
    if _is_stream(path):
        return path.open("ab")
    return atomic_file(followed(path))


def check_output(path: Path, inputs: Iterable[Path | None] = (), models: Iterable[Path] = ()) -> None:
    """Refuse, before any work is done, what `open_output` would."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file.")
    if path.is_file() and any(_is_same(path, each or sys.stdin.fileno()) for each in inputs):
        raise InputError(f"{path} is also an input, and would be lost. Name another file.")
    if not os.path.lexists(path) or _is_stream(path):
        return
    target = followed(path)
    for model in models:
        places = [model, *filter(Path.is_symlink, model.rglob("*"))]  # a model's parts may lie elsewhere
        if any(target.is_relative_to(followed(place)) for place in places):
            raise InputError(f"{path} exists, and belongs to the model's folder {model}. Name another file.")
    require_writable(target)


def _is_same(path: Path, other: Path | int) -> bool:
    """`other` is a path or a file descriptor."""
    with suppress(OSError):
        return os.path.samestat(path.stat(), os.stat(other))  # noqa: PTH116
    return False


def _is_stream(path: Path) -> bool:
    """True for a device, a pipe or a name of an open file, such as /dev/fd/3. None of them can be replaced."""
    devices = Path("/dev"), followed(Path("/dev/fd"))
    return path.exists() and (not path.is_file() or followed(path.parent) in devices)
