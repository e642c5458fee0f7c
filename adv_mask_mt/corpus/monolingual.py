"""Monolingual text: which lines are kept, and how much they weigh when the subwords are learnt."""

import zlib
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from adv_mask_mt.corpus.databin import MAX_PIECES
from adv_mask_mt.corpus.holdout import drop
from adv_mask_mt.corpus.shards import Cleaner, Shard, first_occurrences, store
from adv_mask_mt.text.parallel_text import Row
from adv_mask_mt.text.spacing import Spacing


def clean(rows: Sequence[Row], cleaner: Cleaner, side: int, path: Path) -> Shard:
    """Pre-tokenise rows of one line each, and store in `path` those that are neither empty nor too long."""
    lines, dropped = [], Counter[str]()
    for [line] in rows:
        if not (words := cleaner.words(line, side)):
            dropped["empty"] += 1
        elif words.count(" ") >= MAX_PIECES:
            dropped["too_long"] += 1
        else:
            lines.append((words,))
    return store(lines, 1, dropped, path)


def drop_repeats(shards: Sequence[Shard]) -> None:
    """Drop every line that equals an earlier one."""
    hashes = np.concatenate([shard.hashes[:, 0] for shard in shards])
    drop(shards, ~first_occurrences(hashes), "repeated")


def scale_down(counts: Mapping[str, int], most: Spacing) -> dict[str, int]:
    """Scale word counts, so that they stand for no more words and no more characters than `most` has.

    What rounding takes from one word is carried to the next, so that the rare words are sampled and not all lost.
    """
    words, characters = sum(counts.values()), sum(len(word) * count for word, count in counts.items())
    if words <= most.words and characters <= most.characters:
        return dict(counts)
    factor = min(most.words / words, most.characters / characters)
    scaled, carry = {}, 0.0
    for word in sorted(counts, key=lambda word: (-len(word), zlib.crc32(word.encode()), word)):
        whole, carry = divmod(carry + factor * counts[word], 1)
        if whole:
            scaled[word] = int(whole)
    return scaled
