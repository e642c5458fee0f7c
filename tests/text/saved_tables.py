"""Tables in each format, for the tests that read them."""

import csv
import io
import logging
import zipfile

import openpyxl

PAIRS = [("Ja, gut; danke.", "Yes | fine"), ('"Wer?", fragte er.', 'He asked "who?"'), ("1984", "1984")]
DE_EN = ("de", "en")
SHEET = "xl/worksheets/sheet1.xml"
ENTITIES = '<!DOCTYPE x [<!ENTITY a0 "ha">' + "".join(f'<!ENTITY a{i + 1} "{f"&a{i};" * 10}">' for i in range(9)) + "]>"


def warnings(caplog):
    return " ".join(record.getMessage() for record in caplog.records if record.levelno == logging.WARNING)


def saved(rows, separator=",", **options):
    file = io.StringIO()
    csv.writer(file, delimiter=separator, **options).writerows(rows)
    return file.getvalue()


def workbook(hidden=(), **sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        sheet.sheet_state = "hidden" if title in hidden else "visible"
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


def edited(book, *changes):
    """A workbook with some of its first sheet's XML replaced."""
    file = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(book)) as old, zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as new:
        for name in old.namelist():
            xml = old.read(name).decode()
            for before, after in changes if name == SHEET else ():
                assert before in xml
                xml = xml.replace(before, after)
            new.writestr(name, xml)
    return file.getvalue()


def memory(*units, prolog=""):
    variant = '<tuv xml:lang="{}"><note>n</note><seg>{}</seg></tuv>'.format
    body = "".join(f"<tu>{''.join(variant(*item) for item in unit.items())}</tu>\n" for unit in units)
    return f"{prolog}<tmx><header/><body>\n{body}</body></tmx>"
