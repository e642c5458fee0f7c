"""The training pairs with words to copy, as dictionary indices."""

from random import Random
from typing import Any

import numpy as np
import torch
from fairseq.data import FairseqDataset, LanguagePairDataset
from torch import Tensor

from adv_mask_mt.corpus.copying import Copier
from adv_mask_mt.model.dictionary import EOS, UNK_INDEX
from adv_mask_mt.model.vocabulary import PLACEHOLDERS, Vocabulary
from adv_mask_mt.training.datasets.subwords import subwords_for
from adv_mask_mt.training.datasets.views import like

MOST_CELLS = 20_000_000  # source pieces times target pieces, over the pairs that are aligned: under 1 GB, for seconds


class CopySampler:
    """Replaces aligned words as `Copier` does, in all pairs or, in a large corpus, in a fixed random part of them."""

    def __init__(self, pairs: LanguagePairDataset, vocabulary: Vocabulary, seed: int, most_cells: int) -> None:
        self._subwords, self._seed = subwords_for(vocabulary, "--copy-rate"), seed
        self._dictionaries = pairs.src_dict, pairs.tgt_dict
        order = np.random.default_rng(seed).permutation(len(pairs))
        cells = np.cumsum(pairs.src_sizes[order].astype(np.int64) * pairs.tgt_sizes[order])
        self._rows = order[cells <= most_cells].tolist()
        texts = [(self._text(pairs.src[row], 0), self._text(pairs.tgt[row], 1)) for row in self._rows]
        placeholders = [piece for piece in PLACEHOLDERS if all(piece in each for each in self._dictionaries)]
        self._copier = Copier(texts, [self._subwords.join([piece]) for piece in placeholders])

    def sample(self, pairs: LanguagePairDataset, rate: float, epoch: int, longest: int) -> LanguagePairDataset:
        """A pair stays as it was if it would get an unknown piece, or more than `longest`."""
        sources, targets = _Changed(pairs.src), _Changed(pairs.tgt)
        for row, texts in self._copier.rewrite(rate, Random(f"{self._seed} {epoch}")):
            source, target = map(self._indices, texts, (0, 1))
            if max(len(source), len(target)) <= longest and UNK_INDEX not in source + target:
                sources[self._rows[row]], targets[self._rows[row]] = source, target
        return like(pairs, sources, targets)

    def _text(self, sentence: Tensor, side: int) -> str:
        return self._subwords.join([self._dictionaries[side].symbols[index] for index in sentence[:-1].tolist()])

    def _indices(self, text: str, side: int) -> list[int]:
        indices = self._dictionaries[side].indices
        return [indices.get(piece, UNK_INDEX) for piece in (*self._subwords.split(text), EOS)]


class _Changed(FairseqDataset):
    """One side of a corpus, in which sentences can be replaced."""

    def __init__(self, sentences: Any) -> None:
        self._sentences, self.sizes = sentences, sentences.sizes.copy()
        self._changed: dict[int, list[int]] = {}

    def __len__(self) -> int:
        return len(self.sizes)

    def __getitem__(self, index: int) -> Tensor:
        return torch.tensor(self._changed[index]) if index in self._changed else self._sentences[index]

    def __setitem__(self, index: int, sentence: list[int]) -> None:
        self._changed[index], self.sizes[index] = sentence, len(sentence)
