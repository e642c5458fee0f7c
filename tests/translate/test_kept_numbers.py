"""Numbers keep their value, and take the target language's form."""

import pytest

from adv_mask_mt.model.profile import Profile, WordFilter
from adv_mask_mt.text.numerals import NumberForm
from tests.translate.conftest import TAUGHT
from tests.translate.scripted import result_of, scripted


@pytest.mark.parametrize(
    ("languages", "forms", "number", "written"),
    [
        (("de", "en"), (), "3,5", "3.5"),
        (("de", "en"), (), "1.200,50", "1,200.50"),
        (("de", "en"), (), "10 000", "10,000"),
        (("de", "en"), (), "3.5", "3.5"),
        (("de", "en"), (), "1,000", "1,000"),
        (("de", "en"), (), "0,000", "0.000"),
        (("de", "en"), (), "-3,5", "-3.5"),
        (("en", "de"), (), "3.25", "3,25"),
        (("de", "en"), (), "٤٥", "45"),
        (("src", "tgt"), (), "3,5", "3,5"),
        (("src", "tgt"), (NumberForm("0", ",", "."), NumberForm("०", ".", ",")), "3,5", "३.५"),
        (("de", "en"), (NumberForm(decimal="."), NumberForm()), "1,200", "1,200"),
    ],
)
def test_a_number_takes_the_target_languages_form(tmp_path, languages, forms, number, written):
    translator = scripted(tmp_path, Profile(numbers=forms) if forms else None, languages)
    assert translator.translate([f"Ein Buch mit {number} Euro."]) == [f"A book with {written} euros."]


@pytest.mark.parametrize(
    ("line", "right"),
    [
        ("a book in 5:30 pm", "ein Buch in 17.30"),
        ("a book in 17:00", "ein Buch in 5"),
        ("a book in 3 pm and 64", "ein Buch in 15.00 und 64"),
        ("a book in 8.30 p.m", "ein Buch in 8.30"),
        ("a book in 14.30", "ein Buch in 14:30"),
        ("a book in 14:30", "ein Buch in 14.30"),
        ("a book in 14:30", "14时30分"),
        ("a book in 03.05.2020", "ein Buch in 5/3/2020"),
        ("a book in 03.05.2020", "2020年5月3日"),
        ("a book in 12", "ein Buch in 12.00"),
        ("a book in Street 3.2", "ein Buch in Straße 3.2"),
        ("a book in Street 3.2", "ein Buch in Straße 3,2"),
        ("a book with 12 500 euros", "ein Buch mit 12.500 Euro"),
        ("a book with 12 500 euros", "ein Buch mit 12500 Euro"),
        ("a book with 3 -5 euros", "ein Buch mit 3 und 5 Euro"),
        ("a book with 1000000000", "ein Buch mit 1000000000"),
        ("a thing", "10.000.000.000"),
    ],
)
def test_another_right_form_of_a_number_is_left_as_the_model_wrote_it(tmp_path, line, right):
    translator = scripted(tmp_path, languages=("en", "de"), text="Street pm")
    translator.engine.beams[line] = [right]
    result = result_of(translator, line)
    assert result.text == right and not {"number", "loop"} & set(result.doubts)


@pytest.mark.parametrize(
    ("line", "right"),
    [
        ("a book 3.11", "ein Buch 3.11"),
        ("a book in 12/25/2020", "ein Buch in 25. Hund 2020"),
        ("a book in 3/5", "ein Buch in 3 und 5"),
        ("a book in 5 km", "ein Buch in 5 Kilometer"),
    ],
)
def test_a_pretrained_model_may_keep_a_version_and_use_words(tmp_path, line, right):
    translator = scripted(tmp_path, languages=("en", "de"), text="/")
    translator.engine.beams[line] = [right]
    assert translator.translate([line]) != [right]
    translator.knowledge.pretrained = True
    assert translator.translate([line]) == [right]


@pytest.mark.parametrize(
    ("line", "written", "expected"),
    [
        ("a book in -5", "ein Buch in 5", "ein Buch in -5"),
        ("a book with 12,500", "ein Buch mit 12,500", "ein Buch mit 12 500"),
        ("a book in 03.05.2020", "ein Buch in 03 05 2020", "ein Buch in 03.05.2020"),
        ("a book with 50 % red", "50 Buch mit ein rot", "50 % Buch mit ein rot"),
        ("a dog (45) reads", "ein Hund liest 45", "ein Hund liest (45)"),
    ],
)
def test_a_number_keeps_its_value_and_its_signs(tmp_path, line, written, expected):
    translator = scripted(tmp_path, Profile(numbers=(NumberForm(), NumberForm("0", ",", " "))), ("en", "de"))
    translator.engine.beams[line.replace(" %", "")] = [written]
    assert translator.translate([line]) == [expected]


@pytest.mark.parametrize("amount", ["500 mg", "20 m²", "50 km/h", "7 µg"])
def test_a_unit_that_the_model_never_learnt_stays_with_its_number(untaught, taught, amount):
    for translator in (untaught, taught):
        assert translator.translate([f"Ein Buch mit {amount} liest."]) == [f"A book with {amount} reads."]


def test_a_unit_that_the_model_learnt_is_left_to_it(tmp_path):
    translator = scripted(tmp_path, Profile(words=(WordFilter.of(["km"]),)))
    translator.engine.beams["Ein Buch mit 5 km"] = ["A book with 5 kilometres"]
    assert translator.translate(["Ein Buch mit 5 km"]) == ["A book with 5 kilometres"]


def test_digits_that_a_model_adds_to_a_hidden_number_are_dropped(tmp_path):
    translator = scripted(tmp_path, TAUGHT)
    translator.engine.beams |= {"Ein Buch mit 64": ["A book"], "Ein Buch mit \x01": ["A book with \x01.5"]}
    assert translator.translate(["Ein Buch mit 64"]) == ["A book with 64"]


def test_codes_and_stand_ins_keep_their_digits_in_a_language_with_others(tmp_path):
    translator = scripted(tmp_path, Profile(numbers=(NumberForm("०"), NumberForm("0"))))
    translator.translate(["Ein Hund sieht 64 A380 und {x}"])
    assert translator.engine.read == ["Ein Hund sieht ६४ A380 und X1"]
