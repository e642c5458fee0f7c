"""The vocabulary projection, cross-entropy and the divergence between two views, fused.

The logits are the largest tensor of a training step, and plain autograd keeps several copies of them. Here they exist
for one chunk of rows at a time: each chunk yields its losses and its gradients, and is dropped.

With p = softmax(z), smoothing e over V symbols and u = e / (V - 1), as in fairseq:

    cross-entropy = -(1 - e - u) log p[target] - u sum(log p)       d/dz = p - u - (1 - e - u) onehot(target)
    divergence    = (KL(p || q) + KL(q || p)) / 2                   d/dz = (p (log p - log q - KL(p || q)) + p - q) / 2
"""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

# Logits in a chunk: few enough to stay in a CPU's cache, and on a GPU enough to hide the cost of launching kernels.
CPU_CHUNK, GPU_CHUNK = 2**21, 2**26
_FP16_LIFT = 1024.0  # most of a row's gradient lies below float16's normal range


@dataclass(frozen=True)
class TokenLosses:
    """`total` is a differentiable sum. The others are detached, laid out like the targets, and 0 where not counted."""

    total: Tensor
    cross_entropy: Tensor  # label-smoothed, the mean of the views
    nll: Tensor  # the mean of the views
    divergence: Tensor
    correct: Tensor  # the share of the views whose best guess is right; all 0 unless asked for


def _chunk(
    logits: Tensor, targets: Tensor, smoothing: float, consistency: float, accuracy: bool, with_gradient: bool
) -> tuple[Tensor, Tensor | None]:
    """logits: (views, rows, vocabulary). Return four measures, (4, rows), and `views` times the logits' gradient."""
    views, _, vocabulary = logits.shape
    uniform = smoothing / (vocabulary - 1)
    on_target = 1.0 - smoothing - uniform
    index = targets.expand(views, -1).unsqueeze(-1)

    log_p = logits.log_softmax(dim=-1, dtype=torch.float32)
    nll = -log_p.gather(-1, index).squeeze(-1).mean(dim=0)
    cross_entropy = on_target * nll - uniform * log_p.sum(dim=-1).mean(dim=0) if smoothing else nll
    correct = (log_p.argmax(dim=-1) == targets).float().mean(dim=0) if accuracy else torch.zeros_like(nll)
    if views == 1:
        divergence = torch.zeros_like(nll)
        gradient = log_p.exp_() if with_gradient else None
    else:
        log_ratio = log_p[0] - log_p[1]
        p, q = gradient = log_p.exp_()
        p_terms, q_terms = p * log_ratio, log_ratio.mul_(q).neg_()
        kl_pq, kl_qp = p_terms.sum(dim=-1, keepdim=True), q_terms.sum(dim=-1, keepdim=True)
        divergence = (kl_pq + kl_qp).squeeze(-1) / 2
        p_terms.sub_(q)
        q_terms.sub_(p)
        p.mul_(1 + consistency * (1 - kl_pq)).add_(p_terms, alpha=consistency)
        q.mul_(1 + consistency * (1 - kl_qp)).add_(q_terms, alpha=consistency)
    if gradient is not None:
        gradient.scatter_add_(-1, index, gradient.new_full(index.shape, -on_target))
        if smoothing:
            gradient.sub_(uniform)
    return torch.stack([cross_entropy, nll, divergence, correct]), gradient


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
        counted: Tensor,
        settings: tuple[float, float, bool, bool],
    ) -> tuple[Tensor, Tensor]:
        views, rows, width = features.shape
        _, consistency, _, with_gradient = settings
        lift = _FP16_LIFT if weight.dtype == torch.float16 else 1.0
        scale = 1 / (views * lift)
        measures = features.new_zeros((4, rows), dtype=torch.float32)
        d_features, d_weight, d_bias = (
            tensor.new_zeros(tensor.shape if with_gradient else 0, dtype=torch.float32)
            for tensor in (features, weight, weight[:, 0])
        )

        step = max(64, (CPU_CHUNK if features.is_cpu else GPU_CHUNK) // (views * len(weight)))
        for part in (slice(start, start + step) for start in range(0, rows, step)):
            inputs = features[:, part].reshape(-1, width)
            logits = torch.nn.functional.linear(inputs, weight, bias).view(views, -1, len(weight))
            measures[:, part], d_logits = _chunk(logits, targets[part], *settings)
            if not with_gradient or d_logits is None:
                continue
            d_logits = d_logits.mul_(counted[part, None] * lift).flatten(0, 1)
            if bias is not None:
                d_bias.add_(d_logits.sum(dim=0), alpha=scale)
            d_logits = d_logits.to(weight.dtype)
            d_features[:, part] = _scaled_product(d_logits, weight, scale).view(views, -1, width)
            if weight.dtype == torch.float32:
                d_weight.addmm_(d_logits.t(), inputs, alpha=scale)
            else:
                d_weight += _scaled_product(d_logits.t(), inputs, scale)

        measures.masked_fill_(~counted, 0.0)
        ctx.save_for_backward(d_features, d_weight, None if bias is None else d_bias)
        ctx.mark_non_differentiable(measures)
        return measures[0].sum() + consistency * measures[2].sum(), measures

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, d_total: Tensor, _d_measures: Tensor) -> tuple[Tensor | None, ...]:
        return (*(None if saved is None else saved * d_total for saved in ctx.saved_tensors), None, None, None)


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
    *,
    at_most: int,
    bias: Tensor | None = None,
    smoothing: float = 0.0,
    consistency: float = 0.0,
    accuracy: bool = False,
) -> TokenLosses:
    """Project the counted positions onto the vocabulary, and sum cross-entropy + `consistency` * divergence there.

    features: (views, batch, length, width), with one view or two. weight: (vocabulary, width). targets, counted:
    (batch, length), with no more than `at_most` counted. The products run in the precision of `weight`, or of autocast;
    probabilities and losses are always float32.
    """
    device = "cuda" if features.is_cuda else "cpu"
    dtype = torch.get_autocast_dtype(device) if torch.is_autocast_enabled(device) else weight.dtype
    rows = _rows_to_project(counted.flatten(), at_most)
    with torch.autocast(device, enabled=False):
        total, measures = _FusedLoss.apply(
            features.flatten(1, 2).index_select(1, rows).to(dtype),
            weight.to(dtype),
            None if bias is None else bias.to(dtype),
            targets.flatten()[rows],
            counted.flatten()[rows],
            (smoothing, consistency, accuracy, torch.is_grad_enabled()),
        )
    laid_out = measures.new_zeros((4, counted.numel())).index_copy_(1, rows, measures)
    return TokenLosses(total, *laid_out.view(4, *counted.shape))
