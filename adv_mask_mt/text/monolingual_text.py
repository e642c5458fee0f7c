"""Text in one language as a stream of rows: from plain text, from an archive, or from one column of a table."""

import csv
import logging
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path, PurePosixPath

from adv_mask_mt.errors import InputError
from adv_mask_mt.text.archives import read_members
from adv_mask_mt.text.columns import JSON_SUFFIXES, TMX_SUFFIXES, WORKBOOK_SUFFIXES, read_columns
from adv_mask_mt.text.delimited import SEPARATORS
from adv_mask_mt.text.headings import Column, Wanted
from adv_mask_mt.text.parallel_text import Row, Text, read_aligned
from adv_mask_mt.text.reader import format_suffix, read_lines
from adv_mask_mt.text.tables import HEAD_ROWS, is_blank

logger = logging.getLogger(__name__)

ARCHIVE_SUFFIXES = (".zip", ".tar", ".tgz")
DELIMITED_SUFFIXES = (".csv", ".tsv")
TABLE_SUFFIXES = (*WORKBOOK_SUFFIXES, *TMX_SUFFIXES, *JSON_SUFFIXES, ".xls", ".ods", ".fods", ".parquet")

_QUOTED_CELL = re.compile(r'"((?:[^"]|"")*)"')
_TEXT_COLUMNS = ("text", "sentence")
_REGULAR_SHARE = 0.8  # a table has at least this share of rows of one width; titles and cells of two lines differ
_LISTED_MEMBERS = 10


@dataclass(frozen=True)
class _WantedText(Wanted):
    """One language's column: the one that the user named, or else that names the language, or else is called text."""

    given: Column | None = None

    def is_heading(self, names: Sequence[str]) -> bool:
        unsplit = len(names) == 1 and any(separator in names[0] for separator in SEPARATORS)  # as in "English,German"
        return not unsplit and all(self.candidates(names))

    def candidates(self, names: Sequence[str]) -> list[list[int]]:
        [named] = Wanted(self.langs, (self.given,)).candidates(names) if isinstance(self.given, str) else [[]]
        [by_language] = super().candidates(names)
        generic = [i for i, name in enumerate(names) if name.strip().lower() in _TEXT_COLUMNS]
        is_numbered = isinstance(self.given, int) and len(names) > 1
        return [named or by_language or ([] if is_numbered else generic)]


def find_monolingual(paths: Sequence[Path], wanted: Wanted, side: int, encoding: str | None = None) -> Text:
    """The lines of all files, as rows of one cell. `side` picks the language, and its column, from `wanted`."""
    lang, other = wanted.langs[side], wanted.langs[1 - side]
    column = _WantedText((lang,), given=wanted.columns[side] if wanted.columns else None)
    for path in paths:
        if not path.exists() or path.is_dir():
            raise InputError(f"{path}: no such file, for the monolingual text in {lang}")
        if format_suffix(path) == f".{other.lower()}":
            raise InputError(f"{path}: is named for {other}, but is given as the monolingual text in {lang}")

    def rows() -> Iterator[Row]:
        for path in paths:
            has_text = False
            for row in _read(path, column, encoding):
                has_text = has_text or not is_blank(row)
                yield row
            if not has_text:
                raise InputError(f"{path}: has no text")

    return Text(", ".join(map(str, paths)), rows())


def _read(path: Path, wanted: _WantedText, encoding: str | None) -> Iterator[Row]:
    suffix = format_suffix(path)
    if not path.is_file():  # a pipe, which cannot be looked into first
        return read_aligned([path], encoding)
    if suffix in ARCHIVE_SUFFIXES:
        return _from_archive(path, wanted.langs[0], encoding)
    if suffix in TABLE_SUFFIXES or _has_columns(path, wanted, encoding):
        return _from_table(path, wanted, encoding)
    rows = read_aligned([path], encoding)
    return ((_unquote(line),) for [line] in rows) if suffix in DELIMITED_SUFFIXES else rows


def _has_columns(path: Path, wanted: _WantedText, encoding: str | None) -> bool:
    """Whether text is a table. Prose has commas and tabs too, so that takes a heading, or else regular rows."""
    lines = list(islice(filter(str.strip, read_lines(path, encoding)), 5 * HEAD_ROWS))
    named_as_table = format_suffix(path) in DELIMITED_SUFFIXES
    for separator in SEPARATORS:
        rows = _split(lines, separator)
        widths = Counter(len(row) for row in rows if len(row) > 1)
        regular = [row for row in rows if widths[len(row)] >= _REGULAR_SHARE * len(rows)]
        if named_as_table and (regular or _has_heading(rows, wanted)):
            return True
        if regular and (wanted.is_heading(regular[0]) or (separator == "\t" and isinstance(wanted.given, int))):
            return True
        if regular and separator == "\t":
            logger.warning("%s: has tabs, but is read as whole lines. For one column, pass --columns by number.", path)
    return False


def _has_heading(rows: Sequence[Sequence[str]], wanted: _WantedText) -> bool:
    """Whether the first row is a heading, or a later one that is as wide as the rows below it."""

    def fits(position: int) -> bool:
        below = [len(row) for row in rows[position + 1 :]]
        return below.count(len(rows[position])) >= max(1, _REGULAR_SHARE * len(below))

    return any((not i or fits(i)) and wanted.is_heading(row) for i, row in enumerate(rows[:HEAD_ROWS]))


def _split(lines: Sequence[str], separator: str) -> list[list[str]]:
    rows: list[list[str]] = []
    with suppress(csv.Error):
        quote = None if separator == "\t" else '"'
        rows.extend(csv.reader((line.replace("\r", " ") for line in lines), delimiter=separator, quotechar=quote))
    return [row for row in rows if not is_blank(row)]


def _unquote(line: str) -> str:
    return match[1].replace('""', '"') if (match := _QUOTED_CELL.fullmatch(line)) else line


def _from_table(path: Path, wanted: _WantedText, encoding: str | None) -> Iterator[Row]:
    """A column's number is meant for the tables of pairs, so it counts only where the table leaves the choice open."""
    rows = read_columns(path, wanted, encoding)
    try:
        yield from islice(rows, 1)
    except InputError:
        if not isinstance(wanted.given, int):
            raise
        rows = read_columns(path, Wanted(wanted.langs, (wanted.given,)), encoding)
    yield from rows


def _from_archive(path: Path, lang: str, encoding: str | None) -> Iterator[Row]:
    """The plain files that are named for the language, as news.de.txt and de/news are, or else the only file."""
    files = [name for name, _ in read_members(path, _is_visible_file)]
    chosen = [name for name in files if lang.lower() in re.split(r"[./]", name.lower())] or files[: len(files) == 1]
    if not chosen:
        listed = ", ".join(files[:_LISTED_MEMBERS]) + ", ..." * (len(files) > _LISTED_MEMBERS)
        raise InputError(f"{path}: no file is named for {lang} ({listed or 'it is empty'}). Unpack those to read.")
    for name in chosen:
        if format_suffix(Path(name)) in (*TABLE_SUFFIXES, *DELIMITED_SUFFIXES):
            raise InputError(f"{path}: {name} is a table. Unpack it first.")
    for name, lines in read_members(path, set(chosen).__contains__, encoding):
        logger.info("%s: reading %s as %s.", path, name, lang)
        yield from ((line,) for line in lines)


def _is_visible_file(name: str) -> bool:
    return not name.endswith("/") and not PurePosixPath(name).name.startswith(".")
