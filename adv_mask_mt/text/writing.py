"""Writing a table as delimited text that reads back unchanged, and in which a spreadsheet finds no formula.

A word joiner (U+2060) goes before whatever a spreadsheet or our own readers would take for more than text. Unlike the
usual apostrophe, it is invisible, and so the readers can remove it from any table without harm.
"""

import csv
import io
import re
from collections.abc import Collection, Iterable, Sequence

GUARD = "\u2060"
JOINED_VERSE = "<range>"  # eBible's mark for a verse whose text is in the line above

_SIGN = rf"[-=+@＝＋－＠{GUARD}]"
# A spreadsheet that expects another separator than the file's starts a cell after each of those.
_INNER = re.compile(rf'(?<=[,;])(?="*{_SIGN})')
_START = re.compile(rf'[\s"]*(?:#|{JOINED_VERSE}|{_SIGN})')
# Verses are joined after a table is read, so a cell that looks like their mark keeps its guard.
_ADDED = re.compile(rf'^{GUARD}(?!{JOINED_VERSE}$)|(?<=[,;]){GUARD}(?="*{_SIGN})')


def guarded(cell: str, headings: Collection[str] = ()) -> str:
    """`headings` are the table's, in lower case. A row that repeated them would be skipped."""
    needed = _START.match(cell) or cell.lower() in headings
    return GUARD * bool(needed) + _INNER.sub(GUARD, cell)


def unguarded(cell: str) -> str:
    return _ADDED.sub("", cell)


def delimited(rows: Iterable[Sequence[str]], separator: str = ",") -> bytes:
    """Rows in UTF-8, with every cell quoted. Excel needs `codecs.BOM_UTF8` before the first."""
    text = io.StringIO()
    csv.writer(text, delimiter=separator, quoting=csv.QUOTE_ALL).writerows(rows)
    return text.getvalue().encode()
