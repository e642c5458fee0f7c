"""Words that stand in only one pair, such as a customer's name. No subword is learnt from them.

A model's vocabulary can be read by anyone who has the model.
"""

import string
from collections import Counter
from collections.abc import Container, Mapping, Sequence

import numpy as np
import regex
from numpy.typing import NDArray

from adv_mask_mt.corpus.arrays import Tokens, first_occurrences
from adv_mask_mt.corpus.shards import Shard
from adv_mask_mt.text.spacing import UNSPACED

_LETTER = rf"[[\p{{L}}\p{{M}}\p{{N}}]--{UNSPACED}]"
_SPACED_WORD = rf"({_LETTER}(?:[^{UNSPACED}]*{_LETTER})?)"  # without the punctuation around it
# Where no space shows the words, each gap between characters stands for those around it: two of Chinese, or else four.
_GAP = rf"(?<=(\p{{Han}}))(?=(\p{{Han}}))|(?<=({UNSPACED}{{1,2}}))(?=({UNSPACED}{{1,2}}))"
_BARE_WORD = regex.compile(f"{_SPACED_WORD}|{_GAP}", regex.V1)


def new_sentences(shards: Sequence[Shard]) -> list[NDArray[np.bool_]]:
    """For each shard, which of its sentences repeat no earlier one."""
    keys = [shard.keys[shard.chosen].ravel() for shard in shards]
    return np.split(first_occurrences(np.concatenate(keys)), np.cumsum(list(map(len, keys)))[:-1])


def count_rows(words: Tokens, is_new: NDArray[np.bool_], sides: int) -> dict[str, int]:
    """In how many pairs, or monolingual lines, each bare word stands. Only the new sentences count."""
    bare = words.take(is_new).split(_bare_words)
    rows = (np.flatnonzero(is_new) // sides).repeat(bare.sizes)
    once_a_row = np.unique(rows << 32 | bare.numbers) & 0xFFFFFFFF
    return bare._replace(numbers=once_a_row).counts()


def without_private(word_counts: Mapping[str, int], common: Container[str]) -> Counter[str]:
    """What is left of the words when every bare word that is not `common` is cut out."""

    def cut(match: regex.Match[str]) -> str:
        return match[0] if "".join(match.groups("")) in common else " "

    counts = Counter[str]()
    for word, count in word_counts.items():
        for part in [word] if word.isascii() and word in common else _BARE_WORD.sub(cut, word).split(" "):
            if len(part) > 1 or part == word:
                counts[part] += count
    return counts


def _bare_words(word: str) -> Sequence[str]:
    if word.isascii():  # the same, but several times as fast
        return (word.strip(string.punctuation),)
    return list(map("".join, _BARE_WORD.findall(word)))
