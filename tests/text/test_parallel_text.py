"""Corpora that hold more than their sentences: marks, codes, errors and hidden rows."""

import json
from collections import Counter

import pytest

from adv_mask_mt.cli.main import main
from adv_mask_mt.errors import InputError
from adv_mask_mt.text.headings import Wanted
from adv_mask_mt.text.monolingual_text import find_monolingual
from adv_mask_mt.text.parallel_text import find_text, join_verses
from tests.corpus.helpers import INPUTS, write_pairs

CORPORA = INPUTS / "corpora"
DE_EN = Wanted(("de", "en"))
RANGE = "<range>"


def read(path):
    return list(find_text([CORPORA / path], DE_EN).rows)


@pytest.mark.parametrize(
    ("rows", "joined"),
    [
        ([("a", "A B"), ("b", RANGE), ("c", "C")], [("a b", "A B"), ("c", "C")]),
        ([("a b", "A B"), (RANGE, f"{RANGE} ")], [("a b", "A B")]),
        ([("a b", "A"), (RANGE, "B C"), ("c", RANGE)], [("a b c", "A B C")]),
        ([("", "A B"), ("b", RANGE)], [("", "A B")]),
        ([("a", "A B"), ("", RANGE)], [("", "A B")]),
        ([("a", RANGE), ("b", f"the {RANGE}")], [("a", ""), ("b", f"the {RANGE}")]),
    ],
)
def test_verses_are_joined_on_both_sides(tmp_path, rows, joined):
    skipped = Counter()
    assert list(join_verses(rows, skipped)) == joined
    assert skipped.total() == len(rows) - len(joined)
    (tmp_path / "table.tsv").write_text("\n".join(map("\t".join, [DE_EN.langs, *rows])))
    assert read(tmp_path / "table.tsv") == read(write_pairs(tmp_path / "files", rows)) == joined


def test_a_joined_row_leaves_the_others_their_lines():
    rows = read("verses")
    assert (len(rows), sum(map(all, rows))) == (37, 35)
    assert [row.place.split()[-1] for row in rows[5:7]] == ["6", "8"]


def test_the_codes_of_a_translation_memory_are_removed():
    assert not any("<" in de + en for de, en in read("shortcuts.tmx"))
    assert [de for de, _ in read("breaks.tmx")[:2]] == ["Tor schließen Licht löschen", "Futter Hafer"]


def test_errors_of_formulas_are_empty_in_tables_and_in_lines(tmp_path):
    expected = [("Hund", "dog"), ("Katze", ""), ("Maus", "")]
    lines = write_pairs(tmp_path / "lines", [("Hund", "dog"), ("Katze", "#NV"), ("Maus", "#NAME?")])
    assert read("na.csv") == read(lines) == expected


def test_a_bare_comma_and_pairs_in_a_monolingual_archive_are_refused():
    with pytest.raises(InputError, match=r"bare_comma\.csv, line 3:"):
        read("bare_comma.csv")
    with pytest.raises(InputError, match=r"mono_pairs\.zip: deu\.txt, line 1:.*--columns"):
        list(find_monolingual([CORPORA / "mono_pairs.zip"], DE_EN, 0).rows)


def test_what_a_workbook_hides_is_counted_in_the_report(tmp_path, capsys):
    assert read("hidden.xlsx")[7:] == [("Satz Nummer 7.", "Sentence number 7."), ("25%", "25%"), ("01067", "01067")]
    texts = ["--train", CORPORA / "hidden.xlsx", "--train", CORPORA / "verses", "--valid-size", 1]
    assert main(["prepare", "-s", "de", "-t", "en", *map(str, texts), "--out", str(tmp_path / "data")]) == 0
    skipped = json.loads((tmp_path / "data/manifest.json").read_text())["skipped"]
    assert skipped == {"hidden_sheets": 1, "hidden_rows": 1, "joined_verses": 3}
    assert "hidden sheets 1 hidden rows 1" in " ".join(capsys.readouterr().out.split())
