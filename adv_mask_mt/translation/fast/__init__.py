"""Faster ways to compute what fairseq computes. None changes a weight's name, a checkpoint or inference."""

from adv_mask_mt.translation.fast.adam import speed_up_optimizer
from adv_mask_mt.translation.fast.layers import speed_up_model

__all__ = ["speed_up_model", "speed_up_optimizer"]
