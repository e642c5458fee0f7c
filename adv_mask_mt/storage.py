"""Writing files so that a crash loses nothing, and the version stamp on everything that users keep."""

import errno
import fcntl
import json
import logging
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

from adv_mask_mt.errors import InputError


@contextmanager
def atomic_file(path: Path) -> Iterator[BinaryIO]:
    """Yield a file that replaces `path` once it is whole and on disk. On any failure `path` stays as it was.

    The temporary name is fixed, so that the next write reclaims the space which a killed one left behind.
    """
    partial = path.with_name(f".{path.name}.partial")
    partial.unlink(missing_ok=True)
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def lock_folder(folder: Path) -> BinaryIO:
    """Claim `folder` until the returned file is closed. The system lifts the claim when its process dies."""
    folder.mkdir(parents=True, exist_ok=True)
    file = (folder / ".lock").open("ab")
    try:
        fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        if error.errno in (errno.EACCES, errno.EAGAIN):
            file.close()
            raise InputError(
                f"{folder} is in use by another live run. Stop that one, or choose another folder."
            ) from None
        logging.getLogger(__name__).warning(f"{folder} cannot be locked ({error.strerror}): start no second run on it")
    return file


@dataclass(frozen=True)
class Format:
    """A kind of thing that users store, and the newest version of it that this release reads and writes."""

    name: str
    version: int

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
        with atomic_file(path) as file:
            file.write(json.dumps({**self.stamp(), **fields}, indent=2).encode() + b"\n")

    def read(self, path: Path) -> dict[str, Any]:
        """Read and check what `write` wrote, and return its fields."""
        try:
            record = json.loads(path.read_bytes())
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}") from error
        except ValueError as error:
            raise InputError(f"{path}: damaged, not valid JSON ({error})") from error
        self.check(record, path)
        return {key: value for key, value in record.items() if key not in self.stamp()}
