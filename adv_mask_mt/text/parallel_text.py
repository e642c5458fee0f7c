"""Parallel text as a stream of rows: from aligned files, or from one tab-separated file."""

import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, repeat, zip_longest
from pathlib import Path

from adv_mask_mt.errors import InputError
from adv_mask_mt.text.reader import COMPRESSED_SUFFIXES, read_lines

logger = logging.getLogger(__name__)

MAX_COUNTED_SURPLUS = 100_000  # once files are known to differ, this many more lines are counted for the message

Row = tuple[str, ...]  # source and target; then their tokenised forms, if the corpus comes with them


@dataclass(frozen=True)
class Text:
    """A stream of rows, which can be read only once. `origin` names it in messages."""

    origin: str
    rows: Iterable[Row]


def find_text(
    name: Path, langs: tuple[str, str], columns: tuple[int, int] | None = None, encoding: str | None = None
) -> Text:
    """The aligned files NAME.SOURCE and NAME.TARGET, compressed or not, or else the tab-separated file NAME."""
    source, target = (_find_file(f"{name}.{lang}") for lang in langs)
    if source and target:
        return Text(f"{source} and {target}", read_aligned([source, target], encoding))
    if name.exists() and not name.is_dir():
        return Text(str(name), _without_trailing_blanks(_read_table(name, langs, columns, encoding)))
    missing = " and ".join(f"{name}.{lang}" for lang, path in zip(langs, (source, target), strict=True) if not path)
    raise InputError(f"{missing}: not found, plain or compressed, and {name} is not a tab-separated file either")


def read_aligned(paths: Sequence[Path], encoding: str | None = None) -> Iterator[Row]:
    """Yield line i of every file, for each i. Blank lines at the end of the files are left out."""
    return _without_trailing_blanks(zip_lines([(str(path), read_lines(path, encoding)) for path in paths]))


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


def _find_file(name: str) -> Path | None:
    paths = (Path(name + suffix) for suffix in ("", *COMPRESSED_SUFFIXES))
    return next((path for path in paths if path.exists()), None)


def _is_blank(row: Iterable[str]) -> bool:
    return not any(map(str.strip, row))


def _without_trailing_blanks(rows: Iterable[Row]) -> Iterator[Row]:
    blanks = 0
    for row in rows:
        if not row[0].strip() and _is_blank(row):
            blanks += 1
            continue
        if blanks:
            yield from repeat(("",) * len(row), blanks)
            blanks = 0
        yield row


_QUOTED_CELL = re.compile(r'"[^"]*(?:""[^"]*)*"')
_HEADINGS = ({"source", "src"}, {"target", "tgt", "trg"})


def _read_table(
    path: Path, langs: tuple[str, str], columns: tuple[int, int] | None, encoding: str | None
) -> Iterator[Row]:
    """Every row must be as wide as the first, since a tab inside a sentence would move its end to the other side."""
    width, warned = 0, False
    source_column, target_column = columns or (1, 2)
    for number, line in enumerate(read_lines(path, encoding), 1):
        if not line.strip():
            yield "", ""
            continue
        cells, is_first = line.split("\t"), not width
        if is_first:
            width = _check_first_row(cells, columns, f"{path}, line {number}")
        if len(cells) < width or not _is_blank(cells[width:]):
            raise InputError(
                f"{path}, line {number}: has {len(cells)} tab-separated column(s) where the first row has {width}. "
                "A sentence cannot hold a tab or a line break."
            )
        row = cells[source_column - 1], cells[target_column - 1]
        if is_first and _is_heading(row[::-1], langs):
            raise InputError(
                f"{path}, line {number}: the heading puts the target first. "
                f"Pass --columns {target_column},{source_column}."
            )
        if is_first and _is_heading(row, langs):
            logger.info("%s, line %d: skipped as a heading.", path, number)
            continue
        if is_first:  # nothing in the file says which column is which, so let the user see
            logger.info(
                "%s, line %d: reading %.40r as %s and %.40r as %s.", path, number, row[0], langs[0], row[1], langs[1]
            )
        if not warned and '"' in line and _looks_quoted(row, is_first):
            warned = True
            logger.warning("%s, line %d: looks quoted by a spreadsheet, but quotes are kept as text.", path, number)
        yield row


def _check_first_row(cells: Sequence[str], columns: tuple[int, int] | None, where: str) -> int:
    """Return the table's width."""
    if len(cells) == 1:
        raise InputError(
            f"{where}: has no tab. Give a file of source<TAB>target rows, or the PREFIX that two aligned files share."
        )
    if columns is None and not _is_blank(cells[2:]):
        raise InputError(f"{where}: has {len(cells)} columns. Name the source and the target, as in --columns 1,2.")
    if columns and max(columns) > len(cells):
        raise InputError(f"{where}: has {len(cells)} columns, but --columns asks for column {max(columns)}")
    return len(cells) if columns else 2


def _looks_quoted(row: Row, is_first: bool) -> bool:
    """True if a spreadsheet seems to have added the quotes: they are doubled, or on both cells of the first row."""
    quoted = [cell for cell in row if _QUOTED_CELL.fullmatch(cell)]
    return any('""' in cell[1:-1] for cell in quoted) or (is_first and len(quoted) == 2)


def _is_heading(row: Row, langs: tuple[str, str]) -> bool:
    return all(
        cell.strip().lower() in {lang.lower(), *names} for cell, lang, names in zip(row, langs, _HEADINGS, strict=True)
    )
