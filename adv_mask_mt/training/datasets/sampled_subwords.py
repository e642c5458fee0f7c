"""Training sentences whose subwords are drawn anew for each epoch, by BPE-dropout."""

from collections.abc import Sequence

import numpy as np
import torch
from fairseq.data import Dictionary, FairseqDataset
from torch import Tensor

from adv_mask_mt.errors import InputError
from adv_mask_mt.model.vocabulary import Vocabulary
from adv_mask_mt.text.bpe_dropout import BpeDropout, Integers, Ragged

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
        if not vocabulary.codec:
            raise InputError(
                f"--subword-dropout needs the subword model, and {vocabulary.folder} has no tokeniser. "
                "Make the data with `adv-mask-mt prepare`."
            )
        self._dropout = BpeDropout(vocabulary.codec.subwords, dictionary.symbols, rate)
        self._dtype = np.min_scalar_type(len(dictionary))

    def sample(self, sentences: Sequence[Tensor], seed: Sequence[int], longest: int) -> SampledSentences:
        """Split `sentences`, which end in `</s>`, anew. The result depends on the arguments alone.

        A sentence whose sample has more than `longest` tokens, with `</s>`, keeps its plain pieces.
        """
        rng = np.random.default_rng(list(seed))
        values: list[Integers] = [np.zeros(0, self._dtype)]
        lengths: list[Integers] = [np.zeros(0, np.int64)]
        for start in range(0, len(sentences), BLOCK_SENTENCES):
            block = [sentences[i] for i in range(start, min(start + BLOCK_SENTENCES, len(sentences)))]
            plain = Ragged.packed(torch.cat(block).numpy(), np.array([sentence.numel() for sentence in block]))
            sampled = self._dropout.sample(plain, rng)
            if len(too_long := np.flatnonzero(sampled.lengths > longest)):
                sampled = sampled.replace(too_long, plain.take(too_long)).pack()
            values.append(sampled.values.astype(self._dtype))
            lengths.append(sampled.lengths)
        return SampledSentences(Ragged.packed(np.concatenate(values), np.concatenate(lengths)))
