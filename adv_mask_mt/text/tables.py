"""What the readers of tables share: a table's rows, and the text of a cell."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, time
from typing import NamedTuple

from adv_mask_mt.errors import InputError
from adv_mask_mt.text.reader import MAX_LINE_BYTES

HEAD_ROWS = 20  # a heading is looked for in this many rows, not counting empty ones

_NOT_TEXT = re.compile("[\0\ud800-\udfff]")  # escapes in JSON and in workbooks can spell these


class TableRow(NamedTuple):
    number: int
    cells: Sequence[object]


class PlacedRow(tuple[str, ...]):
    """Texts that know where they were read. `place` ends with a number, as in "pairs.csv, line 3"."""

    place: str

    @classmethod
    def at(cls, place: str, texts: Iterable[str]) -> "PlacedRow":
        row = cls(texts)
        row.place = place
        return row


@dataclass(frozen=True)
class Table:
    """A sheet or a delimited file. Its rows can be read only once, and leave out the empty ones."""

    name: str
    rows: Iterator[TableRow]
    separator: str | None = None  # the name of the separator; None for a sheet, whose cells cannot slip sideways

    def place(self, row: TableRow) -> str:
        return f"{self.name}, {'line' if self.separator else 'row'} {row.number}"


def is_blank(cells: Iterable[object]) -> bool:
    return not any(cell.strip() if isinstance(cell, str) else cell is not None for cell in cells)


def cell_text(value: object, place: str) -> str:
    """A cell as one line of text. Its line breaks become spaces, and dates take the form 2024-12-31."""
    match value:
        case str():
            if _NOT_TEXT.search(value):
                raise InputError(f"{place}: holds a NUL or half of a character. The file is damaged.")
            if len(value) > MAX_LINE_BYTES // 4 and len(value.encode()) > MAX_LINE_BYTES:
                raise InputError(f"{place}: a cell is longer than the limit of {MAX_LINE_BYTES:,} bytes")
            return " ".join(filter(None, map(str.strip, value.split("\n")))) if "\n" in value else value
        case None:
            return ""
        case bool():
            return str(value).upper()
        case float():  # NaN is Python's mark for a missing value. A spreadsheet keeps 15 digits.
            return "" if math.isnan(value) else f"{value:.15g}"
        case datetime() if value.time() == time():
            return str(value.date())
    return str(value)
