"""The sheets of an Excel workbook (.xlsx), streamed by openpyxl, which refuses XML entities through defusedxml."""

import re
import warnings
import zipfile
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import openpyxl
from openpyxl.cell.read_only import ReadOnlyCell
from openpyxl.worksheet._reader import WorkSheetParser

from adv_mask_mt.errors import InputError
from adv_mask_mt.text.archives import check_size
from adv_mask_mt.text.number_formats import format_number
from adv_mask_mt.text.reader import reporting_faults
from adv_mask_mt.text.tables import Table, TableRow, check_values, is_blank, value_text

MAX_WORKBOOK_BYTES = 1 << 30  # unpacked
MAX_ROWS = 1 << 20  # Excel's own limit
MAX_COLUMNS = 256  # further ones are not read

_ESCAPED_CONTROL = re.compile("_x(00[01][0-9A-F])_")  # how Excel stores the CR of a pasted line break


@contextmanager
def open_sheets(path: Path, skipped: Counter[str]) -> Iterator[list[Table]]:
    """What the workbook shows. Hidden sheets, rows and columns are counted in `skipped`."""
    with path.open("rb") as file:  # given a name, openpyxl would judge by its extension
        with reporting_faults(lambda: f"{path}: damaged, locked with a password, or not an .xlsx workbook"):
            parts = zipfile.ZipFile(file).infolist()
            check_size(path, path.stat().st_size, len(parts), sum(part.file_size for part in parts), MAX_WORKBOOK_BYTES)
            warnings.filterwarnings("ignore", module="openpyxl")  # about styles and features that it would not save
            workbook = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
        sheets = {f"{path}, sheet {each.title!r}": each for each in workbook if each.sheet_state == "visible"}
        skipped["hidden_sheets"] += len(workbook.worksheets) - len(sheets)
        yield [Table(name, _rows(sheet, name, skipped)) for name, sheet in sheets.items()]


def _rows(sheet: Any, name: str, skipped: Counter[str]) -> Iterator[TableRow]:
    """Not through `iter_rows`, which trusts the size that a sheet declares and keeps every row's formatting."""
    with reporting_faults(lambda: f"{name}: damaged"), sheet._get_source() as xml:
        parser = WorkSheetParser(xml, sheet._shared_strings, data_only=True)  # a formula gives its saved result
        hidden: set[int] = set()
        for count, (number, cells) in enumerate(parser.parse(), 1):
            if max(count, number) > MAX_ROWS:
                raise InputError(f"{name}: has more than the limit of {MAX_ROWS:,} rows")
            if count == 1:
                hidden = _hidden_columns(parser)
                skipped["hidden_columns"] += len(hidden)
            filled = [ReadOnlyCell(sheet, **cell) for cell in cells if cell["value"] is not None]
            check_values(len(filled), f"{name}, row {number}")
            values = {c.column: _shown(c) for c in filled if c.column <= MAX_COLUMNS and c.column not in hidden}
            if _is_hidden(parser.row_dimensions.pop(str(number), {})):
                skipped["hidden_rows"] += not is_blank(values.values())
            elif values:
                yield TableRow(number, [values.get(column, "") for column in range(1, max(values) + 1)])


def _hidden_columns(parser: WorkSheetParser) -> set[int]:
    spans = [(int(span["min"]), int(span["max"])) for span in parser.column_dimensions.values() if _is_hidden(span)]
    return {column for column in range(1, MAX_COLUMNS + 1) if any(first <= column <= last for first, last in spans)}


def _is_hidden(row_or_column: Mapping[str, str]) -> bool:
    return row_or_column.get("hidden") in ("1", "true") or "0" in (row_or_column.get("ht"), row_or_column.get("width"))


def _shown(cell: ReadOnlyCell) -> str:
    """A cell as the sheet shows it. A number with no format, or with one that is not understood, keeps its digits."""
    if isinstance(cell.value, str):
        return "" if cell.data_type == "e" else _ESCAPED_CONTROL.sub(lambda match: chr(int(match[1], 16)), cell.value)
    with suppress(ArithmeticError, LookupError, ValueError):
        if cell.data_type == "n" and cell.number_format.lower() != "general":
            return format_number(cell.value, cell.number_format, cell.parent.parent.epoch)
    return value_text(cell.value)
