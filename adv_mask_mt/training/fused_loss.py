"""The vocabulary projection, cross-entropy and the divergence between two views, fused.

The logits are the largest tensor of a training step, and plain autograd keeps several copies of them. Here they exist
for one chunk of rows at a time: each chunk yields its losses and its gradients, and is dropped.

Each view contributes its share of `cross-entropy + consistency * KL(this view || the other)`. With p = softmax(z) for
this view, q = softmax(y) for the other, smoothing e over V symbols and u = e / (V - 1), as in fairseq:

    cross-entropy = -(1 - e - u) log p[target] - u sum(log p)    d/dz = p - u - (1 - e - u) onehot(target)
    KL(p || q)    = sum(p (log p - log q))                       d/dz = p (log p - log q - KL(p || q)),  d/dy = q - p

In a sampled softmax a column stands for n symbols. Its logit is raised by log n, and it takes n times u.
"""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import Tensor

from adv_mask_mt.masking.policy import full_precision
from adv_mask_mt.system.precision import float32_partial_sums

# Logits in a chunk: few enough to stay in a CPU's cache, and on a GPU enough to hide the cost of launching kernels.
CPU_CHUNK, GPU_CHUNK = 2**21, 2**26
_FP16_LIFT = 1024.0  # most of a row's gradient lies below float16's normal range


@dataclass(frozen=True)
class Objective:
    """`shares` has an entry for each view, one or two, and sums to 1."""

    smoothing: float = 0.0
    shares: tuple[float, ...] = (1.0,)
    consistency: float = 0.0
    sampled: float = 1.0  # below 1, the share of the vocabulary that `sample_symbols` keeps


@dataclass(frozen=True)
class TokenLosses:
    """`total` is a differentiable sum. The others are detached, laid out like the targets, and 0 where not counted."""

    total: Tensor
    cross_entropy: Tensor  # label-smoothed
    nll: Tensor
    divergence: Tensor
    correct: Tensor  # whether no other symbol is likelier than the target


class Columns(NamedTuple):
    """An output layer, or a sample of its symbols."""

    weight: Tensor  # (symbols, width)
    bias: Tensor | None
    targets: Tensor  # as places among these symbols
    stands_for: Tensor | None = None  # as from `sample_symbols`, if they are a sample


def _chunk(
    logits: Tensor, targets: Tensor, stands_for: Tensor, objective: Objective, lift: Tensor
) -> tuple[Tensor, Tensor]:
    """Return the four measures, (4, rows), and the logits' gradient times `lift`, which is (rows, 1).

    logits: (views, rows, columns), and may be overwritten. Each pass over them costs time, so most work is in place.
    """
    views, rows, _ = logits.shape
    vocabulary = stands_for.sum()
    shares, consistency = objective.shares, objective.consistency
    uniform = objective.smoothing / (vocabulary - 1)
    on_target = 1.0 - objective.smoothing - uniform
    index = targets.unsqueeze(-1)

    z = logits.float()
    z -= z.amax(dim=-1, keepdim=True)
    z_target = z.gather(-1, index.expand(views, -1, -1))
    z_sum = (z @ stands_for - stands_for.log() @ stands_for).unsqueeze(-1) if objective.smoothing else 0.0
    z_gap = z[0] - z[1] if views == 2 else None
    exp_z = z.exp_()
    mass = exp_z.sum(dim=-1, keepdim=True)  # p = exp_z / mass
    log_mass = mass.log()
    nll = log_mass - z_target
    cross_entropy = on_target * nll + uniform * (vocabulary * log_mass - z_sum)
    correct = (z_target == 0).float()

    if z_gap is None:
        divergence = torch.zeros_like(nll)
        exp_z.mul_(lift / mass)
    else:
        p, q = exp_z.div_(mass)
        log_ratio = z_gap.sub_(log_mass[0] - log_mass[1])
        terms = p * log_ratio, log_ratio.mul_(q).neg_()
        divergence = torch.stack([each.sum(dim=-1, keepdim=True) for each in terms])
        terms[0].mul_(shares[0]).sub_(q, alpha=shares[1])
        terms[1].mul_(shares[1]).sub_(p, alpha=shares[0])
        for own, share, kl, rest in zip((p, q), shares, divergence, terms, strict=True):
            own.mul_(lift * (share + consistency * (1 - share - share * kl))).addcmul_(rest, lift, value=consistency)
    for gradient, share in zip(exp_z, shares, strict=True):
        gradient.scatter_add_(-1, index, -share * on_target * lift)
        if objective.smoothing:
            gradient.addcmul_(lift, uniform * stands_for, value=-share)

    each_view = torch.stack([cross_entropy, nll, divergence, correct], dim=1).view(views, 4, rows)
    return torch.stack([share * each for share, each in zip(shares, each_view, strict=True)]).sum(dim=0), exp_z


def _scaled_product(left: Tensor, right: Tensor, scale: float) -> Tensor:
    """`scale * left @ right`, scaled before the result is rounded to the inputs' precision."""
    return torch.addmm(left.new_zeros(()), left, right, beta=0, alpha=scale)


class _FusedLoss(torch.autograd.Function):
    """The gradients are computed in `forward`, while the logits exist. `backward` only scales them."""

    @staticmethod
    def forward(
        ctx: Any,
        features: Tensor,
        weight: Tensor,
        bias: Tensor | None,
        targets: Tensor,
        stands_for: Tensor,
        counted: Tensor,
        objective: Objective,
        with_gradient: bool,
    ) -> tuple[Tensor, Tensor]:
        views, rows, width = features.shape
        lift = _FP16_LIFT if weight.dtype == torch.float16 else 1.0
        scale = 1 / lift
        measures = features.new_zeros((4, rows), dtype=torch.float32)
        trains_weight = with_gradient and ctx.needs_input_grad[1]
        d_features, d_weight, d_bias = (
            tensor.new_zeros(tensor.shape if wanted else 0, dtype=torch.float32)
            for tensor, wanted in ((features, with_gradient), (weight, trains_weight), (weight[:, 0], with_gradient))
        )

        step = max(64, (CPU_CHUNK if features.is_cpu else GPU_CHUNK) // (views * len(weight)))
        for part in (slice(start, start + step) for start in range(0, rows, step)):
            inputs = features[:, part].reshape(-1, width)
            logits = torch.nn.functional.linear(inputs, weight, bias).view(views, -1, len(weight))
            if objective.sampled < 1:
                logits = logits.float().add_(stands_for.log())
            lifts = counted[part, None] * lift
            measures[:, part], d_logits = _chunk(logits, targets[part], stands_for, objective, lifts)
            if not with_gradient:
                continue
            d_logits = d_logits.flatten(0, 1)
            if bias is not None:
                d_bias.add_(d_logits.sum(dim=0), alpha=scale)
            d_logits = d_logits.to(weight.dtype)
            d_features[:, part] = _scaled_product(d_logits, weight, scale).view(views, -1, width)
            if trains_weight and weight.dtype == torch.float32:
                d_weight.addmm_(d_logits.t(), inputs, alpha=scale)
            elif trains_weight:
                d_weight += _scaled_product(d_logits.t(), inputs, scale)

        measures.masked_fill_(~counted, 0.0)
        ctx.save_for_backward(d_features, d_weight if trains_weight else None, None if bias is None else d_bias)
        ctx.mark_non_differentiable(measures)
        return measures[0].sum() + objective.consistency * measures[2].sum(), measures

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, d_total: Tensor, _d_measures: Tensor) -> tuple[Tensor | None, ...]:
        return (*(None if saved is None else saved * d_total for saved in ctx.saved_tensors), *[None] * 5)


def _first_rows(counted: Tensor, at_most: int) -> Tensor:
    return counted.to(torch.uint8).argsort(descending=True, stable=True)[:at_most]


def _rows_to_project(counted: Tensor, at_most: int) -> Tensor:
    """Indices that cover the true entries. Counting those would stall a GPU, so there it takes `at_most` of them."""
    return counted.nonzero().squeeze(1) if counted.is_cpu else _first_rows(counted, at_most)


def token_losses(
    features: Tensor,
    weight: Tensor,
    targets: Tensor,
    counted: Tensor,
    objective: Objective,
    *,
    at_most: int,
    bias: Tensor | None = None,
    stands_for: Tensor | None = None,
) -> TokenLosses:
    """Project the counted positions onto the vocabulary, and sum the objective there.

    features: (views, batch, length, width), with one view or two. weight: (vocabulary, width). targets, counted:
    (batch, length), with no more than `at_most` counted. The products run in the precision of `weight`, or of autocast;
    probabilities and losses are always float32. With `stands_for`, `weight` is a sample already.
    """
    device = "cuda" if features.is_cuda else "cpu"
    dtype = torch.get_autocast_dtype(device) if torch.is_autocast_enabled(device) else weight.dtype
    rows = _rows_to_project(counted.flatten(), at_most)
    targets = targets.flatten()[rows]
    if stands_for is None and objective.sampled < 1:
        symbols, stands_for, targets = sample_symbols(targets, len(weight), objective.sampled)
        weight, bias = weight.index_select(0, symbols), None if bias is None else bias[symbols]
    with full_precision(features), float32_partial_sums():  # the lifted sums can exceed float16's range
        total, measures = _FusedLoss.apply(
            features.flatten(1, 2).index_select(1, rows).to(dtype),
            weight.to(dtype),
            None if bias is None else bias.to(dtype),
            targets,
            weight.new_ones(len(weight), dtype=torch.float32) if stands_for is None else stands_for,
            counted.flatten()[rows],
            objective,
            torch.is_grad_enabled(),
        )
    laid_out = measures.new_zeros((4, counted.numel())).index_copy_(1, rows, measures)
    return TokenLosses(total, *laid_out.view(4, *counted.shape))


def sample_symbols(targets: Tensor, vocabulary: int, share: float) -> tuple[Tensor, Tensor, Tensor]:
    """Return the symbols that are kept, how many symbols each stands for, and the place of each target among them.

    After Jean et al. (2015). The targets, (rows,), are always kept, and so is a random `share` of the other symbols,
    which stand for those left out. So the softmax's denominator, and the sum that label smoothing takes, are right on
    average. Counting the targets makes a GPU wait.
    """
    present, places = targets.unique(return_inverse=True)
    absent = vocabulary - len(present)
    keys = torch.rand(vocabulary, device=targets.device).index_fill_(0, present, -1.0)
    drawn = keys.topk(math.ceil(share * absent), sorted=False).indices
    stands_for = torch.cat([keys.new_ones(len(present)), keys.new_full(drawn.shape, absent / max(1, len(drawn)))])
    return torch.cat([present, drawn]), stands_for, places
