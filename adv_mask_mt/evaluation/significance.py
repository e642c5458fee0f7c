"""Is one system better than another, when both the training seed and the test sentences could have been others?

Nothing here knows about translation. A metric is any function of counts that are summed over sentences: n-gram
matches for BLEU, or true and false positives for F1.
"""

import math
import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from adv_mask_mt.evaluation.counts import RESAMPLES, resampled_sums

Counts = NDArray[Any]  # one run's sufficient statistics, (sentences, statistics)
Metric = Callable[[Sequence[float]], float]  # from the sum of such rows to a score

CONFIDENCE = 0.95


@dataclass(frozen=True)
class System:
    """The scores of one system's runs, on the test set and on resampled copies of it."""

    scores: NDArray[np.float64]  # (seeds,)
    resampled: NDArray[np.float64]  # (seeds, resamples)
    sentences: int

    @property
    def mean(self) -> float:
        return float(self.scores.mean())


@dataclass(frozen=True)
class Difference:
    value: float
    low: float
    high: float
    kind: str  # "paired" or "unpaired". It is empty if a side has one seed, so that the interval ignores seed noise

    @property
    def excludes_zero(self) -> bool:
        return self.low > 0 or self.high < 0


def bootstrap(runs: Sequence[Counts], metric: Metric, resamples: int = RESAMPLES) -> System:
    """Score each run on resampled test sets. All calls draw the same sets, so systems are paired."""
    scores = [metric(counts.sum(axis=0).tolist()) for counts in runs]
    resampled = [list(map(metric, sums)) for sums in resampled_sums(runs, 1, resamples).tolist()]
    return System(np.array(scores), np.array(resampled), len(runs[0]))


def difference(candidate: System, baseline: System, paired: bool = False) -> Difference:
    """Return the candidate's mean less the baseline's, with an interval for new seeds and new sentences.

    Resampling three seeds would shrink their variance by a third and treat it as known. So only the sentences are
    resampled. The seeds add their unbiased variance, and Student's t allows for how little is known of it.

    `paired` is for two systems with the same seeds in the same order. What a seed does to both of them cancels.
    """
    if candidate.sentences != baseline.sentences:
        raise ValueError("the two systems were not resampled on the same sentences")
    kind = _kind(len(candidate.scores), len(baseline.scores), paired)
    samples = [candidate, baseline] if kind else []
    if paired:
        gains = candidate.scores - baseline.scores, candidate.resampled - baseline.resampled
        samples = [System(*gains, baseline.sentences)]
    variance = float((candidate.resampled.mean(axis=0) - baseline.resampled.mean(axis=0)).var(ddof=1))
    estimates = [(variance, max(1, baseline.sentences - 1))]
    for sample in samples:
        count, spread = len(sample.scores), float(sample.scores.var(ddof=1))
        variance += max(0.0, spread - _luck_on_sentences(sample)) / count
        estimates.append((spread / count, count - 1))
    value, margin = candidate.mean - baseline.mean, _margin(variance, estimates)
    return Difference(value, value - margin, value + margin, kind)


def difference_over_seeds(
    candidate: Sequence[float], baseline: Sequence[float], paired: bool, resolution: float = 0.0
) -> Difference:
    """The paired t interval, or Welch's, for a figure that has no counts by sentence. With one seed it is unbounded.

    The figures were rounded to multiples of `resolution`, so even seeds that tie have the variance of that rounding.
    """
    value = statistics.fmean(candidate) - statistics.fmean(baseline)
    if not (kind := _kind(len(candidate), len(baseline), paired)):
        return Difference(value, -math.inf, math.inf, kind)
    samples, rounding = [candidate, baseline], resolution**2 / 12
    if paired:
        samples, rounding = [np.subtract(candidate, baseline).tolist()], 2 * rounding
    estimates = [(max(statistics.variance(each), rounding) / len(each), len(each) - 1) for each in samples]
    margin = _margin(sum(estimate for estimate, _ in estimates), estimates)
    return Difference(value, value - margin, value + margin, kind)


def _kind(first: int, second: int, paired: bool) -> str:
    """The kind of interval for two systems with these numbers of seeds."""
    if paired and not first == second > 1:
        raise ValueError(f"pairing needs the same seeds on both sides, two or more, and not {first} and {second}")
    return "paired" if paired else "unpaired" if min(first, second) > 1 else ""


def _margin(variance: float, estimates: Sequence[tuple[float, int]]) -> float:
    """Half of a t interval. `estimates` are the variances that went into `variance`, with their degrees of freedom."""
    if variance == 0:
        return 0.0
    # Welch and Satterthwaite's approximation. It can fall below the fewest of its parts' degrees only by error.
    degrees = variance**2 / sum(estimate**2 / freedom for estimate, freedom in estimates)
    degrees = max(degrees, min(freedom for _, freedom in estimates))
    return float(stdtrit(degrees, (1 + CONFIDENCE) / 2)) * math.sqrt(variance)


def _luck_on_sentences(system: System) -> float:
    """The variance between equally good runs that merely err on different sentences. The bootstrap has counted it."""
    shifts = system.resampled - system.resampled.mean(axis=1, keepdims=True)
    return float(shifts.var(axis=0, ddof=1).mean())
