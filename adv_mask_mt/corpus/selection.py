"""Which rows go into which split: the checks, the held-out sets, and the text that would leak from them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np

from adv_mask_mt.corpus.arrays import first_occurrences, pair_hashes
from adv_mask_mt.corpus.checks.pairs import check_pairs
from adv_mask_mt.corpus.databin import MAX_PIECES, MONO, Languages
from adv_mask_mt.corpus.shards import Cleaner, Mask, Split
from adv_mask_mt.system.workers import Workers
from adv_mask_mt.text.parallel_text import Text


@dataclass(frozen=True)
class Corpus:
    """Parallel text, and the rules of its preparation. It needs one of `valid`, `valid_every` and `valid_size`."""

    langs: Languages
    train: Text
    valid: Text | None = None
    test: Text | None = None
    name: str | None = None  # of a named corpus, and of its pre-tokeniser
    max_words: int = MAX_PIECES  # longer training pairs are dropped
    max_ratio: float | None = None  # and so are those whose sides differ more in length
    valid_every: int | None = None  # every n-th clean training pair is held out, as fairseq's IWSLT14 script does
    valid_size: int | None = None  # or this many pairs are
    test_size: int | None = None  # pairs to hold out as the test set
    drop_leaked: bool = False  # whether to drop training pairs that repeat a validation or test sentence
    check_pairs: bool = False  # whether to drop copies, and refuse swapped and shifted pairs
    mono: Mapping[str, Text] = field(default_factory=dict)  # by language


def select_pairs(corpus: Corpus, cleaner: Cleaner, scratch: Path, workers: Workers) -> list[Split]:
    """The training set, the validation set and any test set."""
    read = partial(Split, cleaner=cleaner, scratch=scratch, workers=workers)
    # The small splits come first, so that a fault in them shows at once.
    held = {name: read(name, text) for name, text in (("test", corpus.test), ("valid", corpus.valid)) if text}
    strict = replace(cleaner, max_words=corpus.max_words, max_ratio=corpus.max_ratio)
    train = read("train", corpus.train, cleaner=strict)

    def hold_out(name: str, chosen: Mask, advice: str = "") -> None:
        sides = zip(train.load("text", chosen), train.load("words", chosen), strict=True)
        held[name] = read(name, Text(f"{name} pairs of {train.origin}", (row[:2] + words for row, words in sides)))
        train.drop(chosen, "held_out", advice)

    if corpus.check_pairs:
        check_pairs(train, list(held.values()), workers)
    if corpus.valid_every:
        hold_out("valid", np.arange(1, len(train.kept) + 1) % corpus.valid_every == 0)
    if corpus.drop_leaked and held:
        train.drop(_repeating(train, held.values()), "leaked", "Hold out other text, or pass --no-drop-leaked.")
    for name, size in (("valid", corpus.valid_size), ("test", corpus.test_size)):
        if size:
            advice = f"--{name}-size {size} leaves none of {train.kept.sum():,} pairs for training."
            hold_out(name, _distinct_sample(train, size), advice)
            train.drop(_repeating(train, [held[name]]), "shares_held_out", advice)
    return [train, *(held[name] for name in ("valid", "test") if name in held)]


def select_lines(text: Text, cleaner: Cleaner, held_out: Iterable[Split], scratch: Path, workers: Workers) -> Split:
    """Monolingual text, without held-out sentences and repeats."""
    lines = Split(MONO, text, cleaner, scratch, workers)
    lines.drop(_repeating(lines, held_out), "leaked")
    lines.drop(~first_occurrences(lines.hashes[:, 0]), "repeated")
    return lines


def _repeating(split: Split, held_out: Iterable[Split]) -> Mask:
    """The rows with a held-out sentence of either language on any side, ignoring case, spacing and punctuation."""
    keys = np.concatenate([held.keys[held.kept] for held in held_out])
    return np.asarray(np.isin(split.keys, keys).any(axis=1))


def _distinct_sample(split: Split, size: int) -> Mask:
    """`size` pairs that share no sentence with each other.

    Pairs are taken in the order of their hashes: a random sample that needs no seed and ignores the file's order.
    """
    chosen = np.zeros_like(split.kept)
    sentences: set[int] = set()
    for index in np.argsort(pair_hashes(split.hashes), kind="stable"):
        if split.kept[index] and sentences.isdisjoint(pair := split.keys[index].tolist()):
            sentences.update(pair)
            chosen[index] = True
            size -= 1
            if not size:
                break
    return chosen
