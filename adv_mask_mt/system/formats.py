"""Stored records: JSON that is stamped with its format and version, and checked as it is read."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from adv_mask_mt.errors import InputError
from adv_mask_mt.system.storage import write_text

T = TypeVar("T")

MAX_JSON_DEPTH = 32


def validated(kind: type[T], data: object, origin: object) -> T:
    """Return `data` as a `kind`, or raise InputError with the first fault and its place. `origin` names the file."""
    from pydantic import TypeAdapter, ValidationError  # takes 0.1 s, which commands that read no such file are spared

    try:
        return TypeAdapter(kind).validate_python(data)
    except ValidationError as error:
        fault = error.errors()[0]
        place = f"`{'.'.join(map(str, fault['loc'])):.200}`: " if fault["loc"] else ""
        raise InputError(f"{origin}: {place}{fault['msg'].removeprefix('Value error, ')}") from error


def hash_files(paths: Iterable[Path]) -> str:
    """The SHA-256 of the files' contents, end to end."""
    digest = hashlib.sha256()
    for path in paths:
        with path.open("rb") as file:
            while block := file.read(2**20):
                digest.update(block)
    return digest.hexdigest()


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

    def read(self, path: Path, kind: type[T]) -> T:
        """Read the fields that `write` wrote, as a dataclass or a `dict`."""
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
        return validated(kind, fields, f"{path}: damaged")
