"""A stream of random numbers apart from torch's global one."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor


class SideStream:
    """Code that runs inside `drawing` takes its numbers from this stream, and leaves the global one where it was.

    The stream starts from the global seed and the worker's rank, so `torch.manual_seed` fixes both.
    """

    def __init__(self) -> None:
        self._states: dict[tuple[torch.device, int], Tensor] = {}  # by device and global seed

    def restart(self) -> None:
        self._states.clear()

    @contextmanager
    def drawing(self, device: torch.device) -> Iterator[None]:
        generator = torch.cuda.default_generators[device.index] if device.type == "cuda" else torch.default_generator
        outer, key = generator.get_state(), (device, generator.initial_seed())
        if key in self._states:
            generator.set_state(self._states[key])
        else:
            rank = torch.distributed.get_rank() if torch.distributed.is_initialized() else 0
            generator.manual_seed(int(np.random.SeedSequence([key[1], rank]).generate_state(1)[0]))
        try:
            yield
        finally:
            self._states = {key: generator.get_state()}
            generator.set_state(outer)
