"""Records, whose fields have names of their own: the columns that they hold, and JSON lines as such records."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from adv_mask_mt.errors import InputError
from adv_mask_mt.system.formats import parse_json
from adv_mask_mt.text.headings import Wanted
from adv_mask_mt.text.reader import read_lines
from adv_mask_mt.text.tables import MAX_VALUES, PlacedRow, Row, cell_text, check_values

_MAX_PREFIX_CHARACTERS = 200  # every value below a key repeats it


class Record(NamedTuple):
    place: str  # for messages
    fields: dict[str, object]


def from_records(records: Iterator[Record], wanted: Wanted, path: Path) -> Iterator[Row]:
    """Each record has its own keys. A language that it lacks gives an empty side."""
    first = next(records, None)
    if first is None:
        return
    names = list(first.fields)
    if wanted.columns and any(isinstance(column, int) for column in wanted.columns):  # keys may change their order
        indices = wanted.choose(names, first.place)
        if None in indices:
            raise wanted.refusal(first.place, f"has no columns {wanted}", names)
        wanted = Wanted(wanted.langs, tuple(names[index] for index in indices if index is not None))
    seen: dict[str, None] = {}

    @lru_cache(maxsize=256)
    def choose(keys: tuple[str, ...]) -> list[str | None]:
        seen.update(dict.fromkeys(keys))
        if len(seen) > MAX_VALUES:
            raise InputError(f"{place}: the entries so far have more than the limit of {MAX_VALUES:,} different keys")
        return [None if index is None else keys[index] for index in wanted.choose(keys, str(path))]

    found = False
    for place, fields in chain([first], records):
        keys = choose(tuple(fields))
        found = found or None not in keys
        yield PlacedRow.at(place, ("" if key is None else cell_text(fields[key], place) for key in keys))
    if not found:
        raise wanted.refusal(str(path), f"no entry has {wanted}", list(seen))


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
