"""Reading and changing the tokens of a fairseq batch."""

from collections.abc import Mapping
from typing import Any

import torch
from fairseq.data import Dictionary
from torch import Tensor

from adv_mask_mt.masking.corruption import corrupt
from adv_mask_mt.masking.masker import Sentences
from adv_mask_mt.model.dictionary import ordinary
from adv_mask_mt.model.vocabulary import MASK, Vocabulary, marks_beginnings

Sample = Mapping[str, Any]


def sizes(sample: Sample, sentence_avg: bool) -> dict[str, int]:
    """What fairseq needs in a batch's log. The gradient is divided by `sample_size`."""
    tokens, sentences = sample["ntokens"], len(sample["target"])
    return {"ntokens": tokens, "nsentences": sentences, "sample_size": sentences if sentence_avg else tokens}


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


class SourceVocabulary:
    """A vocabulary's rules, for tensors of indices."""

    def __init__(self, dictionary: Dictionary, vocabulary: Vocabulary, always_blank: bool = False) -> None:
        self.dictionary = dictionary
        self.always_blank = always_blank
        self.replacements = ordinary(dictionary.symbols)
        self.mask = dictionary.index(MASK)
        self.maskable = torch.tensor([symbol not in vocabulary.never_masked for symbol in dictionary.symbols])
        self.marks_beginnings = begins = marks_beginnings(dictionary.symbols)
        self.marked = torch.tensor(
            [each.startswith("▁") if begins else each.endswith("@@") for each in dictionary.symbols]
        )

    def describe(self, tokens: Tensor, features: Tensor) -> Sentences:
        """tokens: (batch, length). features: (batch, length, width)."""
        padding = tokens == self.dictionary.pad()
        self.marked, self.maskable = self.marked.to(tokens.device), self.maskable.to(tokens.device)
        marked = self.marked[tokens]
        word_starts = marked if self.marks_beginnings else ~marked.roll(1, dims=1)
        return Sentences(features, padding, self.maskable[tokens], word_starts)

    def corrupt(self, tokens: Tensor, mask: Tensor) -> Tensor:
        if self.always_blank:
            return tokens.masked_fill(mask, self.mask)
        return corrupt(tokens, mask, self.mask, self.replacements)
