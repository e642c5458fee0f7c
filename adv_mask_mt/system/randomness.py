"""A stream of random numbers apart from torch's global one."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch


class SideStream:
    """Code that runs inside `drawing` takes its numbers from this stream, and leaves the global one where it was.

    The stream starts from the global seed and the worker's rank, so `torch.manual_seed` fixes both.
    """

    def __init__(self) -> None:
        self._generators: dict[torch.device, torch.Generator] = {}
        self._seeded: tuple[torch.device, int] | None = None  # with the global seed

    def restart(self) -> None:
        self._seeded = None

    def generator(self, device: torch.device) -> torch.Generator:
        """It is seeded anew after a restart, or a change of the global seed."""
        if device not in self._generators:
            self._generators[device] = torch.Generator(device if device.type == "cuda" else "cpu")
        if self._seeded != (key := (device, torch.initial_seed())):
            rank = torch.distributed.get_rank() if torch.distributed.is_initialized() else 0
            self._generators[device].manual_seed(int(np.random.SeedSequence([key[1], rank]).generate_state(1)[0]))
            self._seeded = key
        return self._generators[device]

    @contextmanager
    def drawing(self, device: torch.device) -> Iterator[None]:
        own = self.generator(device)
        _swap_with_default(own)
        try:
            yield
        finally:
            _swap_with_default(own)


def _swap_with_default(own: torch.Generator) -> None:
    if own.device.type == "cuda":  # by reference, which a CUDA graph can record
        default = torch.cuda.default_generators[own.device.index]
        shared = default.graphsafe_get_state()
        default.graphsafe_set_state(own)
        own.graphsafe_set_state(shared)
    else:
        state = torch.default_generator.get_state()
        torch.default_generator.set_state(own.get_state())
        own.set_state(state)
