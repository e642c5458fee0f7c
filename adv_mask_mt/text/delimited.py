"""CSV and tab-separated files: finding the separator, and telling quoting from quotation marks."""

import csv
import logging
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, dropwhile, islice, pairwise, tee
from pathlib import Path

from adv_mask_mt.errors import InputError
from adv_mask_mt.text.reader import MAX_LINE_BYTES, format_suffix
from adv_mask_mt.text.tables import HEAD_ROWS, MAX_VALUES, SEPARATORS, Table, TableRow, check_values, is_blank

logger = logging.getLogger(__name__)

QUOTING_SAMPLE_CHARACTERS = 4_000_000

_DECLARED_SEPARATOR = re.compile(r'"?sep=(.)"?[\s;,|]*', re.IGNORECASE)  # Excel's first line
_QUOTED_CELL = re.compile(r'"[^"]*(?:""[^"]*)*"')
_DECIMAL_COMMA = re.compile(r"[^\W\d] (\d+)\n(?!\1 )\d+ [^\W\d]")  # with a line feed between the two cells

Line = tuple[int, str]  # with its number


def read_delimited(name: str, text: Iterable[str], is_heading: Callable[[Sequence[str]], bool]) -> Table:
    """Open a table whose cells are separated by one of SEPARATORS. With none of them, it has one column."""
    sample, text = peek(text)
    separator, *others = find_separators(name, sample, is_heading)
    if others:
        names = " or a ".join(SEPARATORS[mark] for mark in (separator, *others))
        raise InputError(f"{name}: the separator may be a {names}. Add a heading, or a first line such as sep=;")
    lines = dropwhile(lambda line: not line[1].strip() or _DECLARED_SEPARATOR.fullmatch(line[1]), enumerate(text, 1))

    def rows() -> Iterator[TableRow]:
        for row in _tab_rows(lines, name) if separator == "\t" else _quoted_rows(lines, separator, name):
            if len(row.cells) > MAX_VALUES:  # a spreadsheet may save thousands of empty columns
                check_values(MAX_VALUES + any(row.cells[MAX_VALUES:]), f"{name}, line {row.number}")
                row = row._replace(cells=row.cells[:MAX_VALUES])
            if not is_blank(row.cells):
                yield row

    return Table(name, rows(), separator)


def peek(lines: Iterable[str]) -> tuple[list[str], Iterator[str]]:
    """The first lines that are not blank, enough to show what kind of table they are; and all of the lines."""
    lines, ahead = tee(lines)
    sample, characters = [], 0
    for line in islice(filter(str.strip, ahead), 5 * HEAD_ROWS):
        sample.append(line)
        if (characters := characters + len(line)) > MAX_LINE_BYTES:
            break
    return sample, lines


def find_separators(name: str, lines: Sequence[str], is_heading: Callable[[Sequence[str]], bool]) -> list[str]:
    """The declared separator; tabs if most lines have one; one that gives a heading; or those with the evenest rows."""
    if lines and (declared := _DECLARED_SEPARATOR.fullmatch(lines[0])):
        return [declared[1]]
    if 2 * sum("\t" in line for line in lines) > len(lines):
        return ["\t"]
    regular_rows = {}
    for separator in SEPARATORS:
        rows = split_sample(lines, separator)
        if any(map(is_heading, rows[:HEAD_ROWS])):
            return [separator]
        regular_rows[separator] = count_regular(rows)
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


def is_spaced(rows: Sequence[TableRow], separator: str) -> bool:
    """Whether the table's author types a space after every separator, in at least half of the rows."""
    unspaced = re.compile(rf"{re.escape(separator)}\w")
    return 2 * sum(f"{separator} " in row.line and not unspaced.search(row.line) for row in rows) >= len(rows)


def cut_sentence(row: TableRow, separator: str, needed: int, spaced: bool) -> str | None:
    """The words around an unquoted separator that reads like punctuation, as in "Ja, gern" or "nur 1,5 Liter".

    The rest of such a row moves into its spare columns, so its width does not give it away.
    """
    for i, (left, right) in enumerate(pairwise(map(str, row.cells[: needed + 1])), 1):
        left, right = left[-20:], right.lstrip()[:20]
        if not (left[-1:].strip() and right):
            continue
        goes_on = left[-1] not in ".!?" or (i < needed and right[0].islower())  # a note may start in lower case
        if goes_on and not spaced and (words := f"{left}{separator} {right}") in row.line:
            return words
        is_number = separator == "," and right[0].isdigit() and _DECIMAL_COMMA.search(f"{left}\n{right}")
        if is_number and (words := f"{left},{right}") in row.line:
            return words
    return None


def unquote(cell: str) -> str:
    return cell[1:-1].replace('""', '"') if _QUOTED_CELL.fullmatch(cell) else cell


def _csv_reader(lines: Iterable[str], separator: str, strict: bool = True) -> Iterator[list[str]]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_BYTES))
    ended = (line.replace("\r", " ") + "\n" for line in lines)
    return csv.reader(ended, delimiter=separator, strict=strict, skipinitialspace=separator != "\t")


def _quoted_rows(lines: Iterator[Line], separator: str, name: str) -> Iterator[TableRow]:
    pending: list[Line] = []  # the lines of the row that is being read

    def texts() -> Iterator[str]:
        for line in lines:
            pending.append(line)
            yield line[1]

    try:
        for cells in _csv_reader(texts(), separator):
            yield TableRow(pending[0][0], cells, pending[0][1])
            pending.clear()
    except csv.Error as error:
        raise InputError(
            f"{name}, line {pending[0][0]}: a quoted cell is not closed properly ({error}). "
            'A cell that starts with " must end with one, and double those within it.'
        ) from error


def _tab_rows(lines: Iterator[Line], name: str) -> Iterator[TableRow]:
    """Spreadsheets quote cells, and corpora such as Tatoeba do not. The text from the first mark on shows which."""
    for number, line in lines:
        if '"' in line:
            break
        yield TableRow(number, line.split("\t"), line)
    else:
        return
    sample, characters = [(number, line)], 0
    while characters < QUOTING_SAMPLE_CHARACTERS and (following := next(lines, None)):
        sample.append(following)
        characters += len(following[1]) + 1
    lines = chain(sample, lines)
    if _is_quoted(sample, characters < QUOTING_SAMPLE_CHARACTERS, name):
        yield from _quoted_rows(lines, "\t", name)
    else:
        yield from (TableRow(number, line.split("\t"), line) for number, line in lines)


def _is_quoted(sample: Sequence[Line], reaches_end: bool, name: str) -> bool:
    """True if the lines are valid as quoted cells, and show a sign of it. Warns where the signs are unclear.

    The signs are doubled marks, marks around all text or (as Excel does) around just the cells with a comma, and rows
    that are only regular when read as quoted.
    """
    texts = [line for _, line in sample]
    bare = [line.split("\t") for line in texts]
    marked = [(number, cell) for (number, _), row in zip(sample, bare, strict=True) for cell in row if '"' in cell]
    enclosed = [(number, cell) for number, cell in marked if _QUOTED_CELL.fullmatch(cell)]
    doubled = [(number, cell) for number, cell in enclosed if '""' in cell[1:-1]]
    with_letters = [cell for row in bare for cell in row if any(map(str.isalpha, cell))]
    all_enclosed = len(sample) >= min(sample[0][0], HEAD_ROWS) and all(map(_QUOTED_CELL.fullmatch, with_letters))
    with_commas = [cell for row in bare for cell in row if "," in cell]
    commas_enclosed = len(dict(enclosed)) > 2 and with_commas == [cell for _, cell in enclosed]

    unread = iter(texts)
    quoted: list[list[str]] = []
    try:
        quoted.extend(_csv_reader(unread, "\t"))
        valid = True
    except csv.Error:
        valid = not reaches_end and next(unread, None) is None  # the sample may end within a cell
    gain = _irregular_rows(bare) - _irregular_rows(quoted)
    if valid and (gain > 0 or (gain == 0 and (doubled or all_enclosed or commas_enclosed))):
        return True
    if doubtful := doubled or (enclosed if len(enclosed) == len(marked) else []):
        logger.warning(
            "%s, line %d: looks quoted, but the file as a whole does not, so quotation marks are kept as text. "
            "If a spreadsheet added them, save it as .xlsx or .csv.",
            *(name, doubtful[0][0]),
        )
    return False


def _irregular_rows(rows: Iterable[Sequence[str]]) -> int:
    """How many rows lack the usual number of cells."""
    rows = [row for row in rows if not is_blank(row)]
    return len(rows) - count_regular(rows)
