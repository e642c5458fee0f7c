import io

import openpyxl
import pytest
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.chart import BarChart, Reference
from openpyxl.drawing.image import Image
from openpyxl.worksheet.datavalidation import DataValidation
from openpyxl.worksheet.table import Table
from openpyxl.xml.constants import SHEET_MAIN_NS

from tests.translate.documents.helpers import PICTURE, parts, same, saying, translated, zipped


def saved(workbook):
    workbook.save(file := io.BytesIO())
    return file.getvalue()


def loaded(data):
    return openpyxl.load_workbook(io.BytesIO(data), rich_text=True).active


def with_rows(*rows):
    workbook = openpyxl.Workbook()
    workbook.active.title = "Lager"
    for row in rows:
        workbook.active.append(row)
    return workbook


@pytest.fixture(scope="module")
def stock():
    rich = CellRichText("Ein ", TextBlock(InlineFont(b=True), "roter"), " Eimer")
    workbook = with_rows(["Ware", "Menge"], [rich, 3], ["Eine Kiste\nZwei Kisten", 4.5], ["Ware", "=SUM(B2:B3)"])
    sheet, chart = workbook.active, BarChart()
    chart.title = "Der Bestand"
    chart.add_data(Reference(sheet, 2, 2, 2, 3))
    sheet.add_chart(chart)
    sheet.add_image(Image(io.BytesIO(PICTURE)))
    sheet.add_table(Table(displayName="Waren", ref="A1:B3"))
    return saved(workbook)


def test_a_translator_that_changes_nothing_changes_no_byte_of_any_part(stock):
    assert parts(translated("a.xlsx", stock, same).data) == parts(stock)


def test_only_the_text_changes(stock):
    data, entries = translated("a.xlsx", stock)
    sheet = loaded(data)
    assert [[str(each) for each in row] for row in sheet.values] == [
        ["WARE", "MENGE"], ["EIN ROTER EIMER", "3"], ["EINE KISTE\nZWEI KISTEN", "4.5"], ["WARE", "=SUM(B2:B3)"]
    ]  # fmt: skip
    assert [str(each) for each in sheet["A2"].value if isinstance(each, TextBlock) and each.font.b] == ["ROTER"]
    assert sheet.tables["Waren"].column_names == ["WARE", "MENGE"]
    assert sheet._charts[0].title.tx.rich.p[0].r[0].t == "DER BESTAND"
    assert parts(data).keys() == parts(stock).keys()
    assert parts(data)["xl/media/image1.png"] == PICTURE
    assert {entry.source: entry.place for entry in entries}["Ein roter Eimer"] == "Lager!A2"


def test_a_table_never_gets_the_same_heading_twice():
    workbook = with_rows(["Ware", "Gut"], [1, 2])
    workbook.active.add_table(Table(displayName="Waren", ref="A1:B2"))
    data, entries = translated("a.xlsx", saved(workbook), saying("Goods"))
    assert [(each.translation, each.doubts) for each in entries] == [("Goods", ()), ("Gut", ("kept",))]
    sheet = loaded(data)
    assert sheet.tables["Waren"].column_names == [cell.value for cell in sheet[1]] == ["Goods", "Gut"]


@pytest.mark.parametrize(
    "formula",
    [
        '=IF(A1="OFFEN",1,0)',
        '=COUNTIF(A:A,"<>offen")',
        '=COUNTIF(A:A,"off*")',
        '=SEARCH("ffe",A1)',
        "=SUM(T[[#All],[offen]])",
    ],
)
def test_a_text_that_a_formula_looks_for_stays_and_is_named(formula):
    data, entries = translated("a.xlsx", saved(with_rows(["offen", "fertig", formula, '=COUNTIF(A:A,"*")'])))
    assert next(loaded(data).values)[:3] == ("offen", "FERTIG", formula)
    assert [(each.place, each.doubts) for each in entries if each.deserves_a_look] == [("Lager!A1", ("kept",))]


def test_the_choices_of_a_list_stay():
    workbook = with_rows(["nein", "vielleicht"])
    workbook.active.add_data_validation(DataValidation("list", formula1='"ja,nein"', sqref="A1"))
    assert list(loaded(translated("a.xlsx", saved(workbook)).data).values) == [("nein", "VIELLEICHT")]


def test_text_in_the_sheet_itself_is_translated_and_saved_results_are_renewed():
    cells = '<c r="A1" t="inlineStr"><is><t>ein hund</t></is></c><c r="B1" t="str"><f>A1</f><v>ein hund</v></c>'
    sheet = f'<worksheet xmlns="{SHEET_MAIN_NS}"><sheetData><row r="1">{cells}</row></sheetData></worksheet>'
    workbook = with_rows()
    workbook.calculation.fullCalcOnLoad = False
    data = zipped(parts(saved(workbook)) | {"xl/worksheets/sheet1.xml": sheet.encode()})
    result = translated("a.xlsx", data, saying("=1+1 dog")).data
    assert (loaded(result)["A1"].value, loaded(result)["A1"].data_type) == ("=1+1 dog", "s")
    assert openpyxl.load_workbook(io.BytesIO(result), data_only=True).active["B1"].value == "=1+1 dog"
    assert b'fullCalcOnLoad="1"' in parts(result)["xl/workbook.xml"]
