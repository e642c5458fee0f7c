"""The training set of each epoch."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import torch
from fairseq.data import LanguagePairDataset

from adv_mask_mt.corpus.databin import DataBin
from adv_mask_mt.system.ahead import Ahead
from adv_mask_mt.training.config import AdversarialMaskConfig
from adv_mask_mt.training.datasets import mixing, views
from adv_mask_mt.training.datasets.copies import MOST_CELLS, CopySampler
from adv_mask_mt.training.datasets.joining import joined
from adv_mask_mt.training.datasets.subwords import SubwordSampler, in_memory
from adv_mask_mt.training.schedule import is_monolingual


def varies(cfg: AdversarialMaskConfig) -> bool:
    """Whether each epoch has text of its own."""
    draws = cfg.replay_data, cfg.copy_rate, cfg.synthetic_data, cfg.subword_dropout, cfg.join_rate
    return any(draws) and not is_monolingual(cfg)


class Epochs:
    """Every draw is seeded from `--seed` and the epoch, so a resumed run and every worker get the same text."""

    def __init__(
        self, prepared: LanguagePairDataset, cfg: Any, data: DataBin, longest: int, rehearsal: bool = False
    ) -> None:
        self._cfg, self._data, self._longest, self._rehearsal = cfg, data, longest, rehearsal
        self._new = len(prepared)
        self._real = mixing.with_replay(prepared, cfg) if cfg.replay_data else prepared
        self._sides: Callable[[int], list[Any]] = self._drawn

    def work_ahead(self, processes: int) -> None:
        """Make the coming epochs in other processes, since a GPU would wait for each."""

        def in_fork(epoch: int) -> list[Any]:
            torch.set_num_threads(1)  # OpenMP's threads do not survive a fork
            return [*map(in_memory, self._drawn(epoch))]

        self._sides = Ahead(self._drawn, processes, in_fork)

    def text(self, epoch: int) -> LanguagePairDataset:
        if is_monolingual(self._cfg):
            return views.pretraining_text(self._real, self._cfg, self._data)
        pairs = views.like(self._real, *self._sides(epoch)) if varies(self._cfg) else self._real
        return views.sorted_by_longer_side(pairs) if self._cfg.sort_by_longer_side else pairs

    def _drawn(self, epoch: int) -> list[Any]:
        """The epoch's sources and targets."""
        cfg, pairs = self._cfg, self._real
        if cfg.copy_rate:
            pairs = self._copies.sample(pairs, cfg.copy_rate, epoch, self._longest)
        if cfg.replay_data:
            pairs = mixing.replay_in_turn(pairs, self._new, cfg, epoch)
        real = len(pairs)
        if cfg.synthetic_data:
            pairs = mixing.with_synthetic(pairs, self._real, cfg, epoch)
        if cfg.subword_dropout and self._samplers and not self._rehearsal:  # building those checks the tokeniser
            pairs = self._with_sampled_subwords(pairs, epoch)
        if cfg.join_rate:
            pairs = joined(pairs, real, cfg.join_rate, (cfg.seed, epoch, 2), self._longest)
        return [pairs.src, pairs.tgt]

    def _with_sampled_subwords(self, pairs: LanguagePairDataset, epoch: int) -> LanguagePairDataset:
        seed, alike = self._cfg.seed, self._cfg.copy_rate and pairs.src_dict == pairs.tgt_dict
        source = self._samplers[0].sample(pairs.src, (seed, epoch, 0), self._longest, pairs.tgt if alike else None)
        target = self._samplers[1].sample(pairs.tgt, (seed, epoch, 1), self._longest, pairs.src if alike else None)
        return views.like(pairs, source, target)

    @cached_property
    def _copies(self) -> CopySampler:
        aligns = not (self._rehearsal or self._cfg.timed_seconds)  # it changes what an update costs too little
        return CopySampler(self._real, self._data.vocabulary, self._cfg.seed, MOST_CELLS if aligns else 0)

    @cached_property
    def _samplers(self) -> list[SubwordSampler]:
        dictionaries = self._real.src_dict, self._real.tgt_dict
        return [SubwordSampler(self._data.vocabulary, each, self._cfg.subword_dropout) for each in dictionaries]
