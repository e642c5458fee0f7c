"""Translating raw text with either engine."""

import logging
import math
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice

import regex

from adv_mask_mt.errors import InputError
from adv_mask_mt.model.vocabulary import Vocabulary
from adv_mask_mt.text.sentences import join_sentences, split_sentences
from adv_mask_mt.translate.engine import Candidate, Engine, Pieces
from adv_mask_mt.translate.segments import Glossary, Hypothesis, Memory, Result, Segment, Sentence, Span, Token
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

    def __init__(
        self,
        engine: Engine,
        vocabulary: Vocabulary,
        description: str,
        languages: tuple[str, str],
        *,
        memory: Memory | None = None,
        glossary: Glossary | None = None,
    ) -> None:
        self.engine = engine
        self.memory, self.glossary = memory, glossary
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
        return [list(map(Hypothesis.of, line)) for window in windows for line in window]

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
                cut = [self._cut(segment, split) for segment in window]
                encoded = [[self._encode(each) for each in sentences] for sentences in cut]
                sources = []
                for number, sentences in enumerate(encoded, done + 1):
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
                yield [self._join(*each, beams, tokenized) for each in zip(window, cut, encoded, strict=True)]
                done += len(window)
        finally:  # a caller may stop before the end, as `zip` does
            if unseen and unseen.lines:
                self._warned_of_unseen = True
                logger.warning(unseen.warning())

    def _cut(self, segment: Segment, split: bool) -> list[Segment]:
        """The sentences of a segment, each with its protected spans and its terms."""
        whole = not split or segment.protected or self._recall(segment) is not None
        sentences = [segment] if whole else list(map(Segment, split_sentences(segment.text, self.languages[0])))
        if self.glossary and not segment.protected:
            return [Segment(each.text, tuple(self.glossary.find(each.text))) for each in sentences]
        return sentences

    def _recall(self, sentence: Segment) -> str | None:
        return self.memory.lookup(sentence.text.strip()) if self.memory else None

    def _encode(self, sentence: Segment) -> Pieces:
        """Text with nothing visible has no pieces: a model would invent a translation."""
        text = sentence.text
        if not _VISIBLE.search(text) or self._recall(sentence) is not None:
            return []
        for index, span in reversed(list(enumerate(sentence.protected))):
            text = f"{text[: span.start]}{_stand_in(index)}{text[span.end :]}"
        return self._codec.encode_source(text) if self._codec else text.split()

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
        self, segment: Segment, cut: list[Segment], encoded: list[Pieces], found: Iterator[Beam], tokenized: bool
    ) -> list[Result]:
        """The results of a segment, from the next beams in `found`: one for each part of each of its sentences."""
        parts = [list(islice(found, len(self._parts(pieces)))) for pieces in encoded]
        beams = list(chain.from_iterable(parts))
        weights = [len(beam[0].pieces) + 1 for beam in beams]  # the same for each rank, so that the order holds
        results = []
        for rank in range(max(map(len, beams), default=1)):
            sentences, placed, text = [], [], ""
            for source, own in zip(cut, parts, strict=True):
                recalled = self._recall(source)
                written, placed = _restore(self._decode(_pieces(own, rank), tokenized), source)
                written = written if recalled is None else recalled
                text = join_sentences([text, written], self.languages[1])
                confidence = math.exp(min((each.score for each in _ranked(own, rank)), default=0.0))
                if written:
                    start = len(text) - len(written)
                    sentences.append(Sentence(source.text.strip(), written, start, confidence, (), bool(recalled)))
            chosen = _ranked(beams, rank)
            total = sum(part.score * weight for part, weight in zip(chosen, weights, strict=True))
            tokens = (Token(*each) for part in chosen for each in zip(part.pieces, part.token_scores, strict=False))
            places = tuple(placed[: len(segment.protected)])
            results.append(Result(text, total / max(1, sum(weights)), tuple(tokens), tuple(sentences), places))
        return results

    def _decode(self, pieces: Pieces, tokenized: bool) -> str:
        text = self._codec.decode_target(pieces, tokenized) if self._codec and pieces else " ".join(pieces)
        return _BROKEN.sub("", text).rstrip(" ")


def _stand_in(index: int) -> str:
    return f"0{index + 11:03}0"


def _restore(text: str, source: Segment) -> tuple[str, list[tuple[int, int]]]:
    """Put each span in the place of its stand-in, or else at the end. Also return where each is."""
    spans: dict[str, Span] = {_stand_in(index): span for index, span in enumerate(source.protected)}
    if not spans:
        return text, []
    text += "".join(f" {each}" for each in spans if each not in text)
    filled, places = "", {}
    for part in regex.split(f"({'|'.join(spans)})", text):
        if part not in spans:
            filled += part
        elif part not in places:
            span, start = spans[part], len(filled)
            filled += source.text[span.start : span.end] if span.text is None else span.text
            places[part] = (start, len(filled))
    return filled, [places[each] for each in spans]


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
