"""Other views of a set of pairs."""

from typing import Any

import numpy as np
from fairseq.data import ConcatDataset, Dictionary, LanguagePairDataset
from numpy.typing import NDArray
from torch import Tensor
from torch.utils.data import Subset

from adv_mask_mt.corpus.databin import DataBin
from adv_mask_mt.errors import InputError


class Rows(Subset[Tensor]):
    dataset: Any
    supports_prefetch = False

    @property
    def sizes(self) -> NDArray[np.int32]:
        return self.dataset.sizes[self.indices]


class _ByLongerSide(LanguagePairDataset):
    def ordered_indices(self) -> NDArray[np.int64]:
        """fairseq sorts by the source, so in a small corpus a batch spans targets of very different lengths."""
        rows = super().ordered_indices()
        source, target = (sizes[rows].astype(np.int64) for sizes in (self.src_sizes, self.tgt_sizes))
        return rows[np.lexsort((source - target, np.maximum(source, target)))]


def sorted_by_longer_side(pairs: LanguagePairDataset) -> LanguagePairDataset:
    return like(pairs, pairs.src, pairs.tgt, _ByLongerSide)


def like(pairs: LanguagePairDataset, source: Any, target: Any, kind: Any = LanguagePairDataset) -> LanguagePairDataset:
    padding = {name: getattr(pairs, name) for name in ("left_pad_source", "left_pad_target", "pad_to_multiple")}
    return kind(source, source.sizes, pairs.src_dict, target, target.sizes, pairs.tgt_dict, **padding)


def pretraining_text(pairs: LanguagePairDataset, cfg: Any, data: DataBin) -> LanguagePairDataset:
    """Each sentence as its own target, padded on the right so that source and target line up.

    The target language joins in only if it shares the encoder's dictionary.
    """
    dictionary: Dictionary = pairs.src_dict
    sides = {cfg.source_lang: pairs.src} | ({cfg.target_lang: pairs.tgt} if dictionary == pairs.tgt_dict else {})
    monolingual = [text for language in sides if (text := data.monolingual(language))]
    if not (monolingual or cfg.mono_optional):
        flags = " or ".join(["--mono-source", "--mono-target"][: len(sides)])
        raise InputError(f"pre-training needs monolingual text, and {data} has none. Prepare it with {flags}.")
    text = ConcatDataset([*monolingual, *sides.values()])
    return LanguagePairDataset(text, text.sizes, dictionary, text, text.sizes, dictionary, left_pad_source=False)
