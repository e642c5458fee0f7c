"""Turning the criterion's sums into the figures of the training log."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from fairseq import metrics, utils

BITS = 1 / math.log(2)  # fairseq logs losses in bits

# name in the log: (sum, what it is divided by, factor)
FIGURES = {
    "loss": ("loss", "sample_size", BITS),
    "nll_loss": ("nll_loss", "ntokens", BITS),
    "translation_loss": ("translation_loss", "ntokens", BITS),
    "mlm_loss": ("mlm_loss", "masked", BITS),
    "divergence": ("divergence", "ntokens", BITS),
    "reward": ("reward", "masked", BITS),
    "ratio_reward": ("ratio_reward", "trials", 1.0),
    "critic_loss": ("critic_loss", "trials", 1.0),
    "policy_loss": ("policy_loss", "masked", 1.0),
    "policy_entropy": ("entropy", "uniform_entropy", 1.0),
    "mask_rate": ("masked", "maskable", 1.0),
    "accuracy": ("n_correct", "total", 100.0),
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
