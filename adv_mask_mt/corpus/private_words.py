"""Words that stand in only one pair, such as a customer's name. No subword is learnt from them.

A model's vocabulary can be read by anyone who has the model.
"""

import string
from collections import Counter
from collections.abc import Container, Iterator, Mapping, Sequence
from functools import cache
from itertools import chain, compress

import numpy as np
import regex
from numpy.typing import NDArray

from adv_mask_mt.corpus.shards import Shard, first_occurrences
from adv_mask_mt.text.pretokenizers import split_words
from adv_mask_mt.text.spacing import UNSPACED

_LETTER = rf"[[\p{{L}}\p{{M}}\p{{N}}]--{UNSPACED}]"
_SPACED_WORD = rf"({_LETTER}(?:[^{UNSPACED}]*{_LETTER})?)"  # without the punctuation around it
# Where no space shows the words, each gap between characters stands for those around it: two of Chinese, or else four.
_GAP = rf"(?<=(\p{{Han}}))(?=(\p{{Han}}))|(?<=({UNSPACED}{{1,2}}))(?=({UNSPACED}{{1,2}}))"
_BARE_WORD = regex.compile(f"{_SPACED_WORD}|{_GAP}", regex.V1)


def new_sentences(shards: Sequence[Shard]) -> Iterator[tuple[Shard, NDArray[np.bool_]]]:
    """Each shard, and which sentences of its kept rows repeat no earlier one."""
    keys = [shard.keys[shard.kept] for shard in shards]
    is_new = np.split(first_occurrences(np.concatenate(keys, axis=None)), np.cumsum([each.size for each in keys])[:-1])
    return ((shard, new.reshape(-1, shard.sides)) for shard, new in zip(shards, is_new, strict=True))


def count_rows(shard: Shard, is_new: NDArray[np.bool_]) -> Counter[str]:
    """In how many pairs, or monolingual lines, each bare word stands."""
    rows = (" ".join(compress(row, new)) for row, new in zip(shard.sentences(), is_new.tolist(), strict=True))
    bare = cache(_bare_words)
    return Counter(chain.from_iterable(set().union(*map(bare, split_words(row))) for row in rows))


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


def _bare_words(word: str) -> set[str]:
    if word.isascii():  # the same, but several times as fast
        return {word.strip(string.punctuation)}
    return set(map("".join, _BARE_WORD.findall(word)))
