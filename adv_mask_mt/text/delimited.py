"""CSV and tab-separated files: finding the separator, and telling quoting from quotation marks."""

import csv
import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice, tee
from pathlib import Path

from adv_mask_mt.errors import InputError
from adv_mask_mt.text.headings import Wanted
from adv_mask_mt.text.reader import MAX_LINE_BYTES, format_suffix
from adv_mask_mt.text.tables import HEAD_ROWS, MAX_VALUES, SEPARATORS, Table, TableRow, check_values, is_blank

logger = logging.getLogger(__name__)

QUOTING_SAMPLE_CHARACTERS = 4_000_000

_DECLARED_SEPARATOR = re.compile(r'"?sep=(.)"?[\s;,|]*', re.IGNORECASE)  # Excel's first line
_QUOTED_CELL = re.compile(r'"[^"]*(?:""[^"]*)*"')
_IN_NUMBER = re.compile(r",\d+ ")
_DECIMAL_COMMA = re.compile(r"[^\W\d] (\d+)\n(?!\1 )\d+ [^\W\d]")  # with a line feed between the two cells


def read_delimited(name: str, lines: Iterator[str], wanted: Wanted) -> Table:
    """Open a table whose cells are separated by one of SEPARATORS. With none of them, it has one column."""
    sample, lines = peek(lines)
    separator, *others = find_separators(name, sample, wanted)
    if others:
        names = " or a ".join(SEPARATORS[mark] for mark in (separator, *others))
        raise InputError(f"{name}: the separator may be a {names}. Add a heading, or a first line such as sep=;")
    if sample and _DECLARED_SEPARATOR.fullmatch(sample[0]):
        lines = ("" if line == sample[0] else line for line in lines)
    rows = _tab_rows(lines, name) if separator == "\t" else _quoted_rows(lines, separator, name)
    return Table(name, (row if len(row.cells) <= MAX_VALUES else _narrowed(row, name) for row in rows), separator)


def _narrowed(row: TableRow, name: str) -> TableRow:
    """A spreadsheet may save thousands of empty columns."""
    check_values(MAX_VALUES + any(row.cells[MAX_VALUES:]), f"{name}, line {row.number}")
    return row._replace(cells=row.cells[:MAX_VALUES])


def peek(lines: Iterable[str]) -> tuple[list[str], Iterator[str]]:
    """The first lines that are not blank, enough to show what kind of table they are; and all of the lines."""
    lines, ahead = tee(lines)
    return _take(islice(filter(str.strip, ahead), 5 * HEAD_ROWS), MAX_LINE_BYTES), lines


def _take(lines: Iterator[str], characters: int) -> list[str]:
    """The next lines, up to the one that passes `characters`."""
    taken = []
    while characters > 0 and (line := next(lines, None)) is not None:
        taken.append(line)
        characters -= len(line) + 1
    return taken


def find_separators(name: str, lines: Sequence[str], wanted: Wanted) -> list[str]:
    """The declared separator; tabs if most lines have one; one that gives a heading; or those with the evenest rows."""
    if lines and (declared := _DECLARED_SEPARATOR.fullmatch(lines[0])):
        return [declared[1]]
    if 2 * sum("\t" in line for line in lines) > len(lines):
        return ["\t"]
    splits = {separator: split_sample(lines, separator) for separator in SEPARATORS}
    for number in range(HEAD_ROWS):  # the first heading decides, since a sentence below it may list the languages
        for separator, rows in splits.items():
            if any(map(wanted.is_heading, rows[number : number + 1])):
                return [separator]
    regular_rows = {separator: count_regular(rows) for separator, rows in splits.items()}
    if format_suffix(Path(name)) != ".csv":  # it may be plain text, which has commas too
        regular_rows = {mark: count for mark, count in regular_rows.items() if mark != "," and count == len(lines)}
    return [mark for mark, count in regular_rows.items() if count == max(regular_rows.values()) > 0] or ["\t"]


def split_sample(lines: Sequence[str], separator: str) -> list[list[str]]:
    """Split lines into cells, with no complaint about their quoting."""
    rows: list[list[str]] = []
    with suppress(csv.Error):
        rows.extend(row[:MAX_VALUES] for row in _csv_reader(lines, separator, strict=False))
    return rows


def count_regular(rows: Iterable[Sequence[str]]) -> int:
    """How many rows have the usual number of cells, which is at least two."""
    return max(Counter(len(row) for row in rows if len(row) > 1).values(), default=0)


def is_spaced(table: Table) -> bool:
    """Whether the table's author types a space after every separator, in at least half of the rows."""
    spaced, unspaced = f"{table.separator} ", re.compile(rf"{re.escape(table.separator or '')}\w")
    return 2 * sum(spaced in row.line and not unspaced.search(row.line) for row in table.head) >= len(table.head)


def refuse_shifted(row: TableRow, place: str, separator: str, needed: int, width: int, spaced: bool) -> None:
    """Refuse a row whose first `needed` cells a separator or a line break within a sentence has shifted.

    With spare columns, its width does not give it away. The sign is then an unquoted separator that reads like
    punctuation, as in "Ja, gern" or "nur 1,5 Liter".
    """
    cells, name = row.cells, SEPARATORS.get(separator, separator)
    if len(cells) < needed or (len(cells) > width and not is_blank(cells[width:])):
        raise InputError(
            f"{place}: has {len(cells)} {name}-separated column(s) where the first row has {width}. "
            f"A sentence with a {name} or a line break must be quoted."
        )
    if len(cells) == needed or not (f"{separator} " in row.line or _IN_NUMBER.search(row.line)):
        return
    for i in range(1, needed + 1):
        left, right = cells[i - 1][-20:], cells[i].lstrip()[:20]
        if not (left[-1:].strip() and right):
            continue
        goes_on = left[-1] not in ".!?" or (i < needed and right[0].islower())  # a note may start in lower case
        in_words = goes_on and not spaced and f"{left}{separator} {right}" in row.line
        if in_words or (f"{left},{right}" in row.line and _DECIMAL_COMMA.search(f"{left}\n{right}")):
            raise InputError(
                f"{place}: the {name} after {left!r} seems to be part of a sentence, which must then be quoted. "
                "If it does separate two columns, remove the space after it, or quote the cells."
            )


def unquote(cell: str) -> str:
    return cell[1:-1].replace('""', '"') if _QUOTED_CELL.fullmatch(cell) else cell


def _csv_reader(lines: Iterable[str], separator: str, strict: bool = True) -> Iterator[list[str]]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_BYTES))
    ended = (line.replace("\r", " ") + "\n" for line in lines)
    return csv.reader(ended, delimiter=separator, strict=strict, skipinitialspace=separator != "\t")


def _quoted_rows(lines: Iterable[str], separator: str, name: str, number: int = 1) -> Iterator[TableRow]:
    """`number` is that of the first line."""
    pending: list[str] = []  # the lines of the row that is being read

    def noted() -> Iterator[str]:
        for line in lines:
            pending.append(line)
            yield line

    try:
        for cells in _csv_reader(noted(), separator):
            yield TableRow(number, cells, pending[0])
            number += len(pending)
            pending.clear()
    except csv.Error as error:
        raise InputError(
            f"{name}, line {number}: a quoted cell is not closed properly ({error}). "
            'A cell that starts with " must end with one, and double those within it.'
        ) from error


def _tab_rows(lines: Iterator[str], name: str) -> Iterator[TableRow]:
    """Spreadsheets quote cells, and corpora such as Tatoeba do not. The text from the first mark on shows which."""
    for number, line in enumerate(lines, 1):
        if '"' not in line:
            yield TableRow(number, line.split("\t"), line)
            continue
        sample = _take(chain([line], lines), QUOTING_SAMPLE_CHARACTERS)
        rest = chain(sample, lines)
        if _is_quoted(sample, name, number):
            yield from _quoted_rows(rest, "\t", name, number)
        else:
            yield from (TableRow(i, text.split("\t"), text) for i, text in enumerate(rest, number))


def _is_quoted(sample: Sequence[str], name: str, start: int) -> bool:
    """True if the lines from number `start` are valid as quoted cells, and show a sign of it. Warns if it is unclear.

    The signs are doubled marks, marks around all text or (as Excel does) around just the cells with a comma, and rows
    that are only regular when read as quoted.
    """
    bare = [line.split("\t") for line in sample]
    marked = [(number, cell) for number, row in enumerate(bare, start) for cell in row if '"' in cell]
    enclosed = [(number, cell) for number, cell in marked if _QUOTED_CELL.fullmatch(cell)]
    doubled = [(number, cell) for number, cell in enclosed if '""' in cell[1:-1]]
    with_letters = (cell for row in bare for cell in row if any(map(str.isalpha, cell)))
    all_enclosed = len(sample) >= min(start, HEAD_ROWS) and all(map(_QUOTED_CELL.fullmatch, with_letters))
    with_commas = [cell for row in bare for cell in row if "," in cell]
    commas_enclosed = len(dict(enclosed)) > 2 and with_commas == [cell for _, cell in enclosed]

    unread, quoted, valid = iter(sample), list[list[str]](), True
    try:
        quoted.extend(_csv_reader(unread, "\t"))
    except csv.Error:  # a sample of the full size may end within a cell
        valid = len("\n".join(sample)) + 1 >= QUOTING_SAMPLE_CHARACTERS and next(unread, None) is None
    gain = _irregular_rows(bare) - _irregular_rows(quoted)
    if valid and (gain > 0 or (gain == 0 and (doubled or all_enclosed or commas_enclosed))):
        return True
    if doubtful := doubled or (enclosed if enclosed == marked else []):
        logger.warning(
            f"{name}, line {doubtful[0][0]}: looks quoted, but the file as a whole does not, so quotation marks are "
            "kept as text. If a spreadsheet added them, save it as .xlsx or .csv."
        )
    return False


def _irregular_rows(rows: Iterable[Sequence[str]]) -> int:
    rows = [row for row in rows if not is_blank(row)]
    return len(rows) - count_regular(rows)
