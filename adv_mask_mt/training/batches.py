"""Changes to the target side of a fairseq batch."""

from collections.abc import Mapping
from typing import Any

import torch
from fairseq.data import Dictionary
from torch import Tensor

Sample = Mapping[str, Any]


def blank_decoder_input(previous: Tensor, rate: float, dictionary: Dictionary) -> Tensor:
    """Replace each token by the mask symbol with probability `rate`, sparing padding and the start token, `</s>`."""
    maskable = (previous != dictionary.pad()) & (previous != dictionary.eos())
    chosen = torch.rand(previous.shape, device=previous.device) < rate
    return previous.masked_fill(maskable & chosen, dictionary.bos())


def reversed_direction(sample: Sample, dictionary: Dictionary) -> Sample:
    """The same pairs, with source and target swapped and padded on the right."""
    source, target = sample["target"], sample["net_input"]["src_tokens"]
    target = target.gather(1, (target == dictionary.pad()).to(torch.uint8).argsort(dim=1, stable=True))
    previous = target.roll(1, dims=1).masked_fill(target == dictionary.pad(), dictionary.pad())
    previous[:, 0] = dictionary.eos()
    lengths = (source != dictionary.pad()).sum(dim=1)
    inputs = {"src_tokens": source, "src_lengths": lengths, "prev_output_tokens": previous}
    return {**sample, "net_input": inputs, "target": target, "ntokens": int(sample["net_input"]["src_lengths"].sum())}
