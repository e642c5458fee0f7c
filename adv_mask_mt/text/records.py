"""Formats whose entries each name their own fields: JSON lines, and translation memories in TMX."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from pathlib import Path

from adv_mask_mt.errors import InputError
from adv_mask_mt.system.formats import parse_json
from adv_mask_mt.text.headings import Wanted
from adv_mask_mt.text.languages import match_language
from adv_mask_mt.text.reader import read_lines
from adv_mask_mt.text.tables import MAX_VALUES, PlacedRow, Row, cell_text, check_values, value_text
from adv_mask_mt.text.xml_files import XML, Element, local_name, read_units

_MAX_PREFIX_CHARACTERS = 200  # every value below a key of JSON repeats it
_CODES = {"bpt", "ept", "it", "ph", "ut", "x"}  # inline elements that stand for the original's markup
_SHORTCUT = re.compile(r"</?([a-z]{1,3})\d+/?>")  # OmegaT writes its codes as text: <g0>, </g0>, <br1/>
_BREAK = re.compile(
    r"\b(br|lb|pb|cb|tab|(line|page|column|soft|hard)?-?(break|return)|newline|nbsp)\b"  # a type, or a tag's name
    r"|\\([nrtvf]|line|par|page)\b|%n\b|&#(9|1[03]|x0*[9AD]);"  # an escape, as in a program, RTF or XML
    r"|</?(p|div|li|t[dhr]|h[1-6r])\b|^\s+$",  # a block of HTML, or the white space itself
    re.IGNORECASE,
)

Record = tuple[str, dict[str, object]]  # its place, for messages, and its fields


def from_records(name: str, records: Iterator[Record], wanted: Wanted) -> Iterator[Row]:
    """Each record has its own keys. A language that it lacks gives an empty side."""
    choose, found = lru_cache(maxsize=256)(lambda keys: wanted.choose(keys, name)), False
    seen: dict[str, None] = {}
    for place, fields in records:
        keys = tuple(fields)
        if not seen and any(isinstance(column, int) for column in wanted.columns or ()):  # keys may change their order
            wanted = Wanted(wanted.langs, tuple(keys[i] for i in wanted.require(keys, place)))
        seen.update(dict.fromkeys(keys))
        check_values(len(seen), place)
        indices = choose(keys)
        found = found or None not in indices
        yield PlacedRow.at(place, ["" if i is None else cell_text(value_text(fields[keys[i]]), place) for i in indices])
    if seen and not found:
        raise wanted.refusal(name, f"no entry has {wanted}", list(seen))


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
            yield place, dict(fields)


def _flatten(value: dict[str, object] | list[object], prefix: str) -> Iterator[tuple[str, object]]:
    for key, child in value.items() if isinstance(value, dict) else enumerate(value, 1):
        if isinstance(child, dict | list):
            yield from _flatten(child or [None], f"{prefix}{key}."[-_MAX_PREFIX_CHARACTERS:])  # an empty one counts too
        else:
            yield f"{prefix}{key}", child


def read_tmx(path: Path) -> Iterator[Record]:
    """Yield each translation unit, with its languages as the keys."""
    for place, unit in read_units(path, ["tu"], "TMX"):
        fields: dict[str, object] = {}
        for variant in unit.iterchildren("{*}tuv"):
            language = variant.get(f"{XML}lang") or variant.get("lang") or ""  # the second is TMX 1.1's
            if (segment := next(variant.iterchildren("{*}seg"), None)) is not None:
                text = _SHORTCUT.sub(lambda code: "\n" if _BREAK.search(code[1]) else "", segment_text(segment))
                fields.setdefault(language, text)  # any further one is an alternative translation
        yield place, fields


def segment_text(element: Element) -> str:
    """The text of a segment of TMX or XLIFF, without its inline codes."""
    parts = [element.text or ""]
    for child in element:
        if local_name(child) not in _CODES:
            parts.append(segment_text(child))
        elif any(_BREAK.search(each or "") for each in (child.text, *map(child.get, ("type", "ctype", "subType")))):
            parts.append("\n")
        parts.append(child.tail or "")
    return "".join(parts)


def bilingual_keys(source: str | None, target: str | None, wanted: Wanted) -> tuple[str, str]:
    """Name the two sides of a file by their languages. A side that declares none has the remaining wanted one."""
    declared = [(tag or "").partition("@")[0] for tag in (source, target)]  # as in sr@latin
    remaining = [lang for lang in wanted.langs if not any(tag and match_language(tag, lang) for tag in declared)]
    first = declared[0] or (remaining.pop(0) if remaining else "")
    second = declared[1] or (remaining.pop() if remaining else "")
    return (first, second) if first and second and first != second else (first or "source", f"{second} target".strip())
