"""Tables as people save them, in every format."""

import csv
import gzip
import json
import re
import zipfile

import pytest

from adv_mask_mt.errors import InputError
from adv_mask_mt.text import delimited
from tests.text.saved_tables import DE_EN, PAIRS, edited, memory, saved, warnings, workbook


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
