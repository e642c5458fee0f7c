"""Aligning the words of sentence pairs, or the letters of word pairs.

This is IBM model 1 with a preference for the diagonal (Dyer et al. 2013). The two directions are trained to agree
(Liang et al. 2006), which keeps a rare word from collecting all that its sentence leaves unexplained.
"""

from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from adv_mask_mt.text.bpe_dropout import Integers, Ragged

ROUNDS = 5
TENSION = 2.0  # how much the diagonal is preferred: mildly, for languages that order their words differently
UNALIGNED = 0.1  # the prior probability that an item has no counterpart
SMOOTHING = 0.01  # added to each count of a pair of items
SAME_ITEM = 2.0  # and this to the count of an item with itself
BLOCK_CELLS = 250_000  # worked on at once, so that the temporary arrays stay in the processor's cache

Floats = NDArray[np.floating]


class Link(NamedTuple):
    row: int
    source: int  # the item's place in its row
    target: int


def align(sources: Sequence[Sequence[Hashable]], targets: Sequence[Sequence[Hashable]]) -> list[Link]:
    """The links that both directions find likelier than not, in the order of the rows. No item has two.

    Time and memory grow with the sum of the products of the lengths.
    """
    numbers: dict[Hashable, int] = {}
    source, target = (
        Ragged.of([[numbers.setdefault(item, len(numbers)) for item in row] for row in side])
        for side in (sources, targets)
    )
    if not (cells := source.lengths * target.lengths).any():
        return []
    rows = np.flatnonzero(cells)
    parts = np.split(rows, np.flatnonzero(np.diff(np.cumsum(cells[rows]) // BLOCK_CELLS)) + 1)
    blocks = [_Block(part, source, target, len(numbers)) for part in parts]
    pairs = np.sort(np.concatenate([block.pairs for block in blocks]))
    pairs = pairs[np.diff(pairs, prepend=-1) > 0]
    for block in blocks:
        block.pairs = np.searchsorted(pairs, block.pairs)
    left, right = np.divmod(pairs, len(numbers))
    directions = _Direction(source.values, right), _Direction(target.values, left)

    for done in range(ROUNDS):
        counts = SAME_ITEM * (left == right)
        for block in blocks:
            agreed = np.sqrt(np.multiply(*block.posteriors(directions))) if done else np.multiply(*block.priors)
            counts[block.pairs] += np.bincount(block.pair_of_cell, agreed)
        for each in directions:
            each.learn(counts)
    return [link for block in blocks for link in block.links(directions)]


class _Direction:
    """Explains each of one side's `items` by an item of the other side, which is `given` for each distinct pair."""

    def __init__(self, items: Integers, given: Integers) -> None:
        self._given, frequencies = given, np.bincount(items)
        self.unexplained = UNALIGNED * frequencies / len(items)
        self._smoothing = SMOOTHING * np.count_nonzero(frequencies)

    def learn(self, counts: Floats) -> None:
        totals = np.bincount(self._given, counts) + self._smoothing
        self.probabilities = ((counts + SMOOTHING) / totals[self._given]).astype(np.float32)


class _Block:
    """The cells of some rows. A cell is a source item with a target item of the same row."""

    def __init__(self, rows: Integers, source: Ragged, target: Ragged, kinds: int) -> None:
        self._rows, self._sides = rows, [side.take(rows).pack() for side in (source, target)]
        source, target = self._sides
        cells = source.lengths * target.lengths
        row = np.repeat(np.arange(len(rows)), cells)
        i, j = np.divmod(np.arange(len(row)) - (np.cumsum(cells) - cells)[row], target.lengths[row])
        nearness = np.exp(-TENSION * abs((i + 0.5) / source.lengths[row] - (j + 0.5) / target.lengths[row]))
        places = source.starts[row] + i, target.starts[row] + j
        keys = source.values[places[0]].astype(np.int64) * kinds + target.values[places[1]]
        self.pairs, pair_of_cell = np.unique(keys, return_inverse=True)
        self.pair_of_cell, *self._places = (each.astype(np.int32) for each in (pair_of_cell, *places))
        self.priors = [((1 - UNALIGNED) * nearness / np.bincount(at, nearness)[at]).astype(np.float32) for at in places]

    def posteriors(self, directions: Sequence[_Direction]) -> Iterator[Floats]:
        for direction, side, places, prior in zip(directions, self._sides, self._places, self.priors, strict=True):
            joint = prior * direction.probabilities[self.pairs].take(self.pair_of_cell)
            totals = np.bincount(places, joint) + direction.unexplained[side.values]
            yield joint / totals.astype(np.float32).take(places)

    def links(self, directions: Sequence[_Direction]) -> Iterator[Link]:
        found = np.minimum(*self.posteriors(directions)) > 0.5
        (source, target), (i, j) = self._sides, (places[found] for places in self._places)
        row = np.searchsorted(source.starts, i, side="right") - 1
        return map(Link, self._rows[row].tolist(), (i - source.starts[row]).tolist(), (j - target.starts[row]).tolist())
