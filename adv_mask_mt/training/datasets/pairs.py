"""The pairs of one epoch: the real ones, with their subwords drawn afresh, and the next share of the synthetic ones."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from fairseq.data import BaseWrapperDataset, ConcatDataset, LanguagePairDataset, PrependTokenDataset
from numpy.typing import NDArray
from torch import Tensor

from adv_mask_mt.corpus.databin import DataBin
from adv_mask_mt.errors import InputError
from adv_mask_mt.training.datasets.sampled_subwords import SubwordSampler

logger = logging.getLogger(__name__)

USUAL_SHARE = 0.99  # of the real pairs: a synthetic source may be as long for its target as theirs are


class _Rows(BaseWrapperDataset):
    def __init__(self, dataset: Any, rows: NDArray[np.int64]) -> None:
        super().__init__(dataset)
        self.rows = rows

    def __getitem__(self, index: int) -> Tensor:
        return self.dataset[int(self.rows[index])]

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def sizes(self) -> NDArray[np.int32]:
        return self.dataset.sizes[self.rows]


class _ByLongerSide(LanguagePairDataset):
    def ordered_indices(self) -> NDArray[np.int64]:
        """fairseq sorts by the source, so in a small corpus a batch spans targets of very different lengths."""
        rows = super().ordered_indices()
        source, target = (sizes[rows].astype(np.int64) for sizes in (self.src_sizes, self.tgt_sizes))
        return rows[np.lexsort((source - target, np.maximum(source, target)))]


def sorted_by_longer_side(pairs: LanguagePairDataset) -> LanguagePairDataset:
    return _like(pairs, pairs.src, pairs.tgt, _ByLongerSide)


def rows_in_turn(total: int, count: int, seed: int, epoch: int) -> NDArray[np.int64]:
    """The `count` rows of an epoch, from 1. Epochs walk through one random order, so all rows are used equally."""
    return np.random.default_rng(seed).permutation(total)[np.arange((epoch - 1) * count, epoch * count) % total]


def with_sampled_subwords(
    pairs: LanguagePairDataset, samplers: Sequence[SubwordSampler], seed: int, epoch: int, longest: int
) -> LanguagePairDataset:
    source, target = (
        sampler.sample(text, (seed, epoch, side), longest)
        for side, (sampler, text) in enumerate(zip(samplers, (pairs.src, pairs.tgt), strict=True))
    )
    return _like(pairs, source, target)


def with_synthetic(pairs: LanguagePairDataset, plain: LanguagePairDataset, cfg: Any, epoch: int) -> LanguagePairDataset:
    """Add `--synthetic-ratio` synthetic pairs for each real one. `plain` is `pairs` before any sampling of subwords.

    A synthetic source is tagged with `</s>`, with which no real source begins. That symbol is never masked, and it
    leaves the dictionary as it is.
    """
    data, languages = DataBin(Path(cfg.synthetic_data)), (cfg.source_lang, cfg.target_lang)
    try:
        source, target = data.pairs("train", languages, either_way=False)
    except InputError as error:
        raise InputError(f"--synthetic-data {error}") from error
    for language, dictionary in zip(languages, (pairs.src_dict, pairs.tgt_dict), strict=True):
        if data.vocabulary.dictionary(language).symbols != dictionary.symbols:
            raise InputError(f"--synthetic-data {data} has another {language} dictionary than {cfg.data}")
    usable = _of_usual_length(source.sizes / target.sizes, plain, report=epoch == 1)
    if not len(usable):
        return pairs
    rows = usable[rows_in_turn(len(usable), round(cfg.synthetic_ratio * len(pairs)), cfg.seed, epoch)]
    tagged = PrependTokenDataset(_Rows(source, rows), pairs.src_dict.eos())
    return _like(pairs, ConcatDataset([pairs.src, tagged]), ConcatDataset([pairs.tgt, _Rows(target, rows)]))


def _of_usual_length(ratios: NDArray[np.float64], real: LanguagePairDataset, report: bool) -> NDArray[np.int64]:
    """The synthetic rows to train on, given each source's length over its target's.

    A weak reverse model repeats itself on some lines, and such a source teaches the translator to leave words out.
    """
    most = np.quantile(real.src_sizes / real.tgt_sizes, USUAL_SHARE, method="higher")
    rows = np.flatnonzero(ratios <= most)
    if report:
        logger.log(
            logging.INFO if 2 * len(rows) >= len(ratios) else logging.WARNING,
            f"left out {len(ratios) - len(rows):,} of {len(ratios):,} synthetic pairs, "
            f"whose source is over {most:.2f} times as long as their target",
        )
    return rows


def _like(pairs: LanguagePairDataset, source: Any, target: Any, kind: Any = LanguagePairDataset) -> LanguagePairDataset:
    padding = {name: getattr(pairs, name) for name in ("left_pad_source", "left_pad_target", "pad_to_multiple")}
    return kind(source, source.sizes, pairs.src_dict, target, target.sizes, pairs.tgt_dict, **padding)
