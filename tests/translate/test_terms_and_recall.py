"""What a glossary and a memory put into a translation."""

from dataclasses import replace
from itertools import product

import pytest

from adv_mask_mt.translate.glossary import Glossary
from tests.translate.conftest import TAUGHT
from tests.translate.scripted import result_of, scripted


def test_a_term_is_left_if_the_model_wrote_it_and_otherwise_put_in(tmp_path):
    for profile, doubts in ((None, ("term",)), (TAUGHT, ())):
        translator = scripted(tmp_path, profile)
        translator.glossary = Glossary([("Hund", "hound"), ("Buch", "book")])
        result = result_of(translator, "Hund sieht ein Buch.")
        assert (result.text, result.doubts) == ("Hound sees a book.", doubts)
        assert all("Buch" in each for each in translator.engine.read)


@pytest.mark.parametrize("term", ["C++", "F&E", "§ 5", "Bo [x]", "Bo’s"])
def test_a_sign_that_the_model_never_saw_hides_no_term(tmp_path, term):
    translator = scripted(tmp_path, TAUGHT)
    translator.glossary = Glossary([(term, "Rex")])
    assert result_of(translator, f"Eine Frau sieht {term} mit Hund.").text == "A woman sees Rex with dog."


@pytest.mark.parametrize(("listed", "typed", "usual"), list(product("'’ʼ", repeat=3)))
def test_a_term_is_found_with_any_apostrophe(tmp_path, listed, typed, usual):
    translator = scripted(tmp_path, replace(TAUGHT, apostrophe=usual), text=f"gibt{usual}s")
    translator.glossary = Glossary([(f"ka{listed}a", "tea")])
    assert result_of(translator, f"Eine Frau sieht ka{typed}a mit Hund.").text == "A woman sees tea with dog."


def test_a_term_with_a_trade_mark_is_found_and_has_it_once(tmp_path):
    translator = scripted(tmp_path, TAUGHT)
    translator.glossary = Glossary([("Bo®", "Rex®"), ("Al™ Plus", "Max™ Pro")])
    assert result_of(translator, "Eine Frau sieht Bo® mit Hund.").text == "A woman sees Rex® with dog."
    text = result_of(translator, "Eine Frau sieht Al™ Plus.").text
    assert text.count("™") == 1 and text.replace("™", "") == "A woman sees Max Pro."


def test_a_short_term_that_only_starts_a_word_is_a_doubt(own):
    own.glossary = Glossary([("Frau", "wom"), ("Buch", "book")])
    assert [result_of(own, line).doubts for line in ("Eine Frau liest.", "Ein Buch liest.")] == [("term",), ()]


def test_a_term_that_opens_a_sentence_gets_its_capital(tmp_path):
    translator = scripted(tmp_path, TAUGHT)
    translator.glossary = Glossary([("Hund", "old Rex"), ("Handy", "iPhone")])
    assert result_of(translator, "(Hund) sieht ein Buch.").text.startswith("(Old Rex)")
    assert result_of(translator, "Handy sieht ein Buch.").text.startswith("iPhone")


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("Ein Hund. Ein Buch.", "Both."),
        ("1. „Ein Hund.“\tEin Hund. Ein Buch.", "1. „My dog.“\tBoth."),
        ("Eine Frau. Ein Hund.", "A woman. My dog."),
        ("Eine Frau. Ein Hund. Ein Buch. Ein Hund.", "A woman. Both. My dog."),
        ("Ein <b>Hund</b>.", "My <b>dog</b>."),
    ],
)
def test_the_memory_is_asked_for_the_line_the_cell_and_the_sentence(own, line, expected):
    own.memory = type("Memory", (), {"lookup": {"Ein Hund. Ein Buch.": "Both.", "Ein Hund.": "My dog."}.get})
    result = result_of(own, line)
    assert result.text == expected and result.sentences[-1].from_memory and result.sentences[-1].confidence == 1
    assert result.from_memory == (not own.engine.read)
