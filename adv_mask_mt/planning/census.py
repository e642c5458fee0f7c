"""How much text a data-bin holds, and how near its monolingual text is to the validation set."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from adv_mask_mt.errors import InputError
from adv_mask_mt.recipes.flags import Flags
from adv_mask_mt.runs.command import languages, required_dictionaries
from adv_mask_mt.text.codec import CODEC_FILE
from adv_mask_mt.text.subwords import CONTROL_SYMBOLS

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


def take_census(data: Path, flags: Flags) -> Census:
    """`flags` may name the direction."""
    dictionaries = required_dictionaries(data)
    source, target = languages(data, flags)
    sources, targets, valid_sources, valid_targets = (
        _open(data / f"{split}.{source}-{target}.{side}") or _open(data / f"{split}.{target}-{source}.{side}")
        for split in ("train", "valid")
        for side in (source, target)
    )
    if not (sources and targets):
        raise InputError(f"{data} has no training pairs from {source} to {target}")
    monolingual = _open(data / f"mono.{source}"), _open(data / f"mono.{target}")
    vocabulary = max(dictionary.count(b"\n") for dictionary in dictionaries) + len(CONTROL_SYMBOLS)
    return Census(
        (source, target),
        Amount(len(targets), (_amount(sources).tokens + _amount(targets).tokens) // 2),
        (_amount(monolingual[0]), _amount(monolingual[1])),
        (
            _distance(monolingual[0], sources, valid_sources, vocabulary),
            _distance(monolingual[1], targets, valid_targets, vocabulary),
        ),
        vocabulary,
        len(dictionaries) == 1,
        (data / CODEC_FILE).exists(),
    )


def _open(prefix: Path) -> Any:
    """A binary file of sentences, or None if there is none."""
    from fairseq.data.indexed_dataset import infer_dataset_impl, make_dataset

    return make_dataset(str(prefix), infer_dataset_impl(str(prefix)))


def _amount(text: Any) -> Amount:
    return Amount(len(text), int(text.sizes.sum(dtype="int64"))) if text else Amount(0, 0)


def _distance(monolingual: Any, paired: Any, held_out: Any, vocabulary: int) -> float:
    """How many more bits a validation subword costs under the monolingual text's frequencies than under the pairs'."""
    if not (monolingual and held_out):
        return 0.0

    def frequencies(text: Any, smoothing: float) -> NDArray[np.float64]:
        lines = [text[row].numpy() for row in range(0, len(text), math.ceil(len(text) / SAMPLE_LINES))]
        counts = np.bincount(np.concatenate(lines), minlength=vocabulary) + smoothing
        return counts / counts.sum()

    extra_bits = np.log2(frequencies(paired, 0.5) / frequencies(monolingual, 0.5))
    return max(0.0, float(frequencies(held_out, 0) @ extra_bits))
