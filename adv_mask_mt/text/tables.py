"""What the readers of tables share: a table's rows, and the text of a cell."""

import math
import re
from collections.abc import Iterable
from itertools import chain, islice
from typing import NamedTuple

from adv_mask_mt.errors import InputError
from adv_mask_mt.text.reader import MAX_LINE_BYTES, is_too_long

HEAD_ROWS = 20  # a heading is looked for in this many rows, not counting empty ones
SEPARATORS = {"\t": "tab", ";": "semicolon", ",": "comma", "|": "bar"}
MAX_VALUES = 2_000  # in one row or record

_SURROGATE = re.compile("[\ud800-\udfff]")  # escapes in JSON and in workbooks can spell these, and NUL
# As Excel saves them in English, German, French, Spanish, Italian, Portuguese and Dutch, and as other programs do.
_FORMULA_ERROR = re.compile(
    r"#(N/[ABD]|N\.?V|GETTING_DATA|DATEN_ABRUFEN|CHARGEMENT_DONNEES|OBTENIENDO_DATOS)"
    r"|#¿?(NAME|NOM|NOMBRE|NOME|NAAM) ?\?|(Err|Fehler) ?:[57]\d\d"
    r"|#¡?(DIV/0|NULL|NUM|REF|VALUE|SPILL|CALC|FIELD|BLOCKED|CONNECT|BUSY|UNKNOWN|EXTERNAL|PYTHON|TIMEOUT|ERROR"
    r"|BEZUG|WERT|ZAHL|ÜBERLAUF|KALK|FELD|BLOCKIERT|VERBINDEN|BELEGT|UNBEKANNT"
    r"|NUL|NOMBRE|VALEUR|[EÉ]PARS|PROPAGATION|CHAMP|BLOQU[EÉ]|CONNEXION|OCCUP[EÉ]|INCONNU"
    r"|NULO|NÚM|VALOR|DESBORDAMIENTO|CAMPO|BLOQUEADO|CONECTAR|OCUPADO|DESCONOCIDO"
    r"|NULLO|RIF|VALORE|DEEL/0|LEEG|GETAL|VERW|WAARDE) ?!"
)

Row = tuple[str, ...]  # source and target; then their tokenised forms, if the corpus comes with them


class PlacedRow(tuple[str, ...]):
    """Texts that know where they were read. `place` ends with a number, as in "pairs.csv, line 3"."""

    place: str

    @classmethod
    def at(cls, place: str, texts: Iterable[str]) -> "PlacedRow":
        row = cls(texts)
        row.place = place
        return row


class TableRow(NamedTuple):
    number: int
    cells: list[str]
    line: str = ""  # of a delimited file, as it is written


class Table:
    """A sheet or a delimited file, without its empty rows. `head` holds the first rows; `rows` gives all, once."""

    def __init__(self, name: str, rows: Iterable[TableRow], separator: str | None = None) -> None:
        self.name, self.separator = name, separator  # a sheet has none, so its cells cannot slip sideways
        rows = (row for row in rows if not is_blank(row.cells))
        self.head = list(islice(rows, HEAD_ROWS))
        self.rows = chain(self.head, rows)

    def place(self, row: TableRow) -> str:
        return f"{self.name}, {'line' if self.separator else 'row'} {row.number}"


def is_blank(cells: Iterable[str]) -> bool:
    return not "".join(cells).strip()


def count_filled(cells: Iterable[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def check_values(count: int, place: str) -> None:
    if count > MAX_VALUES:
        raise InputError(f"{place}: passes the limit of {MAX_VALUES:,} columns or keys. Save only those of the text.")


def without_error(text: str) -> str:
    """The text, or nothing if it is a formula's error, such as #N/A."""
    return "" if _FORMULA_ERROR.fullmatch(text.strip()) else text


def value_text(value: object) -> str:
    """A value as a spreadsheet with no format shows it. NaN is Python's mark for a missing one."""
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value:.15g}"
    if isinstance(value, bool):
        return str(value).upper()
    return "" if value is None else str(value)


def cell_text(text: str, place: str) -> str:
    """A cell as one line of text. Its line breaks become spaces."""
    if "\0" in text or (not text.isascii() and _SURROGATE.search(text)):
        raise InputError(f"{place}: holds a NUL or half of a character. The file is damaged.")
    if is_too_long(text):
        raise InputError(f"{place}: a cell is longer than the limit of {MAX_LINE_BYTES:,} bytes")
    return " ".join(filter(None, map(str.strip, text.split("\n")))) if "\n" in text else without_error(text)
