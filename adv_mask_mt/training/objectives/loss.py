"""The input and the result of an objective."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from torch import Tensor

from adv_mask_mt.training.batches import Sample
from adv_mask_mt.training.models.adapter import Adapter, Encoded
from adv_mask_mt.training.schedule import Phase

if TYPE_CHECKING:  # the criterion imports the objectives
    from adv_mask_mt.training.criterion import AdversarialMaskCriterion

Criterion: TypeAlias = "AdversarialMaskCriterion"
BITS = 1 / math.log(2)  # fairseq logs losses in bits


@dataclass(frozen=True)
class EncodedBatch:
    model: Adapter
    sample: Sample
    phase: Phase
    mask: Tensor | None  # (batch, length), true at the masked source positions
    source: Tensor  # the masked view
    encoded: Encoded  # of the masked view and, if the phase has two views, then of the clean one


@dataclass(frozen=True)
class Loss:
    total: Tensor  # a differentiable sum over tokens
    sums: dict[str, Tensor]  # to log
    rewards: dict[str, Tensor]  # by their names in --policy-reward; each is laid out like the source


class Figure(NamedTuple):
    """A figure of the log is `factor` times one logged sum, divided by another."""

    total: str
    divisor: str
    factor: float = BITS
