"""Workbooks are read as their sheets show them."""

import io
import json
from datetime import date

import openpyxl
import pytest

from tests.text.saved_tables import DE_EN, PAIRS, edited, saved, warnings, workbook


def test_a_workbook_gives_every_visible_sheet_that_has_the_columns(read, caplog):
    sheets = {"notes": [["Read", "me"]], "a": [DE_EN, PAIRS[0]], "old": [DE_EN, ("x", "y")]}
    book = workbook(["old"], **sheets, b=[("English", "German"), *(pair[::-1] for pair in PAIRS[1:])])
    assert read("a.xlsx", book) == PAIRS
    assert "sheet 'notes':" in warnings(caplog)


def test_numbers_dates_and_formulas_become_text(read):
    rows = [DE_EN, (0.1 + 0.2, date(2024, 12, 31)), ("=1+1", True), ("#N/A", "lost")]
    book = edited(workbook(a=rows), ("<f>1+1</f>", "<f>1+1</f><v>2</v>"))
    assert read("a.xlsx", book) == [("0.3", "2024-12-31"), ("2", "TRUE"), ("", "lost")]


@pytest.mark.parametrize(
    ("value", "code", "shown"),
    [
        (0.25, "0%", "25%"),
        (1067, "00000", "01067"),
        (2.5, "0.00", "2.50"),
        (1234567.5, "#,##0", "1,234,568"),
        (-3, '"$"#,##0.00_);("$"#,##0.00)', "($3.00)"),
        (9.9, r"#,##0.00\ [$€-407]", "9.90 €"),
        (date(2024, 3, 9), "dd.mm.yyyy", "09.03.2024"),
        (date(2024, 3, 9), r"d\.m\.yy;@", "9.3.24"),
        (date(2024, 3, 9), "mmmm d, yyyy", "March 9, 2024"),
        (date(2024, 3, 9), "mm-dd-yy", "2024-03-09"),
        (0.4375, "h:mm AM/PM", "10:30 AM"),
        (0.125, "0.0%", "12.5%"),
        (2.675, "0.00", "2.68"),
        (12, '0 "%"', "12 %"),
        (-1.5, r"0.0\ \k\g", "-1.5 kg"),
        (1.5, '0.0## "m"', "1.5 m"),
        (7, 'General" days"', "7 days"),
        (-1234.5, "[$£-809]#,##0.00;[Red]-[$£-809]#,##0.00", "-£1,234.50"),
        (0, r'_-* #,##0.00\ "€"_-;\-* #,##0.00\ "€"_-;_-* "-"??\ "€"_-;_-@_-', "- €"),
        (date(2024, 3, 9), r"[$-409]ddd\,\ d\ mmm\ yy;@", "Sat, 9 Mar 24"),
        (45360.75, "DD/MM/YYYY HH:MM:SS", "09/03/2024 18:00:00"),
        (65 / 86_400, "mm:ss", "01:05"),
        (1.5, "[h]:mm", "36:00"),
        (600042, "000-0000", "060-0042"),
        (21345678, r"00000\-0000", "02134-5678"),
        (123456789, '0#" "##" "##" "##" "##', "01 23 45 67 89"),
        (1234567.5, r"#\ ##0.00", "1234 567.50"),
        (5, r"#\ ##0", "5"),
        (2134, "[<=99999]00000;00000-0000", "02134"),
        (2125550123, r"[<=9999999]###\-####;\(###\)\ ###\-####", "(212) 555-0123"),
        (0.75, "# ?/?", "0.75"),
        (0.75, "?/8", "0.75"),
        (12345, "0.00E+00", "12345"),
        (12345, "#,##0,", "12345"),
        (12345, "[>100]0.0;0", "12345.0"),
        (12345, "@", "12345"),
        (4006381333931, "General", "4006381333931"),
        (1e300, "0.00", "1e+300"),
        (-1, "yyyy", "-1"),
    ],
)
def test_a_cell_is_read_as_the_sheet_shows_it(read, value, code, shown):
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["Wert", value])
    book.active["B1"].number_format = code
    book.save(file)
    assert read("a.xlsx", file.getvalue()) == [("Wert", shown)]


def test_hidden_columns_are_not_read_and_keep_their_numbers(read):
    hide = ("<sheetData>", '<cols><col min="1" max="2" hidden="true"/></cols><sheetData>')
    book = edited(workbook(a=[DE_EN * 2, ("alt", "old", "neu", "new")]), hide)
    assert read("a.xlsx", book) == read("a.xlsx", book, (3, 4)) == [("neu", "new")]


@pytest.mark.parametrize(
    "error", ["#N/A", " #NAME? ", "#DIV/0!", "#SPILL!", "#NV", "#BEZUG!", "#VALEUR!", "#NOM?", "#¿NOMBRE?", "#¡REF!"]
)
def test_an_error_of_a_formula_is_an_empty_cell(read, error):
    rows = [DE_EN, ("Katze", error), ("#JA!", "#N/A is an error")]
    expected = [("Katze", ""), rows[2]]
    assert read("a.csv", saved(rows, ";")) == read("a.xlsx", workbook(a=rows)) == expected
    assert read("a.jsonl", "\n".join(json.dumps({"de": de, "en": en}) for de, en in rows[1:])) == expected
