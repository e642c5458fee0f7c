"""A name that a model half copies into another script. The text is synthetic."""

from dataclasses import replace

import pytest

from tests.translate.conftest import TAUGHT
from tests.translate.scripted import result_of, scripted

SOURCE = "Hund sieht Velmstadt."


def into_cyrillic(folder, beams, **changes):
    profile = replace(TAUGHT, **{"script": "CYRILLIC", "two_scripts": True} | changes)
    translator = scripted(folder, profile, ("de", "ru"), text="пёс видит Вельмштадт")
    translator.engine.beams |= beams
    return translator


@pytest.mark.parametrize("garbled", ["Velmst", "Velmsdt", "Velmштадт", "Вельмstadt"])
def test_a_garbled_copy_is_searched_again_and_comes_out_whole(tmp_path, garbled):
    result = result_of(into_cyrillic(tmp_path, {SOURCE: [f"пёс видит {garbled}."]}), SOURCE)
    assert result.text == "dog sees Velmstadt."


def test_a_model_with_no_placeholders_takes_the_whole_copy_from_its_beam(tmp_path):
    beam = ["пёс видит Velmst.", "пёс видит.", "пёс видит Velmstadt."]
    assert into_cyrillic(tmp_path, {SOURCE: beam}, placeholders=False).translate([SOURCE]) == beam[2:]


@pytest.mark.parametrize("written", ["Вельмштадт", "Velmstadt", "Velmstadtе", "Hund", "UK"])
def test_a_respelt_name_a_whole_copy_and_another_word_stay(tmp_path, written):
    translator = into_cyrillic(tmp_path, {SOURCE: [f"пёс видит {written}."]})
    assert (translator.translate([SOURCE]), translator.engine.read) == ([f"пёс видит {written}."], [SOURCE])


def test_a_garbled_word_that_stands_alone_is_copied(tmp_path):
    assert into_cyrillic(tmp_path, {"Velmstadt": ["Velms"]}).translate(["Velmstadt"]) == ["Velmstadt"]


def test_a_like_word_is_a_translation_where_both_languages_have_one_script(tmp_path):
    translator = scripted(tmp_path, TAUGHT)
    translator.engine.beams["Hund sieht modernes."] = ["dog sees modern."]
    assert translator.translate(["Hund sieht modernes."]) == ["dog sees modern."]
