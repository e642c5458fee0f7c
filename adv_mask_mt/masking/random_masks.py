"""The random controls. Each hides the same share of the tokens or of the words, on average, as a learned strategy."""

import torch
from torch import Tensor

from adv_mask_mt.masking.groups import after_a_gap, first_pieces, start_of_group, whole_words
from adv_mask_mt.masking.masker import Choice, Masker, Sentences
from adv_mask_mt.masking.sampling import ranks_of, sample_positions


def _noise(like: Tensor) -> Tensor:
    return torch.rand(like.shape, device=like.device)


class _RandomMasker(Masker):
    def _take_highest(self, keys: Tensor, candidates: Tensor) -> Tensor:
        return ranks_of(keys, candidates) < self.counts(candidates)[:, None]


class TokenMasker(_RandomMasker):
    """Any tokens, all equally likely."""

    def choose(self, sentences: Sentences) -> Choice:
        return Choice(self._take_highest(_noise(sentences.maskable), sentences.maskable))


class WordMasker(_RandomMasker):
    """Whole words, all equally likely. The rate applies to the count of words."""

    def choose(self, sentences: Sentences) -> Choice:
        firsts = first_pieces(sentences)
        return Choice(whole_words(self._take_highest(_noise(firsts), firsts), sentences))

    def most_masks(self, length: int) -> int:
        return length  # one word can fill the row


def _rarity(sentences: Sentences) -> Tensor:
    """At each piece, the log of one over the square root of its word's frequency.

    A word counts as its rarest piece, whose frequency is taken to fall with its rank, by Zipf's law.
    """
    if sentences.frequency_ranks is None:
        raise ValueError("masking rare words needs sentences with `frequency_ranks`")
    ranks, words = sentences.frequency_ranks * sentences.maskable, start_of_group(first_pieces(sentences))
    return torch.zeros_like(ranks).scatter_reduce(1, words, ranks, "amax").gather(1, words).log1p() / 2


class RareMasker(_RandomMasker):
    """As many tokens as `TokenMasker` hides, with those of rare words more often."""

    def choose(self, sentences: Sentences) -> Choice:
        return Choice(sample_positions(_rarity(sentences), sentences.maskable, self.counts(sentences.maskable)).mask)


class RareWordMasker(WordMasker):
    """As many whole words as `WordMasker` hides, with the rare ones more often."""

    def choose(self, sentences: Sentences) -> Choice:
        firsts = first_pieces(sentences)
        return Choice(whole_words(sample_positions(_rarity(sentences), firsts, self.counts(firsts)).mask, sentences))


class SpanMasker(_RandomMasker):
    """Runs of tokens. The row is cut into spans of geometric length, and spans are taken until the count is met."""

    mean_length = 3

    def choose(self, sentences: Sentences) -> Choice:
        maskable = sentences.maskable
        starts = (_noise(maskable) < 1 / self.mean_length) | after_a_gap(maskable)
        priority = _noise(maskable).argsort(dim=1).gather(1, start_of_group(starts))
        # The last span may be cut short. Cutting from either end keeps a sentence's start from being favoured.
        along = torch.linspace(0, 0.5, maskable.size(1), device=maskable.device)
        direction = (_noise(maskable[:, :1]) - 0.5).sign()
        return Choice(self._take_highest(priority + along * direction, maskable))
