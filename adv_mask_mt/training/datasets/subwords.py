"""Splitting the training text into subwords anew, by BPE-dropout."""

from collections.abc import Sequence

import numpy as np
import torch
from fairseq.data import Dictionary, FairseqDataset
from numpy.typing import NDArray
from torch import Tensor

from adv_mask_mt.errors import InputError
from adv_mask_mt.model.vocabulary import Vocabulary
from adv_mask_mt.text.bpe_dropout import BpeDropout, Integers, Ragged
from adv_mask_mt.text.subwords import Subwords

BLOCK_SENTENCES = 20_000  # sampled at once, which bounds the working memory


class SampledSentences(FairseqDataset):
    """One side of a corpus, in memory. `sizes` holds the sampled lengths, with `</s>`."""

    def __init__(self, sentences: Ragged) -> None:
        self._sentences = sentences
        self.sizes = sentences.lengths

    def __len__(self) -> int:
        return len(self.sizes)

    def __getitem__(self, index: int) -> Tensor:
        start = self._sentences.starts[index]
        return torch.from_numpy(self._sentences.values[start : start + self.sizes[index]].astype(np.int64))


class SubwordSampler:
    """Samples with a vocabulary's subword model. `BpeDropout` gives the exact distribution."""

    def __init__(self, vocabulary: Vocabulary, dictionary: Dictionary, rate: float) -> None:
        self._dropout = BpeDropout(subwords_for(vocabulary, "--subword-dropout"), dictionary.symbols, rate)
        self._has_letter = np.array([any(map(str.isalnum, symbol)) for symbol in dictionary.symbols])
        self._dtype = np.min_scalar_type(len(dictionary))

    def sample(
        self, sentences: Sequence[Tensor], seed: Sequence[int], longest: int, others: Sequence[Tensor] | None = None
    ) -> SampledSentences:
        """Split `sentences`, which end in `</s>`, anew. The result depends on the arguments alone.

        A sentence whose sample has more than `longest` tokens, with `</s>`, keeps its plain pieces. So does a word that
        the same row of `others` has too, so that a name is split alike on both sides.
        """
        rng = np.random.default_rng(list(seed))
        values: list[Integers] = [np.zeros(0, self._dtype)]
        lengths: list[Integers] = [np.zeros(0, np.int64)]
        for start in range(0, len(sentences), BLOCK_SENTENCES):
            plain = _block(sentences, start)
            shared = None if others is None else _shared(plain, _block(others, start)) | ~self._has_letter[plain.values]
            sampled = self._dropout.sample(plain, rng, shared)
            if len(too_long := np.flatnonzero(sampled.lengths > longest)):
                sampled = sampled.replace(too_long, plain.take(too_long)).pack()
            values.append(sampled.values.astype(self._dtype))
            lengths.append(sampled.lengths)
        return SampledSentences(Ragged.packed(np.concatenate(values), np.concatenate(lengths)))


def in_memory(sentences: Sequence[Tensor]) -> SampledSentences:
    if isinstance(sentences, SampledSentences):
        return sentences
    blocks = [_block(sentences, start) for start in range(0, len(sentences), BLOCK_SENTENCES)]
    values = np.concatenate([each.values.astype(np.int32) for each in blocks])
    return SampledSentences(Ragged.packed(values, np.concatenate([each.lengths for each in blocks])))


def subwords_for(vocabulary: Vocabulary, flag: str) -> Subwords:
    if not vocabulary.codec:
        raise InputError(
            f"{flag} needs the subword model, and {vocabulary.folder} has no tokeniser. "
            "Make the data with `adv-mask-mt prepare`."
        )
    return vocabulary.codec.subwords


def _block(sentences: Sequence[Tensor], start: int) -> Ragged:
    block = [sentences[i] for i in range(start, min(start + BLOCK_SENTENCES, len(sentences)))]
    return Ragged.packed(torch.cat(block).numpy(), np.array([sentence.numel() for sentence in block]))


def _shared(sentences: Ragged, others: Ragged) -> NDArray[np.bool_]:
    """For each piece of `sentences`, whether the same row of `others` has it too."""
    own, other = (np.arange(len(side.lengths)).repeat(side.lengths) << 32 | side.values for side in (sentences, others))
    return np.isin(own, other)
