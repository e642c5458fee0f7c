"""BLEU and chrF as counts for each sentence, from which sacrebleu can score and test again without any text.

sacrebleu has no public way to these counts, so this file and scores.py use its inner methods. numpy is imported only
where it is needed, since that takes longer than scoring a small file.
"""

import os
import re
from collections.abc import Sequence
from functools import partial
from typing import Any

from sacrebleu.metrics import BLEU, CHRF

from adv_mask_mt.errors import InputError

MAX_WORD_ORDER = 6  # of chrF, as many as its orders of characters
RESAMPLES = 1000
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

    def __reduce__(self) -> tuple[Any, ...]:
        """For a worker process, since some tokenisers cannot be pickled."""
        return Scorer, (self.tokenize, self.lowercase, self.compound_split, self.metrics["chrf"].word_order)

    def count_line(self, key: str, hypotheses: Sequence[str], references: Sequence[str]) -> list[list[int]]:
        """The counts of each translation of one line. sacrebleu would keep the n-grams of all lines: 21 kB each."""
        if key == "bleu" and self.compound_split:
            hypotheses, references = ([*map(_split_compounds, lines)] for lines in (hypotheses, references))
        metric = self.metrics[key]
        [right] = metric._cache_references([[line] for line in references])
        return [metric._compute_segment_statistics(metric._preprocess_segment(line), right) for line in hypotheses]

    def count(self, hypotheses: Sequence[str], references: Sequence[str]) -> dict[str, Any]:
        """For each metric, an array of (sentences, counts)."""
        import numpy as np

        pairs = list(zip(hypotheses, references, strict=True))
        return {key: np.array([self.count_line(key, [hyp], [ref])[0] for hyp, ref in pairs]) for key in self.metrics}

    def paired_test(self, key: str, candidate: Any, baseline: Any) -> float:
        """The p-value of `sacrebleu --paired-bs` for two systems' counts, each of (sentences, counts).

        sacrebleu's own test holds all resamples at once, which takes 100 kB a sentence.
        """
        import numpy as np

        if np.array_equal(candidate, baseline):  # sacrebleu's strict comparison gives a tie its smallest p-value
            return 1.0
        seed = os.environ.get("SACREBLEU_SEED", "12345")
        sums = resampled_sums([candidate, baseline], None if seed.lower() == "none" else int(seed))
        score = partial(_from_totals, self.metrics[key])
        ours, theirs = (np.array([score(row) for row in system]) for system in sums.astype(np.float32))
        gaps = np.abs(ours - theirs)
        gap = abs(score(np.sum(candidate, axis=0).tolist()) - score(np.sum(baseline, axis=0).tolist()))
        return (int(np.sum(gaps - gaps.mean() > gap)) + 1) / (RESAMPLES + 1)


def resampled_sums(systems: Sequence[Any], seed: int | None, resamples: int = RESAMPLES) -> Any:
    """Sum each system's counts over the same resampled test sets. Gives an array of (systems, resamples, counts)."""
    import numpy as np

    counts, random = np.asarray(systems, dtype=np.float64), np.random.default_rng(seed)
    size = counts.shape[1]
    draws = (random.integers(size, size=size) for _ in range(resamples))
    return np.stack([np.bincount(draw, minlength=size) @ counts for draw in draws], axis=1)


def _split_compounds(line: str) -> str:
    """Split "a-b" into three words. Moses' "a @-@ b" gives the same three."""
    return _COMPOUND.sub(r"\1 ##AT##-##AT## \2", line.replace(" @-@ ", "-"))


def _from_totals(metric: BLEU | CHRF, totals: Sequence[Any]) -> float:
    return metric._compute_score_from_stats(list(totals)).score


METRICS = {"bleu": partial(_from_totals, BLEU()), "chrf": partial(_from_totals, CHRF())}  # from summed counts to scores
