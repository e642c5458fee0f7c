"""What the readers of tables share: a table's rows, and the text of a cell."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from adv_mask_mt.errors import InputError
from adv_mask_mt.text.reader import MAX_LINE_BYTES, is_too_long

HEAD_ROWS = 20  # a heading is looked for in this many rows, not counting empty ones
SEPARATORS = {"\t": "tab", ";": "semicolon", ",": "comma", "|": "bar"}
MAX_VALUES = 2_000  # in one row or record

_NOT_TEXT = re.compile("[\0\ud800-\udfff]")  # escapes in JSON and in workbooks can spell these
# A formula's errors as Excel saves them in English, German, French, Spanish, Italian, Portuguese and Dutch,
# and as Google Sheets and LibreOffice do.
_FORMULA_ERROR = re.compile(
    r"#(N/[ABD]|N\.?V|GETTING_DATA|DATEN_ABRUFEN|CHARGEMENT_DONNEES|OBTENIENDO_DATOS)"
    r"|#¿?(NAME|NOM|NOMBRE|NOME|NAAM) ?\?"
    r"|#¡?(DIV/0|NULL|NUM|REF|VALUE|SPILL|CALC|FIELD|BLOCKED|CONNECT|BUSY|UNKNOWN|EXTERNAL|PYTHON|TIMEOUT|ERROR"
    r"|BEZUG|WERT|ZAHL|ÜBERLAUF|KALK|FELD|BLOCKIERT|VERBINDEN|BELEGT|UNBEKANNT"
    r"|NUL|NOMBRE|VALEUR|[EÉ]PARS|PROPAGATION|CHAMP|BLOQU[EÉ]|CONNEXION|OCCUP[EÉ]|INCONNU"
    r"|NULO|NÚM|VALOR|DESBORDAMIENTO|CAMPO|BLOQUEADO|CONECTAR|OCUPADO|DESCONOCIDO"
    r"|NULLO|RIF|VALORE|DEEL/0|LEEG|GETAL|VERW|WAARDE) ?!"
    r"|(Err|Fehler) ?:[57]\d\d"
)

Row = tuple[str, ...]  # source and target; then their tokenised forms, if the corpus comes with them


class TableRow(NamedTuple):
    number: int
    cells: Sequence[object]
    line: str = ""  # of a delimited file, as it is written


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
    separator: str | None = None  # None for a sheet, whose cells cannot slip sideways

    def place(self, row: TableRow) -> str:
        return f"{self.name}, {'line' if self.separator else 'row'} {row.number}"


def is_blank(cells: Iterable[object]) -> bool:
    return not any(cell.strip() if isinstance(cell, str) else cell is not None for cell in cells)


def check_values(count: int, place: str) -> None:
    if count > MAX_VALUES:
        raise InputError(f"{place}: has more than the limit of {MAX_VALUES:,} values. Save only the text's columns.")


def without_error(text: str) -> str:
    """The text, or nothing if it is a spreadsheet's error, such as #N/A."""
    return "" if _FORMULA_ERROR.fullmatch(text.strip()) else text


def cell_text(value: object, place: str) -> str:
    """A cell as one line of text. Its line breaks become spaces."""
    match value:
        case str():
            if _NOT_TEXT.search(value):
                raise InputError(f"{place}: holds a NUL or half of a character. The file is damaged.")
            if is_too_long(value):
                raise InputError(f"{place}: a cell is longer than the limit of {MAX_LINE_BYTES:,} bytes")
            return " ".join(filter(None, map(str.strip, value.split("\n")))) if "\n" in value else without_error(value)
        case None:
            return ""
        case bool():
            return str(value).upper()
        case float():  # NaN is Python's mark for a missing value. A spreadsheet keeps 15 digits.
            return "" if math.isnan(value) else f"{value:.15g}"
    return str(value)
