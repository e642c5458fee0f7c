"""Monolingual text: which lines are kept, and how much they weigh when the subwords are learnt."""

import zlib
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from adv_mask_mt.corpus.databin import MAX_PIECES
from adv_mask_mt.corpus.holdout import drop
from adv_mask_mt.corpus.shards import Cleaner, Shard, sentence_hashes, store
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


def drop_leaked(shards: Sequence[Shard], held_out: Sequence[Shard], cleaner: Cleaner, side: int) -> None:
    """Drop every line that equals a validation or test sentence, of either language."""
    # A named corpus may come with its makers' tokenisation, which can differ from that of the same line here.
    as_lines = sentence_hashes([cleaner.words(pair[side], side) for shard in held_out for pair in shard.pairs()])
    held = np.concatenate([as_lines, *(shard.hashes[shard.kept].ravel() for shard in held_out)])
    for shard in shards:
        shard.drop(np.isin(shard.hashes[:, 0], held), "leaked")


def drop_repeats(shards: Sequence[Shard]) -> None:
    """Drop every line that equals an earlier one."""
    hashes = np.concatenate([shard.hashes[:, 0] for shard in shards])
    repeats = np.ones(len(hashes), bool)
    repeats[np.unique(hashes, return_index=True)[1]] = False
    drop(shards, repeats, "repeated")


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
