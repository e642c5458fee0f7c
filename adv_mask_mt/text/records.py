"""Records, whose fields have names of their own, and JSON lines as such records."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from adv_mask_mt.errors import InputError
from adv_mask_mt.system.storage import parse_json
from adv_mask_mt.text.reader import read_lines
from adv_mask_mt.text.tables import MAX_VALUES, check_values

_MAX_PREFIX_CHARACTERS = 200  # every value below a key repeats it


class Record(NamedTuple):
    place: str  # for messages
    fields: dict[str, object]


def read_json_lines(path: Path, encoding: str | None) -> Iterator[Record]:
    """Yield each line's values. A nested one is named as in translation.de, and one in a list by its number."""
    for number, line in enumerate(read_lines(path, encoding), 1):
        if line.strip():
            place = f"{path}, line {number}"
            value = None if line.strip() in ("[", "{") else parse_json(line, place)
            if not isinstance(value, dict | list) or (isinstance(value, list) and dict in map(type, value)):
                raise InputError(f"{place}: expected JSON lines, with one whole object on each line")
            fields = list(islice(_flatten(value, ""), MAX_VALUES + 1))
            check_values(len(fields), place)
            yield Record(place, dict(fields))


def _flatten(value: dict[str, object] | list[object], prefix: str) -> Iterator[tuple[str, object]]:
    for key, child in value.items() if isinstance(value, dict) else enumerate(value, 1):
        if isinstance(child, dict | list):
            yield from _flatten(child, f"{prefix}{key}."[-_MAX_PREFIX_CHARACTERS:])
        else:
            yield f"{prefix}{key}", child
