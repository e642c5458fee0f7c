"""Translating raw text with either engine."""

import logging
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice

import regex

from adv_mask_mt.errors import InputError
from adv_mask_mt.model.vocabulary import Vocabulary
from adv_mask_mt.text.sentences import join_sentences, split_sentences
from adv_mask_mt.translate.engine import Candidate, Engine, Pieces
from adv_mask_mt.translate.segments import Hypothesis, Result, Segment, Token
from adv_mask_mt.translate.unseen import Unseen, learnt_characters

logger = logging.getLogger(__name__)

WINDOW = 1024  # lines that are read, sorted by length and translated together
PART_LENGTH = 100  # of the parts of a sentence that is too long; models see few longer sentences in training

_BROKEN = regex.compile("(?<![^ ])\ufffd+(?: |$)|\ufffd+")  # what byte pieces that spell half a character decode to
_VISIBLE = regex.compile(r"[^\s\p{Cc}\p{Default_Ignorable_Code_Point}]")

Beam = list[Candidate]


class Translator:
    """The result of `adv_mask_mt.load`, which threads can share.

    `description` says which weights it uses, and `languages` holds the tags of the source and the target. Only the
    first call that meets unseen characters or too long a line warns of that, so a server's log stays short.
    With no tokeniser in the vocabulary, text must come split as the training text was.
    """

    def __init__(self, engine: Engine, vocabulary: Vocabulary, description: str, languages: tuple[str, str]) -> None:
        self.engine = engine
        self.description = description
        self.languages = languages
        self._codec = codec = vocabulary.codec_for(*languages)
        self._alphabet = codec and learnt_characters(vocabulary.dictionary(languages[0]))
        self._warned_of_unseen = self._warned_of_length = False

    def translate(self, lines: Iterable[str], *, tokenized: bool = False, split: bool = True) -> list[str]:
        """Return a translation for each line, in order. A blank line gives an empty one.

        Each sentence of a line is translated on its own, unless `split` is false. With `tokenized`, no line is
        split, and a model of a named corpus writes words as the literature scores them.
        """
        return list(self.stream(lines, tokenized=tokenized, split=split))

    def stream(self, lines: Iterable[str], *, tokenized: bool = False, split: bool = True) -> Iterator[str]:
        """Like `translate`, but lazily, so that memory does not grow with the input."""
        windows = self.results(_windows(lines), 1, tokenized, split)
        return (best.text for window in windows for [best] in window)

    def search(
        self, lines: Iterable[str], nbest: int = 1, *, tokenized: bool = False, split: bool = True
    ) -> list[list[Hypothesis]]:
        """Return up to `nbest` translations for each line, best first. A blank line gives one, empty and scored 0.

        For a line of several sentences, the k-th translation joins the k-th of each sentence. Its score is the mean
        of theirs, each weighted by the number of tokens in that sentence's best translation.
        """
        windows = self.results(_windows(lines), nbest, tokenized, split)
        return [[Hypothesis(each.text, each.score) for each in line] for window in windows for line in window]

    def results(
        self,
        windows: Iterable[Iterable[Segment]],
        nbest: int = 1,
        tokenized: bool = False,
        split: bool = True,
        progress: Callable[[int], object] = lambda _: None,
        token_scores: bool = False,
    ) -> Iterator[list[list[Result]]]:
        """Translate each window of segments in one search, and yield the results of each of its segments, best first.

        `token_scores` may cost a second pass. `progress` is called with an estimate of the segments done so far.
        """
        if nbest < 1:
            raise InputError(f"nbest must be 1 or more, not {nbest}")
        split = split and not tokenized and self._codec is not None
        unseen = Unseen(self._alphabet) if self._alphabet and not self._warned_of_unseen else None
        warn_of_length, done = not self._warned_of_length, 0
        try:
            for window in map(list, windows):
                encoded = [[self._encode(text, split) for text in segment.stretches()] for segment in window]
                sources = []
                for number, sentences in enumerate(map(list, map(chain.from_iterable, encoded)), done + 1):
                    if unseen and self._codec:
                        unseen.add("".join(map(self._codec.subwords.join, sentences)), number)
                    if warn_of_length:
                        self._check_length(sentences, number)
                    sources += [part for pieces in sentences for part in self._parts(pieces)]
                found: dict[int, Beam] = {}
                for index, beam in self.engine.search(sources, nbest, token_scores):
                    found[index] = beam
                    progress(done + len(window) * len(found) // len(sources))
                beams = (found[index] for index in range(len(sources)))
                yield [self._join(*each, beams, tokenized) for each in zip(window, encoded, strict=True)]
                done += len(window)
        finally:  # a caller may stop before the end, as `zip` does
            if unseen and unseen.lines:
                self._warned_of_unseen = True
                logger.warning(unseen.warning())

    def _encode(self, text: str, split: bool) -> list[Pieces]:
        """The pieces of each sentence. Text with nothing visible has none: a model would invent one."""
        sentences = split_sentences(text, self.languages[0]) if split else [text]
        encode = self._codec.encode_source if self._codec else str.split
        return [pieces for each in sentences if _VISIBLE.search(each) and (pieces := encode(each))]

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

    def _join(
        self, segment: Segment, encoded: list[list[Pieces]], found: Iterator[Beam], tokenized: bool
    ) -> list[Result]:
        """The results of a segment, from the next beams in `found`: one for each part of each of its sentences."""
        stretches = [[list(islice(found, len(self._parts(pieces)))) for pieces in each] for each in encoded]
        beams = [beam for stretch in stretches for sentence in stretch for beam in sentence]
        weights = [len(beam[0].pieces) + 1 for beam in beams]  # the same for each rank, so that the order holds
        results = []
        for rank in range(max(map(len, beams), default=1)):
            texts = [[self._decode(_pieces(each, rank), tokenized) for each in stretch] for stretch in stretches]
            text = segment.filled([join_sentences(each, self.languages[1]) for each in texts])
            chosen = _ranked(beams, rank)
            total = sum(part.score * weight for part, weight in zip(chosen, weights, strict=True))
            tokens = (Token(*each) for part in chosen for each in zip(part.pieces, part.token_scores, strict=False))
            results.append(Result(text, total / max(1, sum(weights)), tuple(tokens)))
        return results

    def _decode(self, pieces: Pieces, tokenized: bool) -> str:
        text = self._codec.decode_target(pieces, tokenized) if self._codec and pieces else " ".join(pieces)
        return _BROKEN.sub("", text).rstrip(" ")


def _ranked(beams: Iterable[Beam], rank: int) -> list[Candidate]:
    """The candidate of this rank in each beam. A short beam repeats its last."""
    return [beam[min(rank, len(beam) - 1)] for beam in beams]


def _pieces(beams: Iterable[Beam], rank: int) -> Pieces:
    return [piece for part in _ranked(beams, rank) for piece in part.pieces]


def _windows(lines: Iterable[str]) -> Iterator[list[Segment]]:
    if isinstance(lines, str):
        raise TypeError("expected a list of lines, not one string")
    remaining = (Segment(line.rstrip("\r\n")) for line in lines)
    return iter(lambda: list(islice(remaining, WINDOW)), [])
