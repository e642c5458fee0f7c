"""Raw text in, raw text out, a line for a line, whichever engine searches."""

import logging
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import Protocol

logger = logging.getLogger(__name__)

WINDOW = 1024  # lines that are read, sorted by length and translated together
PART_LENGTH = 100  # of the parts of a line that is too long; models see few longer sentences in training

Pieces = list[str]


def by_length_cap(sources: Sequence[Pieces]) -> dict[int, list[int]]:
    """Group the indices of `sources` by the most subwords that their translations may have, longest first.

    A cap depends on its own source alone. Lengths are rounded up to a multiple of 8, so that a group fills a batch.
    """
    groups = defaultdict(list)
    for index in sorted(range(len(sources)), key=lambda index: -len(sources[index])):
        groups[3 * 8 * math.ceil(len(sources[index]) / 8) + 20].append(index)
    return groups


class Engine(Protocol):
    max_source_length: int

    def search(self, sources: list[Pieces]) -> Iterator[tuple[int, Pieces]]:
        """Yield each source's index and best translation, in any order. No source is empty or too long."""


class TextCodec(Protocol):
    def encode_source(self, line: str) -> Pieces: ...

    def decode_target(self, pieces: Pieces, tokenized: bool = False) -> str: ...


class SpaceSeparated:
    """The codec of data from `fairseq-preprocess`, which has no tokeniser: text is split as in its training files."""

    def encode_source(self, line: str) -> Pieces:
        return line.split()

    def decode_target(self, pieces: Pieces, tokenized: bool = False) -> str:
        return " ".join(pieces)


class Translator:
    """What `adv_mask_mt.load` returns. `description` says which weights it uses."""

    def __init__(self, engine: Engine, codec: TextCodec, description: str) -> None:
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
        """Translate batches that the caller has formed, and tell `progress` about how many lines are done."""
        done = 0
        for window in windows:
            lines = [self._parts(line, number) for number, line in enumerate(window, done + 1)]
            sources = [part for parts in lines for part in parts]
            found = {}
            for index, pieces in self._engine.search(sources) if sources else ():
                found[index] = pieces
                progress(done + len(window) * len(found) // len(sources))
            in_order = (found[index] for index in range(len(sources)))
            outputs = ([piece for _ in parts for piece in next(in_order)] for parts in lines)
            yield [self._codec.decode_target(pieces, tokenized) if pieces else "" for pieces in outputs]
            done += len(window)

    def _parts(self, line: str, number: int) -> list[Pieces]:
        """No part for a blank line, one for an ordinary line, and several for a line that the model cannot hold."""
        pieces = self._codec.encode_source(line.rstrip("\r\n")) if line.strip() else []
        size = self._engine.max_source_length
        if len(pieces) > size:
            logger.warning(
                f"warning: line {number} has {len(pieces)} subwords and the model takes {size}, so it is translated "
                "in parts. Put one sentence on each line for better results."
            )
            size = min(size, PART_LENGTH)
        return [pieces[start : start + size] for start in range(0, len(pieces), size)]
