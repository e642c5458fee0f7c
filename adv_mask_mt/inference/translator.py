"""Translating lines of raw text with either engine."""

import logging
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple, Protocol

from adv_mask_mt.text.codec import Codec

logger = logging.getLogger(__name__)

WINDOW = 1024  # lines that are read, sorted by length and translated together
PART_LENGTH = 100  # of the parts of a line that is too long; models see few longer sentences in training

Pieces = list[str]


class Hypothesis(NamedTuple):
    """`score` is the mean log-probability (base e) of the tokens that the model chose, with no length penalty.

    The end-of-sentence token counts if the model chose it: not at the length cap, and not in Mask-Predict.
    CTranslate2's softmax leaves out what it may not write (suppressed symbols, and an end at the first position).
    That raises a score by about 0.001 for a trained model, and by more for a barely trained one.
    """

    pieces: Pieces
    score: float


def by_length_cap(sources: Sequence[Pieces]) -> dict[int, list[int]]:
    """Group the indices of `sources` by the maximum length of their translations, longest first.

    A cap depends on its own source alone. Lengths are rounded up to a multiple of 8, so that a group fills a batch.
    """
    groups = defaultdict(list)
    for index in sorted(range(len(sources)), key=lambda index: -len(sources[index])):
        groups[3 * 8 * math.ceil(len(sources[index]) / 8) + 20].append(index)
    return groups


class Engine(Protocol):
    """A search keeps no state in the engine, so threads can share one."""

    max_source_length: int

    def search(self, sources: list[Pieces]) -> Iterator[tuple[int, list[Hypothesis]]]:
        """Yield each source's index and hypotheses, in any order of sources. No source may be empty or too long.

        The best hypothesis comes first, as ranked with the length penalty.
        """


class SpaceSeparated:
    """The codec of data from `fairseq-preprocess`, which has no tokeniser: text is split as in its training files."""

    def encode_source(self, line: str) -> Pieces:
        return line.split()

    def decode_target(self, pieces: Pieces, tokenized: bool = False) -> str:
        return " ".join(pieces)


class Translator:
    """The result of `adv_mask_mt.load`, which threads can share. `description` says which weights it uses."""

    def __init__(self, engine: Engine, codec: Codec | SpaceSeparated, description: str) -> None:
        self._engine = engine
        self._codec = codec
        self.description = description

    def translate(self, lines: Iterable[str], *, tokenized: bool = False) -> list[str]:
        """Return a translation for each line, in order. A blank line gives an empty one.

        With `tokenized`, a model of a named corpus writes words as the literature scores them.
        """
        return list(self.stream(lines, tokenized=tokenized))

    def stream(self, lines: Iterable[str], *, tokenized: bool = False) -> Iterator[str]:
        """Like `translate`, but lazily, so that memory does not grow with the input."""
        if isinstance(lines, str):
            raise TypeError("expected a list of lines, not one string")
        remaining = iter(lines)
        windows = iter(lambda: list(islice(remaining, WINDOW)), [])
        return (line for window in self.translate_windows(windows, tokenized) for line in window)

    def translate_windows(
        self, windows: Iterable[Sequence[str]], tokenized: bool, progress: Callable[[int], object] = lambda _: None
    ) -> Iterator[list[str]]:
        """Translate each list of lines in turn. `progress` is called with an estimate of the lines done so far."""
        done = 0
        for window in windows:
            lines = [self._parts(line, number) for number, line in enumerate(window, done + 1)]
            sources = [part for parts in lines for part in parts]
            found = {}
            for index, hypotheses in self._engine.search(sources):
                found[index] = hypotheses[0].pieces
                progress(done + len(window) * len(found) // len(sources))
            in_order = (found[index] for index in range(len(sources)))
            outputs = ([piece for _ in parts for piece in next(in_order)] for parts in lines)
            yield [self._codec.decode_target(pieces, tokenized) if pieces else "" for pieces in outputs]
            done += len(window)

    def _parts(self, line: str, number: int) -> list[Pieces]:
        """Encode a line as sources: none if it is blank, several if it is too long for the model, otherwise one."""
        pieces = self._codec.encode_source(line.rstrip("\r\n")) if line.strip() else []
        size = self._engine.max_source_length
        if len(pieces) > size:
            logger.warning(
                f"warning: line {number} has {len(pieces)} subwords and the model takes {size}, so it is translated "
                "in parts. Put one sentence on each line for better results."
            )
            size = min(size, PART_LENGTH)
        return [pieces[start : start + size] for start in range(0, len(pieces), size)]
