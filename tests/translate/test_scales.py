"""Amounts keep their value from one scale to another. The sentences are synthetic."""

import pytest

from tests.translate.conftest import TAUGHT
from tests.translate.scripted import result_of, scripted


def outcome(folder, languages, line, *beam, pretrained=False):
    translator = scripted(folder, languages=tuple(languages.split()), text=" ".join([line, *beam]))
    translator.engine.beams[line], translator.knowledge.pretrained = list(beam), pretrained
    result = result_of(translator, line)
    return result.text, "number" in result.doubts


@pytest.mark.parametrize("pretrained", [False, True])
@pytest.mark.parametrize(
    ("languages", "line", "written", "expected"),
    [
        ("bho en", "36 करोड लोग", "36 million people", "360,000,000 people"),
        ("hi en", "2-3 लाख लोग", "2-3 million people", "200,000–300,000 people"),
        ("de zh", "mit 360 Millionen", "有360万", "有360,000,000"),
        ("de en", "mit 3 Milliarden", "with 3 million", "with 3,000,000,000"),
        ("de en", "mit 20 Billionen", "with 20 billion", "with 20,000,000,000,000"),
        ("de zh", "mit 30.000", "有30万", "有30,000"),
    ],
)
def test_an_amount_in_a_wrong_scale_is_written_out(tmp_path, languages, line, written, expected, pretrained):
    assert outcome(tmp_path, languages, line, written, pretrained=pretrained) == (expected, True)


@pytest.mark.parametrize("pretrained", [False, True])
@pytest.mark.parametrize(
    ("languages", "line", "written"),
    [
        ("hi en", "36 करोड लोग", "36 crore people"),
        ("hi en", "36 करोड लोग", "360 million people"),
        ("hi gu", "36 करोड लोग", "36 કરોડનો ખર્ચ"),
        ("zh en", "有3万", "with 30,000"),
        ("ja en", "約1億2000万", "about 120 million"),
        ("de zh", "mit 360 Millionen", "有3.6亿"),
        ("de en", "mit 15 Millionen und 15 Milliarden", "15 billion and 15 million"),
        ("en de", "with 15 million and 15 bn", "mit 15 Mio und 15 Milliarden"),
        ("vi en", "với 20 nghìn tỷ đồng", "with 20 trillion dong"),
        ("en vi", "with 20 trillion", "với 20 nghìn tỷ"),
        ("en de", "with -20 million", "mit –20 Millionen"),
    ],
)
def test_a_right_amount_is_left_alone(tmp_path, languages, line, written, pretrained):
    assert outcome(tmp_path, languages, line, written, pretrained=pretrained) == (written, False)


@pytest.mark.parametrize(
    ("languages", "line", "written", "pretrained"),
    [
        ("ja en", "2025万博が", "the expo 2025", False),
        ("zh en", "有3万多亿", "with 3 trillion", False),
        ("hi en", "20 से 30 लाख", "20 to 30 million", False),
        ("hi en", "साढे 3 लाख", "with 3 million", False),
        ("ta en", "5 லட்சத்து", "with 5 million", False),
        ("hi fur", "36 करोड लोग", "36 milions di lôr", False),
        ("de zh", "mit 36 Mio", "有3600万", True),
        ("zh de", "有300万", "mit 3 Mio", True),
    ],
)
def test_an_amount_that_cannot_be_compared_stays_and_draws_a_doubt(tmp_path, languages, line, written, pretrained):
    assert outcome(tmp_path, languages, line, written, pretrained=pretrained) == (written, True)


def test_a_scale_with_an_ending_is_not_cut_off(tmp_path):
    assert outcome(tmp_path, "mr en", "5 लाख कोटींचा खर्च", "with 5 lakh crore")[0] == "with 5 lakh crore"


def test_the_marks_of_an_amount_are_still_mended(tmp_path):
    assert outcome(tmp_path, "de en", "mit 3,6 Millionen", "with 3,6 million") == ("with 3.6 million", False)


def test_the_beam_prefers_the_right_amount(tmp_path):
    assert outcome(tmp_path, "hi en", "36 करोड लोग", "36 million men", "360 million men") == ("360 million men", False)


def test_the_scale_beside_a_stand_in_is_checked_too(tmp_path):
    translator = scripted(tmp_path, TAUGHT, text="Milliarden million")
    translator.engine.beams.update({"mit 36 Milliarden": ["with thing"], "mit \x01 Milliarden": ["with \x01 million"]})
    result = result_of(translator, "mit 36 Milliarden")
    assert (result.text, "number" in result.doubts) == ("with 36,000,000,000", True)
