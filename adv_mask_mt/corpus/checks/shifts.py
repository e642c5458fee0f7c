"""Pairs that have slipped: each source sentence fits a target some lines away better than the one beside it."""

import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from adv_mask_mt.corpus.arrays import NEWLINE, ranges, stretches, translate
from adv_mask_mt.text.parallel_text import Row

MAX_SHIFT = 8
LEAST_EVIDENCE = 12.0  # and the log of the number of pairs

_OFFSETS = np.arange(-MAX_SHIFT, MAX_SHIFT + 1)
_FREE_SHARE = 0.05  # of translations, whose length says nothing about their source's
_STEM = 4  # words that start with the same characters, this many, count as shared
_TOKEN_BITS = 18
_LETTER, _DIGIT, _SIGN = 1 << 21, 2 << 21, 3 << 21  # kinds of character, in the bits above the code point


class Shift(NamedTuple):
    start: int
    length: int
    offset: int  # how many lines further down the targets are


def find_shifts(pairs: Sequence[Row]) -> list[Shift]:
    """The stretches that have slipped, in order.

    An offset must beat the pairs as they stand, and also stand out among all offsets. The first test alone would
    take unrelated lines for a shift, and the second alone would take lines that resemble their neighbours for one.
    """
    if len(pairs) <= MAX_SHIFT:
        return []
    sources, targets = zip(*pairs, strict=True)
    partners = np.arange(len(pairs)) + _OFFSETS[:, None]
    fit = _length_fit(sources, targets, partners) + _token_fit(sources, targets)
    fit[(partners < 0) | (partners >= len(pairs))] = 0
    over_own, over_all = fit - fit[MAX_SHIFT], fit - np.log(np.exp(fit).mean(axis=0))
    least = LEAST_EVIDENCE + np.log(len(pairs))
    return sorted(
        Shift(stretch.start, stretch.stop - stretch.start, offset)
        for offset, own, others in zip(_OFFSETS.tolist(), over_own, over_all, strict=True)
        for stretch in stretches(own - 0.05, least)  # the toll keeps pairs that show nothing out of it
        if others[stretch].sum() > least
    )


def _length_fit(sources: Sequence[str], targets: Sequence[str], partners: NDArray[np.int64]) -> NDArray[np.float64]:
    """(offsets, pairs): the log of how much likelier two lengths are for a translation than for unrelated lines."""
    source, target = _standard_lengths(sources), _standard_lengths(targets).take(partners, mode="clip")
    correlation = np.clip((source * target).mean(axis=1).max(), 0, 0.97)  # at any offset: most pairs may have slipped
    variance = 1 - correlation**2
    ratio = np.exp((target**2 - (target - correlation * source) ** 2 / variance) / 2) / np.sqrt(variance)
    return np.log(_FREE_SHARE + (1 - _FREE_SHARE) * ratio)


def _standard_lengths(sentences: Sequence[str]) -> NDArray[np.float64]:
    lengths = np.log(np.fromiter(map(len, sentences), float) + 10)
    return ((lengths - lengths.mean()) / (lengths.std() + 1e-6)).clip(-4, 4)


def _token_fit(sources: Sequence[str], targets: Sequence[str]) -> NDArray[np.float64]:
    """(offsets, pairs): the same for the words, numbers and punctuation that two lines share. Rare ones weigh most."""
    count = len(sources)
    sides = _tokens(sources), _tokens(targets)
    lines = np.array([np.bincount(side >> 32, minlength=1 << _TOKEN_BITS) for side in sides], np.int32)
    fewer, more = lines.min(axis=0), lines.max(axis=0)
    telling = (3 * fewer >= more) & (3 * more <= count)  # about as common in both languages, and not in most lines
    source, target = (side[telling[side >> 32]] for side in sides)
    first, end = np.searchsorted(target, source - MAX_SHIFT), np.searchsorted(target, source + MAX_SHIFT, "right")
    source, target = source.repeat(end - first), target[ranges(first, end - first)]
    cells = (target - source + MAX_SHIFT) * count + (source & 0xFFFFFFFF)
    fit = np.bincount(cells, np.log(count / more[source >> 32]) / 2, len(_OFFSETS) * count).reshape(-1, count)
    return 6 * np.log1p(fit / 6)  # a line's tokens are not independent


def _tokens(sentences: Sequence[str]) -> NDArray[np.int64]:
    """Each token of each line once, sorted: its hash in the upper half of a number, and its line in the lower."""
    codes = np.append(translate(sentences, _classify), np.zeros(_STEM, np.uint32))
    kinds = (codes >> 21).astype(np.uint8)
    starts = np.flatnonzero((kinds > 0) & (kinds != np.roll(kinds, 1)))
    hashes, inside = np.zeros(len(starts), np.uint32), np.ones(len(starts), bool)
    for position in range(_STEM):
        inside &= kinds[starts + position] == kinds[starts]
        hashes = (hashes + codes[starts + position] * inside) * np.uint32(0x9E3779B1)
    lines = np.searchsorted(starts, np.flatnonzero(codes == NEWLINE))
    tokens = np.arange(len(sentences)).repeat(np.diff(lines, prepend=0))
    tokens = np.sort(tokens | (hashes >> (32 - _TOKEN_BITS)).astype(np.int64) << 32)
    return tokens[np.diff(tokens, prepend=-1) > 0]


def _classify(char: str) -> int:
    """A character's kind and its plain form: no case, no accent, and the same digits for all scripts."""
    if char.isdecimal():
        return _DIGIT + int(char)
    plain = ord(unicodedata.normalize("NFKD", char.casefold())[0])
    return {"L": _LETTER + plain, "M": _LETTER + plain, "Z": 0}.get(unicodedata.category(char)[0], _SIGN + plain)
