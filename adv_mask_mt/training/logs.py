"""Turning the criterion's sums into the figures of the training log."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from fairseq import metrics, utils

from adv_mask_mt.training.objectives import OBJECTIVES
from adv_mask_mt.training.objectives.loss import Figure

FIGURES = {
    "loss": Figure("loss", "sample_size"),
    **{name: figure for objective in OBJECTIVES.values() for name, figure in objective.FIGURES.items()},
    "reward": Figure("reward", "masked"),
    "ratio_reward": Figure("ratio_reward", "trials", 1.0),
    "critic_loss": Figure("critic_loss", "trials", 1.0),
    "policy_loss": Figure("policy_loss", "masked", 1.0),
    "policy_entropy": Figure("entropy", "uniform_entropy", 1.0),
    "mask_rate": Figure("masked", "maskable", 1.0),
}


def log_figures(logging_outputs: Sequence[Mapping[str, Any]]) -> None:
    needed = {key for figure in FIGURES.values() for key in figure[:2]}
    sums = {key: sum(log[key] for log in logging_outputs) for key in needed.intersection(logging_outputs[0])}
    on_device = {key: value for key, value in sums.items() if isinstance(value, torch.Tensor)}
    if on_device:  # one transfer for all of them, where fairseq would make one for each
        sums.update(zip(on_device, torch.stack([value.float() for value in on_device.values()]).tolist(), strict=True))

    for name, (total, count, factor) in FIGURES.items():
        if total in sums:
            metrics.log_scalar(name, factor * sums[total] / (sums[count] or 1), sums[count], round=3)
    if "nll_loss" in sums:
        metrics.log_derived("ppl", lambda meters: utils.get_perplexity(meters["nll_loss"].avg))
