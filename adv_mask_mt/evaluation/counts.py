"""BLEU and chrF as counts for each sentence, from which sacrebleu can score and test again without any text.

sacrebleu has no public way to these counts, so this file and scores.py use its inner methods. numpy is imported only
where it is needed, since that takes longer than scoring a small file.
"""

import re
from collections.abc import Sequence
from copy import copy
from functools import partial
from typing import Any

from sacrebleu.metrics import BLEU, CHRF

from adv_mask_mt.errors import InputError

MAX_WORD_ORDER = 6  # of chrF, as many as its orders of characters
WIDTHS = {"bleu": 10, "chrf": 18}  # counts for each sentence

_COMPOUND = re.compile(r"(\S)-(\S)")


class Scorer:
    """sacrebleu's two metrics, as "bleu" and "chrf". The options are those of `scores.score`."""

    def __init__(
        self, tokenize: str = "13a", lowercase: bool = False, compound_split: bool = False, word_order: int = 0
    ) -> None:
        if not 0 <= word_order <= MAX_WORD_ORDER:
            raise InputError(f"--chrf-word-order must be from 0 to {MAX_WORD_ORDER}, not {word_order}")
        self.tokenize, self.lowercase, self.compound_split = tokenize, lowercase, compound_split
        options: dict[str, Any] = {"lowercase": lowercase, "references": [[""]]}  # with none there is no signature
        try:
            bleu = BLEU(tokenize=tokenize, force=True, **options)
        except RuntimeError as error:  # a tokeniser whose package is not installed
            raise InputError(f"--tokenize {tokenize}: {' '.join(str(error).split())}") from error
        self.metrics: dict[str, Any] = {"bleu": bleu, "chrf": CHRF(word_order=word_order, **options)}
        self.names = {"bleu": "compound-split BLEU" if compound_split else "BLEU", "chrf": "chrF2" + "+" * word_order}

    def signatures(self) -> dict[str, str]:
        return {key: f"{self.names[key]}|{metric.get_signature()}" for key, metric in self.metrics.items()}

    def count_line(self, key: str, hypothesis: str, references: Sequence[str]) -> list[int]:
        """One line at a time, since sacrebleu would keep the n-grams of all references: 21 kB a line."""
        if key == "bleu" and self.compound_split:
            hypothesis, *references = map(_split_compounds, (hypothesis, *references))
        return self.metrics[key]._extract_corpus_statistics([hypothesis], [[line] for line in references])[0]

    def count(self, hypotheses: Sequence[str], references: Sequence[str]) -> dict[str, Any]:
        """For each metric, an array of (sentences, counts)."""
        import numpy as np

        pairs = list(zip(hypotheses, references, strict=True))
        return {key: np.array([self.count_line(key, hyp, [ref]) for hyp, ref in pairs]) for key in self.metrics}

    def paired_test(self, key: str, candidate: list[list[int]], baseline: list[list[int]]) -> float:
        """The p-value of `sacrebleu --paired-bs` for two systems' counts."""
        from sacrebleu.significance import PairedTest

        if candidate == baseline:  # sacrebleu's strict comparison gives a tie its smallest p-value
            return 1.0
        metric = copy(self.metrics[key])
        metric._extract_corpus_statistics = lambda counts, references: counts  # they stand in for the hypotheses
        systems: Any = [("baseline", baseline), ("candidate", candidate)]
        results: Any = PairedTest(systems, {key: metric}, None, test_type="bs")()[1]
        _, (_, result) = results.values()  # the systems' names, and their results
        return float(result.p_value)


def _split_compounds(line: str) -> str:
    """Split "a-b" into three words. Moses' "a @-@ b" gives the same three."""
    return _COMPOUND.sub(r"\1 ##AT##-##AT## \2", line.replace(" @-@ ", "-"))


def _from_totals(metric: BLEU | CHRF, totals: Sequence[Any]) -> float:
    return metric._compute_score_from_stats(list(totals)).score


METRICS = {"bleu": partial(_from_totals, BLEU()), "chrf": partial(_from_totals, CHRF())}  # from summed counts to scores
