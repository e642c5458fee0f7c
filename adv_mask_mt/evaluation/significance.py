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

Counts = NDArray[Any]  # one run's sufficient statistics, (sentences, statistics)
Metric = Callable[[Sequence[float]], float]  # from the sum of such rows to a score

CONFIDENCE = 0.95
RESAMPLES = 1000


@dataclass(frozen=True)
class System:
    """The scores of one system's runs, on the test set and on resampled copies of it."""

    scores: NDArray[np.float64]  # (seeds,)
    resampled: NDArray[np.float64]  # (seeds, resamples)
    sentences: int

    @property
    def mean(self) -> float:
        return float(self.scores.mean())

    @property
    def deviation(self) -> float | None:
        """The sample standard deviation over seeds, which one seed does not have."""
        return float(self.scores.std(ddof=1)) if len(self.scores) > 1 else None


@dataclass(frozen=True)
class Difference:
    value: float
    low: float
    high: float
    covers_seeds: bool  # if not, a side has one seed, and the interval allows only for the choice of sentences
    paired: bool = False  # the interval comes from the difference within each seed

    @property
    def excludes_zero(self) -> bool:
        return self.low > 0 or self.high < 0


def bootstrap(runs: Sequence[Counts], metric: Metric, resamples: int = RESAMPLES, seed: int = 1) -> System:
    """Score each run on resampled test sets. All calls with one `seed` draw the same sets, so systems are paired."""
    sentences = len(runs[0])
    generator = np.random.default_rng(seed)
    draws = (np.bincount(generator.integers(sentences, size=sentences), minlength=sentences) for _ in range(resamples))
    weights = np.array(list(draws), dtype=np.float64)
    scores = [metric(counts.sum(axis=0).tolist()) for counts in runs]
    resampled = [[metric(total) for total in (weights @ counts).tolist()] for counts in runs]
    return System(np.array(scores), np.array(resampled), sentences)


def difference(candidate: System, baseline: System, confidence: float = CONFIDENCE) -> Difference:
    """Return the candidate's mean less the baseline's, with an interval for new seeds and new sentences.

    Resampling three seeds would shrink their variance by a third and treat it as known. So only the sentences are
    resampled. The seeds add their unbiased variance, and Student's t allows for how little is known of it.
    """
    _check_same_sentences(candidate, baseline)
    covers_seeds = min(len(candidate.scores), len(baseline.scores)) > 1
    value = candidate.mean - baseline.mean
    margin = _margin_of_scores(candidate, baseline, (candidate, baseline) if covers_seeds else (), confidence)
    return Difference(value, value - margin, value + margin, covers_seeds)


def paired_difference(candidate: System, baseline: System, confidence: float = CONFIDENCE) -> Difference:
    """`difference` for two systems with the same seeds in the same order. What a seed does to both of them cancels."""
    _check_same_sentences(candidate, baseline)
    _check_pairs(len(candidate.scores), len(baseline.scores))
    gains = System(candidate.scores - baseline.scores, candidate.resampled - baseline.resampled, baseline.sentences)
    margin = _margin_of_scores(candidate, baseline, (gains,), confidence)
    return Difference(gains.mean, gains.mean - margin, gains.mean + margin, covers_seeds=True, paired=True)


def difference_over_seeds(
    candidate: Sequence[float],
    baseline: Sequence[float],
    paired: bool,
    resolution: float = 0.0,
    confidence: float = CONFIDENCE,
) -> Difference:
    """The paired t interval, or Welch's, for a figure that has no counts by sentence. With one seed it is unbounded.

    The figures were rounded to multiples of `resolution`, so even seeds that tie have the variance of that rounding.
    """
    value = statistics.fmean(candidate) - statistics.fmean(baseline)
    samples, rounding = [candidate, baseline], resolution**2 / 12
    if paired:
        _check_pairs(len(candidate), len(baseline))
        samples, rounding = [np.subtract(candidate, baseline).tolist()], 2 * rounding
    if min(map(len, samples)) < 2:
        return Difference(value, -math.inf, math.inf, covers_seeds=False)
    estimates = [(max(statistics.variance(each), rounding) / len(each), len(each) - 1) for each in samples]
    margin = _margin(sum(estimate for estimate, _ in estimates), estimates, confidence)
    return Difference(value, value - margin, value + margin, covers_seeds=True, paired=paired)


def _check_same_sentences(candidate: System, baseline: System) -> None:
    if (candidate.sentences, candidate.resampled.shape[1]) != (baseline.sentences, baseline.resampled.shape[1]):
        raise ValueError("the two systems were not resampled on the same sentences")


def _check_pairs(first: int, second: int) -> None:
    if first != second or first < 2:
        raise ValueError(f"pairing needs the same seeds on both sides, two or more, and not {first} and {second}")


def _margin_of_scores(candidate: System, baseline: System, samples: Sequence[System], confidence: float) -> float:
    """Allow for other sentences, and for other seeds in each of the independent `samples`."""
    variance = float((candidate.resampled.mean(axis=0) - baseline.resampled.mean(axis=0)).var(ddof=1))
    estimates = [(variance, max(1, baseline.sentences - 1))]
    for sample in samples:
        seeds = len(sample.scores)
        spread, luck = float(sample.scores.var(ddof=1)), _luck_on_sentences(sample)
        variance += max(0.0, spread - luck) / seeds
        estimates.append((spread / seeds, seeds - 1))
    return _margin(variance, estimates, confidence)


def _margin(variance: float, estimates: Sequence[tuple[float, int]], confidence: float) -> float:
    """Half of a t interval. `estimates` are the variances that went into `variance`, with their degrees of freedom."""
    from scipy.special import stdtrit  # the light distribution, which never compares seeds, has no scipy

    if variance == 0:
        return 0.0
    # Welch and Satterthwaite's approximation. It can fall below the fewest of its parts' degrees only by error.
    degrees = variance**2 / sum(estimate**2 / freedom for estimate, freedom in estimates)
    degrees = max(degrees, min(freedom for _, freedom in estimates))
    return float(stdtrit(degrees, (1 + confidence) / 2)) * math.sqrt(variance)


def _luck_on_sentences(system: System) -> float:
    """The variance between equally good runs that merely err on different sentences. The bootstrap has counted it."""
    shifts = system.resampled - system.resampled.mean(axis=1, keepdims=True)
    return float(shifts.var(axis=0, ddof=1).mean())
