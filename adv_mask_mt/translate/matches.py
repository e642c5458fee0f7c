"""Finding the pair of a memory whose source is closest to a sentence.

Each source has a fingerprint of 256 bits, in which each of its runs of three characters sets one. Comparing
fingerprints is cheap enough to do for every source of a fitting length. Only the nearest few are then compared in full.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from rapidfuzz import fuzz, process

from adv_mask_mt.translate.memory import Pair

CLOSE = 0.75  # the least similarity of a match: the share of the two texts' characters that they have in common
CANDIDATES, MARGIN = 50, 16  # at most so many are compared in full, of those within so many bits of the nearest
_CHUNK = 2048  # texts whose characters are hashed together


class Match(NamedTuple):
    source: str
    translation: str
    similarity: float


class Matcher:
    def __init__(self, pairs: Iterable[Pair]) -> None:
        self._pairs = sorted(pairs, key=lambda pair: len(pair[0]))
        self._added: list[Pair] = []
        sources = [source for source, _ in self._pairs]
        self._lengths = np.array(list(map(len, sources)))
        chunks = [_fingerprints(sources[start : start + _CHUNK]) for start in range(0, len(sources) + 1, _CHUNK)]
        self._fingerprints = np.concatenate(chunks).T.copy()  # (4, sources)

    def add(self, pairs: Iterable[Pair]) -> None:
        """These few are always compared in full, and win over earlier pairs that are as close."""
        self._added = [*reversed(list(pairs)), *self._added]

    def closest(self, sentence: str) -> Match | None:
        pairs = [*self._added, *self._candidates(sentence)]
        sources = [source for source, _ in pairs]
        found = process.extractOne(sentence, sources, scorer=fuzz.ratio, processor=str.lower, score_cutoff=100 * CLOSE)
        return Match(*pairs[found[2]], found[1] / 100) if found else None

    def _candidates(self, sentence: str) -> list[Pair]:
        ratio = CLOSE / (2 - CLOSE)  # of the lengths of two close texts, at worst
        start, stop = np.searchsorted(self._lengths, [int(len(sentence) * ratio), int(len(sentence) / ratio) + 1])
        if stop - start <= CANDIDATES:
            return self._pairs[start:stop]
        distances = np.zeros(stop - start, np.uint8)
        for theirs, ours in zip(self._fingerprints, _fingerprints([sentence])[0], strict=True):
            distances += np.bitwise_count(theirs[start:stop] ^ ours)
        near = np.flatnonzero(distances <= int(distances.min()) + MARGIN)
        return [self._pairs[start + index] for index in near[distances[near].argsort(kind="stable")[:CANDIDATES]]]


def _fingerprints(texts: Sequence[str]) -> np.ndarray:
    """Four 64-bit words for each text."""
    padded = [f" {text.lower()} " for text in texts]
    codes = np.frombuffer("".join([*padded, "  "]).encode("utf-32-le", "replace"), np.uint32)
    hashes = (codes[:-2] * np.uint32(0x9E3779B1) + codes[1:-1]) * np.uint32(0x85EBCA6B) + codes[2:]
    hashes = (hashes * np.uint32(0xC2B2AE35)) >> np.uint32(24)
    bits = np.zeros(256 * len(texts), bool)
    bits[np.repeat(np.arange(0, bits.size, 256), list(map(len, padded))) + hashes] = True
    return np.packbits(bits).view(np.uint64).reshape(-1, 4)
