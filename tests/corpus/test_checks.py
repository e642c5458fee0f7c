import random
import re

import openpyxl
import pytest

from adv_mask_mt.corpus import shards
from adv_mask_mt.corpus.synthetic import sentence_pairs
from tests.corpus.helpers import INPUTS, figures, lines_of, stored_text, write_pairs

CORPORA = INPUTS / "corpora"
DE_EN = ("-s", "de", "-t", "en")
PAIRS = sentence_pairs(600)
IN_ANOTHER_SCRIPT = [(de, "".join(chr(0x4E00 + ord(char)) for char in en[::2])) for de, en in PAIRS]


def swapped(pairs, start, end):
    return [pair[::-1] if start <= i < end else pair for i, pair in enumerate(pairs)]


def shifted(pairs, start, end, offset):
    return [(de, pairs[(i + offset) % len(pairs)][1] if start <= i < end else en) for i, (de, en) in enumerate(pairs)]


def place(result):
    """The first file's name, and the line or row, that a refusal starts with."""
    assert "--no-check-pairs" in result.messages
    name, number = re.search(r"error: \S*/([^/\s,]+).*?, (?:line|row) (\d+):", result.messages).groups()
    return name, int(number)


@pytest.fixture
def check(prepare, tmp_path):
    def run(pairs, *flags, **options):
        return prepare(*DE_EN, "--train", write_pairs(tmp_path / "text", pairs), "--valid-size", 1, *flags, **options)

    return run


@pytest.mark.parametrize("names", [("good", "swapped"), ("swapped", "good")])
def test_the_swapped_one_of_two_files_is_named(prepare, names):
    flags = [*DE_EN, "--train", CORPORA / names[0], "--train", CORPORA / names[1], "--valid", CORPORA / "dev"]
    assert place(prepare(*flags, refused=True)) == ("swapped.de", 1)
    assert figures(prepare(*flags, "--no-check-pairs").data)["train"]["read"] == 300


@pytest.mark.parametrize("pairs", [PAIRS, IN_ANOTHER_SCRIPT])
@pytest.mark.parametrize(("start", "end"), [(0, 30), (200, 210), (350, 600)])
def test_a_swapped_stretch_is_refused_at_its_first_line(check, pairs, start, end):
    assert place(check(swapped(pairs, start, end), refused=True)) == ("text.de", start + 1)


def test_a_spreadsheet_names_its_row(prepare, tmp_path):
    book = openpyxl.Workbook()
    for row in [("Phrases",), ("German", "English"), ("Leer", None), (), *swapped(PAIRS[:60], 40, 55)]:
        book.active.append(row)
    book.save(tmp_path / "book.xlsx")
    result = prepare(*DE_EN, "--train", tmp_path / "book.xlsx", "--valid-size", 1, refused=True)
    assert place(result) == ("book.xlsx", 45)


def test_the_shifted_corpus_is_refused_near_line_21(prepare):
    name, line = place(prepare(*DE_EN, "--train", CORPORA / "shifted", "--valid", CORPORA / "dev", refused=True))
    assert (name, line) == ("shifted.de", pytest.approx(21, abs=1))


@pytest.mark.parametrize("pairs", [PAIRS, IN_ANOTHER_SCRIPT])
@pytest.mark.parametrize(("start", "end", "offset"), [(0, 600, 1), (500, 600, -1), (290, 340, 2), (100, 160, -5)])
def test_a_shift_is_refused_near_its_start_even_between_shards(check, monkeypatch, pairs, start, end, offset):
    monkeypatch.setattr(shards, "SHARD_PAIRS", 300)
    result = check(shifted(pairs, start, end, offset), refused=True)
    assert place(result) == ("text.de", pytest.approx(start + 1, abs=6))


@pytest.mark.parametrize("flag", ["--valid", "--test"])
@pytest.mark.parametrize("held_out", [swapped(PAIRS[500:], 0, 100), shifted(PAIRS[500:], 0, 100, 1)])
def test_validation_and_test_files_are_checked_too(prepare, tmp_path, flag, held_out):
    flags = ["--train", write_pairs(tmp_path / "train", PAIRS[:500]), flag, write_pairs(tmp_path / "held", held_out)]
    other = "--test-size" if flag == "--valid" else "--valid-size"
    assert place(prepare(*DE_EN, *flags, other, 1, refused=True))[0] == "held.de"


def test_a_slight_shift_in_a_test_set_is_named_but_not_refused(check, tmp_path):
    test = write_pairs(tmp_path / "held", shifted(sentence_pairs(3000, seed=2), 1000, 1040, 1))
    assert re.search(r"held\.en, line (99|100)\d", check(PAIRS, "--test", test).messages)


def test_copies_are_dropped_and_counted(prepare):
    flags = (*DE_EN, "--train", CORPORA / "copied", "--valid", CORPORA / "dev")
    data = prepare(*flags).data
    pairs = zip(lines_of(CORPORA / "copied.de"), lines_of(CORPORA / "copied.en"), strict=True)
    assert stored_text(data, "train") == [(de, en) for de, en in pairs if de != en]
    assert figures(data)["train"]["dropped"]["copied"] == 60
    assert figures(prepare(*flags, "--no-check-pairs").data)["train"]["kept"] == 300


def test_names_and_numbers_are_no_copies_but_a_sentence_of_any_script_is(check):
    kept = [(same, same) for same in ("Hotel", "Anna!", "New York", "1 2 3 4", "* * *", "北京")]
    copies = [("Go away.", "Go away."), ("Er ist hier.", "er ist hier"), ("我们今天去学校", "我们今天去学校")]
    assert figures(check(PAIRS[:60] + kept + copies).data)["train"]["dropped"]["copied"] == len(copies)


def test_a_run_of_copies_is_dropped_even_between_close_languages(check):
    pairs = [(de, de if 200 <= i < 260 or i % 50 == 25 else de.replace("e", "ä", 1)) for i, (de, _) in enumerate(PAIRS)]
    assert figures(check(pairs).data)["train"]["dropped"]["copied"] == 60


def test_the_same_text_on_both_sides_leaves_nothing(check):
    assert "text.en:" in check([("Ja", "Ja")] + [(de, de) for de, _ in PAIRS], refused=True).messages


def sound_corpora():
    rng = random.Random(0)
    words = sorted("".join(rng.choices("aeioubdgklmnprst", k=rng.randint(3, 9))) for _ in range(1200))
    return {
        "close languages": [(de, de.replace("ß", "ss").replace("Katze", "Chatz")) for de, _ in PAIRS],
        "a sorted word list": [(word, word if i % 9 == 0 else rng.choice(words)) for i, word in enumerate(words[::2])],
        "sorted by length": sorted(PAIRS, key=lambda pair: len(pair[0])),
        "repeats": PAIRS[:7] * 80,
        "several translations": [(de, f"{start}{en}") for de, en in PAIRS[:200] for start in ("", "So ", "Well, ")],
    }


@pytest.mark.parametrize("name", sound_corpora())
def test_sound_text_loses_no_pair(check, name):
    assert figures(check(sound_corpora()[name]).data)["train"]["dropped"]["copied"] == 0


@pytest.mark.system
@pytest.mark.parametrize(
    ("langs", "folder", "train", "valid"),
    [
        ("en fur", "nllb_seed", "train", "test"),
        ("es hch", "americasnlp", "train", "dev"),
        ("chr en", "chren", "train", "dev"),
        ("de en", "iwslt14/tok", "valid", "test"),
    ],
)
def test_public_corpora_pass(prepare, public_data, langs, folder, train, valid):
    source, target = langs.split()
    splits = "--train", public_data / folder / train, "--valid", public_data / folder / valid
    counts = figures(prepare("-s", source, "-t", target, *splits).data)["train"]
    assert counts["dropped"]["copied"] < 0.005 * counts["read"]
