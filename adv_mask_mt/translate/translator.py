"""Translating raw text with either engine.

`marking` sets aside what no model may translate, `passages` cuts the rest into sentences, and `drafts` makes each
ready for the model, with its `needs`. `searching` then picks the best of the `attempts` in the beam, and mends it.
"""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from adv_mask_mt.errors import InputError
from adv_mask_mt.model.profile import Profile
from adv_mask_mt.model.vocabulary import Vocabulary
from adv_mask_mt.text.sentences import gap_after
from adv_mask_mt.translate.attempts import Written
from adv_mask_mt.translate.doubts import confidence
from adv_mask_mt.translate.engine import Engine
from adv_mask_mt.translate.knowledge import Knowledge
from adv_mask_mt.translate.marking import Marked
from adv_mask_mt.translate.passages import Cutter, Passage
from adv_mask_mt.translate.searching import Option, search
from adv_mask_mt.translate.segments import WINDOW, Glossary, Hypothesis, Memory, Result, Segment, Sentence

if TYPE_CHECKING:
    from adv_mask_mt.translate.documents.document import Entry

logger = logging.getLogger(__name__)


class Translator:
    """The result of `adv_mask_mt.load`, which threads can share.

    `description` says which weights it uses, and `languages` holds the tags of the source and the target. Only the
    first call that meets too long a line warns of that, so a server's log stays short.
    With no tokeniser in the vocabulary, text must come split as the training text was.
    """

    def __init__(
        self,
        engine: Engine,
        vocabulary: Vocabulary,
        description: str,
        languages: tuple[str, str],
        *,
        profile: Profile | None = None,
        memory: Memory | None = None,
        glossary: Glossary | None = None,
    ) -> None:
        self.engine = engine
        self.memory, self.glossary = memory, glossary
        self.description = description
        self.languages = languages
        self.knowledge = Knowledge(vocabulary, languages, profile or Profile())
        self._warned_of_length = False

    def translate(self, lines: Iterable[str], *, tokenized: bool = False, split: bool = True) -> list[str]:
        """Return a translation for each line, in order. A blank line gives an empty one.

        Each sentence of a line is translated on its own, unless `split` is false. With `tokenized`, the model gets
        each line as it is and nothing is mended, and one of a named corpus writes words as the literature scores them.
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

    def translate_file(
        self, source: str | PathLike[str], target: str | PathLike[str], *, encoding: str | None = None
    ) -> "list[Entry]":
        """Translate a document or a text file, as `--input` and `--output` do. Return how each part of it fared."""
        from adv_mask_mt.translate.documents.files import translate_file

        return translate_file(self, Path(source), Path(target), encoding)

    def results(
        self,
        windows: Iterable[Iterable[Segment]],
        nbest: int = 1,
        tokenized: bool = False,
        split: bool = True,
        progress: Callable[[int], object] = lambda _: None,
    ) -> Iterator[list[list[Result]]]:
        """Translate each window of segments in one search, and yield the results of each of its segments, best first.

        `progress` is called with an estimate of the segments done so far.
        """
        if nbest < 1:
            raise InputError(f"nbest must be 1 or more, not {nbest}")
        codec, done, warn_of_length = self.knowledge.codec, 0, not self._warned_of_length
        literal = tokenized or not codec
        settings = (self.knowledge, self.memory, self.glossary, self.engine.max_source_length, split and not literal)
        for window in map(list, windows):
            # Text that Moses has tokenised holds the likes of &apos;, which its model knows.
            marked = [Marked(each, search=not literal, entities=not (codec and codec.style)) for each in window]
            cut = [list(Cutter(each, *settings, literal).passages()) for each in marked]
            for number, passages in enumerate(cut if warn_of_length else (), done + 1):
                self._check_length(passages, number)

            def report(share: float, done: int = done, size: int = len(window)) -> None:
                progress(done + int(share * size))

            drafts = [each.draft for passages in cut for each in passages if each.draft]
            found = iter(search(self.engine, drafts, nbest, tokenized, report))
            yield [self._results(*each, found) for each in zip(marked, cut, strict=True)]
            done += len(window)

    def _check_length(self, passages: Sequence[Passage], number: int) -> None:
        length, limit = sum(len(each.draft.pieces) for each in passages if each.draft), self.engine.max_source_length
        if length > limit:
            self._warned_of_length = True
            logger.warning(
                f"warning: line {number} has {length} subwords and the model takes {limit}, so it is translated "
                "sentence by sentence, and too long a sentence in parts."
            )

    def _results(self, marked: Marked, passages: Sequence[Passage], found: Iterator[list[Option]]) -> list[Result]:
        """The results of a segment, from the next options in `found`: one list for each of its drafts."""
        options = [next(found) if each.draft else [Option(each.recalled or Written(""))] for each in passages]
        weights = [len(best.pieces) + 1 if (best := each[0].candidate) else 0 for each in options]  # for every rank
        results = []
        for rank in range(max(map(len, options))):
            chosen = [each[min(rank, len(each) - 1)] for each in options]  # a short beam repeats its last
            text, sentences = self._join(marked, passages, [each.written for each in chosen])
            scored = [(each, weight) for (_, each), weight in zip(chosen, weights, strict=True) if each]
            score = sum(each.score * weight for each, weight in scored) / max(1, sum(weights))
            results.append(Result(marked.filled(text), score, sentences, marked.places(text)))
        return results

    def _join(
        self, marked: Marked, passages: Sequence[Passage], translations: Sequence[Written]
    ) -> tuple[str, tuple[Sentence, ...]]:
        """The marked text of a segment's translation, and its sentences."""
        parts, sentences, length = [""], [], 0
        for passage, (text, doubts, evidence) in zip(passages, translations, strict=True):
            before, source, after = passage.framed
            gap = gap_after(parts[-1], self.languages[1]) if passage.follows and not before[:1].isspace() else ""
            parts.append(gap + before + text + after)
            filled = marked.filled(parts[-1])
            if source and (shown := filled.strip()):
                trust = confidence(evidence, self.knowledge.profile.calibration) if evidence else 1.0
                start, source = length + filled.index(shown), marked.source(before + source + after).strip()
                sentences.append(Sentence(source, shown, start, trust, doubts, bool(passage.recalled), evidence))
            length += len(filled)
        return "".join(parts), tuple(sentences)


def _windows(lines: Iterable[str]) -> Iterator[list[Segment]]:
    if isinstance(lines, str):
        raise TypeError("expected a list of lines, not one string")
    remaining = (Segment(line.rstrip("\r\n")) for line in lines)
    return iter(lambda: list(islice(remaining, WINDOW)), [])
