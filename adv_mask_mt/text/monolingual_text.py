"""Text in one language as a stream of rows: from plain text, from an archive, or from one column of a table."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from textwrap import shorten

from adv_mask_mt.errors import InputError
from adv_mask_mt.text.archives import read_members
from adv_mask_mt.text.columns import TABLE_SUFFIXES, from_tables, read_columns
from adv_mask_mt.text.delimited import count_regular, find_separators, peek, read_delimited, split_sample, unquote
from adv_mask_mt.text.headings import Column, Wanted
from adv_mask_mt.text.parallel_text import Text, join_texts, join_verses, without_trailing_blanks
from adv_mask_mt.text.reader import format_suffix, read_lines
from adv_mask_mt.text.tables import HEAD_ROWS, SEPARATORS, Row, count_filled, is_blank, without_error

ARCHIVE_SUFFIXES = (".zip", ".tar", ".tgz", ".tbz", ".tbz2", ".txz")
DELIMITED_SUFFIXES = (".csv", ".tsv")

_TEXT_COLUMNS = ("text", "sentence")
_REGULAR_SHARE = 0.8  # a table has at least this share of rows of one width; titles and cells of two lines differ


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

    def by_number(self) -> Wanted:
        """A column's number is meant for the tables of pairs, so it counts only where a table leaves a choice."""
        return Wanted(self.langs, (self.given,)) if isinstance(self.given, int) else self


def find_monolingual(paths: Sequence[Path], wanted: Wanted, side: int, encoding: str | None = None) -> Text:
    """The lines of all files, as rows of one cell. `side` picks the language, and its column, from `wanted`."""
    lang, other = wanted.langs[side], wanted.langs[1 - side]
    column = _WantedText((lang,), given=wanted.columns[side] if wanted.columns else None)
    texts = []
    for path in paths:
        if not path.exists() or path.is_dir():
            raise InputError(f"{path}: no such file, for the monolingual text in {lang}")
        if format_suffix(path) == f".{other.lower()}":
            raise InputError(f"{path}: is named for {other}, but is given as the monolingual text in {lang}")
        skipped = Counter[str]()
        texts.append(Text(str(path), join_verses(_read(path, column, encoding, skipped), skipped), skipped))
    return join_texts(texts)


def _read(path: Path, wanted: _WantedText, encoding: str | None, skipped: Counter[str]) -> Iterator[Row]:
    if format_suffix(path) in ARCHIVE_SUFFIXES:
        yield from _from_archive(path, wanted, encoding)
    elif format_suffix(path) in TABLE_SUFFIXES:
        yield from _from_table(path, wanted, encoding, skipped)
    else:
        yield from _from_lines(str(path), read_lines(path, encoding), wanted)


def _from_lines(name: str, lines: Iterator[str], wanted: _WantedText) -> Iterator[Row]:
    """Whole lines, or a column if they are a table. Prose has commas and tabs too, but not in regular rows."""
    sample, lines = peek(lines)
    named_as_table = format_suffix(Path(name)) in DELIMITED_SUFFIXES
    separator = find_separators(name, sample, wanted)[0]
    cells = (line.split("\t") for line in sample) if separator == "\t" else split_sample(sample, separator)
    rows = [row for row in cells if not is_blank(row)]
    is_regular = count_regular(rows) >= max(1 if named_as_table else 2, _REGULAR_SHARE * len(rows))
    if named_as_table:
        has_heading = _has_heading(rows, wanted)
    else:
        has_heading = is_regular and wanted.is_heading(next(row for row in rows if len(row) > 1))
    has_two_texts = 2 * sum(count_filled(row) > 1 for row in rows) > len(rows)
    if has_heading or (is_regular and (named_as_table or (has_two_texts and separator != ","))):
        return from_tables(name, [read_delimited(name, lines, wanted)], wanted if has_heading else wanted.by_number())
    return without_trailing_blanks((without_error(unquote(line) if named_as_table else line),) for line in lines)


def _has_heading(rows: Sequence[Sequence[str]], wanted: _WantedText) -> bool:
    """Whether the first row is a heading, or a later one that is as wide as the rows below it."""

    def fits(position: int) -> bool:
        below = [len(row) for row in rows[position + 1 :]]
        return below.count(len(rows[position])) >= max(1, _REGULAR_SHARE * len(below))

    return any((not i or fits(i)) and wanted.is_heading(row) for i, row in enumerate(rows[:HEAD_ROWS]))


def _from_table(path: Path, wanted: _WantedText, encoding: str | None, skipped: Counter[str]) -> Iterator[Row]:
    before = skipped.copy()
    rows = read_columns(path, wanted, encoding, skipped)
    try:
        yield from islice(rows, 1)
    except InputError:
        if not isinstance(wanted.given, int):
            raise
        skipped &= before  # the second reading counts them again
        rows = read_columns(path, wanted.by_number(), encoding, skipped)
    yield from rows


def _from_archive(path: Path, wanted: _WantedText, encoding: str | None) -> Iterator[Row]:
    """The files that are named for the language, as news.de.txt and de/news are, or else the only visible file."""
    [lang] = wanted.langs
    files = [name for name, _ in read_members(path, lambda name: name.rpartition("/")[2][:1] not in ("", "."))]
    chosen = [name for name in files if lang.lower() in re.split(r"[./]", name.lower())] or files[: len(files) == 1]
    if not chosen:
        listed = shorten(", ".join(files), 300, placeholder=" ...")
        raise InputError(f"{path}: no file is named for {lang} ({listed or 'it is empty'}). Unpack those to read.")
    for name, lines in read_members(path, set(chosen).__contains__, encoding):
        if format_suffix(Path(name)) in TABLE_SUFFIXES:
            raise InputError(f"{path}: {name} is a table. Unpack it first.")
        yield from _from_lines(f"{path}: {name}", lines, wanted)
