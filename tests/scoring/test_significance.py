"""The interval for a difference, on systems whose true difference is known."""

import numpy as np
import pytest
from scipy import stats

from adv_mask_mt.scoring.significance import bootstrap, difference

SENTENCES, RESAMPLES, EXPERIMENTS = 100, 100, 400
NOISES = {  # the arguments of `experiments`
    "seeds": ((2, 2), 2, 5),
    "one side's seeds": ((2, 0), 2, 5),
    "sentences": ((0, 0), 5, 1),
    "luck": ((0, 0), 0, 5),
    "all three": ((0.5, 0.5), 3, 5),
}


def mean_score(totals):
    return totals[0] / totals[1]


def system(sentence_scores, resamples=RESAMPLES):
    return bootstrap([np.stack([row, np.ones(len(row))], axis=1) for row in sentence_scores], mean_score, resamples)


def experiments(seed_noise, sentence_noise, luck, gain=1.0):
    """Pairs of systems with three seeds each. A recipe suits some sentences, and each run has its luck on each."""
    rng = np.random.default_rng(0)
    for _ in range(EXPERIMENTS):
        yield tuple(
            system(
                level
                + rng.normal(0, noise, (3, 1))
                + rng.normal(0, sentence_noise, (1, SENTENCES))
                + rng.normal(0, luck, (3, SENTENCES))
            )
            for level, noise in zip((gain, 0.0), seed_noise, strict=True)
        )


def coverage(noise):
    intervals = [difference(*pair) for pair in experiments(*noise)]
    return np.mean([each.low <= 1 <= each.high for each in intervals])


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
    assert 0.91 <= coverage(NOISES[source]) <= 0.995


@pytest.mark.system
def test_resampling_the_seeds_as_well_would_cover_too_seldom():
    assert percentile_coverage(NOISES["seeds"]) < 0.88


def test_without_sentence_noise_it_is_welchs_interval():
    candidate, baseline = [31.0, 32.5, 31.4], [30.1, 29.2, 30.3, 29.9]
    found = difference(*(system(np.outer(scores, np.ones(SENTENCES))) for scores in (candidate, baseline)))
    expected = stats.ttest_ind(candidate, baseline, equal_var=False).confidence_interval()
    assert (found.low, found.high) == pytest.approx(tuple(expected))
    assert found.covers_seeds


def test_with_one_seed_it_is_the_paired_interval_over_sentences_and_says_so():
    rng = np.random.default_rng(2)
    baseline = rng.normal(30, 20, 500)  # the sentences differ far more than the systems, so only pairing shows the gain
    candidate = baseline + rng.normal(0.5, 2, 500)
    found = difference(system([candidate], 2000), system([baseline], 2000))
    expected = stats.ttest_rel(candidate, baseline).confidence_interval()
    assert (found.low, found.high) == pytest.approx(tuple(expected), abs=0.015)
    assert found.excludes_zero and not found.covers_seeds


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


if __name__ == "__main__":  # the figures in docs/comparing.md
    for source, noise in NOISES.items():
        print(f"{source}: this interval {coverage(noise):.0%}, a percentile bootstrap {percentile_coverage(noise):.0%}")
