"""Convolutions over time. States are (length, batch, width), as in fairseq's layers."""

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from fairseq.incremental_decoding_utils import FairseqIncrementalState
from fairseq.models.transformer import Linear
from torch import Tensor, nn

from adv_mask_mt.training.models.building import IncrementalState


def _pad_time(x: Tensor, before: int, after: int) -> Tensor:
    return F.pad(x, (0, 0, 0, 0, before, after))


class Convolution(nn.Module):
    """A centred convolution, as one linear map of the neighbours side by side. Muon then has a matrix to update."""

    def __init__(self, size: int, inputs: int, outputs: int) -> None:
        super().__init__()
        self.size = size
        self.linear = Linear(size * inputs, outputs)

    def forward(self, x: Tensor) -> Tensor:
        padded = _pad_time(x, self.size // 2, self.size // 2)
        return self.linear(torch.cat([padded[start : start + len(x)] for start in range(self.size)], dim=2))


class SeparableConvolution(nn.Module):
    """A centred convolution of each channel by itself, with no bias, and then a linear map."""

    def __init__(self, size: int, inputs: int, outputs: int) -> None:
        super().__init__()
        self.size = size
        self.kernel = nn.Parameter(torch.randn(inputs, size) * size**-0.5)
        self.linear = Linear(inputs, outputs)

    def forward(self, x: Tensor) -> Tensor:
        return self._convolve(_pad_time(x, self.size // 2, self.size // 2))

    def _convolve(self, padded: Tensor) -> Tensor:
        """Viewed as one channels-last image, the states need no copy, and a CPU is far faster than with `conv1d`."""
        image = padded.contiguous()[None].permute(0, 3, 1, 2)
        image = F.conv2d(image, self.kernel[:, None, :, None], groups=len(self.kernel))
        return self.linear(image.permute(0, 2, 3, 1).squeeze(0))


class CausalSeparableConvolution(FairseqIncrementalState, SeparableConvolution):
    """Reads no later position. While decoding, it keeps its last `size - 1` inputs, which are zeros at first."""

    get_incremental_state: Callable[..., Any]
    set_incremental_state: Callable[..., Any]

    def forward(self, x: Tensor, incremental_state: IncrementalState | None = None) -> Tensor:
        kept = self.get_incremental_state(incremental_state, "window")
        padded = torch.cat([kept["inputs"], x]) if kept else _pad_time(x, self.size - 1, 0)
        self.set_incremental_state(incremental_state, "window", {"inputs": padded[len(x) :]})
        return self._convolve(padded)

    def reorder_incremental_state(self, incremental_state: IncrementalState, new_order: Tensor) -> None:
        if kept := self.get_incremental_state(incremental_state, "window"):
            kept["inputs"] = kept["inputs"].index_select(1, new_order)
