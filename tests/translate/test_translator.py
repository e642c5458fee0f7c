import itertools
import threading

import pytest

from adv_mask_mt.cli.lines import windows_as_they_come
from adv_mask_mt.errors import InputError
from adv_mask_mt.model.vocabulary import Vocabulary
from adv_mask_mt.translate.engine import Candidate
from adv_mask_mt.translate.segments import Segment, Span
from adv_mask_mt.translate.translator import WINDOW, Translator


class Shouting:
    max_source_length = 3

    def search(self, sources, nbest):
        assert all(0 < len(source) <= self.max_source_length for source in sources)
        beams = [[Candidate([piece.upper() for piece in each], -0.1), Candidate(each, -2.0)] for each in sources]
        return reversed(list(enumerate(beam[:nbest] for beam in beams)))


@pytest.fixture
def translator(tmp_path):
    return Translator(Shouting(), Vocabulary(tmp_path), "", ("de", "en"))


def test_each_line_gets_one_line_in_order(translator):
    lines = [f"word {number}\n" if number % 7 else " " for number in range(2 * WINDOW + 5)]
    assert translator.translate(lines) == [line.upper().strip() for line in lines]
    assert translator.translate([]) == []


def test_a_line_too_long_for_the_model_loses_nothing(translator, monkeypatch):
    warnings = []
    monkeypatch.setattr("adv_mask_mt.translate.translator.logger.warning", warnings.append)
    assert translator.translate(["a"] * WINDOW + ["a b c d e f g"])[-1] == "A B C D E F G"
    assert len(warnings) == 1 and f"line {WINDOW + 1} has 7 subwords" in warnings[0]


@pytest.mark.parametrize(
    ("text", "spans", "expected"),
    [
        ("see {x} and  <b>go", [(4, 7), (13, 16)], "SEE {x} AND <b>GO"),
        ("{x} {y}", [(0, 3), (4, 7)], "{x} {y}"),
        ("a {x} ", [(2, 5)], "A {x}"),
    ],
)
def test_protected_spans_and_layout_stay_as_they_are(translator, text, spans, expected):
    segment = Segment(text, tuple(Span(*each) for each in spans), before="- n: ", after="\n")
    (((result,),),) = translator.results([[segment]])
    assert segment.laid_out(result.text) == f"- n: {expected}\n"


def test_streaming_reads_no_further_than_a_window_ahead(translator):
    numbers = itertools.count()
    assert next(translator.stream(map(str, numbers))) == "0"
    assert next(numbers) == WINDOW


def test_one_string_is_not_taken_for_a_list_of_letters(translator):
    with pytest.raises(TypeError, match="list of lines"):
        translator.translate("a sentence")


def test_a_pause_ends_a_window_and_an_error_follows_its_lines():
    answered = threading.Event()

    def lines():
        yield from "abc"
        answered.wait(30)
        yield "d"
        raise InputError("line 5")

    windows = windows_as_they_come(lines(), 2)
    assert [next(windows), next(windows)] == [["a", "b"], ["c"]]
    answered.set()
    assert next(windows) == ["d"]
    with pytest.raises(InputError, match="line 5"):
        next(windows)
