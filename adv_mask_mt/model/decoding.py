"""The settings with which a model translates."""

from dataclasses import dataclass, replace
from typing import Annotated

from pydantic import Field

from adv_mask_mt.errors import InputError

MAX_LENGTH_PENALTY = 10  # beyond this, a long line's length to that power overflows a float32


@dataclass(frozen=True)
class Decoding:
    average_last: Annotated[int, Field(ge=0)] = 0  # 0 means the checkpoint with the best validation loss
    beam: Annotated[int, Field(ge=1)] = 5
    length_penalty: Annotated[float, Field(allow_inf_nan=False)] = 1.0

    def overridden(self, beam: int | None, length_penalty: float | None) -> "Decoding":
        """These settings, with the ones that a user gave in their place."""
        if beam is not None and beam < 1:
            raise InputError(f"the beam must be 1 or more, not {beam}")
        if length_penalty is not None and not abs(length_penalty) <= MAX_LENGTH_PENALTY:
            raise InputError(f"the length penalty must be within ±{MAX_LENGTH_PENALTY}, not {length_penalty}")
        penalty = self.length_penalty if length_penalty is None else length_penalty
        return replace(self, beam=beam or self.beam, length_penalty=penalty)
