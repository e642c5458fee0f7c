"""Running the checks on all splits, and naming the place of a fault."""

import logging
from collections.abc import Sequence
from itertools import groupby, islice

import numpy as np
from numpy.typing import NDArray

from adv_mask_mt.corpus.arrays import first_occurrences, pair_hashes
from adv_mask_mt.corpus.checks import copies, shifts, swaps
from adv_mask_mt.corpus.shards import Shard, Split
from adv_mask_mt.errors import InputError
from adv_mask_mt.system.workers import Workers
from adv_mask_mt.text.parallel_text import Row

logger = logging.getLogger(__name__)

SAMPLE_PAIRS = 600
OVERLAP_PAIRS = 200  # of the next shard, so that a shift is seen whole where two shards meet
TOLERATED_SHARE = 0.02  # of a validation or test set may be shifted. Published ones have such flaws, and must stay.

_OVERRULE = "If the text is right as it is, pass --no-check-pairs."


def check_pairs(train: Split, held_out: Sequence[Split], workers: Workers) -> None:
    """Drop the copies, except from the test set. Refuse a file with swapped or shifted pairs."""
    training_files = _files(train)
    files = training_files + [file for split in held_out for file in _files(split)]
    sample = _sample([shard for file in files for shard in file])
    for split in (train, *held_out):
        if not split.keeps_all:
            copies.drop_copies(split, sample)
    if len(sample) < 2:
        return
    weights = swaps.learn_languages(sample)
    results = workers.starmap(_examine, ((file[i : i + 2], weights) for file in files for i in range(len(file))))
    examined = [list(zip(*islice(results, len(file)), strict=True)) for file in files]
    _refuse_swaps(files, [np.concatenate(scores) for scores, _ in examined], train.langs)
    for number, (file, (_, found)) in enumerate(zip(files, examined, strict=True)):
        _refuse_shifts(file, found, 0 if number < len(training_files) else TOLERATED_SHARE, train.langs)


def _files(split: Split) -> list[list[Shard]]:
    """Each file's shards, with the pairs that are evidence: neither a repeat nor a pair with equal sides is."""
    keys = [shard.keys for shard in split.shards()]
    evidence = np.concatenate([first_occurrences(pair_hashes(each)) & (each[:, 0] != each[:, 1]) for each in keys])
    return [list(file) for _, file in groupby(split.shards(evidence), lambda shard: shard.file)]


def _sample(shards: Sequence[Shard]) -> list[Row]:
    """Evenly spaced pairs, from at most about twenty evenly spaced shards."""
    shards = shards[:: len(shards) // 20 + 1]
    steps = [shard.chosen.sum() * len(shards) // SAMPLE_PAIRS + 1 for shard in shards]
    return [pair for shard, step in zip(shards, steps, strict=True) for pair in shard.load("words")[::step]]


def _examine(shards: Sequence[Shard], weights: NDArray[np.float64]) -> tuple[NDArray[np.float32], list[shifts.Shift]]:
    """The first shard's scores for language, and the shifts that start in it."""
    pairs = shards[0].load("words")
    overlap = [pair for shard in shards[1:] for pair in shard.load("words")[:OVERLAP_PAIRS]]
    found = [shift for shift in shifts.find_shifts(pairs + overlap) if shift.start < len(pairs)]
    return swaps.score_languages(pairs, weights), found


def _refuse_swaps(files: Sequence[list[Shard]], scores: Sequence[NDArray[np.float32]], langs: Sequence[str]) -> None:
    sign = swaps.usual_way(scores)
    for file, file_scores in zip(files, scores, strict=True):
        if stretch := swaps.find_swap(sign * file_scores):
            (place, swapped), (end, _) = _locate(file, stretch.start), _locate(file, stretch.stop - 1)
            margins = [sign * (each[:, 0] - each[:, 1]) for each in scores]
            clearest = max(range(len(files)), key=lambda i: ((margins[i] > 0).mean(), i))
            other_place, usual = _locate(files[clearest], int(margins[clearest].argmax()))
            raise InputError(
                f"{place}: the languages are swapped from here to {end.rpartition(', ')[2]}. The {langs[0]} side has "
                f"{swapped[0][:60]!r} here, but {usual[0][:60]!r} in {other_place}. {_OVERRULE}"
            )


def _refuse_shifts(
    file: list[Shard], found: Sequence[list[shifts.Shift]], tolerated: float, langs: Sequence[str]
) -> None:
    """`found` has the shifts of each shard. Those of no more than the `tolerated` share draw only a warning."""
    located = [(i, shift) for i, in_shard in enumerate(found) for shift in in_shard]
    if not located:
        return
    i, first = located[0]
    fault = (
        f"{_locate(file[i:], first.start)[0]}: the pairs are shifted from about here, for at least {first.length:,} "
        f"pairs. Each {langs[0]} sentence fits the {langs[1]} one {abs(first.offset)} line(s) "
        f"{'below' if first.offset > 0 else 'above'} it. Look for a line that was lost, added or split."
    )
    if sum(shift.length for _, shift in located) > tolerated * sum(shard.chosen.sum() for shard in file):
        raise InputError(f"{fault} {_OVERRULE}")
    logger.warning(fault)


def _locate(shards: Sequence[Shard], index: int) -> tuple[str, Row]:
    """The place and the words of a pair, counting through the shards."""
    for shard in shards:
        if index < (size := int(shard.chosen.sum())):
            break
        index -= size
    return shard.file + shard.load("places")[index], shard.load("words")[index]
