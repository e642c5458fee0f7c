"""The text for pre-training: the monolingual files of a data-bin, and both sides of its pairs."""

from typing import Any

from fairseq.data import ConcatDataset, Dictionary, LanguagePairDataset

from adv_mask_mt.corpus.databin import DataBin
from adv_mask_mt.errors import InputError


def pretraining_text(pairs: LanguagePairDataset, cfg: Any, data: DataBin) -> LanguagePairDataset:
    """Each sentence as its own target, padded on the right so that source and target line up.

    The target language joins in only if it shares the encoder's dictionary.
    """
    dictionary: Dictionary = pairs.src_dict
    sides = {cfg.source_lang: pairs.src} | ({cfg.target_lang: pairs.tgt} if dictionary == pairs.tgt_dict else {})
    monolingual = [text for language in sides if (text := data.monolingual(language))]
    if not monolingual:
        flags = " or ".join(["--mono-source", "--mono-target"][: len(sides)])
        raise InputError(f"pre-training needs monolingual text, and {data} has none. Prepare it with {flags}.")
    text = ConcatDataset([*monolingual, *sides.values()])
    sizes = text.sizes
    return LanguagePairDataset(text, sizes, dictionary, text, sizes, dictionary, left_pad_source=False)
