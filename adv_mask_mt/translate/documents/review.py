"""A sheet for correcting the translations of a text file. Row n + 1 holds line n, and `prepare` reads the result."""

from collections.abc import Iterable
from typing import BinaryIO

from openpyxl import Workbook
from openpyxl.cell import Cell, WriteOnlyCell
from openpyxl.styles import Alignment, Font, PatternFill

from adv_mask_mt.errors import InputError
from adv_mask_mt.text.languages import is_language_tag
from adv_mask_mt.text.review_sheets import DRAFT, STATUS, TO_CHECK, TRANSLATION
from adv_mask_mt.text.workbooks import MAX_ROWS
from adv_mask_mt.translate.documents.content import UNWRITABLE
from adv_mask_mt.translate.documents.document import Entry
from adv_mask_mt.translate.doubts import EXPLANATIONS

MAX_CELL_CHARACTERS = 32_767  # Excel's own limit

_WIDTHS = {"A": 60, "B": 60, "C": 12, "D": 45, "E": 10, "F": 60}
_WRAPPED, _BOLD = Alignment(wrap_text=True, vertical="top"), Font(bold=True)
_HIGHLIGHT = PatternFill("solid", fgColor="FFF2CC")


def write_review(entries: Iterable[Entry], languages: tuple[str, str], output: BinaryIO) -> None:
    workbook = Workbook(write_only=True)
    sheet = workbook.create_sheet("Review")
    sheet.freeze_panes = "A2"
    for column, width in _WIDTHS.items():
        sheet.column_dimensions[column].width = width

    def cell(value: str | float, **styles: object) -> Cell:
        made = WriteOnlyCell(sheet, UNWRITABLE.sub(" ", value) if isinstance(value, str) else value)
        if isinstance(value, str):  # it stays text whatever it starts with, even when it is edited
            made.data_type, made.number_format = "s", "@"
        for name, style in {"alignment": _WRAPPED, **styles}.items():
            setattr(made, name, style)
        return made

    # With its language in each heading, the sheet can also train a model for the other direction.
    tags = [f" ({tag})" * all(map(is_language_tag, languages)) for tag in languages]
    headings = f"source{tags[0]}", f"{TRANSLATION}{tags[1]}", "confidence", "doubts", STATUS, DRAFT
    sheet.append([cell(heading, font=_BOLD) for heading in headings])
    try:
        for row, entry in enumerate(entries, 2):
            if row > MAX_ROWS or max(len(entry.source), len(entry.translation)) > MAX_CELL_CHARACTERS:
                limits = f"{MAX_ROWS:,} rows and {MAX_CELL_CHARACTERS:,} characters in a cell"
                raise InputError(f"{entry.place}: passes a sheet's limits of {limits}. Write text or --json instead.")
            doubts = "\n".join(f"{code}: {EXPLANATIONS[code]}" for code in entry.doubts)
            status = (TO_CHECK, entry.translation) if entry.deserves_a_look else ("memory" * entry.from_memory, "")
            values = entry.source, entry.translation, round(entry.confidence, 2), doubts, *status
            styles = {"fill": _HIGHLIGHT} if entry.deserves_a_look else {}
            sheet.append([cell(value, **styles) for value in values] if entry.source.strip() else [])
    except BaseException:
        sheet.close()  # or else its stream would complain as Python ends
        raise
    workbook.save(output)
