"""Tables as people save them, in every format."""

import csv
import gzip
import io
import json
import logging
import re
import zipfile
from collections import Counter
from datetime import date

import openpyxl
import pytest

from adv_mask_mt.errors import InputError
from adv_mask_mt.text import archives, delimited, workbooks
from adv_mask_mt.text.columns import read_columns
from adv_mask_mt.text.headings import Wanted
from adv_mask_mt.text.xml_files import MAX_UNIT_BYTES

PAIRS = [("Ja, gut; danke.", "Yes | fine"), ('"Wer?", fragte er.', 'He asked "who?"'), ("1984", "1984")]
DE_EN = ("de", "en")
SHEET = "xl/worksheets/sheet1.xml"
ENTITIES = '<!DOCTYPE x [<!ENTITY a0 "ha">' + "".join(f'<!ENTITY a{i + 1} "{f"&a{i};" * 10}">' for i in range(9)) + "]>"


@pytest.fixture
def read(tmp_path, caplog, monkeypatch):
    logger = logging.getLogger("adv_mask_mt")
    monkeypatch.setattr(logger, "handlers", [caplog.handler])
    caplog.set_level(logging.INFO, logger.name)

    def run(name, content, columns=None, langs=DE_EN):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return list(read_columns(tmp_path / name, Wanted(langs, columns), None, Counter()))

    return run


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


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
@pytest.mark.parametrize("top", [[], [DE_EN], [["Phrases, checked"], [], ["Date", "today"], ["", ""], DE_EN]])
def test_separators_quoting_titles_and_empty_rows_change_nothing(read, separator, quoting, top):
    rows = [*top, PAIRS[0], [], ["", ""], *PAIRS[1:], [" ", ""]]
    assert read("a.csv", saved(rows, separator, quoting=quoting)) == PAIRS


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "sep=;\r\n" + saved(PAIRS, ";")),
        ("unicode.txt", saved([DE_EN, *PAIRS], "\t").encode("utf-16")),
        ("A.CSV.GZ", gzip.compress(saved(PAIRS).encode(), mtime=0)),
        ("joined.txt", saved([DE_EN, PAIRS[0], DE_EN, *PAIRS[1:]])),
        ("margin.csv", saved([["", *pair] for pair in PAIRS])),
        ("short_rows.csv", saved([[*DE_EN, "note"], *PAIRS])),
        ("A.XLSX", workbook(a=[["Title"], [], [None, "English", "German"], *([None, en, de] for de, en in PAIRS)])),
        ("no_heading.xlsx", workbook(empty=[], a=[PAIRS[0], [], PAIRS[1], [1984, 1984.0]])),
        ("wrong_size.xlsx", edited(workbook(a=PAIRS), ("A1:B3", "A1:A1"))),
        ("a.tmx", memory(*({"EN-US": en, "de": de} for de, en in PAIRS)).encode("utf-16")),
        ("a.tmx.gz", gzip.compress(memory(*({"de": de, "fr": "x", "en": en} for de, en in PAIRS)).encode(), mtime=0)),
        ("a.json", "\n\n".join(json.dumps({"id": 1, "tgt": en, "src": de}) for de, en in PAIRS)),
        ("a.jsonl", "\n".join(json.dumps({"de": {"text": de}, "en": {"text": en}}) for de, en in PAIRS)),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_ways_of_saving(read, name, content):
    assert read(name, content) == PAIRS


@pytest.mark.parametrize(
    ("heading", "langs"),
    [
        ("ENG,note, ger ", DE_EN),
        ("en-GB,Source,de_DE", DE_EN),
        ("English (US),English notes,Deutsch", DE_EN),
        ("Englisch,Nr,Deutsch", DE_EN),
        ("en_text,de_id,text_de", DE_EN),
        ("Target (English),Nr,Source (de)", DE_EN),
        ("Translation,Nr,Original", DE_EN),
        ("English,de-DE,German (Switzerland)", ("de-CH", "en-GB")),
        ("de-DE,de,de-CH", ("de-CH", "de-DE")),
        ("English,Traditional Chinese,Simplified Chinese", ("zho_Hans", "eng_Latn")),
        ("English,Date,Farsi", ("fa", "en")),
        ("en,x,Our_Dialect", ("our_dialect", "en")),
        ("English words/sentences,Nr,German meaning", DE_EN),
        ("English / Englisch,Nr,German*", DE_EN),
        ("text-en,Nr,# de", DE_EN),
        ("target,source_lang,source", DE_EN),
        ("English,ID,Indonesian", ("id", "en")),
        ("en,x,id", ("id", "en")),
    ],
)
def test_a_heading_names_the_languages(read, heading, langs):
    assert read("a.csv", f"{heading}\ntarget text,7,source text\n", langs=langs) == [("source text", "target text")]


@pytest.mark.parametrize(
    ("row", "langs"),
    [("Englisch\tEnglish", DE_EN), ("No\tNei", ("en", "no")), ("German is hard\tEnglish is not", DE_EN)],
)
def test_a_sentence_is_not_taken_for_a_heading(read, row, langs):
    assert read("a.tsv", row, langs=langs) == [tuple(row.split("\t"))]


@pytest.mark.parametrize("entry", ["Original\tTranslation", "de\ten", "Deutsch\tEnglish"])
def test_a_word_list_loses_no_rows_to_an_entry_that_looks_like_a_heading(read, caplog, entry):
    lines = ["Ja\tYes", "Nein\tNo", entry, "Gut\tGood"]
    assert read("a.tsv", "\n".join(lines)) == [tuple(line.split("\t")) for line in lines]
    assert "a.tsv, line 3:" in warnings(caplog)
    assert read("a.tsv", "\n".join([*lines[:2], "", *lines[2:]])) == [("Gut", "Good")]
    assert "a.tsv, line 1:" in warnings(caplog)


def test_codes_beside_the_text_of_each_row_are_no_heading(read):
    links = "1\tdeu\tJa\t2\teng\tYes\n3\tdeu\tNein\t4\teng\tNo\n"
    assert read("a.tsv", links, (3, 6)) == [("Ja", "Yes"), ("Nein", "No")]


def test_a_repeated_heading_is_left_out_in_any_letter_case(read):
    assert read("a.csv", "de,en,Nr\nJa,Yes,1\nDE, EN,No.\nNein,No,2") == [("Ja", "Yes"), ("Nein", "No")]


def test_a_column_of_row_numbers_draws_a_warning(read, caplog):
    read("a.csv", "ID,Bahasa,English\n1,Ya,Yes\n2,Tidak,No", langs=("id", "en"))
    assert "--columns" in warnings(caplog)


def test_json_lines_may_have_an_id_beside_indonesian_and_missing_values(read):
    lines = '{"id": "1", "translation": {"id": "Ya", "en": NaN}}'
    assert read("a.jsonl", lines, langs=("id", "en")) == [("Ya", "")]


@pytest.mark.parametrize("columns", [("draft, 2", "ENGLISH"), (3, 1), ("Draft, 2", 1), (3, "en")])
def test_columns_are_given_by_name_or_number(read, columns):
    assert read("a.csv", 'English,German,"Draft, 2"\nyes,no,ja\n', columns) == [("ja", "yes")]
    lines = '{"English": "yes", "x": 0, "Draft, 2": "ja"}\n{"Draft, 2": "so", "English": "thus"}'
    assert read("a.jsonl", lines, columns) == [("ja", "yes"), ("so", "thus")]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "de,en\nJa,Yes\n,No\n"),
        ("a.txt", "Ja\n"),
        ("a.xlsx", workbook(a=[["Nr", "German"], [1, "Ja"]])),
        ("a.tmx", memory({"en": "No"}, {"de": "Ja"})),
    ],
    ids=["csv", "text", "xlsx", "tmx"],
)
def test_one_language_can_be_read_alone(read, name, content):
    assert read(name, content, langs=("de",)) == [("Ja",)]


@pytest.mark.parametrize(
    "lines",
    [
        ['"Look," she said.\t"Schau!" sagte sie.', '"Ja"\t"Yes"'],
        ["Ja\tYes", '"Ja"\t"Yes"', "Nein\tNo"],
        ['"Es beginnt.\tIt begins.', 'Es endet."\tIt ends.'],
        ['Zoll\t"inch', 'Ja\t"Yes, sir."'],
        ["Ja\tYes", '"Ja\tYes"'],
        ['"Sag ""ja"""\tSay yes', '"Ja", sagte er.\t Yes\r, he said. '],
    ],
)
def test_bare_quotation_marks_stay_text(read, lines):
    assert read("a.tsv", "\n".join(lines) + "\n") == [tuple(line.split("\t")) for line in lines]


def test_all_of_tatoeba_is_split_at_its_tabs_alone(read, public_data):
    content = zipfile.ZipFile(public_data / "tatoeba/deu-eng.zip").read("deu.txt").decode()
    assert read("deu.txt", content, (2, 1)) == [tuple(line.split("\t")[::-1]) for line in content.split("\n")[:-1]]


def test_what_a_table_cannot_settle_is_shown(read, caplog):
    read("a.tsv", 'Yes\tJa\n"No"\tNein\n')
    assert re.search("line 1:.*'Yes'.* de .*'Ja'.* en", caplog.text)
    assert "a.tsv, line 2:" in warnings(caplog)


def test_excel_quotes_just_the_cells_with_a_comma(read):
    assert read("a.txt", 'a\tb\n"a, b"\tc\n' * 3) == [("a", "b"), ("a, b", "c")] * 3


def test_quoting_is_decided_from_a_sample_that_may_end_within_a_cell(read, monkeypatch):
    monkeypatch.setattr(delimited, "QUOTING_SAMPLE_CHARACTERS", 3)
    assert read("a.tsv", '"""a"""\tb\nc\t"d\ne"\n') == [('"a"', "b"), ("c", "d e")]


def test_a_line_break_within_a_cell_becomes_a_space(read):
    rows, expected = [DE_EN, ("a \r\n\nb", "c\n"), ("d", "e")], [("a b", "c"), ("d", "e")]
    assert read("a.csv", saved(rows)) == read("a.tsv", saved(rows, "\t")) == expected
    assert read("a.xlsx", workbook(a=[DE_EN, ("a_x000D_\nb", "c"), rows[2]])) == expected
    assert read("a.jsonl", "\n".join(json.dumps({"de": de, "en": en}) for de, en in rows[1:])) == expected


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


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("row", ["Ja, gern.,Yes please.", "Ja, gern.,Yes please.,", "Hallo Tom.,Hello, Tom."])
def test_a_sentence_that_runs_into_a_spare_column_is_refused(read, separator, row):
    with pytest.raises(InputError, match=r"a\.csv, line 3:"):
        read("a.csv", f"de,en,note\nGut.,Good.,\n{row}\nDanke.,Thanks.,ok".replace(",", separator))


@pytest.mark.parametrize(
    ("rows", "pairs"),
    [
        (["Hund, dog, noun", "gut, good, adjective"], [("Hund", "dog"), ("gut", "good")]),
        (["Gut.,Good., ok ", "Nein.,No.,"], [("Gut.", "Good."), ("Nein.", "No.")]),
        (['"Ja, gern", Yes please, x', "Nein, No, "], [("Ja, gern", "Yes please"), ("Nein", "No")]),
        (["Ja., Yes.,", "Nein.,No.,"], [("Ja.", "Yes."), ("Nein.", "No.")]),
        (['"Ja, gern.", "Yes, please.",', "Nein,No,"], [("Ja, gern.", "Yes, please."), ("Nein", "No")]),
        (["Ja,Yes," + "," * 16_000], [("Ja", "Yes")]),
    ],
)
def test_spaces_and_spare_separators_that_cut_no_sentence_are_harmless(read, rows, pairs):
    assert read("a.csv", "\n".join(["de,en,note", *rows])) == pairs


@pytest.mark.parametrize(
    ("code", "space"),
    [
        *(
            (f"<ph>{text}</ph>", " ")
            for text in (r"\n", r"\t", r"\r\n", "&#10;", r"{\line}", "&lt;/p&gt;", "&amp;#10;")
        ),
        *((f'<ph type="{kind}"/>', " ") for kind in ("lb", "pb", "cb", "x-tab", "x-linebreak")),
        ("&lt;br0/&gt;", " "),
        *((code, "") for code in ("&lt;g0&gt;", "&lt;/f12&gt;", "&lt;x1/&gt;", r"<ph>{\b}</ph>", r"<ph>\noproof</ph>")),
    ],
)
def test_only_a_code_that_is_a_break_separates_words(read, code, space):
    assert read("a.tmx", memory({"de": f"Tor{code}Licht", "en": "&lt;F1&gt;"})) == [(f"Tor{space}Licht", "<F1>")]


def test_a_translation_memory_loses_its_markup_and_keeps_its_text(read):
    bold = '<bpt i="1">&lt;b&gt;</bpt>Ja<ept i="1">&lt;/b&gt;</ept>, <hi>sehr</hi><!-- x --> gut<ph x="2"/>.'
    units = {"de": bold, "en": "Yes<ph>&lt;br/&gt;</ph><![CDATA[a<b]]>"}, {"de": "\n  allein\n"}, {"fr": "seul"}
    assert read("a.tmx", memory(*units)) == [("Ja, sehr gut.", "Yes a<b"), ("allein", "")]


REFUSALS = [
    ("a.tsv", "a\tb\nc\td\te", None, "line 2:"),
    ("a.tsv", "a\tb\nc", None, "line 2:"),
    ("a.csv", 'de,en\n"a\nb",c\nJa, gut,Yes', None, "line 4:"),
    ("a.csv", 'de,en\na,b\n"c,d\ne,f', None, "line 3:"),
    ("a.csv", "a,b;c\nd;e,f", None, "sep="),
    ("a.txt", "Ja, gut\nNein, danke", None, "line 1:"),
    ("a.csv", "Title\nNr,Satz,Foo\n1,a,b", None, "1 'Nr', 2 'Satz', 3 'Foo'.*--columns"),
    ("a.csv", "French,English\na,b", None, "line 1:.*--columns"),
    ("a.csv", "fr,en\na,b", None, "line 1:.*--columns"),
    ("a.csv", "English,French,Source\na,b,c", None, "line 1:.*--columns"),
    ("a.tsv", "de\ten\tJa\tYes\nde\ten\tNein\tNo", None, "3 'Ja', 4 'Yes'.*--columns"),
    ("a.csv", "l1,l2,s1,s2\nde,en,Ja,Yes\nde,en,Nein,No", None, "1 'l1'.*--columns"),
    ("a.jsonl", '{"src_lang": "de", "tgt_lang": "en", "a": "Ja", "b": "Yes"}\n' * 2, None, "--columns"),
    ("a.csv", "de,en\nJa,Yes\nEN,DE\nNo,Nein", None, "line 3:"),
    ("a.csv", "de-CH,de-AT,en\na,b,c", None, "line 1:.*--columns"),
    ("a.csv", "de,en\na,b", ("Satz", "en"), "'Satz'.*--columns"),
    ("a.tsv", "a\tb", (1, 3), "line 1:.*--columns"),
    ("a.tsv", "de\ten\na\tb", (1, 3), "line 1:.*--columns"),
    ("a.tsv", "en\tde\na\tb", (1, 2), "line 1:.*--columns 2,1"),
    ("a.xlsx", workbook(a=PAIRS, b=PAIRS), None, "sheet 'a'.*--columns"),
    ("a.xlsx", workbook(a=[["de"], ["Ja"]]), None, "sheet 'a'"),
    ("a.xlsx", "de,en", None, "xlsx: "),
    ("a.xlsx", edited(workbook(a=PAIRS), ("</sheetData>", "")), None, "sheet 'a'"),
    ("a.xlsx", edited(workbook(a=PAIRS), ("<worksheet", f"{ENTITIES}<worksheet")), None, "EntitiesForbidden"),
    ("a.xlsx", edited(workbook(a=PAIRS), ("<sheetData>", "<sheetData>" + " " * 5_000_000)), None, " 100 "),
    ("a.XLS", "", None, ".xlsx.*.csv"),
    ("a.ods", "", None, ".xlsx.*.csv"),
    ("a.tmx", memory({"fr": "a", "en": "b"}), None, "1 'fr', 2 'en'.*--columns"),
    ("a.tmx", memory({"de": "a & b"}), None, "line 2"),
    ("a.tmx", memory({"de": "&a9;"}, prolog=ENTITIES), None, "entit"),
    ("a.tmx", memory({"de": "&a;"}, prolog='<!DOCTYPE x [<!ENTITY a SYSTEM "a.tmx">]>'), None, "line 2:.*&a;"),
    ("a.tmx", memory({"de": "<hi>" * 300 + "</hi>" * 300}), None, "line 2"),
    ("a.tmx", memory({"de": "a" * (MAX_UNIT_BYTES + 200_000)}), None, "4,194,304"),
    ("a.tmx", memory({"de": "a" * 1_100_000, "en": "b"}), None, "line 2:.*1,048,576"),
    ("a.xml", "<xliff/>", None, "<xliff>"),
    ("a.jsonl", '{"de": "a", "en": "b"}\n{"de": ', None, "line 2:"),
    ("a.jsonl", '{"de": "\\ud83d", "en": "b"}', None, "line 1:"),
    ("a.jsonl", "[" * 5000, None, "line 1:.* 32 "),
    ("a.json", json.dumps([{"de": "a", "en": "b"}], indent=1), None, "line 1:"),
    ("a.csv", "de,en,note\n" + "Ja, gern.,Yes please.\n" * 3, None, "line 2"),
    ("a.csv", "de,en,note\nNur 1,5 Liter.,Only 1.5 litres.", None, "line 2"),
    ("a.jsonl", json.dumps({"de": "a", "en": "b", "vector": [0] * 300_000}), None, "line 1:.*2,000"),
    ("a.jsonl", json.dumps({"de": "a", "en": "b", "spans": [[], {}] * 1_000}), None, "line 1:.*2,000"),
    ("a.jsonl", json.dumps([[0] * 50] * 50), None, "line 1:.*2,000"),
    ("a.jsonl", "\n".join(json.dumps({i: [0] * 1_500}) for i in "ab"), None, "line 2:.*2,000"),
    ("a.csv", "de,en\n" + "0," * 300_000, None, "line 2:.*2,000"),
    ("a.xlsx", workbook(a=[DE_EN, [0] * 2_001]), None, "row 2:.*2,000"),
    ("a.tmx", memory({f"x-{i}": "a" for i in range(2_001)}), None, "line 2:.*2,000"),
    ("a.tsv.gz", gzip.compress((b"a" * 5000 + b"\tb\n") * 2000), None, " 500 "),
]


@pytest.mark.parametrize(("name", "content", "columns", "named"), REFUSALS, ids=[case[3] for case in REFUSALS])
def test_a_file_that_is_ambiguous_damaged_or_past_a_limit_is_refused(read, name, content, columns, named):
    with pytest.raises(InputError) as refused:
        read(name, content, columns)
    assert name in str(refused.value)
    assert re.search(named, str(refused.value))


@pytest.mark.parametrize(
    ("module", "limit", "unit"),
    [(workbooks, "MAX_ROWS", "rows"), (workbooks, "MAX_WORKBOOK_BYTES", "bytes"), (archives, "MAX_MEMBERS", "files")],
)
def test_a_workbook_has_limits(read, monkeypatch, module, limit, unit):
    monkeypatch.setattr(module, limit, 2)
    with pytest.raises(InputError, match=f"a.xlsx.* 2 {unit}"):
        read("a.xlsx", workbook(a=PAIRS))
