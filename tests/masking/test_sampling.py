import itertools
import math
from collections import Counter

import pytest
import torch

from adv_mask_mt.masking.corruption import corrupt
from adv_mask_mt.masking.reinforce import surrogate
from adv_mask_mt.masking.sampling import first_pick_entropy, first_pick_neglect, mask_counts, sample_positions

SCORES = torch.tensor([9.0, 0.3, -1.0, 1.2, 0.0, 9.0])
MASKABLE = torch.tensor([False, True, True, True, True, False])
POSITIONS = [1, 2, 3, 4]


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def exact_probability(scores, order):
    probability, left = 1.0, list(POSITIONS)
    for position in order:
        probability = probability * scores[position].exp() / scores[left].exp().sum()
        left.remove(position)
    return probability


def draw_many(scores, count, rows):
    return sample_positions(scores.expand(rows, -1), MASKABLE.expand(rows, -1), torch.full((rows,), count))


def orders(draw, count):
    return [tuple(row) for row in draw.ranks.argsort(dim=1)[:, :count].tolist()]


@pytest.mark.parametrize("count", [1, 2, 3, 4])
def test_frequencies_match_enumeration(count):
    rows = 100_000
    seen = Counter(orders(draw_many(SCORES, count, rows), count))
    assert set(seen) <= set(itertools.permutations(POSITIONS, count))
    for order in itertools.permutations(POSITIONS, count):
        p = exact_probability(SCORES, order).item()
        assert seen[order] / rows == pytest.approx(p, abs=4 * math.sqrt(p * (1 - p) / rows))


@pytest.mark.parametrize("count", [1, 2, 3, 4])
def test_log_probabilities_match_enumeration(count):
    draw = draw_many(SCORES, count, 200)
    exact = torch.stack([exact_probability(SCORES, order).log() for order in orders(draw, count)])
    torch.testing.assert_close(draw.log_probs.sum(dim=1), exact)


@pytest.mark.parametrize("baseline", [0.0, 1.5])
def test_sentence_credit_gives_the_true_gradient_on_average(baseline):
    def losses(mask):  # tokens 1 and 2 give each other away, so hiding both costs more than the sum
        both = mask[..., 1:2] * mask[..., 2:3]
        return mask * torch.tensor([0.0, 1.0, 2.0, 0.5, 3.0, 0.0]) + both * torch.tensor([0, 2.0, 2.0, 0, 0, 0])

    scores = SCORES.clone().requires_grad_()
    expected_reward = sum(
        exact_probability(scores, order) * losses(torch.zeros(6).index_fill(0, torch.tensor(order), 1)).sum()
        for order in itertools.permutations(POSITIONS, 2)
    )
    (exact,) = torch.autograd.grad(expected_reward, scores)

    rows = 400_000
    estimates = {}
    for credit in ("sentence", "token"):
        draw = draw_many(scores, 2, rows)
        advantages = losses(draw.mask.float()) - baseline * draw.mask
        (estimates[credit],) = torch.autograd.grad(surrogate(draw.log_probs, advantages, credit) / rows, scores)
    torch.testing.assert_close(estimates["sentence"], exact, atol=0.015, rtol=0)
    assert (estimates["token"] - exact).abs().max() > 0.05  # the check can tell a biased estimate


def test_rows_without_picks_get_no_gradient():
    scores = torch.randn(3, 4, requires_grad=True)
    maskable = torch.tensor([[True] * 4, [False] * 4, [True, True, False, False]])
    draw = sample_positions(scores, maskable, torch.tensor([0, 2, 1]))
    draw.log_probs.sum().backward()
    assert draw.mask.sum(dim=1).tolist() == [0, 0, 1]
    assert (scores.grad != 0).tolist() == [[False] * 4, [False] * 4, [True, True, False, False]]


def test_extreme_scores_stay_finite():
    scores = torch.tensor([[500.0, -500.0, 0.0]], requires_grad=True)
    draw = sample_positions(scores, torch.ones(1, 3, dtype=torch.bool), torch.tensor([3]))
    draw.log_probs.sum().backward()
    assert draw.ranks.tolist() == [[0, 2, 1]]
    assert scores.grad.isfinite().all()


@pytest.mark.parametrize(("rate", "counts"), [(0.0, {0}), (0.15, {1, 2}), (0.5, {5}), (1.0, {10})])
def test_counts_are_rounded_without_bias(rate, counts):
    drawn = mask_counts(torch.ones(50_000, 10, dtype=torch.bool), rate)
    assert set(drawn.tolist()) == counts
    assert drawn.float().mean() == pytest.approx(10 * rate, abs=0.01)


def test_entropy_covers_maskable_positions_only():
    maskable = torch.stack([MASKABLE, torch.zeros_like(MASKABLE)])
    expected = torch.distributions.Categorical(logits=SCORES[POSITIONS]).entropy().item()
    assert first_pick_entropy(SCORES.expand(2, -1), maskable).tolist() == pytest.approx([expected, 0.0])


def test_neglect_is_the_divergence_from_a_uniform_choice_of_maskable_positions():
    maskable = torch.stack([MASKABLE, torch.zeros_like(MASKABLE)])
    uniform, policy = (torch.distributions.Categorical(logits=scale * SCORES[POSITIONS]) for scale in (0, 1))
    expected = torch.distributions.kl_divergence(uniform, policy).item()
    assert first_pick_neglect(SCORES.expand(2, -1), maskable).tolist() == pytest.approx([expected, 0.0])


def test_corruption_is_eighty_ten_ten():
    tokens = torch.full((1000, 200), 99)
    mask = torch.rand(tokens.shape) < 0.5
    corrupted = corrupt(tokens, mask, mask_symbol=0, replacements=range(4, 8))
    hidden = corrupted[mask]
    assert (corrupted[~mask] == 99).all()
    assert set(hidden.tolist()) == {0, 4, 5, 6, 7, 99}
    assert [(hidden == 0).float().mean(), (hidden == 99).float().mean()] == pytest.approx([0.8, 0.1], abs=0.005)
