"""Parallel text as a stream of rows: from aligned files, or from a table."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, repeat, zip_longest
from pathlib import Path

from adv_mask_mt.errors import InputError
from adv_mask_mt.text.columns import WORKBOOK_SUFFIXES, XLIFF_SUFFIXES, read_columns
from adv_mask_mt.text.headings import Wanted
from adv_mask_mt.text.reader import COMPRESSED_SUFFIXES, format_suffix, read_lines
from adv_mask_mt.text.tables import PlacedRow, Row, is_blank, without_error
from adv_mask_mt.text.writing import JOINED_VERSE

logger = logging.getLogger(__name__)

MAX_COUNTED_SURPLUS = 100_000  # once files are known to differ, this many more lines are counted for the message
_TWO_FILES = "Two names mean the source's and the target's text, a sentence a line. For two corpora, repeat --train."


@dataclass(frozen=True)
class Text:
    """A stream of rows, which can be read only once. `origin` names it in messages."""

    origin: str
    rows: Iterable[Row]
    skipped: Counter[str] = field(default_factory=Counter)  # what gave no row; complete once the rows are read


def find_text(names: Sequence[Path], wanted: Wanted, encoding: str | None = None) -> Text:
    """Two aligned files; or for one NAME, the files NAME.SOURCE and NAME.TARGET, compressed or not, or else a table."""
    name, skipped = names[0], Counter[str]()
    paths = [_find_file(f"{name}.{lang}") for lang in wanted.langs]
    files = _checked_pair(names, wanted.langs) if len(names) == 2 else [path for path in paths if path]
    if len(files) == 2:
        origin = f"{files[0]} and {files[1]}"
        return Text(origin, join_verses(_from_files(files, origin, encoding, len(names) == 2), skipped), skipped)
    if name.exists() and not name.is_dir():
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
                raise InputError(f"{text.origin}: no usable text (it is empty)")
            logger.info(f"{text.origin}: {count:,} rows read.")
            skipped.update(text.skipped)

    return texts[0] if len(texts) == 1 else Text(", ".join(text.origin for text in texts), rows(), skipped)


def join_verses(rows: Iterable[Row], skipped: Counter[str]) -> Iterator[Row]:
    """Join each row that has eBible's mark, on any side, to the row above, and count it in `skipped`."""
    verses: list[Row] = []
    for row in chain(rows, [()]):  # the empty row ends the last verse
        if not verses or JOINED_VERSE in map(str.strip, row):
            verses.append(row)
            continue
        if len(verses) == 1 and JOINED_VERSE not in map(str.strip, verses[0]):
            yield verses[0]
        else:
            skipped["joined_verses"] += len(verses) - 1
            yield PlacedRow.at(getattr(verses[0], "place", ""), map(_joined, zip(*verses, strict=True)))
        verses = [row]


def _joined(verses: Sequence[str]) -> str:
    """A side that lacks one of the verses is empty, since it does not translate the other."""
    texts = [verse.strip() for verse in verses]
    return " ".join(text for text in texts if text != JOINED_VERSE) if all(texts) and texts[0] != JOINED_VERSE else ""


def read_aligned(paths: Sequence[Path], encoding: str | None = None) -> Iterator[Row]:
    """Yield line i of every file, for each i. Blank lines at the end of the files are left out."""
    return without_trailing_blanks(zip_lines([(str(path), read_lines(path, encoding)) for path in paths]))


def zip_lines(files: Sequence[tuple[str, Iterable[str]]], warn: bool = False) -> Iterator[Row]:
    """Zip named streams of lines. They must be equally long, but for blank lines at the end, which `warn` reports."""
    rows = zip_longest(*(lines for _, lines in files))
    common = 0
    for row in rows:
        if None in row:
            break
        common += 1
        yield row
    else:
        return
    counts, has_text = Counter[int](), False
    for surplus in chain([row], rows):
        counts.update(i for i, line in enumerate(surplus) if line is not None)
        has_text = has_text or not is_blank(filter(None, surplus))
        if has_text and max(counts.values()) > MAX_COUNTED_SURPLUS:
            break
    bounds = ["at least " * (has_text and counts[i] > MAX_COUNTED_SURPLUS) for i in range(len(files))]
    lengths = ", ".join(f"{name} has {bounds[i]}{common + counts[i]:,}" for i, (name, _) in enumerate(files))
    if has_text:
        raise InputError(f"the files must have the same number of lines: {lengths}")
    if warn:
        logger.warning("Ignoring %d blank line(s) at the end of the longer file: %s.", max(counts.values()), lengths)


def _checked_pair(paths: Sequence[Path], langs: Sequence[str]) -> Sequence[Path]:
    for path in paths:
        if not path.exists() or path.is_dir():
            raise InputError(f"{path}: no such file. {_TWO_FILES}")
        if format_suffix(path) in (*WORKBOOK_SUFFIXES, *XLIFF_SUFFIXES, ".tmx", ".jsonl", ".po"):
            raise InputError(f"{path} is a table. {_TWO_FILES}")
    if list(map(format_suffix, paths)) == [f".{lang.lower()}" for lang in reversed(langs)]:
        raise InputError(f"{paths[0]} comes first, but the source language is {langs[0]}. Swap the two files.")
    return paths


def _from_files(paths: Sequence[Path], origin: str, encoding: str | None, may_be_tables: bool) -> Iterator[Row]:
    separators = [set("\t,;" if format_suffix(path) == ".csv" else "\t") for path in paths]
    for number, row in enumerate(read_aligned(paths, encoding), 1):
        if number == 1 and may_be_tables and all(map(set.intersection, separators, row)):
            raise InputError(f"{origin} look like two tables. {_TWO_FILES}")
        yield PlacedRow.at(f"{origin}, line {number}", map(without_error, row))


def _find_file(name: str) -> Path | None:
    paths = (Path(name + suffix) for suffix in ("", *COMPRESSED_SUFFIXES))
    return next((path for path in paths if path.exists()), None)


def without_trailing_blanks(rows: Iterable[Row]) -> Iterator[Row]:
    blanks = 0
    for row in rows:
        if is_blank(row):
            blanks += 1
        else:
            yield from repeat(("",) * len(row), blanks)
            yield row
            blanks = 0
