"""What masking needs to know about the dictionaries."""

import re

import torch
from fairseq.data import Dictionary
from torch import Tensor

from adv_mask_mt.masking.corruption import corrupt
from adv_mask_mt.masking.masker import Sentences

_FILLER = re.compile(r"madeupword\d{4}")  # fairseq pads a dictionary to a multiple of 8 with these


def ordinary_symbols(dictionary: Dictionary) -> range:
    """The indices of real text: neither a control symbol nor filler."""
    end = len(dictionary)
    while _FILLER.fullmatch(dictionary[end - 1]):
        end -= 1
    return range(dictionary.nspecial, end)


def never_generated(dictionary: Dictionary) -> list[str]:
    """The mask symbol and the filler. Beam search could choose them, and fairseq would then drop `<s>` unseen."""
    return [dictionary.bos_word, *dictionary.symbols[ordinary_symbols(dictionary).stop :]]


class SourceVocabulary:
    """The mask symbol is `<s>`, which translation never uses, so the dictionary and the embedding keep their size."""

    def __init__(self, dictionary: Dictionary, always_blank: bool = False) -> None:
        self.dictionary = dictionary
        self.always_blank = always_blank
        self.replacements = ordinary_symbols(dictionary)
        symbols = [dictionary[index] for index in range(len(dictionary))]
        # sentencepiece marks the pieces that begin a word, and subword-nmt those that do not end one.
        begins = torch.tensor([symbol.startswith("▁") for symbol in symbols])
        continues = torch.tensor([symbol.endswith("@@") for symbol in symbols])
        self.marks_beginnings = bool(begins.sum() > continues.sum())
        self.marked = begins if self.marks_beginnings else continues

    def describe(self, tokens: Tensor, features: Tensor) -> Sentences:
        """tokens: (batch, length). features: (batch, length, width)."""
        padding = tokens == self.dictionary.pad()
        maskable = ~padding & (tokens != self.dictionary.eos()) & (tokens != self.dictionary.bos())
        self.marked = self.marked.to(tokens.device)
        marked = self.marked[tokens]
        word_starts = marked if self.marks_beginnings else ~marked.roll(1, dims=1)
        return Sentences(features, padding, maskable, word_starts)

    def corrupt(self, tokens: Tensor, mask: Tensor) -> Tensor:
        if self.always_blank:
            return tokens.masked_fill(mask, self.dictionary.bos())
        return corrupt(tokens, mask, self.dictionary.bos(), self.replacements)
