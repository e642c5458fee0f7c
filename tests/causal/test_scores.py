import random

import pytest
from seqeval.metrics import f1_score, precision_score, recall_score
from sklearn.metrics import precision_recall_fscore_support

from adv_mask_mt.causal.scores import count, summarise
from adv_mask_mt.causal.sentences import TAGS
from tests.causal import helpers


@pytest.mark.parametrize("part", ["all", "causal"])
@pytest.mark.parametrize("guesses", [TAGS, ["O"]])
def test_the_scores_are_those_of_seqeval_and_scikit_learn(part, guesses):
    rng, rows = random.Random(0), helpers.sentences(200)
    predictions = [[rng.choice(guesses) if rng.random() < 0.1 else tag for tag in row.tags] for row in rows]
    summary = summarise(count(rows, predictions))[part]

    kept = [index for index, row in enumerate(rows) if part == "all" or row.is_causal]
    sides = [list(rows[index].tags) for index in kept], [predictions[index] for index in kept]
    spans = [100 * measure(*sides) for measure in (precision_score, recall_score, f1_score)]
    flat = ([tag for tags in side for tag in tags] for side in sides)
    tokens = [100 * value for value in precision_recall_fscore_support(*flat, labels=TAGS, average="macro")[:3]]
    assert summary["sentences"] == len(kept)
    assert list(summary["exact_span"].values()) == pytest.approx(spans)
    assert list(summary["token_macro"].values()) == pytest.approx(tokens)


def test_a_tag_that_never_occurs_still_counts_in_the_macro_average():
    rows = [row for row in helpers.sentences(50) if not any(tag.startswith("I-") for tag in row.tags)]
    summary = summarise(count(rows, [row.tags for row in rows]))["all"]
    assert (summary["token_macro"]["f1"], summary["exact_span"]["f1"]) == (60, 100)
