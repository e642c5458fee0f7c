"""Drawing a fixed number of distinct positions from each row."""

from dataclasses import dataclass

import torch
from torch import Tensor

_EXCLUDED = -1e9  # stands for minus infinity, which would make the gradients of empty rows NaN


@dataclass(frozen=True)
class Draw:
    """All three are (batch, length)."""

    mask: Tensor  # true at the picks
    ranks: Tensor  # at a pick, how many picks came before it
    log_probs: Tensor  # at a pick, its log-probability given the earlier picks; 0 elsewhere


def mask_counts(maskable: Tensor, rate: float, round_down: bool = False) -> Tensor:
    """Return `rate` times each row's maskable positions, rounded up or down at random so that the mean is exact.

    maskable: (batch, length). Result: (batch,). With `round_down` the rate is a cap, which no row exceeds.
    """
    expected = maskable.sum(dim=1) * rate
    if round_down:
        return (expected + 1e-4).long()  # a whole product can come out just short in float32
    whole = expected.floor()
    return whole.long() + (torch.rand_like(expected) < expected - whole)


def ranks_of(keys: Tensor, maskable: Tensor) -> Tensor:
    """Return each position's place in its row, highest key first and unmaskable positions last. Ties go leftwards."""
    order = keys.masked_fill(~maskable, -torch.inf).argsort(dim=1, descending=True, stable=True)
    return order.argsort(dim=1)


def sample_positions(scores: Tensor, maskable: Tensor, counts: Tensor) -> Draw:
    """Draw `counts[i]` distinct positions of row i, each in proportion to softmax(scores) over those left.

    scores, maskable: (batch, length). counts: (batch,). A row's `log_probs` sum to the exact log-probability of its
    ordered draw. A row with a count of 0 gets no pick and no gradient.
    """
    keys = scores.detach().float().masked_fill(~maskable, _EXCLUDED)
    # Sorting by score plus Gumbel noise is the same as drawing one position after another without replacement.
    uniform = torch.rand_like(keys).clamp_min(torch.finfo(keys.dtype).tiny)
    ranks = ranks_of(keys - (-uniform.log()).log(), maskable)
    mask = (ranks < counts[:, None]) & maskable
    return Draw(mask, ranks, _log_probs_in_order(scores, maskable, mask, ranks))


def pick_log_probs(scores: Tensor, maskable: Tensor, mask: Tensor, ranks: Tensor) -> Tensor:
    """Return `Draw.log_probs` for a given draw. All are (batch, length), and `ranks` is read only at the picks."""
    places = ranks.masked_fill(~mask, scores.size(1)).argsort(dim=1, stable=True).argsort(dim=1)
    return _log_probs_in_order(scores, maskable, mask, places)


def _log_probs_in_order(scores: Tensor, maskable: Tensor, mask: Tensor, places: Tensor) -> Tensor:
    """Each row of `places` is a permutation that puts the picks first."""
    scores = scores.float().masked_fill(~maskable, _EXCLUDED)
    in_draw_order = torch.zeros_like(scores).scatter(1, places, scores)
    log_mass_left = in_draw_order.flip(1).logcumsumexp(dim=1).flip(1).gather(1, places)
    return (scores - log_mass_left).masked_fill(~mask, 0.0)


def first_pick_entropy(scores: Tensor, maskable: Tensor) -> Tensor:
    """Return the entropy, in nats, of softmax(scores) over each row's maskable positions. Result: (batch,)."""
    log_probs = _first_pick_log_probs(scores, maskable)
    return -(log_probs.exp() * log_probs).sum(dim=1)


def first_pick_neglect(scores: Tensor, maskable: Tensor) -> Tensor:
    """Return KL(uniform || softmax(scores)), which grows without bound as any one chance nears 0. Result: (batch,)."""
    total = _first_pick_log_probs(scores, maskable).sum(dim=1)
    return -total / maskable.sum(dim=1).clamp_min(1) - uniform_entropy(maskable)


def _first_pick_log_probs(scores: Tensor, maskable: Tensor) -> Tensor:
    """The result is 0 where a position is not maskable."""
    return scores.float().masked_fill(~maskable, _EXCLUDED).log_softmax(dim=1).masked_fill(~maskable, 0.0)


def uniform_entropy(maskable: Tensor) -> Tensor:
    """Return `first_pick_entropy` for equal scores."""
    return maskable.sum(dim=1).clamp_min(1).log()
