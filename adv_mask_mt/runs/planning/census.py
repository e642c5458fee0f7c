"""How much text a data-bin holds, and how near its monolingual text is to the validation set."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from adv_mask_mt.corpus.databin import DataBin, Text
from adv_mask_mt.recipes.flags import Flags
from adv_mask_mt.runs.command import languages

SAMPLE_LINES = 10_000  # of a text, for its subwords' frequencies


class Amount(NamedTuple):
    lines: int
    tokens: int  # subwords; for pairs, the mean of the two sides


@dataclass(frozen=True)
class Census:
    languages: tuple[str, str]
    pairs: Amount
    monolingual: tuple[Amount, Amount]  # in the source and in the target language
    distances: tuple[float, float]  # of those two texts; see `_distance`
    vocabulary: int
    one_dictionary: bool
    has_tokenizer: bool  # which data from `fairseq-preprocess` lacks


def take_census(data: DataBin, flags: Flags) -> Census:
    """`flags` may name the direction."""
    direction = languages(data, flags)
    train = data.pairs("train", direction)
    valid = data.pairs("valid", direction) if data.holds("valid") else (None, None)
    source, target = map(data.monolingual, direction)
    size = max(map(len, data.vocabulary.symbols))
    return Census(
        direction,
        Amount(len(train[1]), (_amount(train[0]).tokens + _amount(train[1]).tokens) // 2),
        (_amount(source), _amount(target)),
        (_distance(source, train[0], valid[0], size), _distance(target, train[1], valid[1], size)),
        size,
        data.vocabulary.shared,
        data.vocabulary.codec is not None,
    )


def _amount(text: Text) -> Amount:
    return Amount(len(text), int(text.sizes.sum(dtype="int64"))) if text else Amount(0, 0)


def _distance(monolingual: Text, paired: Text, held_out: Text, vocabulary: int) -> float:
    """How many more bits a validation subword costs under the monolingual text's frequencies than under the pairs'."""
    if not (monolingual and held_out):
        return 0.0

    def frequencies(text: Text, smoothing: float) -> NDArray[np.float64]:
        lines = [text[row].numpy() for row in range(0, len(text), math.ceil(len(text) / SAMPLE_LINES))]
        counts = np.bincount(np.concatenate(lines), minlength=vocabulary) + smoothing
        return counts / counts.sum()

    extra_bits = np.log2(frequencies(paired, 0.5) / frequencies(monolingual, 0.5))
    return max(0.0, float(frequencies(held_out, 0) @ extra_bits))
