"""Reading one column for each language from a table of any format: delimited text, a workbook, TMX or JSON lines."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from adv_mask_mt.errors import InputError
from adv_mask_mt.text.delimited import cut_sentence, is_spaced, read_delimited
from adv_mask_mt.text.headings import Wanted
from adv_mask_mt.text.reader import format_suffix, read_lines
from adv_mask_mt.text.records import from_records, read_json_lines
from adv_mask_mt.text.tables import HEAD_ROWS, SEPARATORS, PlacedRow, Row, Table, TableRow, cell_text, is_blank

logger = logging.getLogger(__name__)

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")
TMX_SUFFIXES = (".tmx", ".xml")
JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
_UNREAD_SUFFIXES = (".xls", ".xlsb", ".ods", ".fods", ".numbers", ".parquet")
TABLE_SUFFIXES = (*WORKBOOK_SUFFIXES, *TMX_SUFFIXES, *JSON_SUFFIXES, *_UNREAD_SUFFIXES)  # all but delimited text


def read_columns(path: Path, wanted: Wanted, encoding: str | None, skipped: Counter[str]) -> Iterator[Row]:
    """Yield a line of text for each wanted language, row by row. Titles, headings and empty rows are left out.

    So is what a workbook hides, which is counted in `skipped`.
    """
    suffix = format_suffix(path)
    if suffix in _UNREAD_SUFFIXES:
        raise InputError(f"{path}: {suffix} files cannot be read. Save the table as .xlsx or .csv.")
    if suffix in WORKBOOK_SUFFIXES:
        rows = _from_workbook(path, wanted, skipped)
    elif suffix in TMX_SUFFIXES:
        from adv_mask_mt.text.tmx import read_tmx

        rows = from_records(read_tmx(path), wanted, path)
    elif suffix in JSON_SUFFIXES:
        rows = from_records(read_json_lines(path, encoding), wanted, path)
    else:
        return read_column_lines(str(path), read_lines(path, encoding), wanted)
    return _texts(rows, wanted, str(path))


def read_column_lines(name: str, lines: Iterable[str], wanted: Wanted) -> Iterator[Row]:
    """`read_columns` for the lines of delimited text, which messages call `name`."""
    yield from _texts(_from_tables([read_delimited(name, lines, wanted.is_heading)], wanted), wanted, name)


def _texts(rows: Iterable[Row], wanted: Wanted, name: str) -> Iterator[Row]:
    """The rows with text. A name can mislead: "Source language" may hold codes, and "No" or "ID" the rows' numbers."""
    rows = (row for row in rows if not is_blank(row))
    head = list(islice(rows, HEAD_ROWS))
    if len(head) > 1 and not wanted.columns:
        if all(map(wanted.is_heading, head)):
            raise InputError(f"{name}: the columns hold the names of {wanted}. Pass --columns with those of the text.")
        for lang, cells in zip(wanted.langs, zip(*head, strict=True), strict=True):
            if all(cell.strip().isdecimal() for cell in cells):
                logger.warning("%s: the column for %s starts with numbers. If it is wrong, pass --columns.", name, lang)
    yield from chain(head, rows)


@dataclass(frozen=True)
class _Layout:
    indices: Sequence[int]
    width: int  # a delimited row with text beyond it has a separator within a sentence
    first_line: int
    heading: Row | None = None  # the names of the wanted columns, folded


def _from_workbook(path: Path, wanted: Wanted, skipped: Counter[str]) -> Iterator[Row]:
    from adv_mask_mt.text.workbooks import open_sheets  # openpyxl is slow to import

    with open_sheets(path, skipped) as sheets:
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
            yield from _rows(table, head, layout)
        else:
            logger.warning("%s: skipped, because it has no heading that names %s.", table.name, wanted)


def _by_heading(table: Table, head: Sequence[TableRow], wanted: Wanted) -> _Layout | None:
    rows = [_names(table, row) for row in head]
    for position, (row, names) in enumerate(zip(head, rows, strict=True)):
        place, title = table.place(row), head[:position]
        if not (wanted.is_heading(names) or (not title and wanted.columns and _is_half_heading(names, wanted))):
            continue
        if _labels_each_row(names, rows[position + 1 :], wanted):
            return None
        indices = [index for index in wanted.choose(names, place) if index is not None]
        if len(indices) < len(wanted.langs):
            raise wanted.refusal(place, f"has no columns {wanted}", names)
        if indices == [0, 1] and _continues_pairs(row, title):
            logger.warning("%s: read as a pair, like the rows above. If they are a title, add an empty row.", place)
            return None
        _report_title(table, title)
        logger.info("%s: a heading. Reading %s.", place, _reading(names, indices, wanted))
        return _Layout(indices, len(names), row.number + 1, _folded(names[index] for index in indices))
    return None


def _labels_each_row(names: Sequence[str], below: Sequence[Sequence[str]], wanted: Wanted) -> bool:
    """Whether the languages are named beside the text of every row, as in "1, deu, Ja, 2, eng, Yes"."""
    labels = [(i, names[i]) for indices in Wanted(wanted.langs).candidates(names) for i in indices]
    others = [row for row in below if row != names]
    return bool(labels and others) and all(i < len(row) and row[i] == label for row in others for i, label in labels)


def _continues_pairs(row: TableRow, above: Sequence[TableRow]) -> bool:
    """Whether a row follows several pairs without a gap. In a word list, "Original, Translation" is one more pair."""
    adjoins = len(above) > 1 and row.number == above[0].number + len(above)
    return adjoins and all(len(each.cells) == _filled(each) == 2 for each in (*above, row))


def _report_title(table: Table, title: Sequence[TableRow]) -> None:
    if title:
        level = logging.INFO if all(_filled(row) == 1 for row in title) else logging.WARNING  # it may be text
        logger.log(level, "%s: skipped %d row(s) as a title.", table.place(title[0]), len(title))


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
        filled = next((row for row in head if _filled(row) >= count), first)
        too_wide = not is_blank(filled.cells[width:] if table.separator else widest[width:])
        if too_wide or wanted.names_a_language(_names(table, filled)):
            raise wanted.refusal(table.place(filled), f"no heading names the columns for {wanted}", widest)
    _report_title(table, head[: head.index(first)])
    names += [""] * (width - len(names))
    logger.info("%s: reading %s.", table.place(first), _reading(names, indices, wanted))  # to show swapped columns
    return _Layout(indices, width, first.number)


def _rows(table: Table, head: Sequence[TableRow], layout: _Layout) -> Iterator[Row]:
    spaced = is_spaced(head, table.separator) if table.separator else False
    for row in chain((row for row in head if row.number >= layout.first_line), table.rows):
        place = table.place(row)
        texts = tuple(cell_text(row.cells[i], place) if i < len(row.cells) else "" for i in layout.indices)
        if layout.heading and (folded := _folded(texts)) in (layout.heading, layout.heading[::-1]):
            if folded == layout.heading:  # files that were joined repeat their heading
                continue
            raise InputError(f"{place}: a second heading swaps the columns. Give each part a file or a sheet.")
        if table.separator:
            _check_in_place(row, place, table.separator, layout, spaced)
        yield PlacedRow.at(place, texts)


def _check_in_place(row: TableRow, place: str, separator: str, layout: _Layout, spaced: bool) -> None:
    """Refuse a row whose cells a separator or a line break within a sentence has shifted."""
    needed, count, name = max(layout.indices) + 1, len(row.cells), SEPARATORS.get(separator, separator)
    if count < needed or not is_blank(row.cells[layout.width :]):
        raise InputError(
            f"{place}: has {count} {name}-separated column(s) where the first row has {layout.width}. "
            f"A sentence with a {name} or a line break must be quoted."
        )
    if count > needed and (cut := cut_sentence(row, separator, needed, spaced)):
        raise InputError(
            f"{place}: the {name} in {cut!r} seems to be part of a sentence, which must then be quoted. "
            "If it does separate two columns, remove the space after it, or quote the cells."
        )


def _names(table: Table, row: TableRow) -> list[str]:
    return [cell_text(cell, table.place(row)) for cell in row.cells]


def _widest(table: Table, head: Sequence[TableRow]) -> list[str]:
    """The first of the fullest rows: the heading, if there is one."""
    return _names(table, max(head, key=_filled))


def _filled(row: TableRow) -> int:
    return sum(not is_blank([cell]) for cell in row.cells)


def _folded(texts: Iterable[str]) -> Row:
    return tuple(text.strip().casefold() for text in texts)


def _reading(names: Sequence[str], indices: Sequence[int], wanted: Wanted) -> str:
    return " and ".join(f"{names[index][:40]!r} as {lang}" for index, lang in zip(indices, wanted.langs, strict=True))
