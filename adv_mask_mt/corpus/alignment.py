"""Aligning the words of sentence pairs, or the letters of word pairs.

This is IBM model 1 with a preference for the diagonal (Dyer et al. 2013). The two directions are trained to agree
(Liang et al. 2006), which keeps a rare word from collecting all that its sentence leaves unexplained.
"""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from adv_mask_mt.text.bpe_dropout import Integers, Ragged

ROUNDS = 5
TENSION = 2.0  # how much the diagonal is preferred: mildly, for languages that order their words differently
UNALIGNED = 0.1  # the prior probability that an item has no counterpart
SMOOTHING = 0.01  # added to each count of a pair of items
SAME_ITEM = 2.0  # and this to the count of an item with itself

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
    # A cell is a source item with a target item of the same row.
    rows = np.repeat(np.arange(len(cells), dtype=np.int32), cells)
    i, j = np.divmod(np.arange(len(rows)) - (np.cumsum(cells) - cells)[rows], target.lengths[rows])
    nearness = np.exp(-TENSION * abs((i + 0.5) / source.lengths[rows] - (j + 0.5) / target.lengths[rows]))
    places = source.starts[rows] + i, target.starts[rows] + j
    keys = source.values[places[0]].astype(np.int64) * len(numbers) + target.values[places[1]]
    pairs, pair_of_cell = np.unique(keys, return_inverse=True)
    left, right = np.divmod(pairs, len(numbers))
    directions = (
        _Direction(source.values, places[0], right, nearness),
        _Direction(target.values, places[1], left, nearness),
    )

    agreed = directions[0].prior * directions[1].prior
    for _ in range(ROUNDS):
        counts = np.bincount(pair_of_cell, agreed) + SAME_ITEM * (left == right)
        forward, backward = (each.posterior(counts, pair_of_cell) for each in directions)
        agreed = np.sqrt(forward * backward)
    found = np.flatnonzero(np.minimum(forward, backward) > 0.5)
    return list(map(Link, rows[found].tolist(), i[found].tolist(), j[found].tolist()))


class _Direction:
    """Explains each of one side's `items` by an item of the other side, or by none.

    `places` holds each cell's place in `items`, and `given` the other side's item in each distinct pair.
    """

    def __init__(self, items: Integers, places: Integers, given: Integers, nearness: Floats) -> None:
        self.places, self.given = places, given
        self.prior = (1 - UNALIGNED) * nearness / np.bincount(places, nearness)[places]
        frequencies = np.bincount(items)
        self.unexplained = UNALIGNED * frequencies[items] / len(items)
        self.smoothing = SMOOTHING * np.count_nonzero(frequencies)

    def posterior(self, counts: Floats, pair_of_cell: Integers) -> Floats:
        probabilities = (counts + SMOOTHING) / (np.bincount(self.given, counts)[self.given] + self.smoothing)
        joint = self.prior * probabilities[pair_of_cell]
        return joint / (np.bincount(self.places, joint, len(self.unexplained)) + self.unexplained)[self.places]
