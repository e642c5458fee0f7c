"""Scoring several systems on one test set, and testing each against the first."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TypeVar

from adv_mask_mt.errors import InputError
from adv_mask_mt.evaluation.scores import LineCounts, Metrics, Score, Scores

T = TypeVar("T")

MAX_LINES = 20_000  # sacrebleu's bootstrap holds all of its 1,000 resamples at once: about 100 kB a line


@dataclass(frozen=True)
class ComparedScore(Score):
    p_value: float  # of the paired bootstrap against the first system

    def __str__(self) -> str:
        return super().__str__().replace("\n", f" p = {self.p_value:.4f}\n")


def within_limit(lines: Iterable[T]) -> Iterator[T]:
    for number, line in enumerate(lines, 1):
        if number > MAX_LINES:
            raise InputError(
                f"the paired bootstrap takes at most {MAX_LINES:,} lines. Score one --hyp at a time, or fewer lines."
            )
        yield line


def score_systems(metrics: Metrics, lines: Iterable[list[LineCounts]]) -> list[Scores]:
    """Score each system from what `metrics.count` yields. The scores of all but the first are `ComparedScore`."""
    import numpy as np  # slower to import than one small file is to score

    from adv_mask_mt.evaluation.counts import paired_test

    baseline, *others = zip(*within_limit(lines), strict=True)
    results = [metrics.score(baseline)]
    for counts in others:
        scores = metrics.score(counts)
        bleu, chrf = (
            paired_test(*(np.array([line[metric] for line in system]) for system in (counts, baseline)))
            for metric in (0, 1)
        )
        results.append(
            Scores(ComparedScore(**vars(scores.bleu), p_value=bleu), ComparedScore(**vars(scores.chrf), p_value=chrf))
        )
    return results
