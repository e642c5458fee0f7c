"""How much text a data-bin holds, read from its index files."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from adv_mask_mt.errors import InputError
from adv_mask_mt.recipes.flags import Flags
from adv_mask_mt.runs.command import dictionaries, languages
from adv_mask_mt.text.codec import CODEC_FILE


class Amount(NamedTuple):
    lines: int
    tokens: int  # subwords; for pairs, the mean of the two sides


@dataclass(frozen=True)
class Census:
    languages: tuple[str, str]
    pairs: Amount
    monolingual: tuple[Amount, Amount]  # in the source and in the target language
    vocabulary: int
    one_dictionary: bool
    has_tokenizer: bool  # which data from `fairseq-preprocess` lacks


def take_census(data: Path, flags: Flags) -> Census:
    """`flags` may name the direction."""
    if not dictionaries(data):
        raise InputError(f"{data} holds no prepared data. Make it with `adv-mask-mt prepare` or `fairseq-preprocess`.")
    source, target = languages(data, flags)
    files = (
        f"train.{pair}.{side}" for pair in (f"{source}-{target}", f"{target}-{source}") for side in (source, target)
    )
    sides = [amount for name in files if (amount := _amount(data / name)).lines][:2]
    if len(sides) < 2:
        raise InputError(f"{data} has no training pairs from {source} to {target}")
    return Census(
        (source, target),
        Amount(sides[0].lines, (sides[0].tokens + sides[1].tokens) // 2),
        (_amount(data / f"mono.{source}"), _amount(data / f"mono.{target}")),
        max(dictionary.count(b"\n") for dictionary in dictionaries(data)),
        len(dictionaries(data)) == 1,
        (data / CODEC_FILE).exists(),
    )


def _amount(prefix: Path) -> Amount:
    from fairseq.data.indexed_dataset import infer_dataset_impl, make_dataset

    dataset: Any = make_dataset(str(prefix), infer_dataset_impl(str(prefix)))
    return Amount(len(dataset), int(dataset.sizes.sum(dtype="int64"))) if dataset else Amount(0, 0)
