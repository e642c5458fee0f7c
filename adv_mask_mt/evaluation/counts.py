"""BLEU and chrF as counts for each sentence, from which sacrebleu can score and test again without any text.

sacrebleu has no public way to these counts, so this file and scores.py use its inner methods.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from sacrebleu.metrics import BLEU, CHRF
from sacrebleu.significance import PairedTest

from adv_mask_mt.evaluation.scores import split_compounds
from adv_mask_mt.evaluation.significance import Counts, Metric

WIDTHS = {"bleu": 10, "chrf": 18}  # counts for each sentence


@dataclass(frozen=True)
class Scorer:
    """Computes the counts of each sentence. The options are those of `scores.score`."""

    tokenize: str = "13a"
    compound_split: bool = False

    def signatures(self) -> dict[str, str]:
        bleu, chrf = self._metrics(references=[[""]])
        name = "compound-split BLEU" if self.compound_split else "BLEU"
        return {"bleu": f"{name}|{bleu.get_signature()}", "chrf": f"chrF2|{chrf.get_signature()}"}

    def count(self, hypotheses: Sequence[str], references: Sequence[str]) -> dict[str, Counts]:
        bleu, chrf = self._metrics()
        characters = chrf._extract_corpus_statistics(hypotheses, [references])
        if self.compound_split:
            hypotheses, references = split_compounds(hypotheses), split_compounds(references)
        words = bleu._extract_corpus_statistics(hypotheses, [references])
        return {"bleu": np.array(words), "chrf": np.array(characters)}

    def _metrics(self, **options: Any) -> tuple[BLEU, CHRF]:
        return BLEU(tokenize=self.tokenize, force=True, **options), CHRF(**options)


def _from_totals(scorer: BLEU | CHRF, totals: Sequence[Any]) -> float:
    return scorer._compute_score_from_stats(list(totals)).score


METRICS: dict[str, Metric] = {"bleu": partial(_from_totals, BLEU()), "chrf": partial(_from_totals, CHRF())}


class _Counted:
    """Takes counts where sacrebleu would pass hypotheses."""

    def _extract_corpus_statistics(self, hypotheses: Any, references: Any) -> Any:
        return hypotheses.tolist()


class _CountedBleu(_Counted, BLEU):
    pass


class _CountedChrf(_Counted, CHRF):
    pass


def paired_test(candidate: Counts, baseline: Counts) -> float:
    """The p-value of `sacrebleu --paired-bs` for two systems' counts, whose width tells BLEU's from chrF's."""
    if np.array_equal(candidate, baseline):  # sacrebleu's strict comparison gives a tie its smallest p-value
        return 1.0
    word_order = (baseline.shape[1] - WIDTHS["chrf"]) // 3  # each order has three counts
    metric = (
        _CountedBleu(references=[[""]]) if word_order < 0 else _CountedChrf(word_order=word_order, references=[[""]])
    )
    systems: Any = [("baseline", baseline), ("candidate", candidate)]
    signatures, results = PairedTest(systems, {"": metric}, None, test_type="bs")()
    [name] = signatures
    result: Any = results[name][1]
    return float(result.p_value)
