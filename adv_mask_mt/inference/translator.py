"""Translating lines of raw text with either engine."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

import regex

from adv_mask_mt.errors import InputError
from adv_mask_mt.inference.engine import Engine, Pieces
from adv_mask_mt.inference.engine import Hypothesis as PieceHypothesis
from adv_mask_mt.inference.unseen import Alphabet, Unseen
from adv_mask_mt.text.codec import Codec
from adv_mask_mt.text.sentences import join_sentences, split_sentences

logger = logging.getLogger(__name__)

WINDOW = 1024  # lines that are read, sorted by length and translated together
PART_LENGTH = 100  # of the parts of a sentence that is too long; models see few longer sentences in training

_BROKEN = regex.compile("(?<![^ ])\ufffd+(?: |$)|\ufffd+")  # what byte pieces that spell half a character decode to
_VISIBLE = regex.compile(r"[^\s\p{Cc}\p{Default_Ignorable_Code_Point}]")

Beam = list[PieceHypothesis]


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
    """The result of `adv_mask_mt.load`, which threads can share.

    `description` says which weights it uses, and `languages` holds the tags of the source and the target. Only the
    first call that meets unseen characters or too long a line warns of that, so a server's log stays short.
    """

    def __init__(
        self, engine: Engine, codec: Codec | SpaceSeparated, description: str, languages: tuple[str, str]
    ) -> None:
        self.engine = engine
        self._codec = codec
        self.description = description
        self.languages = languages
        self._alphabet = Alphabet(codec, codec.folder) if isinstance(codec, Codec) and codec.folder else None
        self._warned_of_unseen = self._warned_of_length = False

    def translate(self, lines: Iterable[str], *, tokenized: bool = False, split: bool = True) -> list[str]:
        """Return a translation for each line, in order. A blank line gives an empty one.

        Each sentence of a line is translated on its own, unless `split` is false. With `tokenized`, no line is
        split, and a model of a named corpus writes words as the literature scores them.
        """
        return list(self.stream(lines, tokenized=tokenized, split=split))

    def stream(self, lines: Iterable[str], *, tokenized: bool = False, split: bool = True) -> Iterator[str]:
        """Like `translate`, but lazily, so that memory does not grow with the input."""
        windows = self.search_windows(_windows(lines), 1, tokenized, split)
        return (best.text for window in windows for [best] in window)

    def search(
        self, lines: Iterable[str], nbest: int = 1, *, tokenized: bool = False, split: bool = True
    ) -> list[list[Hypothesis]]:
        """Return up to `nbest` translations for each line, best first. A blank line gives one, empty and scored 0.

        For a line of several sentences, the k-th translation joins the k-th of each sentence. Its score is the mean
        of theirs, each weighted by the number of tokens in that sentence's best translation.
        """
        return list(chain.from_iterable(self.search_windows(_windows(lines), nbest, tokenized, split)))

    def search_windows(
        self,
        windows: Iterable[Sequence[str]],
        nbest: int,
        tokenized: bool,
        split: bool,
        progress: Callable[[int], object] = lambda _: None,
    ) -> Iterator[list[list[Hypothesis]]]:
        """`search` each list of lines in turn. `progress` is called with an estimate of the lines done so far."""
        if nbest < 1:
            raise InputError(f"nbest must be 1 or more, not {nbest}")
        split = split and not tokenized and isinstance(self._codec, Codec)
        unseen = Unseen(self._alphabet) if self._alphabet and not self._warned_of_unseen else None
        warn_of_length, done = not self._warned_of_length, 0
        try:
            for window in windows:
                lines = [self._encode(line.rstrip("\r\n"), split) for line in window]
                for number, sentences in enumerate(lines, done + 1):
                    if unseen:
                        unseen.add(sentences, number)
                    if warn_of_length:
                        self._check_length(sentences, number)
                yield self._search(lines, nbest, tokenized, done, progress)
                done += len(window)
        finally:  # a caller may stop before the end, as `zip` does
            if unseen and unseen.lines:
                self._warned_of_unseen = True
                logger.warning(unseen.warning())

    def _search(
        self, lines: list[list[Pieces]], nbest: int, tokenized: bool, done: int, progress: Callable[[int], object]
    ) -> list[list[Hypothesis]]:
        """Translate the sentences of all `lines` in one search."""
        parted = [list(map(self._parts, sentences)) for sentences in lines]
        sources = [part for line in parted for sentence in line for part in sentence]
        found = {}
        for index, beam in self.engine.search(sources, nbest):
            found[index] = beam
            progress(done + len(lines) * len(found) // len(sources))
        beams = (found[index] for index in range(len(sources)))
        return [self._join([list(islice(beams, len(parts))) for parts in line], tokenized) for line in parted]

    def _encode(self, line: str, split: bool) -> list[Pieces]:
        """The pieces of each sentence. A line with nothing visible has none: a model would invent one."""
        sentences = split_sentences(line, self.languages[0]) if split else [line]
        return [pieces for each in sentences if _VISIBLE.search(each) and (pieces := self._codec.encode_source(each))]

    def _parts(self, pieces: Pieces) -> list[Pieces]:
        """A sentence as sources for the engine: one, or several if it is too long for the model."""
        size = self.engine.max_source_length
        if len(pieces) > size:
            size = min(size, PART_LENGTH)
        return [pieces[start : start + size] for start in range(0, len(pieces), size)]

    def _check_length(self, sentences: list[Pieces], number: int) -> None:
        length, limit = sum(map(len, sentences)), self.engine.max_source_length
        if length > limit:
            self._warned_of_length = True
            how = "sentence by sentence."
            if max(map(len, sentences)) > limit:
                how = "in parts. Put one sentence on each line for better results."
            logger.warning(
                f"warning: line {number} has {length} subwords and the model takes {limit}, so it is translated {how}"
            )

    def _join(self, sentences: list[list[Beam]], tokenized: bool) -> list[Hypothesis]:
        """The translations of a line, from the beam of each part of each sentence. A short beam repeats its last."""
        if not sentences:
            return [Hypothesis("", 0.0)]
        beams = list(chain.from_iterable(sentences))
        weights = [len(beam[0].pieces) + 1 for beam in beams]  # the same for each rank, so that the order holds
        hypotheses = []
        for rank in range(max(map(len, beams))):
            chosen = [[beam[min(rank, len(beam) - 1)] for beam in parts] for parts in sentences]
            texts = [self._decode([piece for part in parts for piece in part.pieces], tokenized) for parts in chosen]
            scores = [part.score for parts in chosen for part in parts]
            score = sum(each * weight for each, weight in zip(scores, weights, strict=True)) / sum(weights)
            hypotheses.append(Hypothesis(join_sentences(texts, self.languages[1]), score))
        return hypotheses

    def _decode(self, pieces: Pieces, tokenized: bool) -> str:
        return _BROKEN.sub("", self._codec.decode_target(pieces, tokenized)).rstrip(" ") if pieces else ""


def _windows(lines: Iterable[str]) -> Iterator[list[str]]:
    if isinstance(lines, str):
        raise TypeError("expected a list of lines, not one string")
    remaining = iter(lines)
    return iter(lambda: list(islice(remaining, WINDOW)), [])
