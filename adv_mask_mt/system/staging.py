"""The files and folders that a user names for a command's results. Each appears whole or not at all."""

import os
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import BinaryIO

from adv_mask_mt.errors import InputError
from adv_mask_mt.system.storage import atomic_file, being_staged, require_writable, staged, writing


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
    return atomic_file(_followed(path))


def check_output(path: Path, inputs: Iterable[Path | None] = (), models: Iterable[Path] = ()) -> None:
    """Refuse, before any work is done, what `open_output` would."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file.")
    if path.is_file() and any(_is_same(path, each or sys.stdin.fileno()) for each in inputs):
        raise InputError(f"{path} is also an input, and would be lost. Name another file.")
    if not os.path.lexists(path) or _is_stream(path):
        return
    target = _followed(path)
    for model in models:
        places = [model, *filter(Path.is_symlink, model.rglob("*"))]  # a model's parts may lie elsewhere
        if any(target.is_relative_to(_followed(place)) for place in places):
            raise InputError(f"{path} exists, and belongs to the model's folder {model}. Name another file.")
    require_writable(target)


def _followed(path: Path) -> Path:
    """Unlike `Path.resolve`, this does not fail on a loop of links."""
    return Path(os.path.realpath(path))


def _is_same(path: Path, other: Path | int) -> bool:
    """`other` is a path or a file descriptor."""
    with suppress(OSError):
        return os.path.samestat(path.stat(), os.stat(other))  # noqa: PTH116
    return False


def _is_stream(path: Path) -> bool:
    """True for a device, a pipe or a name of an open file, such as /dev/fd/3. None of them can be replaced."""
    devices = Path("/dev"), _followed(Path("/dev/fd"))
    return path.exists() and (not path.is_file() or _followed(path.parent) in devices)


@contextmanager
def new_folder(out: Path) -> Iterator[Path]:
    """Yield a hidden folder that becomes `out` on success. On failure nothing is left, not even new parents.

    A failed write to anything in it is reported as one to `out`.
    """
    _require_unused(out)
    target = _followed(out)
    if target == Path.cwd() or os.path.ismount(target):
        raise InputError(f"{out}: the working folder or a mount point cannot be replaced. Name a folder inside it.")
    if target.name in being_staged(target.parent):
        raise InputError(f"{out}: another process is preparing it")
    new_parents = [parent for parent in target.parents if not parent.exists()]
    try:
        with writing(out):
            target.parent.mkdir(parents=True, exist_ok=True)
            with staged(target) as folder:
                folder.mkdir()
                yield folder
                for path in [*folder.rglob("*"), folder]:
                    _sync(path)
                _require_unused(out)  # two processes may have begun at the same moment
    finally:
        for parent in new_parents:
            with suppress(OSError):  # not empty
                parent.rmdir()


def remove_folder(path: Path) -> None:
    """Make way for `new_folder`, which would follow a link."""
    if path.is_symlink():
        path.unlink()
    shutil.rmtree(path, ignore_errors=True)


def _require_unused(out: Path) -> None:
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out}: exists already and is never overwritten. Remove it, or choose another --out.")


def _sync(path: Path) -> None:
    if os.name != "posix":  # Windows syncs only what is open for writing, and opens no folder
        return
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
