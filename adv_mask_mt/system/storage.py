"""Atomic writes, folder locks, and JSON files that are stamped with their format and version."""

import errno
import hashlib
import json
import logging
import os
import shutil
import stat
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, TypeVar, overload

from adv_mask_mt.errors import InputError
from adv_mask_mt.system.validation import validated

T = TypeVar("T")

MAX_JSON_DEPTH = 32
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
def staged(path: Path) -> Iterator[Path]:
    """Yield a path at which to build a file or folder, which then takes the place and the permissions of `path`.

    It lies in a hidden folder beside `path`, which is private and locked. A link at `path` is replaced, not followed.
    """
    require_writable(path)
    being_staged(path.parent)  # reclaims space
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


def being_staged(folder: Path) -> list[str]:
    """The names in `folder` that live processes are staging. What killed ones have left there is removed."""
    names = []
    for hidden in folder.glob(".*.partial"):
        with suppress(OSError):  # it is another user's, or has just been finished
            if hidden.is_symlink() or not ((hidden / _UNFINISHED).is_dir() and (hidden / _LOCK).is_file()):
                continue
            try:
                lock = _lock(hidden)
            except TimeoutError:
                names += [path.name for path in (hidden / _UNFINISHED).iterdir()]
            else:
                if lock:
                    lock.__exit__(None, None, None)
                    shutil.rmtree(hidden)
    return names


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
    with writing(path), staged(path) as new, new.open("wb") as file:
        yield file
        file.flush()
        os.fsync(file.fileno())


def write_text(path: Path, text: str) -> None:
    """Write a UTF-8 file atomically. A lone surrogate, as from an undecodable file name, becomes "?"."""
    with atomic_file(path) as file:
        file.write(text.encode(errors="replace"))


def hash_files(paths: Iterable[Path]) -> str:
    """The SHA-256 of the files' contents, end to end."""
    digest = hashlib.sha256()
    for path in paths:
        with path.open("rb") as file:
            while block := file.read(2**20):
                digest.update(block)
    return digest.hexdigest()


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


def parse_json(text: str | bytes, origin: object) -> Any:
    """`json.loads` for stored files. The result is at most MAX_JSON_DEPTH deep, so code may recurse into it."""
    try:
        level = [value := json.loads(text)]
        for _ in range(MAX_JSON_DEPTH):
            branches = [each for each in level if isinstance(each, (dict, list))]
            level = [child for each in branches for child in (each.values() if isinstance(each, dict) else each)]
            if not level:
                return value
    except ValueError as error:
        raise InputError(f"{origin}: damaged, not valid JSON ({error})") from error
    except RecursionError:
        pass
    raise InputError(f"{origin}: damaged, nested deeper than the limit of {MAX_JSON_DEPTH} levels")


@dataclass(frozen=True)
class Format:
    """A file format, and the newest version of it that this release reads and writes."""

    name: str
    version: int
    max_bytes: int = 1 << 24

    def stamp(self) -> dict[str, Any]:
        return {"format": f"adv_mask_mt.{self.name}", "version": self.version}

    def check(self, record: object, origin: object) -> None:
        """Refuse a record of another kind or of a newer version. `origin` names it in the message."""
        if (
            not isinstance(record, Mapping)
            or record.get("format") != self.stamp()["format"]
            or not isinstance(record.get("version"), int)
        ):
            raise InputError(f"{origin}: not in adv_mask_mt's {self.name} format")
        if record["version"] > self.version:
            raise InputError(
                f"{origin}: {self.name} format version {record['version']} is newer than this release can read "
                f"(version {self.version}). Upgrade adv_mask_mt."
            )

    def write(self, path: Path, fields: Mapping[str, Any]) -> None:
        """Write `fields` as stamped JSON, atomically."""
        write_text(path, json.dumps({**self.stamp(), **fields}, indent=2) + "\n")

    @overload
    def read(self, path: Path) -> dict[str, Any]: ...
    @overload
    def read(self, path: Path, kind: type[T]) -> T: ...
    def read(self, path: Path, kind: Any = None) -> Any:
        """Read what `write` wrote. Return its fields as a dictionary, or validated as the dataclass `kind`."""
        try:
            with path.open("rb") as file:
                text = file.read(self.max_bytes + 1)
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}") from error
        if len(text) > self.max_bytes:
            raise InputError(f"{path}: larger than the limit of {self.max_bytes:,} bytes for the {self.name} format")
        record = parse_json(text, path)
        self.check(record, path)
        fields = {key: value for key, value in record.items() if key not in self.stamp()}
        return validated(kind, fields, f"{path}: damaged") if kind else fields
