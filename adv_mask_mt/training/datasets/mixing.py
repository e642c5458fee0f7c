"""Adding pairs from another folder: synthetic ones, and those that a model must not forget."""

import logging
from pathlib import Path
from typing import Any

import numpy as np
from fairseq.data import ConcatDataset, LanguagePairDataset, PrependTokenDataset
from numpy.typing import NDArray

from adv_mask_mt.corpus.databin import DataBin, Text
from adv_mask_mt.errors import InputError
from adv_mask_mt.training.datasets.views import Rows, like

logger = logging.getLogger(__name__)

USUAL_SHARE = 0.99  # of the real pairs: a synthetic source may be as long for its target as theirs are


def with_synthetic(pairs: LanguagePairDataset, plain: LanguagePairDataset, cfg: Any, epoch: int) -> LanguagePairDataset:
    """Add `--synthetic-ratio` synthetic pairs for each real one. `plain` is `pairs` as they were prepared.

    A synthetic source is tagged with `</s>`, with which no real source begins. That symbol is never masked, and it
    leaves the dictionary as it is.
    """
    source, target = _further_pairs("--synthetic-data", cfg.synthetic_data, pairs, cfg)
    usable = _of_usual_length(source.sizes / target.sizes, plain, report=epoch == 1)
    if not len(usable):
        return pairs
    rows = _in_turn(usable, round(cfg.synthetic_ratio * len(pairs)), cfg.seed, epoch)
    tagged = PrependTokenDataset(Rows(source, rows), pairs.src_dict.eos())
    return like(pairs, ConcatDataset([pairs.src, tagged]), ConcatDataset([pairs.tgt, Rows(target, rows)]))


def with_replay(pairs: LanguagePairDataset, cfg: Any) -> LanguagePairDataset:
    """Append all of `--replay-data`. `replay_in_turn` then takes an epoch's share."""
    source, target = _further_pairs("--replay-data", cfg.replay_data, pairs, cfg)
    return like(pairs, ConcatDataset([pairs.src, source]), ConcatDataset([pairs.tgt, target]))


def replay_in_turn(pairs: LanguagePairDataset, new: int, cfg: Any, epoch: int) -> LanguagePairDataset:
    """The first `new` pairs, and `--replay-ratio` of the others for each."""
    rows = [*range(new), *_in_turn(np.arange(new, len(pairs)), round(cfg.replay_ratio * new), cfg.seed, epoch)]
    return like(pairs, Rows(pairs.src, rows), Rows(pairs.tgt, rows))


def _further_pairs(flag: str, folder: str, pairs: LanguagePairDataset, cfg: Any) -> tuple[Text, Text]:
    data, languages = DataBin(Path(folder)), (cfg.source_lang, cfg.target_lang)
    try:
        source, target = data.pairs("train", languages, either_way=False)
    except InputError as error:
        raise InputError(f"{flag} {error}") from error
    for language, dictionary in zip(languages, (pairs.src_dict, pairs.tgt_dict), strict=True):
        if data.vocabulary.dictionary(language).symbols != dictionary.symbols:
            raise InputError(f"{flag} {data} has another {language} dictionary than {cfg.data}")
    return source, target


def _in_turn(rows: NDArray[np.int64], count: int, seed: int, epoch: int) -> list[int]:
    """An epoch's `count` rows. Epochs walk through one random order, to use all rows equally."""
    turn = np.arange((epoch - 1) * count, epoch * count) % len(rows)
    return rows[np.random.default_rng(seed).permutation(len(rows))[turn]].tolist()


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
