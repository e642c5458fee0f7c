"""The base class of the mask strategies, with its input and its result."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass

from torch import Tensor

from adv_mask_mt.masking.sampling import mask_counts


@dataclass(frozen=True)
class MaskSettings:
    rate: float = 0.15
    round_down: bool = False  # makes the rate a cap for each sentence, and not a mean
    # Both learners
    width: int = 512  # of `Sentences.features`
    lr: float | None = None  # None is the learner's `usual_lr`
    entropy: float = 0.9  # the share of a uniform policy's entropy at which the policy is held
    entropy_weight: float | None = None  # fixes the weight of the entropy bonus, and leaves the entropy free
    # REINFORCE
    layers: int = 2
    heads: int = 8
    credit: str = "sentence"
    # Actor-critic
    samples: int = 3  # masks tried on each sentence
    advantage: str = "sentence"
    buffer_size: int = 0  # tried masks that fill the buffer; with 0 there is none
    replay_batches: int = 1  # into which the buffer is dealt; each is a step of the optimiser


@dataclass(frozen=True)
class Sentences:
    """A batch, padded on either side. `features` is (batch, length, width); the rest are (batch, length)."""

    features: Tensor
    padding: Tensor
    maskable: Tensor
    word_starts: Tensor
    frequency_ranks: Tensor | None = None  # each token's place in the vocabulary, the commonest first


@dataclass(frozen=True)
class Choice:
    mask: Tensor  # (batch, length), true at the tokens to hide


class Masker(ABC):
    """A strategy chooses the positions to mask. One that also learns is a `Learner`."""

    reads_encoder = False  # true if `Sentences.features` must be the encoder's output, and not the embeddings
    replayable = True  # `choose` and `learn` change only tensors, and those in place, so a CUDA graph can replay them

    def __init__(self, settings: MaskSettings) -> None:
        self.settings = settings

    @abstractmethod
    def choose(self, sentences: Sentences) -> Choice:
        """Pick the tokens to hide, among the maskable ones."""

    def counts(self, candidates: Tensor) -> Tensor:
        """How many of each row's candidates to pick. candidates: (batch, length). Result: (batch,)."""
        return mask_counts(candidates, self.settings.rate, self.settings.round_down)

    def most_masks(self, length: int) -> int:
        """An upper bound on the masks in a row, known without reading anything from the device."""
        return min(length, math.floor(self.settings.rate * length) + 1)
