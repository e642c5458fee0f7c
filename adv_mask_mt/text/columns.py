"""Reading one column for each language from a table of any format: delimited text, a workbook, or a file of records."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

from adv_mask_mt.errors import InputError
from adv_mask_mt.text.catalogues import read_catalogue
from adv_mask_mt.text.delimited import is_spaced, read_delimited, refuse_shifted
from adv_mask_mt.text.headings import Wanted
from adv_mask_mt.text.reader import format_suffix, read_lines
from adv_mask_mt.text.records import Record, from_records, read_json_lines, read_tmx
from adv_mask_mt.text.review_sheets import without_unreviewed
from adv_mask_mt.text.tables import HEAD_ROWS, PlacedRow, Row, Table, TableRow, cell_text, count_filled, is_blank
from adv_mask_mt.text.writing import GUARD, unguarded
from adv_mask_mt.text.xliff import read_xliff

logger = logging.getLogger(__name__)

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")
TMX_SUFFIXES = (".tmx", ".xml")
XLIFF_SUFFIXES = (".xlf", ".xliff", ".sdlxliff", ".mqxliff")
GETTEXT_SUFFIXES = (".po", ".pot")
JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
_UNREAD_SUFFIXES = (".xls", ".xlsb", ".ods", ".fods", ".numbers", ".parquet")
_RECORD_SUFFIXES = (*TMX_SUFFIXES, *XLIFF_SUFFIXES, *GETTEXT_SUFFIXES, *JSON_SUFFIXES)
TABLE_SUFFIXES = (*WORKBOOK_SUFFIXES, *_RECORD_SUFFIXES, *_UNREAD_SUFFIXES)  # all but delimited text


def read_columns(path: Path, wanted: Wanted, encoding: str | None, skipped: Counter[str]) -> Iterator[Row]:
    """Yield a text for each wanted language, row by row. What is hidden or unfinished is counted in `skipped`."""
    before = skipped["unreviewed"]
    yield from _read(path, wanted, encoding, skipped)
    if count := skipped["unreviewed"] - before:
        advice = "Review them" if format_suffix(path) in _RECORD_SUFFIXES else "Correct them, or clear their status"
        logger.warning("%s: left out %d translation(s) that are marked for review. %s.", path, count, advice)


def _read(path: Path, wanted: Wanted, encoding: str | None, skipped: Counter[str]) -> Iterator[Row]:
    name, suffix = str(path), format_suffix(path)
    if suffix in _UNREAD_SUFFIXES:
        raise InputError(f"{path}: {suffix} files cannot be read. Save the table as .xlsx or .csv.")
    if suffix in WORKBOOK_SUFFIXES:
        from adv_mask_mt.text.workbooks import open_sheets  # openpyxl is slow to import

        with open_sheets(path, skipped) as sheets:
            yield from from_tables(name, [without_unreviewed(each, skipped) for each in sheets], wanted)
    elif suffix in TABLE_SUFFIXES:
        yield from _texts(name, from_records(name, _records(path, wanted, encoding, skipped), wanted), wanted)
    else:
        table = read_delimited(name, read_lines(path, encoding), wanted)
        yield from from_tables(name, [without_unreviewed(table, skipped)], wanted)


def _records(path: Path, wanted: Wanted, encoding: str | None, skipped: Counter[str]) -> Iterator[Record]:
    suffix = format_suffix(path)
    if suffix in GETTEXT_SUFFIXES:
        return read_catalogue(path, wanted, encoding, skipped)
    if suffix in XLIFF_SUFFIXES:
        return read_xliff(path, wanted, skipped)
    return read_tmx(path) if suffix in TMX_SUFFIXES else read_json_lines(path, encoding)


def from_tables(name: str, tables: Sequence[Table], wanted: Wanted) -> Iterator[Row]:
    """Read every table whose heading has the wanted columns. A table that is alone needs no heading."""
    tables = [table for table in tables if table.head]
    parts = [_by_heading(table, wanted) for table in tables]
    if len(tables) == 1:
        return _texts(name, parts[0] or _by_position(tables[0], wanted), wanted)
    if tables and not any(parts):
        cause = f"neither this nor another of the {len(tables)} sheets has a heading that names {wanted}"
        raise wanted.refusal(tables[0].name, cause, _widest(tables[0]), by_number=False)
    for table, part in zip(tables, parts, strict=True):
        if not part:
            logger.warning("%s: skipped, because it has no heading that names %s.", table.name, wanted)
    return _texts(name, chain.from_iterable(filter(None, parts)), wanted)


def _texts(name: str, rows: Iterator[Row], wanted: Wanted) -> Iterator[Row]:
    """The rows with text. A name can mislead: "Source language" may hold codes, and "No" or "ID" the rows' numbers."""
    rows = (row for row in rows if not is_blank(row))
    head = list(islice(rows, HEAD_ROWS))
    if len(head) > 1 and not wanted.columns:
        if all(map(wanted.is_heading, head)):
            raise InputError(f"{name}: the columns hold the names of {wanted}. Pass --columns with those of the text.")
        for lang, cells in zip(wanted.langs, zip(*head, strict=True), strict=True):
            if all(cell.strip().isdecimal() for cell in cells):
                advice = "If it is wrong, change the heading, or give `prepare` --columns"
                logger.warning("%s: the column for %s starts with numbers. %s.", name, lang, advice)
    return map(_unguarded, chain(head, rows))


def _unguarded(row: Row) -> Row:
    return PlacedRow.at(getattr(row, "place", ""), map(unguarded, row)) if GUARD in "".join(row) else row


def _by_heading(table: Table, wanted: Wanted) -> Iterator[Row] | None:
    """The rows below the table's heading, or None if it has none."""
    for position, row in enumerate(table.head):
        if wanted.is_heading(row.cells) or (position == 0 and wanted.is_half_heading(row.cells)):
            break
    else:
        return None
    if _labels_each_row(row.cells, table.head[position + 1 :], wanted):
        return None
    place = table.place(row)
    indices = wanted.require(row.cells, place)
    if indices == [0, 1] and _continues_pairs(row, table.head[:position]):
        logger.warning("%s: read as a pair, like the rows above. If they are a title, add an empty row.", place)
        return None
    return _rows(table, row, wanted, indices, len(row.cells), named=True)


def _labels_each_row(names: Sequence[str], below: Sequence[TableRow], wanted: Wanted) -> bool:
    """Whether the languages are named beside the text of every row, as in "1, deu, Ja, 2, eng, Yes"."""
    labels = [(i, names[i]) for indices in Wanted(wanted.langs).candidates(names) for i in indices]
    others = [row.cells for row in below if row.cells != names]
    return bool(labels and others) and all(i < len(row) and row[i] == label for row in others for i, label in labels)


def _continues_pairs(row: TableRow, above: Sequence[TableRow]) -> bool:
    """Whether a row follows several pairs without a gap. In a word list, "Original, Translation" is one more pair."""
    adjoins = len(above) > 1 and row.number == above[0].number + len(above)
    return adjoins and all(len(each.cells) == count_filled(each.cells) == 2 for each in (*above, row))


def _by_position(table: Table, wanted: Wanted) -> Iterator[Row]:
    """The rows of a table with no heading. Rows of one cell above it are a title."""
    count, widest = len(wanted.langs), _widest(table)
    first = next((row for row in table.head if len(row.cells) >= count), None)
    if first is None:
        raise InputError(
            f"{table.place(table.head[0])}: has no tab, and no second column. Give a table, two aligned files, or the "
            "PREFIX that they share. If commas separate the columns, add a heading or end the file's name in .csv."
        )
    if wanted.columns:
        indices = [column - 1 for column in wanted.columns if isinstance(column, int)]
        width = len(first.cells) if table.separator else max(len(row.cells) for row in table.head)
        if len(indices) < count or max(indices) >= width:
            raise wanted.refusal(table.place(first), f"has no columns {wanted}", widest)
    else:
        margin = min(i for row in table.head for i, cell in enumerate(row.cells) if cell.strip())
        width = min(margin + count, len(first.cells))
        indices = list(range(width - count, width))
        filled = next((row for row in table.head if count_filled(row.cells) >= count), first)
        if not is_blank((filled.cells if table.separator else widest)[width:]) or wanted.names_a_language(filled.cells):
            raise wanted.refusal(table.place(filled), f"no heading names the columns for {wanted}", widest)
    return _rows(table, first, wanted, indices, width, named=False)


def _rows(table: Table, first: TableRow, wanted: Wanted, indices: list[int], width: int, named: bool) -> Iterator[Row]:
    """Yield the columns `indices` from the row `first` on, which is a heading if they are `named`."""

    def texts(row: TableRow) -> PlacedRow:
        place, cells = table.place(row), row.cells
        return PlacedRow.at(place, [cell_text(cells[i], place) if i < len(cells) else "" for i in indices])

    if title := table.head[: table.head.index(first)]:  # a row of several cells may be text, hence the warning
        level = logging.INFO if all(count_filled(row.cells) == 1 for row in title) else logging.WARNING
        logger.log(level, "%s: skipped %d row(s) as a title.", table.place(title[0]), len(title))
    reading = " and ".join(f"{text[:40]!r} as {lang}" for text, lang in zip(texts(first), wanted.langs, strict=True))
    logger.info("%s: %s. Reading %s.", table.place(first), "a heading" if named else "no heading", reading)

    heading = _folded(texts(first)) if named else []
    needed, spaced = max(indices) + 1, is_spaced(table)
    for row in islice(table.rows, len(title), None):
        chosen = texts(row)
        if chosen[0].strip().lower() in heading:
            if _folded(chosen) == heading:  # files that were joined repeat it
                continue
            if _folded(chosen) == heading[::-1]:
                raise InputError(f"{chosen.place}: a second heading swaps the columns. Give each part its own file.")
        if table.separator:
            refuse_shifted(row, chosen.place, table.separator, needed, width, spaced)
        yield chosen


def _widest(table: Table) -> list[str]:
    """The first of the fullest rows: the heading, if there is one."""
    return max((row.cells for row in table.head), key=count_filled)


def _folded(texts: Row) -> list[str]:
    return [text.strip().lower() for text in texts]
