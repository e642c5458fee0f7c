"""Pairs whose languages are the other way round. The languages are told apart by their pairs of letters."""

import unicodedata
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from adv_mask_mt.corpus.arrays import NEWLINE, stretches, translate
from adv_mask_mt.text.parallel_text import Row

LEAST_EVIDENCE = 14.0  # and the log of the number of pairs

_CHARACTERS = 100  # of a sentence, which are enough to show its language
_BIGRAM_BITS = 11
_LEAST_LIKENESS = 0.35  # a cosine
_LEAST_ERROR_RATE = 0.02  # so that a few lines, such as a quotation and its gloss, never suffice


def learn_languages(sample: Sequence[Row]) -> NDArray[np.float64]:
    """Naive Bayes weights of bigrams: positive for one language, and negative for the other. Which is which is open.

    They are zero unless both halves of the sample show the same difference. One half's alone is a matter of topic.
    """
    sides = np.zeros((2, len(sample), 1 << _BIGRAM_BITS), np.float32)
    for side, sentences in zip(sides, zip(*sample, strict=True), strict=True):
        side[_bigrams(sentences)] = 1
    halves = [_count_by_language(half) for half in np.array_split(sides, 2, axis=1)]
    first, second = ((one - other) / np.sqrt(one + other) for one, other in halves)
    if abs(first @ second) <= _LEAST_LIKENESS * np.linalg.norm(first) * np.linalg.norm(second):
        return np.zeros(len(first))
    one, other = halves[0] + (halves[1] if first @ second > 0 else halves[1][::-1])
    return np.log(one / one.sum() * other.sum() / other)


def _count_by_language(sides: NDArray[np.float32]) -> NDArray[np.float64]:
    """(languages, bigrams): smoothed counts from (sides, pairs, bigrams), whatever share of the pairs is swapped.

    The pairs are turned the same way by the principal component of the differences between their sides. Each step
    of its power iteration averages neighbours, because swaps come in runs.
    """
    differences = sides[0] - sides[1]
    differences /= np.sqrt(np.square(differences).sum(axis=1, keepdims=True) + 1)
    agreement = differences @ differences.T
    np.fill_diagonal(agreement, 0)
    direction = np.linspace(1, 2, len(differences), dtype=np.float32)
    for _ in range(12):
        direction = agreement @ np.convolve(direction, np.ones(9, np.float32))[4:-4]
        direction /= np.abs(direction).max() + 1e-9
    return np.where(direction[:, None] < 0, sides[::-1], sides).sum(axis=1, dtype=float) + 0.5


def score_languages(pairs: Sequence[Row], weights: NDArray[np.float64]) -> NDArray[np.float32]:
    """(pairs, sides): the mean weight of each sentence's bigrams."""
    lines, bigrams = _bigrams([sentence for pair in pairs for sentence in pair])
    totals, sizes = np.bincount(lines, weights[bigrams], 2 * len(pairs)), np.bincount(lines, minlength=2 * len(pairs))
    return (totals / (sizes + 1)).astype(np.float32).reshape(-1, 2)


def usual_way(files: Sequence[NDArray[np.float32]]) -> int:
    """The sign of the source language's scores. Each file has one vote, and size and then order break a tie."""
    votes = np.array([np.sign(scores[:, 0] - scores[:, 1]).mean() for scores in files])
    sizes = np.array([len(scores) for scores in files])
    return 1 if votes @ (1 + 0.2 * sizes / sizes.sum()) + 0.01 * votes[0] >= 0 else -1


def find_swap(scores: NDArray[np.float32]) -> slice | None:
    """The first swapped stretch of a file, given scores that are positive for the source language.

    A pair's vote weighs less the more often neighbours disagree, as they do for close languages or single words.
    """
    votes = np.sign(scores[:, 1] - scores[:, 0])
    cast = votes[votes != 0]
    disagreement = (cast[1:] != cast[:-1]).sum() / max(len(cast), 1)
    error_rate = max((1 - np.sqrt(max(1 - 2 * disagreement, 0))) / 2, _LEAST_ERROR_RATE)
    for stretch in stretches(votes * np.log(1 / error_rate - 1), LEAST_EVIDENCE + np.log(len(votes))):
        source, target = scores[stretch].mean(axis=0)
        if source < 0 < target:  # one odd side is no swap
            return stretch
    return None


def _bigrams(sentences: Sequence[str]) -> tuple[NDArray[np.integer], NDArray[np.integer]]:
    """The line and the hash of each bigram that has a letter."""
    codes = translate((f" {sentence[:_CHARACTERS]}" for sentence in sentences), _letter)
    ends = codes == NEWLINE
    lines = np.arange(len(sentences)).repeat(np.diff(np.flatnonzero(ends), prepend=-1))
    codes[ends] = 0
    bigrams = codes[:-1] * np.uint32(0x10FFFF) + codes[1:]
    has_letter = bigrams > 0
    return lines[:-1][has_letter], bigrams[has_letter] * np.uint32(0x9E3779B1) >> (32 - _BIGRAM_BITS)


def _letter(char: str) -> int:
    return ord(char.casefold()[0]) if unicodedata.category(char)[0] in "LM" else 0
