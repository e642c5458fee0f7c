"""Is one system better than another, when both the training seed and the test sentences could have been others?

Nothing here knows about translation. A metric is any function of counts that are summed over sentences: n-gram
matches for BLEU, or true and false positives for F1.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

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
    if (candidate.sentences, candidate.resampled.shape[1]) != (baseline.sentences, baseline.resampled.shape[1]):
        raise ValueError("the two systems were not resampled on the same sentences")
    value = candidate.mean - baseline.mean
    variance = float((candidate.resampled.mean(axis=0) - baseline.resampled.mean(axis=0)).var(ddof=1))
    estimates = [(variance, max(1, baseline.sentences - 1))]  # each with its degrees of freedom
    covers_seeds = min(len(candidate.scores), len(baseline.scores)) > 1
    for system in (candidate, baseline) if covers_seeds else ():
        seeds = len(system.scores)
        spread, luck = float(system.scores.var(ddof=1)), _luck_on_sentences(system)
        variance += max(0.0, spread - luck) / seeds
        estimates.append((spread / seeds, seeds - 1))
    if variance == 0:
        return Difference(value, value, value, covers_seeds)

    # Welch and Satterthwaite's approximation. It can fall below the fewest of its parts' degrees only by error.
    degrees = variance**2 / sum(estimate**2 / freedom for estimate, freedom in estimates)
    degrees = max(degrees, min(freedom for _, freedom in estimates))
    margin = float(stdtrit(degrees, (1 + confidence) / 2)) * math.sqrt(variance)
    return Difference(value, value - margin, value + margin, covers_seeds)


def _luck_on_sentences(system: System) -> float:
    """The variance between equally good runs that merely err on different sentences. The bootstrap has counted it."""
    shifts = system.resampled - system.resampled.mean(axis=1, keepdims=True)
    return float(shifts.var(axis=0, ddof=1).mean())
