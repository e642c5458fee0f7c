"""The sheets of an Excel workbook (.xlsx), streamed by openpyxl, which refuses XML entities through defusedxml."""

import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import openpyxl
from openpyxl.cell.cell import ERROR_CODES
from openpyxl.worksheet._reader import WorkSheetParser

from adv_mask_mt.errors import InputError
from adv_mask_mt.text.archives import check_size
from adv_mask_mt.text.tables import Table, TableRow, is_blank

MAX_WORKBOOK_BYTES = 1 << 30  # unpacked
MAX_ROWS = 1 << 20  # Excel's own limit
MAX_COLUMNS = 256  # further ones are not read

_ESCAPED_CONTROL = re.compile("_x(00[01][0-9A-F])_")  # how Excel stores the CR of a pasted line break


@contextmanager
def open_sheets(path: Path) -> Iterator[list[Table]]:
    """The visible sheets. A formula gives the value that it had when the workbook was saved."""
    with path.open("rb") as file:  # given a name, openpyxl would judge by its extension
        with _reporting_damage(path):
            parts = zipfile.ZipFile(file).infolist()
            check_size(path, len(parts), sum(part.file_size for part in parts), MAX_WORKBOOK_BYTES)
            warnings.filterwarnings("ignore", module="openpyxl")  # about styles and features that it would not save
            workbook = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
        sheets = {f"{path}, sheet {sheet.title!r}": sheet for sheet in workbook.worksheets}
        yield [Table(name, _rows(sheet, name)) for name, sheet in sheets.items() if sheet.sheet_state == "visible"]


def _rows(sheet: Any, name: str) -> Iterator[TableRow]:
    """Not through `iter_rows`, which trusts the size that a sheet declares and keeps every row's formatting."""
    book = sheet.parent
    with _reporting_damage(name), sheet._get_source() as xml:
        dates = {"epoch": book.epoch, "date_formats": book._date_formats, "timedelta_formats": book._timedelta_formats}
        parser = WorkSheetParser(xml, sheet._shared_strings, data_only=True, **dates)
        for count, (number, cells) in enumerate(parser.parse(), 1):
            parser.row_dimensions.clear()
            if max(count, number) > MAX_ROWS:
                raise InputError(f"{name}: has more than the limit of {MAX_ROWS:,} rows")
            values = {cell["column"]: _value(cell["value"]) for cell in cells if cell["column"] <= MAX_COLUMNS}
            if not is_blank(values.values()):
                yield TableRow(number, [values.get(column) for column in range(1, max(values) + 1)])


def _value(value: object) -> object:
    if not isinstance(value, str):
        return value
    return None if value in ERROR_CODES else _ESCAPED_CONTROL.sub(lambda match: chr(int(match[1], 16)), value)


@contextmanager
def _reporting_damage(name: object) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # openpyxl meets a damaged part with an exception of any class
        cause = " ".join(str(error.__cause__ or error).split())
        raise InputError(f"{name}: damaged, locked with a password, or not an .xlsx workbook ({cause:.200})") from error
