"""A vocabulary shortlist for CTranslate2: the subwords that the training targets use.

CTranslate2 can also look up candidates by source word. It pools those over a batch, so that a line's translation would
depend on its neighbours. This list is the same for every line.
"""

from pathlib import Path

import torch
from fairseq.data import Dictionary, data_utils

from adv_mask_mt.errors import InputError

SHORTLIST_FILE = "vmap.txt"


def target_subwords(data: Path, language: str, dictionary: Dictionary) -> list[str]:
    """The subwords in the training text of `language`, in the prepared data that `dictionary` belongs to."""
    own, shards = data / f"dict.{language}.txt", sorted(data.glob(f"train*.{language}.idx"))
    if not own.is_file() or not shards:
        raise InputError(f"{data} has no prepared training text in {language}, from which to make a shortlist")
    if Dictionary.load(str(own)).symbols != dictionary.symbols:
        raise InputError(f"{data} has another dictionary than the model. Name the data that the model was trained on.")
    seen = torch.zeros(len(dictionary), dtype=torch.bool)
    for shard in shards:
        if (sentences := data_utils.load_indexed_dataset(str(shard.with_suffix("")), dictionary)) is None:
            raise InputError(f"{shard.with_suffix('.bin')} is missing or damaged")
        for index in range(len(sentences)):
            seen[sentences[index]] = True
    return [dictionary[index] for index in range(dictionary.nspecial, len(dictionary)) if seen[index]]


def write_shortlist(converted: Path, subwords: list[str]) -> None:
    """In CTranslate2's file, the line with no source word lists what is always allowed."""
    (converted / SHORTLIST_FILE).write_bytes(f"\t{' '.join(subwords)}\n".encode())
