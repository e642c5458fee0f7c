import pytest

from adv_mask_mt.causal.scores import count, spans_of, summarise
from adv_mask_mt.causal.sentences import Sentence
from tests.causal import helpers


@pytest.mark.parametrize(
    ("tags", "spans"),
    [
        ("", []),
        ("O B-Cause I-Cause O B-Effect", [("Cause", 1, 2), ("Effect", 4, 4)]),
        ("B-Cause B-Cause I-Cause", [("Cause", 0, 0), ("Cause", 1, 2)]),
        ("I-Cause I-Cause O I-Cause", [("Cause", 0, 1), ("Cause", 3, 3)]),
        ("B-Cause I-Effect I-Effect I-Cause", [("Cause", 0, 0), ("Effect", 1, 2), ("Cause", 3, 3)]),
    ],
)
def test_spans_are_those_of_the_conll_scorer(tags, spans):
    assert spans_of(tags.split()) == spans


@pytest.mark.parametrize(
    ("part", "sentences", "spans", "tokens"),
    [
        ("all", 2, [100 / 3, 50, 40], [65, 75, 205 / 3]),
        ("causal", 1, [50, 50, 50], [70, 80, 220 / 3]),
    ],
)
def test_the_scores_of_a_worked_example(part, sentences, spans, tokens):
    true = ["B-Cause I-Cause O B-Effect I-Effect", "O O O"]
    predicted = ["B-Cause I-Cause O B-Effect O", "O O B-Cause"]
    rows = [Sentence(("word",) * len(tags), tuple(tags)) for tags in map(str.split, true)]
    summary = summarise(count(rows, [tags.split() for tags in predicted]))[part]
    assert summary["sentences"] == sentences
    assert list(summary["exact_span"].values()) == pytest.approx(spans)
    assert list(summary["token_macro"].values()) == pytest.approx(tokens)


def test_a_tag_that_never_occurs_still_counts_in_the_macro_average():
    rows = [row for row in helpers.sentences(50) if not any(tag.startswith("I-") for tag in row.tags)]
    summary = summarise(count(rows, [row.tags for row in rows]))["all"]
    assert (summary["token_macro"]["f1"], summary["exact_span"]["f1"]) == (60, 100)
