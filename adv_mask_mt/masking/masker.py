"""What every mask strategy is given, and what it must answer."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from torch import Tensor

from adv_mask_mt.masking.sampling import mask_counts


@dataclass(frozen=True)
class MaskSettings:
    rate: float = 0.15
    round_down: bool = False  # makes the rate a cap for each sentence, and not a mean
    # Both learners
    width: int = 512  # of `Sentences.features`
    lr: float = 1e-4
    entropy_weight: float = 0.5
    # REINFORCE
    layers: int = 2
    heads: int = 8
    credit: str = "sentence"
    # Actor-critic
    samples: int = 3  # masks tried on each sentence
    buffer_size: int = 0  # tried masks that fill the buffer
    replay_batches: int = 1  # into which the buffer is dealt; each is a step of the optimiser


@dataclass(frozen=True)
class Sentences:
    """A batch, padded on either side. `features` is (batch, length, width); the rest are boolean (batch, length)."""

    features: Tensor
    padding: Tensor
    maskable: Tensor
    word_starts: Tensor


@dataclass(frozen=True)
class Choice:
    mask: Tensor  # (batch, length), true at the tokens to hide


@dataclass(frozen=True)
class Response:
    """What the model, with dropout off and no gradient, makes of a batch."""

    losses: Tensor  # (batch,)
    states: Tensor  # (batch, length, width), the encoder's output


Trial = Callable[[Tensor], Response]  # from a mask, (batch, length), to the response to the batch so masked


class Masker(ABC):
    """A strategy. A random one needs only `choose`; one that learns fills in the rest.

    In each update the trainer calls `zero_grad`, then `choose` and `reward` for each batch, then `step`. To learn from
    a model that is held still, it calls `explore` in place of those two.
    """

    learns = False
    explores_only = False  # `reward` teaches it nothing, and its `features` must be the encoder's output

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

    def reward(self, choice: Any, rewards: Tensor, learn: bool = True) -> dict[str, Tensor]:
        """Return sums to log and, if `learn`, gather a gradient. `rewards`, (batch, length), is read at the picks."""
        return {}

    def explore(
        self, sentences: Sentences, clean_losses: Tensor, trial: Trial, learn: bool = True
    ) -> dict[str, Tensor]:
        """Try masks of its own on the model, and otherwise act as `reward`. clean_losses: (batch,)."""
        return {}

    @property
    def wants_step(self) -> bool:
        """Whether it has gathered enough. `step` may come earlier all the same."""
        return True

    def step(self, skip: Tensor | None = None) -> None:
        """Apply what has been gathered, unless the scalar `skip` is true. Every worker must call this."""
        return None

    def zero_grad(self) -> None:
        """Forget what has been gathered."""
        return None

    def reset_optimizer(self) -> None:
        """Keep the weights and forget the history of their training."""
        return None

    def state_dict(self) -> dict[str, Any]:
        return {}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        return None
