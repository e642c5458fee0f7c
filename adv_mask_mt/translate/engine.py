"""What a translator asks of an engine, and what the engines share."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Protocol, runtime_checkable

Pieces = list[str]


class Candidate(NamedTuple):
    """`score` is the mean log-probability (base e) of the tokens that the model chose, with no length penalty.

    The end-of-sentence token counts if the model chose it: not at the length cap, and not in Mask-Predict.
    CTranslate2's softmax leaves out what it may not write (suppressed symbols, and an end at the first position).
    That raises a score by about 0.001 for a trained model, and by more for a barely trained one.
    """

    pieces: Pieces
    score: float


Beams = Iterator[tuple[int, list[Candidate]]]


class Engine(Protocol):
    """A search keeps no state in the engine, so threads can share one."""

    name: str
    max_source_length: int

    def search(self, sources: list[Pieces], nbest: int = 1) -> Beams:
        """Yield each source's index and the candidates of its beam, in any order of sources.

        The best comes first, by the sum of the log-probabilities over `length ** length_penalty`, both of the tokens
        that `Candidate.score` counts. A beam narrower than `nbest` is widened. No source may be empty or too long.
        """


@runtime_checkable
class Aligner(Protocol):
    """An engine that can tell which part of a source each piece of its translation renders."""

    def align(self, sources: list[Pieces], targets: list[Pieces]) -> Sequence[Any]:
        """For each pair, the decoder's attention as an array of (target pieces, source pieces), or None."""


def by_length_cap(sources: Sequence[Pieces]) -> dict[int, list[int]]:
    """Group the indices of `sources` by the maximum length of their translations, longest first.

    A cap depends on its own source alone. Lengths are rounded up to a multiple of 8, so that a group fills a batch.
    """
    groups = defaultdict(list)
    for index in sorted(range(len(sources)), key=lambda index: -len(sources[index])):
        groups[3 * 8 * math.ceil(len(sources[index]) / 8) + 20].append(index)
    return groups


def batch_tokens(usual: int, beam: int, nbest: int) -> int:
    """Shrink a batch by as much as `nbest` widens the beam, so that memory stays the same."""
    return max(1, usual * beam // max(beam, nbest))
