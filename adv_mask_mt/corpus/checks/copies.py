"""Pairs with the same sentence on both sides, where a translation would not be the same."""

from collections.abc import Sequence

import numpy as np
import regex

from adv_mask_mt.corpus.arrays import stretches
from adv_mask_mt.corpus.shards import Split
from adv_mask_mt.text.parallel_text import Row
from adv_mask_mt.text.spacing import UNSPACED

LEAST_WORDS = 3  # a name, a loanword or a term is often its own translation. A sentence's end mark counts as a word.

_MOST_WORDS = 20  # beyond this, length makes it no less likely that two close languages agree
_MOST_CHANCE = 0.01
_RUN_EVIDENCE = 30.0
_WORD = regex.compile(rf"{UNSPACED}{{1,2}}|\p{{L}}(?:[^\s{UNSPACED}]*[\p{{L}}\p{{M}}])?", regex.V1)
_END_MARK = regex.compile(r"\p{Sentence_Terminal}\W*$")


def drop_copies(split: Split, sample: Sequence[Row]) -> None:
    """Drop the pairs with equal sides that are too long, or too many in a row, to be so by chance.

    The closer the languages, the more words a translation keeps, and the longer the sentences that it keeps whole.
    `sample` shows how close they are, by pairs whose sides differ.
    """
    copies = split.keys[:, 0] == split.keys[:, 1]
    if copies.any() and sample:  # with no sample, the same text was given for both languages
        shares = np.array([_share_in_common(*pair) for pair in sample])
        is_word_list = np.median([_length(source) for source, _ in sample]) < LEAST_WORDS
        by_length = (shares[:, None] ** np.arange(_MOST_WORDS + 1)).mean(axis=0)
        by_length[: 2 * LEAST_WORDS if is_word_list else LEAST_WORDS] = 1
        chances = np.ones(len(copies))
        chances[copies] = by_length.take([_length(source) for source, _ in split.load("words", copies)], mode="clip")
        for run in stretches(np.where(copies, -np.log(chances.clip(copies.mean())), -_RUN_EVIDENCE), _RUN_EVIDENCE):
            chances[run] = 0
        copies &= chances < _MOST_CHANCE
    split.drop(copies, "copied")


def _share_in_common(source: str, target: str) -> float:
    one, other = (set(_WORD.findall(sentence.casefold())) for sentence in (source, target))
    return len(one & other) / (max(len(one), len(other)) + 0.5)


def _length(sentence: str) -> int:
    return len(_WORD.findall(sentence)) + bool(_END_MARK.search(sentence[-10:]))
