"""Atomic writes, folder locks, and JSON files that are stamped with their format and version."""

import errno
import hashlib
import json
import logging
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, TypeVar, overload

from adv_mask_mt.errors import InputError
from adv_mask_mt.system.validation import validated

T = TypeVar("T")

MAX_JSON_DEPTH = 32
WRITE_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO)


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
def atomic_file(path: Path) -> Iterator[BinaryIO]:
    """Yield a file that replaces `path` once it is whole and on disk. On any failure `path` stays as it was.

    The temporary name is fixed, so that the next write reclaims the space which a killed one left behind.
    """
    partial = path.with_name(f".{path.name}.partial")
    partial.unlink(missing_ok=True)
    try:
        with writing(path):
            with partial.open("wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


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


def lock_folder(folder: Path, refusal: str = "") -> AbstractContextManager[object]:
    """Lock `folder` now, or raise InputError (with the message `refusal`, if given) if it is already locked.

    The lock lasts until the result leaves a `with` block or is garbage-collected, or until the process dies.
    """
    from filelock import FileLock, Timeout  # commands that only read need not import it

    folder.mkdir(parents=True, exist_ok=True)
    try:  # filelock's fallback, a marker file, would outlive a killed process
        return FileLock(folder / ".lock", thread_local=False, fallback_to_soft=False).acquire(blocking=False)
    except Timeout:
        usual = f"{folder} is in use by another live run. Stop that one, or choose another folder."
        raise InputError(refusal or usual) from None
    except OSError as error:
        if error.filename:  # the file cannot be opened, which is not a lack of locks
            raise
        logging.getLogger(__name__).warning(f"{folder} cannot be locked ({error.strerror}): start no second run on it")
        return nullcontext()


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
