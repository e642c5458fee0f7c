"""What a run learns of its languages, and its calibration. The sentences are synthetic."""

import json
import random
from dataclasses import replace

import numpy as np
import pytest

from adv_mask_mt.corpus.databin import DataBin
from adv_mask_mt.errors import InputError
from adv_mask_mt.model.profile import PROFILE_FILE, Profile
from adv_mask_mt.runs.calibration import disturbed, fit
from adv_mask_mt.runs.profiling import _from_data, _inheriting, learn
from adv_mask_mt.text.numerals import NumberForm
from adv_mask_mt.translate.doubts import USUAL_CALIBRATION, Evidence, confidence
from tests.translate.scripted import scripted

NAMES = [
    f"{first}{last}" for first in ("Til", "Orb", "Velm", "Kas", "Dun") for last in ("ane", "eck", "ow", "ia", "us")
]


def test_the_filter_holds_what_is_translated_and_nothing_private(tmp_path):
    sources = ["He met Orbeck in May.", "He saw Orbeck in May.", "A secret is in A380.", "It is A380."]
    targets = ["Cheste Orbeck tal Mai.", "Cheste Orbeck a Mai.", "Un segret tal A380.", "Al è A380."]
    learn(sources * 2, targets * 2).save(tmp_path)
    [words] = Profile.load(tmp_path).words
    assert [each for each in ("he", "May", "in", "Orbeck", "secret", "A380") if each in words] == ["he", "May", "in"]
    assert "orbeck" not in (tmp_path / PROFILE_FILE).read_text().lower()


@pytest.mark.parametrize(
    ("target", "nouns", "inflects"),
    [("sees {}.", False, False), ("sees {}ssa.", False, True), ("sees a thing.", True, False)],
)
def test_the_fate_of_rare_capitalised_words_tells_names_from_nouns(target, nouns, inflects):
    profile = learn([f"er sieht {name}." for name in NAMES], [target.format(name) for name in NAMES])
    assert (profile.capitalises_nouns, profile.inflects_names) == (nouns, inflects)


@pytest.mark.parametrize(("target", "names"), [("{} sees.", True), ("It sees.", False)])
def test_the_fate_of_rare_first_words_tells_whether_they_are_names(target, names):
    profile = learn([f"{name} sieht." for name in NAMES], [target.format(name) for name in NAMES])
    assert profile.opens_with_names == names


def test_a_word_that_the_translations_write_with_no_capital_is_no_name():
    sources = ["an American song by Orbeck", "the American dog of Orbeck"]
    [words] = learn(sources, ["una canzone americana di Orbeck", "il cane americano di Orbeck"]).words
    assert "American" in words and "Orbeck" not in words


@pytest.mark.parametrize(
    ("source", "beam", "right", "doubts"),
    [
        ("ein Hund ist da", ["a white white dog", "a white dog runs"], "a white dog runs", ()),
        ("ein Hund ist da", ["a white white dog"], "a white dog", ("loop",)),
        ("ein Hund ist da", ["a very very dog", "a dog"], "a very very dog", ()),
        ("ein Hund Hund ist da", ["a white white dog", "a dog"], "a white white dog", ()),
    ],
)
def test_a_word_stands_twice_only_if_the_training_text_or_the_source_repeats(tmp_path, source, beam, right, doubts):
    profile = learn(["ein Hund ist da", "da ist ein Hund"], ["a very very good dog", "Very very nice"])
    translator = scripted(tmp_path, replace(profile, complete=True))
    translator.engine.beams[source] = beam
    [[best]] = translator.search([source])
    assert (best.text, best.doubts) == (right, doubts)


@pytest.mark.parametrize("taught", [True, False])
def test_words_in_the_targets_script_are_kept_if_the_source_has_another(tmp_path, taught):
    """Unicode counts all of Cherokee as capitals, so case cannot tell its names."""
    profile = learn(["ᎩᏟ ᎠᎴ ᏪᏌ ᎩᏟ ᎠᎴ in", "ᏪᏌ ᎠᎴ ᎩᏟ ᎠᎴ ᏪᏌ in"], ["a dog and a cat", "a cat and a dog"])
    translator = scripted(tmp_path, replace(profile, placeholders=taught), ("chr", "en"), text="ᎩᏟ Red Book blue")
    assert translator.translate(["Red Book in ᎩᏟ."]) == ["Red Book in thing."]
    assert ("blue" in translator.translate(["ᎩᏟ blue."])[0]) == taught
    assert not learn(["пас и мачка", "pas i mačka"], ["a dog and a cat"] * 2).two_scripts


@pytest.mark.system
def test_a_sign_that_only_the_monolingual_text_has_is_kept_until_pairs_teach_it(tmp_path, in_process):
    def profile_of(name, sign, *flags):
        (tmp_path / "pairs.tsv").write_text("".join(f"{n} sieht {sign}\t{n} sees {sign}\n" for n in NAMES))
        in_process(
            "prepare -s de -t en --valid-size 2 --train", tmp_path / "pairs.tsv", "--out", tmp_path / name, *flags
        )
        data = DataBin(tmp_path / name)
        return _from_data(data, data.vocabulary.codec_for("de", "en"))

    (tmp_path / "mono.en").write_text("".join(f"{name} sees $ and €\n" for name in NAMES))
    first = profile_of("first", "&", "--mono-target", tmp_path / "mono.en")
    tuned = _inheriting(profile_of("second", "€", "--tokenizer-from", tmp_path / "first"), first)
    assert [[sign for sign in "$€&" if sign in each.untrained] for each in (first, tuned)] == [["$", "€"], ["$"]]
    for profile, kept in ((first, True), (tuned, False)):
        translator = scripted(tmp_path, profile, text="$ €")
        assert ["$20" in (line := translator.translate(["Hund hat $20 und 5 €."])[0]), "€" in line] == [True, kept]


@pytest.mark.parametrize("typed", "'’ʼ")
@pytest.mark.parametrize("usual", "'’ʼ")
def test_the_model_reads_an_apostrophe_as_its_training_text_has_it(tmp_path, usual, typed):
    sources = [f"{n} gibt{usual}s" for n in range(40)] + [f"'Hund' gibt{typed}s"]
    translator = scripted(tmp_path, learn(sources, sources), text=f"gibt{usual}s gibt{typed}s")
    translator.translate([f"Ein Hund gibt{typed}s."])
    assert translator.engine.read == [f"Ein Hund gibt{usual}s."]


def test_two_common_forms_of_apostrophe_are_left_apart(tmp_path):
    sources = ["Hund gibt's", "Frau gibtʼs"]
    translator = scripted(tmp_path, learn(sources, sources), text="gibtʼs")
    translator.translate(sources)
    assert sorted(translator.engine.read) == sorted(sources)


def test_times_of_day_do_not_show_the_decimal_mark():
    assert NumberForm.learn([f"um {hour}.30 Uhr" for hour in range(24)] + ["1,5", "2,5", "23,7"]).decimal == ","


def test_a_number_that_the_translations_put_in_words_is_left_to_the_model(tmp_path):
    profile = learn([f"Hund in 3月{day}日" for day in "456"], [f"dog on March {day}" for day in "456"])
    translator = scripted(tmp_path, profile, text="月 日")
    translator.engine.beams["Hund in 3月7日"] = ["dog on March 8"]
    assert translator.translate(["Hund in 3月7日"]) == ["dog on March 7"]


def test_each_language_shows_its_numbers_its_script_and_its_end_marks():
    sources = [f"es sind {n},5 von {n}.200" for n in range(1, 5)]
    profile = learn(sources, [f"कुल {n},२०० में से {n}.५ हैं।" for n in "१२३४"])
    assert profile.numbers == (NumberForm("0", ",", "."), NumberForm("०", ".", ","))
    assert (profile.script, profile.adds_end_marks) == ("DEVANAGARI", True)
    assert learn(sources[:1], sources[:1]).numbers[0] == NumberForm()


@pytest.mark.parametrize("damage", [{"words": [{"bits": "?"}]}, {"calibration": [1]}, {"numbers": [{"zero": "x"}, {}]}])
def test_a_damaged_profile_is_refused_by_name(tmp_path, damage):
    Profile().save(tmp_path)
    path = tmp_path / PROFILE_FILE
    path.write_text(json.dumps(json.loads(path.read_text()) | damage))
    with pytest.raises(InputError, match=PROFILE_FILE):
        Profile.load(tmp_path)


def test_calibration_finds_the_weights_behind_the_scores_and_needs_no_pair():
    true, draw = (0.5, 2.5, -0.2, -1.5, 0.0), np.random.default_rng(1)
    evidence = [Evidence(-2 * a, b, c, d) for a, b, c, d in draw.random((2000, 4))]
    assert fit(evidence, [confidence(each, true) for each in evidence]) == pytest.approx(true, abs=0.1)
    assert fit([], []) == USUAL_CALIBRATION


@pytest.mark.parametrize(
    "line", ["Zwei Hunde spielen um 10 im tiefen Schnee.", "两只狗十点在很深的雪地里玩耍和奔跑了很长的时间。"]
)
def test_a_disturbed_copy_only_moves_letters(line):
    copies = {disturbed(line, random.Random(seed)) for seed in range(9)}
    assert len(copies) > 4 and all(sorted(each) == sorted(line) and each[-1] == line[-1] for each in copies)
