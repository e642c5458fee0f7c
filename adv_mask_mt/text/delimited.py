"""CSV and tab-separated files: finding the separator, and telling quoting from quotation marks."""

import csv
import logging
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path

from adv_mask_mt.errors import InputError
from adv_mask_mt.text.reader import MAX_LINE_BYTES, format_suffix, read_lines
from adv_mask_mt.text.tables import HEAD_ROWS, Table, TableRow, is_blank

logger = logging.getLogger(__name__)

SEPARATORS = {"\t": "tab", ";": "semicolon", ",": "comma", "|": "bar"}
QUOTING_SAMPLE_CHARACTERS = 4_000_000

_DECLARED_SEPARATOR = re.compile(r'"?sep=(.)"?[\s;,|]*', re.IGNORECASE)  # Excel's first line
_QUOTED_CELL = re.compile(r'"[^"]*(?:""[^"]*)*"')

Line = tuple[int, str]  # with its number


def read_delimited(path: Path, encoding: str | None, is_heading: Callable[[Sequence[str]], bool]) -> Table:
    """Open a table whose cells are separated by one of SEPARATORS. With none of them, it has one column."""
    lines: Iterator[Line] = enumerate(read_lines(path, encoding), 1)
    head: list[Line] = []
    for number, line in lines:
        if head or line.strip():
            head.append((number, line))
        if len(head) == 5 * HEAD_ROWS:
            break
    if head and (declared := _DECLARED_SEPARATOR.fullmatch(head[0][1])):
        separator, head = declared[1], head[1:]
    else:
        separator = _find_separator(path, [line for _, line in head if line.strip()], is_heading)
    lines = chain(head, lines)
    rows = _tab_rows(lines, path) if separator == "\t" else _quoted_rows(lines, separator, path)
    return Table(str(path), (row for row in rows if not is_blank(row.cells)), SEPARATORS.get(separator, separator))


def _find_separator(path: Path, lines: Sequence[str], is_heading: Callable[[Sequence[str]], bool]) -> str:
    """Tabs if most lines have one; else the separator that gives a heading, or the most rows of one width."""
    if 2 * sum("\t" in line for line in lines) > len(lines):
        return "\t"
    regular_rows = {}
    for separator in SEPARATORS:
        rows: list[list[str]] = []
        with suppress(csv.Error):
            rows.extend(_csv_reader(lines, separator, strict=False))
        if any(map(is_heading, rows[:HEAD_ROWS])):
            return separator
        regular_rows[separator] = max(Counter(len(row) for row in rows if len(row) > 1).values(), default=0)
    if format_suffix(path) != ".csv":  # it may be plain text, which has commas too
        regular_rows = {mark: count for mark, count in regular_rows.items() if mark != "," and count == len(lines)}
    best = [mark for mark, count in regular_rows.items() if count == max(regular_rows.values()) > 0]
    if len(best) > 1:
        names = " or a ".join(SEPARATORS[mark] for mark in best)
        raise InputError(f"{path}: the separator may be a {names}. Add a heading, or a first line such as sep=;")
    return best[0] if best else "\t"


def _csv_reader(lines: Iterable[str], separator: str, strict: bool = True) -> Iterator[list[str]]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_BYTES))
    ended = (line.replace("\r", " ") + "\n" for line in lines)
    return csv.reader(ended, delimiter=separator, strict=strict, skipinitialspace=separator != "\t")


def _quoted_rows(lines: Iterator[Line], separator: str, path: Path) -> Iterator[TableRow]:
    start = 0  # the first line of the row that is being read

    def texts() -> Iterator[str]:
        nonlocal start
        for number, line in lines:
            start = start or number
            yield line

    try:
        for cells in _csv_reader(texts(), separator):
            yield TableRow(start, cells)
            start = 0
    except csv.Error as error:
        raise InputError(
            f"{path}, line {start}: a quoted cell is not closed properly ({error}). "
            'A cell that starts with " must end with one, and double those within it.'
        ) from error


def _tab_rows(lines: Iterator[Line], path: Path) -> Iterator[TableRow]:
    """Spreadsheets quote cells, and corpora such as Tatoeba do not. The text from the first mark on shows which."""
    for number, line in lines:
        if '"' in line:
            break
        yield TableRow(number, line.split("\t"))
    else:
        return
    sample, characters = [(number, line)], 0
    while characters < QUOTING_SAMPLE_CHARACTERS and (following := next(lines, None)):
        sample.append(following)
        characters += len(following[1]) + 1
    lines = chain(sample, lines)
    if _is_quoted(sample, characters < QUOTING_SAMPLE_CHARACTERS, path):
        yield from _quoted_rows(lines, "\t", path)
    else:
        yield from (TableRow(number, line.split("\t")) for number, line in lines)


def _is_quoted(sample: Sequence[Line], reaches_end: bool, path: Path) -> bool:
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
            *(path, doubtful[0][0]),
        )
    return False


def _irregular_rows(rows: Iterable[Sequence[str]]) -> int:
    """How many rows lack the usual number of cells."""
    widths = Counter(len(row) for row in rows if not is_blank(row))
    return widths.total() - max((count for width, count in widths.items() if width > 1), default=0)
