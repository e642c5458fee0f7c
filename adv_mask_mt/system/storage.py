"""Writing safely: a file or folder appears whole or not at all, and a folder has one writer at a time."""

import errno
import logging
import os
import shutil
import stat
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import BinaryIO

from adv_mask_mt.errors import InputError

WRITE_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO)
_LOCK, _UNFINISHED = ".lock", "unfinished"


class WriteError(OSError):
    """A write that failed for a full disk, a quota, a file-size limit or a faulty device."""

    def __str__(self) -> str:
        return f"could not write {self.filename}: {self.strerror}"


@contextmanager
def writing(name: object) -> Iterator[None]:
    """Report a failed write as one to `name`, if the error names no file, or only a temporary one."""
    try:
        yield
    except OSError as error:
        named = error.filename2 or error.filename
        if error.errno not in WRITE_ERRORS or (named and ".partial" not in str(named)):
            raise
        raise WriteError(error.errno, error.strerror, str(name)) from error


@contextmanager
def _staged(path: Path) -> Iterator[Path]:
    """Yield a path at which to build a file or folder, which then takes the place and the permissions of `path`.

    It lies in a hidden folder beside `path`, which is private and locked. A link at `path` is replaced, not followed.
    """
    require_writable(path)
    _being_staged(path.parent)  # reclaims space
    hidden = Path(tempfile.mkdtemp(".partial", f".{path.name:.40}.", path.parent))
    try:
        with _lock(hidden) or nullcontext():
            (hidden / _UNFINISHED).mkdir()
            yield (new := hidden / _UNFINISHED / path.name)
            if path.exists() and not path.is_symlink():
                _copy_permissions(path.stat(), new)
            new.replace(path)
    finally:
        shutil.rmtree(hidden, ignore_errors=True)


def _being_staged(folder: Path) -> list[str]:
    """The names in `folder` that live processes are staging. What killed ones have left there is removed."""
    names = []
    for hidden in folder.glob(".*.partial"):
        with suppress(OSError):  # it is another user's, or has just been finished
            if hidden.is_symlink() or not ((hidden / _UNFINISHED).is_dir() and (hidden / _LOCK).is_file()):
                continue
            try:
                if lock := _lock(hidden):
                    lock.__exit__(None, None, None)
                    shutil.rmtree(hidden)
            except TimeoutError:
                names += [path.name for path in (hidden / _UNFINISHED).iterdir()]
    return names


def followed(path: Path) -> Path:
    """Unlike `Path.resolve`, this does not fail on a loop of links."""
    return Path(os.path.realpath(path))


def require_writable(path: Path) -> None:
    """Renaming would replace a read-only file. Its mode counts too, since root may write to anything."""
    if path.exists() and not path.is_symlink() and not (path.stat().st_mode & 0o222 and os.access(path, os.W_OK)):
        raise InputError(f"{path} is read-only, so it is not replaced")


def _copy_permissions(old: os.stat_result, new: Path) -> None:
    if hasattr(os, "chown"):
        with suppress(OSError):  # only root may give a file away, but anyone may choose among their own groups
            os.chown(new, -1, old.st_gid)
            os.chown(new, old.st_uid, -1)
    if new.stat().st_mode != old.st_mode:  # a file system without modes may refuse to set one
        new.chmod(stat.S_IMODE(old.st_mode))


@contextmanager
def atomic_file(path: Path) -> Iterator[BinaryIO]:
    """Yield a file that replaces `path` once it is whole and on disk. On any failure `path` stays as it was."""
    with writing(path), _staged(path) as new, new.open("wb") as file:
        yield file
        file.flush()
        os.fsync(file.fileno())


def write_text(path: Path, text: str) -> None:
    """Write a UTF-8 file atomically. A lone surrogate, as from an undecodable file name, becomes "?"."""
    with atomic_file(path) as file:
        file.write(text.encode(errors="replace"))


@contextmanager
def new_folder(out: Path) -> Iterator[Path]:
    """Yield a hidden folder that becomes `out` on success. On failure nothing is left, not even new parents.

    A failed write to anything in it is reported as one to `out`.
    """
    _require_unused(out)
    target = followed(out)
    if target == Path.cwd() or os.path.ismount(target):
        raise InputError(f"{out}: the working folder or a mount point cannot be replaced. Name a folder inside it.")
    if target.name in _being_staged(target.parent):
        raise InputError(f"{out}: another process is preparing it")
    new_parents = [parent for parent in target.parents if not parent.exists()]
    try:
        with writing(out):
            target.parent.mkdir(parents=True, exist_ok=True)
            with _staged(target) as folder:
                folder.mkdir()
                yield folder
                for path in [*folder.rglob("*"), folder]:
                    sync(path)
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


def sync(path: Path) -> None:
    """Wait until a file, or the names in a folder, are on disk."""
    if os.name != "posix":  # Windows syncs only what is open for writing, and opens no folder
        return
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def lock_folder(folder: Path) -> AbstractContextManager[object]:
    """Lock `folder` now, or raise InputError if it is already locked.

    The lock lasts until the result leaves a `with` block or is garbage-collected, or until the process dies.
    """
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = _lock(folder)
    except TimeoutError:
        raise InputError(f"{folder} is in use by another live run. Stop that one, or choose another folder.") from None
    if lock is None:
        logging.getLogger(__name__).warning(f"{folder} cannot be locked: start no second run on it")
    return lock or nullcontext()


def _lock(folder: Path) -> AbstractContextManager[object] | None:
    """Raise TimeoutError if `folder` is locked already. Return None on a file system without locks."""
    from filelock import FileLock  # commands that only read need not import it

    try:  # filelock's fallback, a marker file, would outlive a killed process
        return FileLock(folder / _LOCK, thread_local=False, fallback_to_soft=False).acquire(blocking=False)
    except OSError as error:
        if isinstance(error, TimeoutError) or error.filename:  # with a name, the file cannot be opened
            raise
        return None
