"""Training weights that must stay non-negative and sum to 1, at a learning rate of their own."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from fairseq.optim import FairseqOptimizer, FP16Optimizer
from torch import Tensor

from adv_mask_mt.compat.patching import wrap


def project(vector: Tensor) -> Tensor:
    """The nearest vector that is non-negative and sums to 1."""
    ordered = vector.sort(descending=True).values
    thresholds = (ordered.cumsum(dim=0) - 1) / torch.arange(1, len(vector) + 1, device=vector.device)
    # The thresholds rise for as long as the next entry lies above them, so the last one that counts is the largest.
    return (vector - thresholds.max()).clamp_min(0)


def keep_on_simplex(optimizer: FairseqOptimizer, weights: Sequence[Tensor], rate: Callable[[], float]) -> None:
    """Make each step move `weights` at `rate()`, with no weight decay, and then project them. A rate of 0 freezes them.

    With --fp16 the optimiser steps float32 copies, which must not be flattened. Those are projected, or the next step
    would undo the projection.
    """
    masters = list(weights)
    if isinstance(optimizer, FP16Optimizer):
        copies = dict(zip(optimizer.fp16_params, optimizer.fp32_params, strict=True))
        masters = [copies[weight] for weight in weights]
    moved = set(masters)
    for group in optimizer.param_groups:
        group["params"] = [parameter for parameter in group["params"] if parameter not in moved]
    optimizer.optimizer.add_param_group({"params": masters})

    def step(stock: Callable[..., None], *args: Any, **kwargs: Any) -> None:
        own_rate = rate()
        optimizer.param_groups[-1].update(lr=own_rate, weight_decay=0.0)  # the scheduler has set every group's rate
        stock(*args, **kwargs)
        if own_rate:
            with torch.no_grad():
                for weight, master in zip(weights, masters, strict=True):
                    weight.copy_(master.copy_(project(master.float())))

    wrap(optimizer, "step", step)
