"""A vocabulary shortlist for CTranslate2: the subwords that the training targets use.

CTranslate2 can also look up candidates by source word. It pools those over a batch, so that a line's translation would
depend on its neighbours. This list is the same for every line.
"""

from pathlib import Path

import numpy as np

from adv_mask_mt.corpus.databin import DataBin
from adv_mask_mt.errors import InputError
from adv_mask_mt.model.dictionary import ordinary
from adv_mask_mt.model.vocabulary import Vocabulary

SHORTLIST_FILE = "vmap.txt"


def write_shortlist(converted: Path, data: DataBin, vocabulary: Vocabulary, language: str) -> None:
    """List the subwords of the training text in `language`, for the model in the folder `converted`."""
    if language not in data.vocabulary.languages or not (shards := data.training_shards(language)):
        raise InputError(f"{data} has no prepared training text in {language}, from which to make a shortlist")
    if (symbols := vocabulary.dictionary(language).symbols) != data.vocabulary.dictionary(language).symbols:
        raise InputError(f"{data} has another dictionary than the model. Name the data that the model was trained on.")
    seen = np.zeros(len(symbols), dtype=bool)
    for sentences in shards:
        for index in range(len(sentences)):
            seen[sentences[index].numpy()] = True
    subwords = " ".join(symbols[index] for index in ordinary(symbols) if seen[index])
    (converted / SHORTLIST_FILE).write_bytes(f"\t{subwords}\n".encode())  # with no source word: always allowed
