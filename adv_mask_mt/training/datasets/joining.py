"""Joining short pairs, so that a model learns not to stop early on a sentence that is longer than those it has seen."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from fairseq.data import FairseqDataset, LanguagePairDataset
from numpy.typing import NDArray
from torch import Tensor

from adv_mask_mt.training.datasets.views import like

LONGEST = 96  # subwords on a side of a joined pair, since attention's cost grows with the length


def joined(
    pairs: LanguagePairDataset, real: int, rate: float, seed: Sequence[int], longest: int
) -> LanguagePairDataset:
    """Join a share `rate` of the first `real` pairs at random, two by two, where that is short enough."""
    twos = np.random.default_rng(list(seed)).permutation(real)[: int(rate * real) // 2 * 2].reshape(-1, 2)
    lengths = np.maximum(pairs.src_sizes[twos].sum(axis=1), pairs.tgt_sizes[twos].sum(axis=1)) - 1
    twos = twos[lengths <= min(longest, LONGEST)]
    alone = np.setdiff1d(np.arange(len(pairs)), twos)
    return like(
        pairs, _Joined(pairs.src, pairs.src_sizes, twos, alone), _Joined(pairs.tgt, pairs.tgt_sizes, twos, alone)
    )


class _Joined(FairseqDataset):
    """One side: the joined sentences, and then the others."""

    def __init__(self, sentences: Any, sizes: NDArray[Any], twos: NDArray[Any], alone: NDArray[Any]) -> None:
        self._sentences, self._twos, self._alone = sentences, twos, alone
        self.sizes = np.concatenate([sizes[twos].sum(axis=1) - 1, sizes[alone]])

    def __len__(self) -> int:
        return len(self.sizes)

    def __getitem__(self, index: int) -> Tensor:
        if index >= len(self._twos):
            return self._sentences[self._alone[index - len(self._twos)]]
        first, second = self._twos[index]
        return torch.cat([self._sentences[first][:-1], self._sentences[second]])
