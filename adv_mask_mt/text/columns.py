"""Reading one column for each language from a table of any format: delimited text, a workbook, TMX or JSON lines."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path

from adv_mask_mt.errors import InputError
from adv_mask_mt.text.delimited import read_delimited
from adv_mask_mt.text.headings import Wanted
from adv_mask_mt.text.reader import format_suffix
from adv_mask_mt.text.records import Record, read_json_lines
from adv_mask_mt.text.tables import HEAD_ROWS, Table, TableRow, cell_text, is_blank

logger = logging.getLogger(__name__)

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")
TMX_SUFFIXES = (".tmx", ".xml")
JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
_UNREAD_SUFFIXES = (".xls", ".xlsb", ".ods", ".fods", ".numbers", ".parquet")

Row = tuple[str, ...]


def read_columns(path: Path, wanted: Wanted, encoding: str | None = None) -> Iterator[Row]:
    """Yield a line of text for each wanted language, row by row. Titles, headings and empty rows are left out."""
    suffix = format_suffix(path)
    if suffix in _UNREAD_SUFFIXES:
        raise InputError(f"{path}: {suffix} files cannot be read. Save the table as .xlsx or .csv.")
    if suffix in WORKBOOK_SUFFIXES:
        rows = _from_workbook(path, wanted)
    elif suffix in TMX_SUFFIXES:
        from adv_mask_mt.text.tmx import read_tmx

        rows = _from_records(read_tmx(path), wanted, path)
    elif suffix in JSON_SUFFIXES:
        rows = _from_records(read_json_lines(path, encoding), wanted, path)
    else:
        rows = _from_tables([read_delimited(path, encoding, wanted.is_heading)], wanted)
    yield from (row for row in rows if not is_blank(row))


@dataclass(frozen=True)
class _Layout:
    indices: Sequence[int]
    width: int  # a delimited row with text beyond it has a separator within a sentence
    first_line: int
    heading: Sequence[object] | None = None


def _from_workbook(path: Path, wanted: Wanted) -> Iterator[Row]:
    from adv_mask_mt.text.workbooks import open_sheets  # openpyxl is slow to import

    with open_sheets(path) as sheets:
        yield from _from_tables(sheets, wanted)


def _from_tables(tables: Iterable[Table], wanted: Wanted) -> Iterator[Row]:
    """Read every table whose heading has the wanted columns. A table that is alone needs no heading."""
    heads = [(table, head) for table in tables if (head := list(islice(table.rows, HEAD_ROWS)))]
    layouts = [_by_heading(table, head, wanted) for table, head in heads]
    if heads and not any(layouts):
        table, head = heads[0]
        if len(heads) > 1:
            cause = f"neither this nor another of the {len(heads)} sheets has a heading that names {wanted}"
            raise wanted.refusal(table.name, cause, _widest(table, head), by_number=False)
        layouts = [_by_position(table, head, wanted)]
    for (table, head), layout in zip(heads, layouts, strict=True):
        if layout:
            yield from _rows(table, chain(head, table.rows), layout)
        else:
            logger.warning("%s: skipped, because it has no heading that names %s.", table.name, wanted)


def _by_heading(table: Table, head: Sequence[TableRow], wanted: Wanted) -> _Layout | None:
    for row in head:
        names = _names(table, row)
        if wanted.is_heading(names) or (row is head[0] and wanted.columns and _is_half_heading(names, wanted)):
            indices = [index for index in wanted.choose(names, table.place(row)) if index is not None]
            if len(indices) < len(wanted.langs):
                raise wanted.refusal(table.place(row), f"has no columns {wanted}", names)
            logger.info("%s: a heading. Reading %s.", table.place(row), _reading(names, indices, wanted))
            return _Layout(indices, len(names), row.number + 1, row.cells)
    return None


def _is_half_heading(names: Sequence[str], wanted: Wanted) -> bool:
    """Whether columns that were given by number start with the name of one of the languages."""
    candidates = wanted.candidates(names)
    return all(candidates) and wanted.names_a_language([names[indices[0]] for indices in candidates])


def _by_position(table: Table, head: Sequence[TableRow], wanted: Wanted) -> _Layout:
    """The layout of a table with no heading. Rows of one cell above it are a title."""
    count = len(wanted.langs)
    first = next((row for row in head if len(row.cells) >= count), None)
    if first is None and not table.separator:
        raise InputError(f"{table.name}: has only one column, and needs one for each of {' and '.join(wanted.langs)}")
    if first is None:
        raise InputError(
            f"{table.place(head[0])}: has no tab, and no second column. Give a table, two aligned files, or the "
            "PREFIX that they share. If commas separate the columns, add a heading or end the file's name in .csv."
        )
    names, widest = _names(table, first), _widest(table, head)
    if wanted.columns:
        indices = [column - 1 for column in wanted.columns if isinstance(column, int)]
        width = len(names) if table.separator else max(len(row.cells) for row in head)
        if len(indices) < count:
            raise wanted.refusal(table.name, f"no heading has the columns {wanted}", widest)
        if max(indices) >= width:
            raise wanted.refusal(table.place(first), f"has {width} columns, and no column {max(indices) + 1}", names)
    else:
        margin = min(i for row in head for i, cell in enumerate(row.cells) if not is_blank([cell]))
        margin = min(margin, len(names) - count)
        indices, width = list(range(margin, margin + count)), margin + count
        filled = next((row for row in head if sum(not is_blank([cell]) for cell in row.cells) >= count), first)
        too_wide = not is_blank(filled.cells[width:] if table.separator else widest[width:])
        if too_wide or wanted.names_a_language(_names(table, filled)):
            raise wanted.refusal(table.place(filled), f"no heading names the columns for {wanted}", widest)
    if first is not head[0]:
        logger.info("%s: skipped as a title.", table.place(head[0]))
    names += [""] * (width - len(names))
    logger.info("%s: reading %s.", table.place(first), _reading(names, indices, wanted))  # to show swapped columns
    return _Layout(indices, width, first.number)


def _rows(table: Table, rows: Iterable[TableRow], layout: _Layout) -> Iterator[Row]:
    needed, warned = max(layout.indices) + 1, False
    for row in rows:
        cells = row.cells
        if row.number < layout.first_line or cells == layout.heading:  # files that were joined repeat their heading
            continue
        place = table.place(row)
        if table.separator and (len(cells) < needed or not is_blank(cells[layout.width :])):
            raise InputError(
                f"{place}: has {len(cells)} {table.separator}-separated column(s) where the first row has "
                f"{layout.width}. A sentence with a {table.separator} or a line break must be quoted."
            )
        values = [cells[index] if index < len(cells) else None for index in layout.indices]
        texts = tuple(cell_text(value, place) for value in values)
        if not (warned or table.separator or all(isinstance(value, str | int | None) for value in values)):
            warned = True
            logger.warning("%s: a date or a fraction is read as in %.80r, however the sheet shows it.", place, texts)
        yield texts


def _from_records(records: Iterator[Record], wanted: Wanted, path: Path) -> Iterator[Row]:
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
        if len(seen) < 100:
            seen.update(dict.fromkeys(keys))
        return [None if index is None else keys[index] for index in wanted.choose(keys, str(path))]

    found = False
    for place, fields in chain([first], records):
        keys = choose(tuple(fields))
        found = found or None not in keys
        yield tuple("" if key is None else cell_text(fields[key], place) for key in keys)
    if not found:
        raise wanted.refusal(str(path), f"no entry has {wanted}", list(seen))


def _names(table: Table, row: TableRow) -> list[str]:
    return [cell_text(cell, table.place(row)) for cell in row.cells]


def _widest(table: Table, head: Sequence[TableRow]) -> list[str]:
    """The first of the fullest rows: the heading, if there is one."""
    return _names(table, max(head, key=lambda row: sum(not is_blank([cell]) for cell in row.cells)))


def _reading(names: Sequence[str], indices: Sequence[int], wanted: Wanted) -> str:
    return " and ".join(f"{names[index][:40]!r} as {lang}" for index, lang in zip(indices, wanted.langs, strict=True))
