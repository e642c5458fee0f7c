"""Paragraphs, n-best lists and odd characters, through a real tokeniser and an engine that copies."""

import json
import os
import sys
from collections import Counter

import pytest

import adv_mask_mt
from adv_mask_mt.cli.main import main
from adv_mask_mt.errors import InputError
from adv_mask_mt.model.vocabulary import Vocabulary
from adv_mask_mt.text.codec import Codec
from adv_mask_mt.text.subwords import SCHEMES
from adv_mask_mt.translate.engine import Candidate
from adv_mask_mt.translate.translator import WINDOW, Translator
from tests.corpus.helpers import INPUTS

PARAGRAPHS = INPUTS / "documents" / "paragraphs.de"
TRAINING = PARAGRAPHS.read_text(encoding="utf-8") + " sieht schreibt - 1234567"


class Copying:
    """The k-th hypothesis lacks the source's last k pieces, and scores minus its source's length, less k."""

    max_source_length = 200

    def __init__(self):
        self.sources = []

    def search(self, sources, nbest):
        self.sources += sources
        for index, source in reversed(list(enumerate(sources))):
            ranks = range(min(nbest, len(source)))
            yield index, [Candidate(source[: len(source) - k], -float(len(source) + k)) for k in ranks]


def make_translator(folder, scheme="sentencepiece", target="en"):
    codec = Codec("de", target, None, SCHEMES[scheme].learn(Counter(TRAINING.replace(".", " .").split() * 2), 1000))
    codec.save(folder)
    counts = dict.fromkeys(codec.subwords.inventory, 0) | Counter(codec.encode_source(TRAINING))
    (folder / "dict.de.txt").write_text("".join(f"{piece} {n}\n" for piece, n in counts.items()), encoding="utf-8")
    return Translator(Copying(), Vocabulary(folder), "a copier", ("de", target))


@pytest.fixture
def translator(tmp_path):
    return make_translator(tmp_path)


@pytest.fixture
def warnings(monkeypatch):
    found = []
    monkeypatch.setattr("adv_mask_mt.translate.translator.logger.warning", found.append)
    return found


@pytest.mark.parametrize(("options", "sources"), [({}, 5), ({"split": False}, 2), ({"tokenized": True}, 2)])
def test_each_sentence_is_translated_alone_and_joined_again(translator, warnings, options, sources):
    lines = PARAGRAPHS.read_text(encoding="utf-8").splitlines()
    assert translator.translate(lines, **options) == lines
    assert len(translator.engine.sources) == sources and not warnings


def test_chinese_is_joined_without_spaces(tmp_path):
    assert make_translator(tmp_path, target="zh-TW").translate(["Ein Hund. Ein Buch."]) == ["Ein Hund.Ein Buch."]


def test_the_kth_translation_of_a_line_joins_the_kth_of_its_sentences(translator):
    [several, blank] = translator.search(["Ein Hund liest Buch. Ein Hund läuft", " "], nbest=4)
    assert list(map(len, translator.engine.sources)) == [5, 3]
    assert several == [
        ("Ein Hund liest Buch. Ein Hund läuft", -(6 * 5 + 4 * 3) / 10),
        ("Ein Hund liest Buch Ein Hund", -(6 * 6 + 4 * 4) / 10),
        ("Ein Hund liest Ein", -(6 * 7 + 4 * 5) / 10),
        ("Ein Hund Ein", -(6 * 8 + 4 * 5) / 10),  # the second sentence has no fourth
    ]
    assert blank == [adv_mask_mt.Hypothesis(text="", score=0.0)]
    with pytest.raises(InputError, match="1 or more"):
        translator.search(["Ein Hund"], nbest=0)


def test_a_line_with_nothing_visible_is_blank(translator):
    assert translator.translate(["\u200b", "\ufeff \u200f", "\xad\x1a"]) == [""] * 3
    assert not translator.engine.sources


def test_a_paragraph_longer_than_the_model_takes_is_whole_and_draws_a_warning(translator, warnings):
    line = " ".join(["Ein Hund liest ein Buch."] * 50)
    assert translator.translate(["", line]) == ["", line]
    assert len(warnings) == 1 and "line 2 has 300 subwords" in warnings[0] and "sentence by sentence" in warnings[0]


@pytest.fixture
def command(translator, tmp_path, monkeypatch, capsys):
    def command(*flags, status=0):
        assert main(["translate", "model", *map(str, flags)]) == status
        return capsys.readouterr()

    monkeypatch.setattr("adv_mask_mt.cli.translate.load_translator", lambda *_, **__: translator)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in").write_text("Ein Hund\n\nEin Buch. Ein Mädchen\n", encoding="utf-8")
    return command


def test_the_command_writes_what_python_returns(command, translator, tmp_path):
    expected = translator.search((tmp_path / "in").read_text(encoding="utf-8").splitlines(), nbest=2)
    printed = map(json.loads, command("--input", "in", "--json", "--nbest", 2).out.splitlines())
    assert [each["translations"] for each in printed] == [[each._asdict() for each in line] for line in expected]
    assert command("--input", "in", "--nbest", 2, "--no-split").out.splitlines() == [
        *("1\t-2.0000\tEin Hund", "1\t-3.0000\tEin", "2\t0.0000\t"),
        *("3\t-5.0000\tEin Buch. Ein Mädchen", "3\t-6.0000\tEin Buch. Ein"),
    ]


def test_the_output_file_is_whole_or_as_it_was(command, translator, tmp_path):
    (tmp_path / "link").symlink_to("out")
    assert command("--input", "in", "--output", "link").out == ""
    assert (tmp_path / "out").read_bytes() == (tmp_path / "in").read_bytes()
    (tmp_path / "long").write_text("Ein Hund\n" * WINDOW + "Ein Buch\n")
    search = translator.engine.search

    def interrupted(sources, *options):
        if len(sources) < WINDOW:
            raise KeyboardInterrupt
        return search(sources, *options)

    translator.engine.search = interrupted
    command("--input", "long", "--output", "out", status=130)
    assert (tmp_path / "out").read_bytes() == (tmp_path / "in").read_bytes()
    assert not list(tmp_path.glob(".*"))


def test_the_output_is_never_the_input(command, tmp_path, monkeypatch):
    before = (tmp_path / "in").read_bytes()
    os.link("in", "alias")
    assert "error: alias " in command("--input", "in", "--output", "alias", status=2).err
    with (tmp_path / "in").open() as redirected:
        monkeypatch.setattr(sys, "stdin", redirected)
        assert "error: in " in command("--output", "in", status=2).err
    assert (tmp_path / "in").read_bytes() == before
    assert "absent/out" in command("--input", "in", "--output", "absent/out", status=2).err
    assert "error: . " in command("--input", "in", "--output", ".", status=2).err


def test_the_output_replaces_nothing_of_any_model(command, tmp_path):
    for name in ("model/export.json", "run/vocabulary/dict.de.txt", "run/checkpoints/a.pt", "scratch/log", "notes"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("kept")
    links = {"alias": "model/export.json", "run/logs": "scratch", "model/out": "notes", "model/new": "absent"}
    for name, target in links.items():
        (tmp_path / name).symlink_to(tmp_path / target)
    for name in ("model/export.json", "alias", "run/vocabulary/dict.de.txt", "scratch/log", "model/out"):
        assert name in command("run/checkpoints/a.pt", "--input", "in", "--output", name, status=2).err
        assert (tmp_path / name).read_text() == "kept"
    command("--input", "in", "--output", "model/new", status=2)
    command("--input", "in", "--output", "model/hypotheses")
    assert (tmp_path / "model/hypotheses").exists() and not (tmp_path / "absent").exists()


def test_a_terminal_shows_the_progress_and_a_log_does_not(command, monkeypatch):
    assert "0/3" not in command("--input", "in").err
    monkeypatch.setattr(type(sys.stderr), "isatty", lambda _: True, raising=False)
    assert "0/3" in command("--input", "in").err


def test_a_text_named_like_a_second_model_points_to_the_flag(command):
    assert "--input" in command("in", status=2).err
