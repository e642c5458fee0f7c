"""What every mask strategy is given, and what it must answer."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

from torch import Tensor


@dataclass(frozen=True)
class MaskSettings:
    """The random strategies read only the rate."""

    rate: float = 0.15
    width: int = 512  # of `Sentences.features`
    layers: int = 2
    heads: int = 8
    lr: float = 1e-4
    credit: str = "sentence"
    entropy_weight: float = 0.5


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


class Masker(ABC):
    """A strategy. A random one needs only `choose`; one that learns fills in the rest.

    In each update the trainer calls `zero_grad`, then `choose` and `reward` for each batch, then `step`.
    """

    learns = False

    def __init__(self, settings: MaskSettings) -> None:
        self.settings = settings

    @abstractmethod
    def choose(self, sentences: Sentences) -> Choice:
        """Pick the tokens to hide, among the maskable ones."""

    def most_masks(self, length: int) -> int:
        """An upper bound on the masks in a row, known without reading anything from the device."""
        return min(length, math.floor(self.settings.rate * length) + 1)

    def reward(self, choice: Any, rewards: Tensor, learn: bool = True) -> dict[str, Tensor]:
        """Return sums to log and, if `learn`, gather a gradient. `rewards`, (batch, length), is read at the picks."""
        return {}

    def step(self, skip: Tensor | None = None) -> None:
        """Apply what `reward` has gathered, unless the scalar `skip` is true. Every worker must call this."""
        return None

    def zero_grad(self) -> None:
        """Forget what `reward` has gathered."""
        return None

    def reset_optimizer(self) -> None:
        """Keep the weights and forget the history of their training."""
        return None

    def state_dict(self) -> dict[str, Any]:
        return {}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        return None
