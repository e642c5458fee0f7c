"""Running the checks on all splits, and naming the place of a fault."""

import logging
from collections.abc import Mapping, Sequence
from itertools import groupby, islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from adv_mask_mt.corpus.checks import copies, shifts, swaps
from adv_mask_mt.corpus.shards import Shard, first_occurrences, pair_hashes
from adv_mask_mt.errors import InputError
from adv_mask_mt.system.workers import Workers
from adv_mask_mt.text.parallel_text import Row

logger = logging.getLogger(__name__)

SAMPLE_PAIRS = 600
OVERLAP_PAIRS = 200  # of the next shard, so that a shift is seen whole where two shards meet
TOLERATED_SHARE = 0.02  # of a validation or test set may be shifted. Published ones have such flaws, and must stay.

_OVERRULE = "If the text is right as it is, pass --no-check-pairs."

Langs = tuple[str, str]


class _Block(NamedTuple):
    """The pairs of a shard that are evidence: neither a repeat nor a pair with equal sides is."""

    shard: Shard
    chosen: NDArray[np.bool_]

    def pairs(self) -> list[Row]:
        return self.shard.sentences(self.chosen)


def check_pairs(train: list[Shard], held_out: Mapping[str, list[Shard]], langs: Langs, workers: Workers) -> None:
    """Drop the copies, except from the test set. Refuse a file with swapped or shifted pairs."""
    training_files = _files(train)
    files = training_files + [file for shards in held_out.values() for file in _files(shards)]
    sample = _sample([block for file in files for block in file])
    copies.drop_copies(train + held_out.get("valid", []), sample)
    if len(sample) < 2:
        return
    weights = swaps.learn_languages(sample)
    results = workers.starmap(_examine, ((file[i : i + 2], weights) for file in files for i in range(len(file))))
    examined = [list(zip(*islice(results, len(file)), strict=True)) for file in files]
    _refuse_swaps(files, [np.concatenate(scores) for scores, _ in examined], langs)
    for number, (file, (_, found)) in enumerate(zip(files, examined, strict=True)):
        _refuse_shifts(file, found, 0 if number < len(training_files) else TOLERATED_SHARE, langs)


def _files(shards: Sequence[Shard]) -> list[list[_Block]]:
    blocks = (block for block in map(_block, shards) if block.chosen.any())
    return [list(file) for _, file in groupby(blocks, lambda block: block.shard.file)]


def _block(shard: Shard) -> _Block:
    return _Block(shard, first_occurrences(pair_hashes(shard.keys)) & ~copies.has_equal_sides(shard))


def _sample(blocks: Sequence[_Block]) -> list[Row]:
    """Evenly spaced pairs, from at most about twenty evenly spaced blocks."""
    blocks = blocks[:: len(blocks) // 20 + 1]
    return [pair for block in blocks for pair in block.pairs()[:: block.chosen.sum() * len(blocks) // SAMPLE_PAIRS + 1]]


def _examine(blocks: Sequence[_Block], weights: NDArray[np.float64]) -> tuple[NDArray[np.float32], list[shifts.Shift]]:
    """The first block's scores for language, and the shifts that start in it."""
    pairs = blocks[0].pairs()
    overlap = [pair for block in blocks[1:] for pair in block.pairs()[:OVERLAP_PAIRS]]
    found = [shift for shift in shifts.find_shifts(pairs + overlap) if shift.start < len(pairs)]
    return swaps.score_languages(pairs, weights), found


def _refuse_swaps(files: Sequence[list[_Block]], scores: Sequence[NDArray[np.float32]], langs: Langs) -> None:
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


def _refuse_shifts(file: list[_Block], found: Sequence[list[shifts.Shift]], tolerated: float, langs: Langs) -> None:
    """`found` has the shifts of each block. Those of no more than the `tolerated` share draw only a warning."""
    located = [(i, shift) for i, in_block in enumerate(found) for shift in in_block]
    if not located:
        return
    i, first = located[0]
    fault = (
        f"{_locate(file[i:], first.start)[0]}: the pairs are shifted from about here, for at least {first.length:,} "
        f"pairs. Each {langs[0]} sentence fits the {langs[1]} one {abs(first.offset)} line(s) "
        f"{'below' if first.offset > 0 else 'above'} it. Look for a line that was lost, added or split."
    )
    if sum(shift.length for _, shift in located) > tolerated * sum(block.chosen.sum() for block in file):
        raise InputError(f"{fault} {_OVERRULE}")
    logger.warning(fault)


def _locate(blocks: Sequence[_Block], index: int) -> tuple[str, Row]:
    """The place and the words of a pair, counting through the blocks."""
    for block in blocks:
        if index < (size := int(block.chosen.sum())):
            break
        index -= size
    return block.shard.places()[np.flatnonzero(block.chosen)[index]], block.pairs()[index]
