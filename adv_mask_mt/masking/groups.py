"""Runs of neighbouring positions, such as the pieces of a word. Every tensor here is (batch, length)."""

import torch
from torch import Tensor

from adv_mask_mt.masking.masker import Sentences


def start_of_group(starts: Tensor) -> Tensor:
    """For each position, the nearest position at or before it where `starts` is true."""
    positions = torch.arange(starts.size(1), device=starts.device)
    return (positions * starts).cummax(dim=1).values


def after_a_gap(maskable: Tensor) -> Tensor:
    """True at the first position of each unbroken stretch of maskable ones."""
    return maskable & ~torch.nn.functional.pad(maskable, (1, 0))[:, :-1]


def first_pieces(sentences: Sentences) -> Tensor:
    """True at the first piece of each maskable word."""
    return (sentences.word_starts & sentences.maskable) | after_a_gap(sentences.maskable)


def whole_words(chosen: Tensor, sentences: Sentences) -> Tensor:
    """Widen a choice among `first_pieces` to all the pieces of those words."""
    return chosen.gather(1, start_of_group(first_pieces(sentences))) & sentences.maskable
