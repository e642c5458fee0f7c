"""Saving corrections, and using them."""

import csv
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from adv_mask_mt.errors import InputError
from adv_mask_mt.text.headings import Wanted
from adv_mask_mt.text.parallel_text import find_text
from adv_mask_mt.translate.serving.corrections import Corrections
from adv_mask_mt.translate.team import Team, read_pairs

LANGUAGES = ("de", "en")
AWKWARD = ["=1+1", "- Ja, gern.", "+49 30", "@SUM(A1)", "'=a", '"Ja"', '"=1', "a;=1+1;b,-2", "#N/A", "de", "ᏣᎳᎩ\u00a0!"]


def saved(path):
    return list(read_pairs(path, LANGUAGES))


def test_a_correction_is_used_at_once_and_after_a_restart(serve, tmp_path):
    path = tmp_path / "team.csv"
    served = serve(memory=[("das tor", "the goal")], corrections=path)
    assert served.ask(None, method="GET", path="/frontend/settings").json["suggestions"]
    for wording in ("a gate", "the gate"):
        assert served.suggest("das tor\r\n\r\neins\tzwei", f"{wording}\none\ttwo").json == {"success": True}
    for each in (served, serve(memory=[("das tor", "the goal")], corrections=path)):
        answer = each.ask({"q": ["das  tor", "zwei", "das tor!"], "sentences": True}).json
        assert answer["translatedText"] == ["the gate", "two", "DAS TOR!"]
        assert answer["fromMemory"] == [True, True, False]
        assert answer["sentences"][2][0]["match"]["translation"] == "the gate"


@pytest.mark.parametrize("name", ["team.csv", "team.tsv"])
def test_text_reads_back_exactly_and_is_no_formula_whatever_separator_a_spreadsheet_expects(tmp_path, name):
    pairs = [("x;German;English;y", "en"), ("en", "de"), *zip(AWKWARD, reversed(AWKWARD), strict=True)]
    for pair in pairs:
        Corrections(tmp_path / name, LANGUAGES).save([pair])
    assert saved(tmp_path / name) == pairs
    lines = (tmp_path / name).read_text("utf-8-sig").splitlines()
    cells = [cell for separator in ",;\t" for row in csv.reader(lines, delimiter=separator) for cell in row]
    assert not [cell for cell in cells if cell.lstrip().startswith(tuple("=+-@"))]


def test_people_who_save_at_once_on_two_servers_lose_nothing(serve, tmp_path):
    servers = [serve(corrections=tmp_path / "team.csv") for _ in range(2)]
    pairs = [(f"satz {number}", f"sentence {number}") for number in range(40)]
    with ThreadPoolExecutor(16) as pool:
        statuses = pool.map(lambda server, pair: server.suggest(*pair).status, servers * 20, pairs)
        assert set(statuses) == {200}
    assert sorted(saved(tmp_path / "team.csv")) == sorted(pairs)


def test_a_failed_save_is_reported_and_leaves_the_file_whole(serve, tmp_path, monkeypatch):
    served = serve(corrections=tmp_path / "team.csv")
    served.suggest("eins", "one")
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", lambda _: os.close(-1))
        assert served.suggest("zwei", "two").status == 503
    assert served.ask({"q": "zwei"}).json["translatedText"] == "ZWEI"
    served.suggest("drei", "three")
    assert saved(tmp_path / "team.csv") == [("eins", "one"), ("drei", "three")]


def test_what_a_spreadsheet_saved_meanwhile_is_kept(tmp_path):
    corrections = Corrections(path := tmp_path / "team.csv", LANGUAGES)
    corrections.save([("eins", "one")])
    path.write_text("Checked\n\nEnglish;Note;German\nOne, then;by hand;eins")
    corrections.save([("zwei; drei", "two, three")])
    assert saved(path) == [("eins", "One, then"), ("zwei; drei", "two, three")]
    assert "by hand" in path.read_text() and "Checked" in path.read_text()


@pytest.mark.parametrize("name", ["team.csv", "team.tsv"])
def test_a_withdrawn_translation_is_kept_but_is_no_pair(tmp_path, name):
    (path := tmp_path / name).write_text("en,de,\ngoal,- das  Tor,unnamed\none,eins,\n")
    for wording in ("a gate", "the gate"):
        Corrections(path, LANGUAGES).save([("- das Tor", "first"), ("- das Tor", wording)])
    rows = find_text([path], Wanted(LANGUAGES)).rows  # as `prepare` reads it
    assert [row for row in rows if all(row)] == [("eins", "one"), ("- das Tor", "the gate")]
    assert all(text in path.read_text() for text in ("goal", "a gate", "unnamed"))


def test_a_correction_that_looks_like_the_mark_of_a_joined_verse_changes_no_other(tmp_path):
    Corrections(path := tmp_path / "team.csv", LANGUAGES).save([("eins", "one"), ("<range>", "<span>")])
    memory = Team.read(LANGUAGES, path, None).memory
    assert (memory.lookup("eins"), memory.lookup("<range>")) == ("one", "<span>")


def test_saving_does_not_hide_a_row_that_an_editor_broke(tmp_path):
    corrections = Corrections(path := tmp_path / "team.csv", LANGUAGES)
    path.write_text(broken := "de,en\neins,one\nJa, gern,Yes\n")
    with pytest.raises(InputError, match="line 3"):
        corrections.save([("eins", "a")])
    assert path.read_text() == broken


def test_a_file_that_cannot_take_corrections_is_refused_untouched(tmp_path):
    files = {"other.csv": "French,Italian\noui,sì\n", "book.xlsx": "PK", "locked.csv": "de,en\n"}
    for name, content in files.items():
        (tmp_path / name).write_text(content)
    (tmp_path / "locked.csv").chmod(0o444)
    for name in [*files, "nowhere/team.csv"]:
        with pytest.raises(InputError, match=name):
            Corrections(tmp_path / name, LANGUAGES)
    assert {name: (tmp_path / name).read_text() for name in files} == files


def test_a_wrong_correction_is_refused(serve, tmp_path):
    served = serve(corrections=tmp_path / "team.csv")
    for fields in [{"s": " "}, {"q": ""}, {"q": "a\nb"}, {"s": "a\0"}, {"s": "\ud83d"}, {"q": ["a"]}, {"target": "fr"}]:
        assert served.ask({"q": "a", "s": "b"} | fields, path="/suggest").status == 400
    assert served.suggest("a", "b" * 20_001).status == 413
    assert saved(tmp_path / "team.csv") == []
    assert serve().suggest("a", "b").status == 403


@pytest.mark.parametrize(
    ("origin", "host", "may"),
    [
        ("http://127.0.0.1:5000", "127.0.0.1:5000", True),
        ("http://office:5000", "office:5000", True),
        ("https://tool.example", "127.0.0.1:5000", True),
        ("moz-extension://a1", "127.0.0.1:5000", True),
        ("https://other.example", "127.0.0.1:5000", False),
        ("http://other.example:5000", "other.example:5000", False),  # its name was pointed at the server
        ("http://localhost:3000", "localhost:5000", False),
        ("null", "127.0.0.1:5000", False),
    ],
)
def test_a_page_that_may_translate_may_not_therefore_save_or_search(serve, tmp_path, origin, host, may):
    options = {"origins": ["*", "https://tool.example"], "loopback": False, "corrections": tmp_path / "team.csv"}
    served, headers = serve(memory=[("das tor", "the gate")], **options), {"Origin": origin, "Host": host}
    assert served.suggest("eins", "one", headers).status == (200 if may else 403)
    assert saved(tmp_path / "team.csv") == [("eins", "one")] * may
    [sentence] = served.ask({"q": "das tor!", "sentences": True}, headers).json["sentences"]
    assert bool(sentence["match"]) == may
