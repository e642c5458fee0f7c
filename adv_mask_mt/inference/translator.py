"""Translating lines of raw text with either engine."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from adv_mask_mt.inference.engine import Engine, Pieces
from adv_mask_mt.text.codec import Codec

logger = logging.getLogger(__name__)

WINDOW = 1024  # lines that are read, sorted by length and translated together
PART_LENGTH = 100  # of the parts of a line that is too long; models see few longer sentences in training


class Hypothesis(NamedTuple):
    """One translation of a line. `score` is the mean log-probability (base e) of a token, with no length penalty."""

    text: str
    score: float


class SpaceSeparated:
    """The codec of data from `fairseq-preprocess`, which has no tokeniser: text is split as in its training files."""

    def encode_source(self, line: str) -> Pieces:
        return line.split()

    def decode_target(self, pieces: Pieces, tokenized: bool = False) -> str:
        return " ".join(pieces)


class Translator:
    """The result of `adv_mask_mt.load`, which threads can share. `description` says which weights it uses."""

    def __init__(
        self, engine: Engine, codec: Codec | SpaceSeparated, description: str, languages: tuple[str, str] = ("", "")
    ) -> None:
        self._engine = engine
        self._codec = codec
        self.description = description
        self.languages = languages

    def search(self, lines: Iterable[str], nbest: int = 1) -> list[list[Hypothesis]]:
        """Return up to `nbest` translations for each line, best first. A blank line gives one, which is empty."""
        parts = [self._parts(line, number) for number, line in enumerate(lines, 1)]
        found = dict(self._engine.search([part for each in parts for part in each], nbest))
        in_order = (found[index] for index in range(len(found)))
        return [
            [
                Hypothesis(
                    self._codec.decode_target([piece for each in row for piece in each.pieces]),
                    sum(each.score for each in row) / len(row),
                )
                for row in zip(*islice(in_order, len(line)), strict=False)
            ]
            or [Hypothesis("", 0.0)]
            for line in parts
        ]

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
