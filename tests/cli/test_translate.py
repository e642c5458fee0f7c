"""`translate` on documents, its sheet for review and its summary, through the real pipeline and a scripted model."""

import csv
import gzip
import json
import sys
from collections import Counter
from itertools import product

import openpyxl
import pytest

from adv_mask_mt.cli.main import main
from adv_mask_mt.text.columns import read_columns
from adv_mask_mt.text.headings import Wanted
from adv_mask_mt.translate.memory import Memory
from tests.translate.scripted import scripted

SURE, UNSURE = "Eine Frau liest ein Buch.", "Qwm zzk plo vrx."
FILM = f"4\n00:00:01,200 --> 00:00:03,900\n{SURE}\n\n5\n00:00:04,500 --> 00:00:07,000\n{UNSURE}\n"


@pytest.fixture(scope="module")
def translator(tmp_path_factory):
    translator = scripted(tmp_path_factory.mktemp("scripted"))
    translator.memory = Memory([("Ein Hund in rot.", "A red dog.")])
    return translator


@pytest.fixture
def command(translator, tmp_path, monkeypatch, capsys):
    def command(flags, status=0):
        assert main(["translate", "model", *flags.split()]) == status
        return capsys.readouterr()

    monkeypatch.setattr("adv_mask_mt.cli.translate.load_translator", lambda *_, **__: translator)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "film.srt").write_text(FILM)
    (tmp_path / "in").write_text(f"{SURE}\n{UNSURE}\n{UNSURE}\n\nEin Hund in rot.\n={UNSURE}\n")
    return command


def test_each_line_says_how_sure_it_is_and_the_end_names_the_doubtful_ones(command, translator):
    printed = command("--input in --json")
    lines = list(map(json.loads, printed.out.splitlines()))
    assert [each["deserves_a_look"] for each in lines] == [False, True, True, False, False, True]
    [[sure], [unsure]] = translator.search([SURE, UNSURE])
    assert (lines[0]["confidence"], lines[0]["doubts"]) == (sure.confidence, [])
    assert (lines[1]["confidence"], tuple(lines[1]["doubts"])) == (unsure.confidence, unsure.doubts)
    assert [number for number, each in enumerate(lines, 1) if each["from_memory"]] == [5]
    assert all(each in printed.err.splitlines()[-1] for each in ("3 of 6", "2-3, 6"))


def test_a_long_summary_is_cut_short_but_counts_all(command, tmp_path):
    (tmp_path / "in").write_text(f"{UNSURE}\n\n" * 50)
    summary = command("--input in").err.splitlines()[-1]
    assert "50 of 100" in summary and "79 and 10 more" in summary


def test_a_document_is_the_same_from_a_file_a_pipe_and_python(command, translator, tmp_path, monkeypatch):
    printed = command("--input film.srt")
    assert printed.out == FILM.replace(SURE, "A woman reads a book.").replace(UNSURE, translator.translate([UNSURE])[0])
    assert "cue 5 at 00:00:04,500" in printed.err and "cue 4" not in printed.err
    (tmp_path / "film.SRT.gz").write_bytes(gzip.compress(FILM.encode()))
    assert command("--input film.SRT.gz").out == printed.out
    with (tmp_path / "film.srt").open() as piped:
        monkeypatch.setattr(sys, "stdin", piped)
        listed = map(json.loads, command("--output a.srt --json").out.splitlines())
    entries = translator.translate_file("film.srt", "b.srt")
    assert (tmp_path / "a.srt").read_text() == (tmp_path / "b.srt").read_text() == printed.out
    assert [(each["place"], each["text"]) for each in listed] == [(each.place, each.translation) for each in entries]


def test_markup_follows_its_word_and_does_not_hide_a_sentence_from_the_memory(command, tmp_path):
    (tmp_path / "a.html").write_text(
        "<p>Eine Frau hat <b>ein Buch</b> <a href=x>gesehen</a>.<p>Ein <i>Hund</i> in rot."
    )
    first, second = command("--input a.html").out.split("<p>")[1:]
    assert first == "A woman has <a href=x>seen</a> <b>a book</b>."
    assert second.replace("<i>", "").replace("</i>", "") == "A red dog." != second


def test_a_sheet_for_review_holds_text_and_once_corrected_is_a_table_of_pairs(command, translator, tmp_path):
    command("--input in --output review.xlsx")
    translator.translate_file("in", "python.xlsx")
    workbook = openpyxl.load_workbook("review.xlsx")
    sheet = workbook.active
    assert list(sheet.values) == list(openpyxl.load_workbook("python.xlsx").active.values)
    assert (sheet["A7"].value, sheet["A7"].data_type) == (f"={UNSURE}", "s")
    [[unsure]] = translator.search([UNSURE])
    assert sheet["C3"].value == pytest.approx(unsure.confidence, abs=0.005)
    assert tuple(line.partition(":")[0] for line in sheet["D3"].value.splitlines()) == unsure.doubts
    assert [cell.value for cell in sheet["E"][1:]] == [None, "check", "check", None, "memory", "check"]
    sheet["B3"] = "Corrected."
    sheet["E4"] = None  # approved as it is. Nobody has seen to row 7.
    workbook.save("review.xlsx")
    with (tmp_path / "review.csv").open("w", newline="") as file:
        csv.writer(file).writerows(sheet.values)
    for name, order in product(("review.xlsx", "review.csv"), (1, -1)):
        rows = read_columns(tmp_path / name, Wanted(("de", "en")[::order]), None, skipped := Counter())
        assert [pair[::order] for pair in rows] == [
            (SURE, "A woman reads a book."),
            (UNSURE, "Corrected."),
            (UNSURE, unsure.text),
            ("Ein Hund in rot.", "A red dog."),
        ]
        assert skipped["unreviewed"] == 1


def test_a_line_too_long_for_a_cell_is_not_cut(command, tmp_path):
    (tmp_path / "in").write_text("\n" + "1" * 40_000)
    assert "line 2" in command("--input in --output review.xlsx", status=2).err
    assert not (tmp_path / "review.xlsx").exists()


@pytest.mark.parametrize(
    ("flags", "named"),
    [
        *((f"--input a.{suffix}", suffix.upper()) for suffix in ("pdf", "DOC", "odt", "pptx")),
        ("--input film.srt --output out.vtt", "out.vtt"),
        ("--input film.srt --output out.xlsx", "out.xlsx"),
        ("--input in --output out.docx", "out.docx"),
        ("--input in --output out.pdf", "PDF"),
        ("--input film.srt --nbest 2", "--nbest"),
        ("--input in --output out.xlsx --json", "--json"),
        ("--input absent.docx --output out.docx", "absent.docx"),
        ("--input film.srt --output film.srt", "film.srt"),
        ("--input film.srt --memory in --output in", "in is"),
    ],
)
def test_what_cannot_be_done_is_refused_by_name_and_writes_nothing(command, tmp_path, flags, named):
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert named in command(flags, status=2).err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
