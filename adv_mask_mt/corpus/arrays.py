"""Work on thousands of sentences at once, as arrays: of characters, words, pieces, hashes or evidence."""

import html
import sys
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import chain, count, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

NEWLINE = ord("\n")

_IGNORED_CATEGORIES = ("P", "Z", "Cf", "Sk")  # punctuation, spaces, invisible characters, and accents as apostrophes
_TYPED_FOR_PUNCTUATION = "|\u02bb\u02bc\ua78c\u2212~"  # for the danda, the apostrophe and dashes


class Tokens(NamedTuple):
    """The words or pieces of many sentences as numbers, so that each distinct one is worked on only once."""

    symbols: list[str]
    numbers: NDArray[np.int32]  # of the symbols, for all sentences end to end
    sizes: NDArray[np.int64]  # of the sentences

    @classmethod
    def of(cls, sentences: Sequence[Collection[str]]) -> "Tokens":
        numbering: dict[str, int] = defaultdict(count().__next__)
        numbers = np.fromiter(map(numbering.__getitem__, chain.from_iterable(sentences)), np.int32)
        return cls(list(numbering), numbers, np.fromiter(map(len, sentences), np.int64))

    def take(self, sentences: NDArray[np.integer | np.bool_], most: int = sys.maxsize) -> "Tokens":
        """The sentences that a mask or their indices select, each cut to `most` tokens."""
        starts, sizes = (self.sizes.cumsum() - self.sizes)[sentences], self.sizes[sentences].clip(max=most)
        return Tokens(self.symbols, self.numbers[ranges(starts, sizes)], sizes)

    def split(self, parts_of: Callable[[str], Collection[str]]) -> "Tokens":
        """The same sentences, with each token replaced by its parts."""
        parts = Tokens.of(list(map(parts_of, self.symbols))).take(self.numbers)
        ends = np.append(0, parts.sizes.cumsum())[self.sizes.cumsum()]
        return parts._replace(sizes=np.diff(ends, prepend=0))

    def counts(self) -> dict[str, int]:
        return {symbol: n for symbol, n in zip(self.symbols, np.bincount(self.numbers).tolist(), strict=False) if n}


def ranges(starts: NDArray[np.int64], sizes: NDArray[np.int64]) -> NDArray[np.int64]:
    """The ranges that have these starts and sizes, end to end."""
    return np.arange(sizes.sum()) + (starts + sizes - sizes.cumsum()).repeat(sizes)


def first_occurrences(hashes: NDArray[np.uint64]) -> NDArray[np.bool_]:
    is_first = np.zeros(len(hashes), bool)
    is_first[np.unique(hashes, return_index=True)[1]] = True
    return is_first


def pair_hashes(hashes: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """One hash for each (source, target) row."""
    return hashes[:, 0] * np.uint64(0x9E3779B97F4A7C15) + hashes[:, 1]


def stretches(evidence: NDArray[np.floating], least: float) -> Iterator[slice]:
    """Yield, in order, the stretches whose evidence adds up to more than `least`. This is Page's CUSUM test.

    `evidence` is the log of a likelihood ratio for each pair. Among n sound and independent pairs, the chance of
    such a stretch is at most n / exp(least).
    """
    totals = np.concatenate([[0], np.cumsum(evidence, dtype=float)])
    gains = totals - np.minimum.accumulate(totals)
    if gains.max() > least:
        for start, end in pairwise([*np.flatnonzero(gains == 0).tolist(), len(gains)]):
            if end > start + 1 and gains[start:end].max() > least:
                yield slice(start, start + int(gains[start:end].argmax()))


def translate(sentences: Iterable[str], code: Callable[[str], int]) -> NDArray[np.uint32]:
    """The `code` of each character, and NEWLINE after each sentence. `code` is called once for each distinct one."""
    points = np.frombuffer("\n".join([*sentences, ""]).encode("utf-32-le"), "<u4").astype(np.intp)
    table = np.bincount(points, minlength=NEWLINE + 1).astype(np.uint32)
    present = np.flatnonzero(table)
    table[present] = [code(chr(point)) for point in present.tolist()]
    table[NEWLINE] = NEWLINE
    return table[points]


def fold(sentences: Sequence[str]) -> list[str]:
    """The sentences without case, spacing and punctuation. One that is only punctuation keeps it.

    Accents and vowel signs stay. The dotted and the dotless i, whose capitals depend on the language, count as one.
    """
    plain = (html.unescape(sentence).replace("\n", "").replace("\u00b4", "'") for sentence in sentences)
    codes = translate((unicodedata.normalize("NFKD", sentence).casefold() for sentence in plain), _unless_ignored)
    text = codes[codes > 0].astype("<u4").tobytes().decode("utf-32-le").replace("i\u0307", "i").replace("\u0131", "i")
    return [folded or "".join(whole.split()) for folded, whole in zip(text.split("\n"), sentences, strict=False)]


def _unless_ignored(char: str) -> int:
    ignored = unicodedata.category(char).startswith(_IGNORED_CATEGORIES) or char in _TYPED_FOR_PUNCTUATION
    return 0 if ignored else ord(char)
