"""The memory, its close matches, and the tables that it is read from and packed into. The sentences are synthetic."""

import random
import unicodedata
from pathlib import Path

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from adv_mask_mt.errors import InputError
from adv_mask_mt.translate.matches import Matcher
from adv_mask_mt.translate.memory import Memory
from adv_mask_mt.translate.team import MEMORY_FILE, Team, one_line, read_pairs

TABLES = Path(__file__).parents[1] / "fixtures" / "inputs" / "tables"
LANGUAGES = ("de", "en")


@pytest.mark.parametrize(
    ("stored", "typed"),
    [
        ("Die Tür ist zu.", "  Die\u00a0Tür   ist\tzu . "),
        ("Die Tür ist zu.", unicodedata.normalize("NFD", "Die Tür ist zu.")),
        ("Das Fahrrad fehlt.", "Das Fahr\u00adrad\u200b fehlt."),
        ("Ça va\u202f?", "Ça va?"),
        ("门 关 了 。", "门关了。"),
    ],
)
def test_spacing_hides_no_sentence(stored, typed):
    assert Memory([(stored, "found")]).lookup(typed) == Memory([(typed, "found")]).lookup(stored) == "found"


def test_a_space_that_changes_the_meaning_counts_and_a_later_row_wins():
    texts = ["Wach stube", "Wachstube", "Nimm 1, 5", "Nimm 1,5", "wachstube"]
    memory = Memory([("Wach  stube", "earlier"), *((text, str(number)) for number, text in enumerate(texts))])
    assert [memory.lookup(text) for text in texts] == list("01234") and len(list(memory)) == 5
    assert memory.lookup("Wachs tube") is None


@pytest.mark.parametrize("name", ["semicolon.csv", "title_row.tsv", "memory.tmx", "nested.jsonl", "workbook.xlsx"])
def test_every_table_gives_the_pairs_of_the_aligned_files(name):
    expected = list(read_pairs(TABLES / "clean", LANGUAGES))
    memory = Team.read(LANGUAGES, TABLES / name, None).memory
    assert len(expected) == 12 and [(source, memory.lookup(source)) for source, _ in expected] == expected


def test_a_later_table_wins_and_a_row_with_no_translation_does_not(tmp_path):
    (tmp_path / "old.tsv").write_text("Tor\tgoal\nTür\tdoor\n")
    (tmp_path / "new.csv").write_text("English,German\ngate,Tor\n,Tür\n")
    memory = Team.read(LANGUAGES, [tmp_path / "old.tsv", str(tmp_path / "new.csv")], None).memory
    assert dict(memory) == {"Tor": "gate", "Tür": "door"}
    with pytest.raises(InputError, match=r"missing\.csv"):
        Team.read(LANGUAGES, None, tmp_path / "missing.csv")


@pytest.mark.parametrize(
    ("content", "advice"),
    [
        (b"Nr,Satz,Foo\n1,a,b", "de and en"),
        (b"de-CH,de-AT,en\na,b,c", "de and en"),
        (b"l1,l2,s1,s2\nde,en,Ja,Yes\nde,en,Nein,No", "de and en"),
        ("de,en\nTür,door".encode("cp1252"), "as UTF-8"),
        ("de,en\nTor,gate".encode("utf-16-le"), "as UTF-8"),
    ],
)
def test_a_refusal_advises_no_flag_of_prepare(tmp_path, content, advice):
    (tmp_path / "team.csv").write_bytes(content)
    with pytest.raises(InputError, match=rf"team\.csv.*{advice}") as refusal:
        Team.read(LANGUAGES, tmp_path / "team.csv", None)
    assert " --" not in str(refusal.value)


AWKWARD = [*"=+-@#'\",;|\u2060\ufeff\u00a0 aé1", "de", "en", "German", "English", "#N/A", "sep=;"]
texts = st.lists(st.sampled_from(AWKWARD), min_size=1, max_size=5).map("".join).map(one_line).filter(bool)


@settings(deadline=None, max_examples=60)
@given(st.lists(st.tuples(texts, texts), min_size=1, max_size=4))
@example([("de", "en"), ("en", "de"), ("#N/A", "x;German;English;y")])
def test_a_packed_table_reads_back_unchanged(tmp_path_factory, pairs):
    folder, team = tmp_path_factory.mktemp("export"), Team.read(LANGUAGES, None, None)
    team.memory.add(pairs)
    team.pack(folder)
    assert [path.name for path in folder.iterdir()] == [MEMORY_FILE]
    assert list(read_pairs(folder / MEMORY_FILE, LANGUAGES)) == list(team.memory)


@pytest.mark.parametrize(("letters", "space"), [("abdeghiklmnorstu", " "), ("门关了我你他们在有这个上来到时大", "")])
def test_the_closest_of_many_pairs_is_found(letters, space):
    draw = random.Random(0)
    words = ["".join(draw.choices(letters, k=draw.randint(2, 7))) for _ in range(300)]
    sentences = [draw.choices(words, k=draw.randint(8, 20)) for _ in range(5000)]
    matcher = Matcher((space.join(each), str(number)) for number, each in enumerate(sentences))
    for number in range(0, 5000, 100):
        match = matcher.closest(space.join([*sentences[number][:3], "neu", *sentences[number][4:]]))
        assert match.translation == str(number) and 0.75 <= match.similarity < 1
    assert matcher.closest(space.join(draw.choices(words, k=12))) is None


def test_an_added_pair_wins_over_the_one_that_it_corrects():
    assert Matcher([]).closest("Die Tür ist zu.") is None
    matcher = Matcher([("Die Tür ist zu.", "first")])
    matcher.add([("Die Tür ist zu.", "second"), ("Die Tür ist zu.", "third")])
    assert matcher.closest("die Tür war zu.").translation == "third"
