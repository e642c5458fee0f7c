"""The interval for a difference, on systems whose true difference is known."""

from functools import partial
from itertools import starmap
from typing import NamedTuple

import numpy as np
import pytest
from scipy import stats

from adv_mask_mt.evaluation.significance import bootstrap, difference, difference_over_seeds

SENTENCES, RESAMPLES, EXPERIMENTS = 100, 100, 400
NOISES = {  # the arguments of `experiments`
    "seeds": ((2, 2), 2, 5),
    "one side's seeds": ((2, 0), 2, 5),
    "sentences": ((0, 0), 5, 1),
    "luck": ((0, 0), 0, 5),
    "all three": ((0.5, 0.5), 3, 5),
}
CORRELATIONS = (0.0, 0.8)

paired_difference = partial(difference, paired=True)


class Measured(NamedTuple):
    coverage: float
    width: float


def mean_score(totals):
    return totals[0] / totals[1]


def system(sentence_scores, resamples=RESAMPLES):
    return bootstrap([np.stack([row, np.ones(len(row))], axis=1) for row in sentence_scores], mean_score, resamples)


def experiments(seed_noise, sentence_noise, luck, correlation=0.0, seeds=3, gain=1.0):
    """Pairs of systems. A recipe suits some sentences, and each run has its luck on each.

    The two runs of a seed have this `correlation`, both in the seed's effect and in their luck.
    """
    rng, shared_rng = np.random.default_rng(0), np.random.default_rng(3)

    def noise(shared):
        return correlation**0.5 * shared + (1 - correlation) ** 0.5 * rng.normal(size=shared.shape)

    for _ in range(EXPERIMENTS):
        of_seed, of_luck = shared_rng.normal(size=(seeds, 1)), shared_rng.normal(size=(seeds, SENTENCES))
        yield tuple(
            system(level + scale * noise(of_seed) + rng.normal(0, sentence_noise, SENTENCES) + luck * noise(of_luck))
            for level, scale in zip((gain, 0.0), seed_noise, strict=True)
        )


def measure(noise, **design):
    """The coverage and the median width of the unpaired interval, and of the paired one."""
    pairs = list(experiments(*noise, **design))
    for method in (difference, paired_difference):
        low, high = np.transpose([(each.low, each.high) for each in starmap(method, pairs)])
        yield Measured(np.mean((low <= 1) & (high >= 1)), np.median(high - low))


def percentile_coverage(noise):
    rng, columns, covered = np.random.default_rng(1), np.arange(RESAMPLES), []
    for pair in experiments(*noise):
        candidate, baseline = (each.resampled[rng.integers(3, size=(3, RESAMPLES)), columns].mean(0) for each in pair)
        low, high = np.percentile(candidate - baseline, [2.5, 97.5])
        covered.append(low <= 1 <= high)
    return np.mean(covered)


@pytest.mark.parametrize("source", NOISES)
@pytest.mark.system
def test_three_seeds_cover_the_true_difference_whatever_the_noise_comes_from(source):
    unpaired, paired = measure(NOISES[source])
    assert 0.91 <= unpaired.coverage <= 0.995 and 0.91 <= paired.coverage <= 0.995


@pytest.mark.parametrize("source", ["seeds", "luck", "all three"])
@pytest.mark.system
def test_the_paired_interval_covers_it_when_the_runs_of_a_seed_are_alike(source):
    """Three seeds give as little as 92% where they are the main noise, and 400 experiments add an error of 1.4%."""
    unpaired, paired = measure(NOISES[source], correlation=0.8)
    assert 0.89 <= paired.coverage <= 0.995 and unpaired.coverage >= 0.91


@pytest.mark.system
def test_pairing_narrows_the_interval_if_the_runs_of_a_seed_are_alike_and_otherwise_widens_it():
    independent, alike = (tuple(measure(NOISES["seeds"], correlation=each, seeds=6)) for each in CORRELATIONS)
    assert alike[1].width < 0.6 * alike[0].width and alike[1].coverage >= 0.92
    assert independent[0].width < independent[1].width < 1.2 * independent[0].width


@pytest.mark.system
def test_resampling_the_seeds_as_well_would_cover_too_seldom():
    assert percentile_coverage(NOISES["seeds"]) < 0.88


def test_without_sentence_noise_it_is_welchs_interval():
    candidate, baseline = [31.0, 32.5, 31.4], [30.1, 29.2, 30.3, 29.9]
    found = difference(*(system(np.outer(scores, np.ones(SENTENCES))) for scores in (candidate, baseline)))
    expected = stats.ttest_ind(candidate, baseline, equal_var=False).confidence_interval()
    assert (found.low, found.high) == pytest.approx(tuple(expected))
    assert found.kind == "unpaired"


def test_without_sentence_noise_the_paired_interval_is_students():
    candidate, baseline = [31.0, 32.5, 29.4], [30.4, 32.0, 28.7]
    systems = [system(np.outer(scores, np.ones(SENTENCES))) for scores in (candidate, baseline)]
    found = paired_difference(*systems)
    assert (found.low, found.high) == pytest.approx(tuple(stats.ttest_rel(candidate, baseline).confidence_interval()))
    assert found.kind == "paired" and found.excludes_zero and not difference(*systems).excludes_zero


def test_seeds_that_agree_exactly_leave_the_interval_over_sentences():
    gains = np.random.default_rng(2).normal(0.5, 2, 500)
    baseline = np.outer([29.0, 30.0, 33.0], np.ones(500))
    found = paired_difference(system(baseline + gains, 2000), system(baseline, 2000))
    expected = stats.ttest_1samp(gains, 0).confidence_interval()
    assert (found.low, found.high) == pytest.approx(tuple(expected), abs=0.015)


@pytest.mark.parametrize("seeds", [(1, 1), (1, 3), (3, 2)])
def test_pairing_needs_the_same_number_of_seeds_and_two_at_least(seeds):
    with pytest.raises(ValueError, match="same seeds"):
        paired_difference(*(system(np.ones((count, 5))) for count in seeds))
    with pytest.raises(ValueError, match="same seeds"):
        difference_over_seeds(*([1.0] * count for count in seeds), paired=True)


def test_a_figure_with_no_counts_has_students_interval_or_welchs():
    candidate, baseline = [3.21, 3.30, 3.26], [3.25, 3.33, 3.31]
    tests = {True: stats.ttest_rel(candidate, baseline), False: stats.ttest_ind(candidate, baseline, equal_var=False)}
    for paired, test in tests.items():
        found = difference_over_seeds(candidate, baseline, paired, resolution=0.001)
        assert (found.low, found.high) == pytest.approx(tuple(test.confidence_interval()))
        assert (found.kind == "paired") == found.excludes_zero == paired


def test_neither_one_seed_nor_a_tie_of_rounded_figures_shows_a_difference():
    assert not difference_over_seeds([3.0], [4.0, 4.1], paired=False).excludes_zero
    assert not difference_over_seeds([3.001, 3.101], [3.0, 3.1], paired=True, resolution=0.001).excludes_zero


def test_with_one_seed_it_is_the_paired_interval_over_sentences_and_says_so():
    rng = np.random.default_rng(2)
    baseline = rng.normal(30, 20, 500)  # the sentences differ far more than the systems, so only pairing shows the gain
    candidate = baseline + rng.normal(0.5, 2, 500)
    found = difference(system([candidate], 2000), system([baseline], 2000))
    expected = stats.ttest_rel(candidate, baseline).confidence_interval()
    assert (found.low, found.high) == pytest.approx(tuple(expected), abs=0.015)
    assert found.excludes_zero and not found.kind


def test_a_taggers_f1_needs_only_its_own_counts():
    def f1(totals):
        hits, false_alarms, misses = totals
        return 200 * hits / (2 * hits + false_alarms + misses)

    perfect, missing = np.tile([3, 0, 0], (50, 1)), np.tile([[3, 0, 0], [1, 0, 2]], (25, 1))
    found = difference(bootstrap([perfect] * 2, f1), bootstrap([missing] * 2, f1))
    assert found.value == pytest.approx(100 - 80)
    assert 10 < found.low < 20 < found.high < 30


def test_a_system_does_not_differ_from_itself_and_cannot_be_paired_with_other_sentences():
    one = system([np.arange(10.0)])
    assert (difference(one, one).low, difference(one, one).high) == (0, 0)
    with pytest.raises(ValueError, match="same sentences"):
        difference(one, system([np.arange(11.0)]))


if __name__ == "__main__":  # the figures in docs/results.md
    for source, noise in NOISES.items():
        found = [each for correlation in CORRELATIONS for each in measure(noise, correlation=correlation)]
        print(source, *(f"{each.coverage:.0%}" for each in found), f"{percentile_coverage(noise):.0%}", sep=" | ")
    for seeds in (2, 3, 6):
        found = [tuple(measure(NOISES["seeds"], correlation=each, seeds=seeds)) for each in CORRELATIONS]
        cells = (f"{paired.coverage:.0%} | {paired.width / unpaired.width:.2f}" for unpaired, paired in found)
        print(f"{seeds} seeds", *cells, sep=" | ")
