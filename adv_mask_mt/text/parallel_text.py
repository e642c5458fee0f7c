"""Parallel text as a stream of rows: from aligned files, or from a table."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice, repeat, zip_longest
from pathlib import Path

from adv_mask_mt.errors import InputError
from adv_mask_mt.text.columns import WORKBOOK_SUFFIXES, read_columns
from adv_mask_mt.text.headings import Wanted
from adv_mask_mt.text.reader import COMPRESSED_SUFFIXES, format_suffix, read_lines
from adv_mask_mt.text.tables import PlacedRow, Row, is_blank, without_error

logger = logging.getLogger(__name__)

MAX_COUNTED_SURPLUS = 100_000  # once files are known to differ, this many more lines are counted for the message
JOINED_VERSE = "<range>"  # eBible's mark for a verse whose text is in the line above
_TWO_FILES = "Two names mean the source's and the target's text, a sentence a line. For two corpora, repeat --train."


@dataclass(frozen=True)
class Text:
    """A stream of rows, which can be read only once. `origin` names it in messages."""

    origin: str
    rows: Iterable[Row]
    skipped: Counter[str] = field(default_factory=Counter)  # what gave no row; complete once the rows are read


def find_text(names: Sequence[Path], wanted: Wanted, encoding: str | None = None) -> Text:
    """Two aligned files; or for one NAME, the files NAME.SOURCE and NAME.TARGET, compressed or not, or else a table."""
    if len(names) == 2:
        _check_pair(names, wanted.langs)
        return _numbered(f"{names[0]} and {names[1]}", _two_files(names, wanted.langs, encoding))
    [name] = names
    source, target = paths = [_find_file(f"{name}.{lang}") for lang in wanted.langs]
    if source and target:
        return _numbered(f"{source} and {target}", read_aligned([source, target], encoding))
    if name.exists() and not name.is_dir():
        skipped = Counter[str]()
        return Text(str(name), join_verses(read_columns(name, wanted, encoding, skipped), skipped), skipped)
    missing = " and ".join(f"{name}.{lang}" for lang, path in zip(wanted.langs, paths, strict=True) if not path)
    raise InputError(f"{missing}: not found, plain or compressed, and there is no table {name} either")


def join_texts(texts: Sequence[Text]) -> Text:
    """Several corpora, one after the other. Each must hold some text, and its size is reported."""
    skipped = Counter[str]()

    def rows() -> Iterator[Row]:
        for text in texts:
            count = 0
            for row in text.rows:
                count += 1
                yield row
            if not count:
                raise InputError(f"{text.origin}: no usable sentence pair (no text)")
            logger.info(f"{text.origin}: {count:,} pairs read.")
            skipped.update(text.skipped)

    return texts[0] if len(texts) == 1 else Text(", ".join(text.origin for text in texts), rows(), skipped)


def join_verses(rows: Iterable[Row], skipped: Counter[str]) -> Iterator[Row]:
    """Join each row that has eBible's mark, on any side, to the row above, and count it in `skipped`."""
    verses: list[Row] = []
    for row in rows:
        is_marked = JOINED_VERSE in map(str.strip, row)
        if verses and is_marked:
            skipped["joined_verses"] += 1
        elif verses:
            yield _joined(verses)
            verses = []
        verses.append(row)
    if verses:
        yield _joined(verses)


def _joined(verses: Sequence[Row]) -> Row:
    """A side that lacks one of the verses is empty, since it does not translate the other."""
    if len(verses) == 1 and JOINED_VERSE not in map(str.strip, verses[0]):
        return verses[0]
    sides = ([text.strip() for text in side] for side in zip(*verses, strict=True))
    texts = (
        " ".join(text for text in side if text != JOINED_VERSE) if all(side) and side[0] != JOINED_VERSE else ""
        for side in sides
    )
    return PlacedRow.at(getattr(verses[0], "place", ""), texts)


def read_aligned(paths: Sequence[Path], encoding: str | None = None) -> Iterator[Row]:
    """Yield line i of every file, for each i. Blank lines at the end of the files are left out."""
    return without_trailing_blanks(zip_lines([(str(path), read_lines(path, encoding)) for path in paths]))


def zip_lines(files: Sequence[tuple[str, Iterable[str]]], warn: bool = False) -> Iterator[Row]:
    """Zip named streams of lines. They must be equally long, but for blank lines at the end, which `warn` reports."""
    streams = [iter(lines) for _, lines in files]
    common = 0
    for row in zip_longest(*streams):
        if None in row:
            break
        common += 1
        yield row
    else:
        return
    lengths, has_text, most = [], False, 0
    for (name, _), first, stream in zip(files, row, streams, strict=True):
        surplus, more = 0, ""
        for surplus, line in enumerate(() if first is None else chain([first], stream), 1):
            has_text = has_text or bool(line.strip())
            if has_text and surplus > MAX_COUNTED_SURPLUS:
                more = "at least "
                break
        lengths.append(f"{name} has {more}{common + surplus:,}")
        most = max(most, surplus)
    if has_text:
        raise InputError(f"the files must have the same number of lines: {', '.join(lengths)}")
    if warn:
        logger.warning("Ignoring %d blank line(s) at the end of the longer file: %s.", most, ", ".join(lengths))


def _numbered(origin: str, rows: Iterable[Row]) -> Text:
    skipped = Counter[str]()
    placed = (PlacedRow.at(f"{origin}, line {i}", map(without_error, row)) for i, row in enumerate(rows, 1))
    return Text(origin, join_verses(placed, skipped), skipped)


def _check_pair(paths: Sequence[Path], langs: Sequence[str]) -> None:
    for path in paths:
        if not path.exists() or path.is_dir():
            raise InputError(f"{path}: no such file. {_TWO_FILES}")
    suffixes = [format_suffix(path) for path in paths]
    for path, suffix in zip(paths, suffixes, strict=True):
        if suffix in (*WORKBOOK_SUFFIXES, ".tmx", ".jsonl"):
            raise InputError(f"{path} is a table. {_TWO_FILES}")
    if suffixes == [f".{lang.lower()}" for lang in reversed(langs)]:
        raise InputError(f"{paths[0]} comes first, but the source language is {langs[0]}. Swap the two files.")


def _two_files(paths: Sequence[Path], langs: Sequence[str], encoding: str | None) -> Iterator[Row]:
    rows = read_aligned(paths, encoding)
    for first in islice(rows, 1):
        marks = ["\t,;" if format_suffix(path) == ".csv" else "\t" for path in paths]
        if all(set(line) & set(separators) for line, separators in zip(first, marks, strict=True)):
            raise InputError(f"{paths[0]} and {paths[1]} look like two tables. {_TWO_FILES}")
        logger.info(f"{paths[0]}, line 1: reading {first[0][:40]!r} as {langs[0]} and {first[1][:40]!r} as {langs[1]}.")
        yield first
    yield from rows


def _find_file(name: str) -> Path | None:
    paths = (Path(name + suffix) for suffix in ("", *COMPRESSED_SUFFIXES))
    return next((path for path in paths if path.exists()), None)


def without_trailing_blanks(rows: Iterable[Row]) -> Iterator[Row]:
    blanks = 0
    for row in rows:
        if not row[0].strip() and is_blank(row):
            blanks += 1
            continue
        if blanks:
            yield from repeat(("",) * len(row), blanks)
            blanks = 0
        yield row
