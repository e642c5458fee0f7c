"""The random controls. Each hides the same share of tokens, on average, as the learned strategies."""

import torch
from torch import Tensor

from adv_mask_mt.masking.masker import Choice, Masker, Sentences
from adv_mask_mt.masking.sampling import mask_counts, ranks_of


def _noise(like: Tensor) -> Tensor:
    return torch.rand(like.shape, device=like.device)


def _take_highest(keys: Tensor, maskable: Tensor, rate: float) -> Tensor:
    return ranks_of(keys, maskable) < mask_counts(maskable, rate)[:, None]


def _start_of_group(starts: Tensor) -> Tensor:
    """For each position, the nearest position at or before it where `starts` is true."""
    positions = torch.arange(starts.size(1), device=starts.device)
    return (positions * starts).cummax(dim=1).values


def _after_a_gap(maskable: Tensor) -> Tensor:
    """True at the first position of each unbroken stretch of maskable ones."""
    return maskable & ~torch.nn.functional.pad(maskable, (1, 0))[:, :-1]


class TokenMasker(Masker):
    """Any tokens, all equally likely."""

    def choose(self, sentences: Sentences) -> Choice:
        return Choice(_take_highest(_noise(sentences.maskable), sentences.maskable, self.settings.rate))


class WordMasker(Masker):
    """Whole words, all equally likely. The rate applies to the count of words."""

    def choose(self, sentences: Sentences) -> Choice:
        maskable = sentences.maskable
        starts = (sentences.word_starts & maskable) | _after_a_gap(maskable)
        chosen = _take_highest(_noise(starts), starts, self.settings.rate)
        return Choice(chosen.gather(1, _start_of_group(starts)) & maskable)

    def most_masks(self, length: int) -> int:
        return length  # one word can fill the row


class SpanMasker(Masker):
    """Runs of tokens. The row is cut into spans of geometric length, and spans are taken until the count is met."""

    mean_length = 3

    def choose(self, sentences: Sentences) -> Choice:
        maskable = sentences.maskable
        starts = (_noise(maskable) < 1 / self.mean_length) | _after_a_gap(maskable)
        priority = _noise(maskable).argsort(dim=1).gather(1, _start_of_group(starts))
        # The last span may be cut short. Cutting from either end keeps a sentence's start from being favoured.
        along = torch.linspace(0, 0.5, maskable.size(1), device=maskable.device)
        direction = (_noise(maskable[:, :1]) - 0.5).sign()
        return Choice(_take_highest(priority + along * direction, maskable, self.settings.rate))
