import pytest
import torch

from adv_mask_mt.training.fused_loss import Objective, sample_symbols, token_losses
from tests.support.numbers import assert_near
from tests.training.objectives.test_fused import problem


def test_the_targets_are_kept_and_every_symbol_counts_once_on_average(device):
    torch.manual_seed(0)
    targets = torch.tensor([7, 3, 7, 19], device=device)
    counts = torch.zeros(20, device=device)
    for _ in range(2000):
        symbols, stands_for, places = sample_symbols(targets, 20, 0.25)
        assert len(symbols.unique()) == 3 + 5 and symbols[places].equal(targets)
        counts[symbols] += stands_for / 2000
    assert counts.tolist() == pytest.approx([1.0] * 20, abs=0.12)


def outcome(inputs, targets, counted, shares, sampled):
    objective = Objective(0.1, shares, 1.0, sampled)
    losses = token_losses(*inputs[:2], targets, counted, objective, at_most=260, bias=inputs[2])
    return losses.total, losses.nll, *torch.autograd.grad(losses.total, inputs)


@pytest.mark.parametrize("shares", [(1.0,), (0.5, 0.5)], ids=["one view", "two views"])
def test_it_is_exact_where_the_symbols_left_out_are_alike(device, shares):
    inputs, targets, counted = problem(len(shares), device=device)
    targets %= 50
    with torch.no_grad():
        inputs[1][50:], inputs[2][50:] = inputs[1][0], inputs[2][0]
    counted[:] = True
    targets.view(-1)[:50] = torch.arange(50)
    sampled, full = (outcome(inputs, targets, counted, shares, share) for share in (0.1, 1.0))
    for actual, expected in zip(sampled[:3], full[:3], strict=True):
        assert_near(actual, expected, 1e-5)
    for actual, expected in zip(sampled[3:], full[3:], strict=True):
        assert_near(actual[:50], expected[:50], 1e-5)
        assert_near(actual[50:].sum(dim=0), expected[50:].sum(dim=0), 1e-4)
    assert sampled[3][50:].any(dim=1).sum() == 25


@pytest.mark.parametrize("counted", [True, False], ids=["every symbol is a target", "nothing is counted"])
def test_the_edges_equal_the_full_softmax(counted):
    inputs, targets, mask = problem(1, vocabulary=5)
    sampled, full = (outcome(inputs, targets, mask & counted, (1.0,), share) for share in (0.1, 1.0))
    torch.testing.assert_close(sampled, full)
