"""What a comparison scores, and that counts give sacrebleu's own figures."""

import tracemalloc

import numpy as np
import pytest
from sacrebleu.metrics import BLEU
from sacrebleu.significance import PairedTest

from adv_mask_mt.corpus.databin import DataBin
from adv_mask_mt.errors import InputError
from adv_mask_mt.evaluation.counts import METRICS, Scorer
from adv_mask_mt.evaluation.scores import score
from adv_mask_mt.runs.held_out import read_held_out
from adv_mask_mt.runs.noise import add_noise
from adv_mask_mt.text.codec import Codec
from adv_mask_mt.text.subwords import SubwordNmt
from tests.comparison.helpers import REFERENCES, translations


@pytest.mark.parametrize("options", [{}, {"tokenize": "none"}, {"tokenize": "none", "compound_split": True}])
def test_counts_give_the_scores_and_signatures_of_the_score_command(options):
    hypotheses, references = [*translations(0.2, 1), "a well-known cat", ""], [*REFERENCES, "a well-fed cat", "No."]
    expected, scorer = score(hypotheses, references, **options), Scorer(**options)
    for name, counts in scorer.count(hypotheses, references).items():
        figure = getattr(expected, name)
        assert METRICS[name](counts.sum(axis=0)) == pytest.approx(figure.score)
        assert scorer.signatures()[name] == f"{figure.name}|{figure.signature}"


def test_the_paired_test_on_counts_is_sacrebleus_on_text():
    baseline, candidate = translations(0.2, 1), translations(0.17, 2)
    test = PairedTest([("a", baseline), ("b", candidate)], {"BLEU": BLEU()}, [REFERENCES], test_type="bs")
    counts = [Scorer().count(lines, REFERENCES)["bleu"].tolist() for lines in (candidate, baseline)]
    assert 0.01 < Scorer().paired_test("bleu", *counts) == test()[1]["BLEU"][1].p_value
    assert Scorer().paired_test("bleu", counts[0], counts[0]) == 1


def test_the_paired_test_holds_one_resample_at_a_time():
    pair = [np.tile(Scorer().count(translations(0.2, seed), REFERENCES)["chrf"], (20, 1)) for seed in (1, 2)]
    tracemalloc.start()
    Scorer().paired_test("chrf", *pair)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2000 * len(pair[0])


def test_noise_drops_and_mistypes_a_tenth_of_the_words_and_is_the_same_each_time():
    lines = ["abcdef " * 10] * 1000
    words = " ".join(add_noise(lines)).split()
    slips = [word for word in words if word != "abcdef"]
    assert len(words) == pytest.approx(9000, rel=0.015)
    assert len(slips) == pytest.approx(900, rel=0.1)
    assert {len(word) for word in slips} == {5, 6, 7}
    assert add_noise(lines) == add_noise(lines) != add_noise(lines, seed=2)


def test_noise_empties_no_line_and_spares_numbers_and_escapes():
    lines = ["1984", "&apos;s", ".", ""] * 200
    assert add_noise(lines) == lines


@pytest.mark.parametrize(("style", "name"), [("multi30k", "BLEU"), ("wmt14", "compound-split BLEU")])
def test_tokenised_references_are_scored_as_their_literature_does(tmp_path, style, name):
    Codec("en", "de", style, SubwordNmt(b"#version: 0.2\n")).save(tmp_path)
    (tmp_path / "text").mkdir()
    for suffix, line in {"en": "A dog.", "de": "Ein Hund.", "tok.de": "ein hund ."}.items():
        (tmp_path / "text" / f"valid.{suffix}").write_text(line + "\n")
    held_out = read_held_out(DataBin(tmp_path), "valid", "en", "de")
    assert held_out.tokenized and held_out.references == ["ein hund ."]
    assert held_out.identity()["signatures"]["bleu"].startswith(f"{name}|nrefs:1|case:mixed|eff:no|tok:none|")
    with pytest.raises(InputError, match="--split valid"):
        read_held_out(DataBin(tmp_path), "test", "en", "de")
