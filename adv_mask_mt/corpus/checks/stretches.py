"""Finding consecutive pairs that together show a fault, though no single pair proves it."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray


def stretches(evidence: NDArray[np.floating], least: float) -> Iterator[slice]:
    """Yield, in order, the stretches whose evidence adds up to more than `least`. This is Page's CUSUM test.

    `evidence` is the log of a likelihood ratio for each pair. Among n sound and independent pairs, the chance of
    such a stretch is at most n / exp(least).
    """
    totals = np.concatenate([[0], np.cumsum(evidence, dtype=float)])
    gains = totals - np.minimum.accumulate(totals)
    if gains.max() > least:
        for start, end in pairwise([*np.flatnonzero(gains == 0).tolist(), len(gains)]):
            if end > start + 1 and gains[start:end].max() > least:
                yield slice(start, start + int(gains[start:end].argmax()))
