"""A segment as the passages that are translated one by one, and the layout between them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import regex

from adv_mask_mt.text.sentences import split_sentences
from adv_mask_mt.translate.attempts import Written, mended
from adv_mask_mt.translate.drafts import Draft, without_markup
from adv_mask_mt.translate.knowledge import Knowledge
from adv_mask_mt.translate.layout import CELL_GAP, LETTER, Framed, unframe
from adv_mask_mt.translate.marking import MARKER, Marked
from adv_mask_mt.translate.segments import Glossary, Memory

PART_LENGTH = 100  # of the parts of a sentence that is too long; models see few longer sentences in training
MOST_CHARACTERS = 5000  # in a sentence, which bounds the work of mending it
MOST_RECALLED = 6  # sentences that one pair of a memory may cover, unless they are a whole cell

_VISIBLE = regex.compile(r"[^\s\p{Cc}\p{Default_Ignorable_Code_Point}]")
_BREAKS = [regex.compile(each) for each in (r"[,;:–—]\s+|[，、；：]", r"\s+", r"\X")]


class Passage(NamedTuple):
    """A sentence, or what the memory holds as one. With neither a `draft` nor a `recalled`, it is only layout."""

    framed: Framed
    draft: Draft | None = None
    recalled: Written | None = None
    follows: bool = False  # whether it goes on from a sentence, and so may need a space


@dataclass(frozen=True)
class Cutter:
    marked: Marked
    knowledge: Knowledge
    memory: Memory | None
    glossary: Glossary | None
    longest: int  # in pieces
    split: bool
    literal: bool

    def passages(self) -> Iterator[Passage]:
        text = self.marked.text
        if not _VISIBLE.search(text):  # a model would invent a translation
            yield Passage(Framed("\t" * text.count("\t"), "", ""))
        elif recalled := self._recall(_trimmed(text)):
            yield recalled
        else:
            for index, cell in enumerate([text] if self.literal else CELL_GAP.split(text)):
                if index % 2 or not (self.literal or LETTER.search(cell)):
                    yield Passage(Framed(cell, "", ""))
                else:
                    yield from self._cell(cell if self.literal else self.knowledge.visible(cell))

    def _cell(self, cell: str) -> Iterator[Passage]:
        sentences = split_sentences(cell, self.knowledge.languages[0]) if self.split else [cell]
        start = 0
        while start < len(sentences):
            stop, (first, *rest) = self._next(sentences, start)
            glued = start and MARKER.match(sentences[start - 1][-1])  # as by <br>
            yield first._replace(follows=bool(start) and not glued)
            yield from rest
            start = stop

    def _next(self, sentences: list[str], start: int) -> tuple[int, list[Passage]]:
        """The most sentences from `start` on that the memory holds as one, or else one to translate; and their end."""
        stops = [*range(min(start + MOST_RECALLED, len(sentences)), start, -1)]
        if start == 0 and len(sentences) > MOST_RECALLED:
            stops.insert(0, len(sentences))
        for stop in stops if self.memory else ():
            if recalled := self._recall_any("".join(sentences[start:stop])):
                return stop, [recalled]
        return start + 1, list(self._drafts(sentences[start]))

    def _drafts(self, sentence: str, longest: int = 0) -> Iterator[Passage]:
        """One, or several if the sentence is too long for the model."""
        framed = Framed("", sentence.strip(), "") if self.literal else unframe(sentence, self.marked)
        if not (self.literal or LETTER.search(framed.text)):
            yield Passage(Framed(sentence.rstrip(), "", ""))
            return
        limit = longest or self.longest
        if len(framed.text) <= MOST_CHARACTERS:
            draft = Draft.of(framed.text, self.marked, self.knowledge, self.glossary, self.literal)
            if len(draft.pieces) <= limit or len(framed.text) < 2:
                yield Passage(framed, draft)
                return
        cut, limit = _middle(framed.text), min(limit, PART_LENGTH)
        yield from self._drafts(framed.before + framed.text[:cut], limit)
        first, *rest = self._drafts(framed.text[cut:] + framed.after, limit)
        yield from (first._replace(follows=True), *rest)

    def _recall_any(self, text: str) -> Passage | None:
        """Ask the memory for a text with its layout, and then without."""
        return self._recall(_trimmed(text)) or self._recall(unframe(text, self.marked))

    def _recall(self, framed: Framed) -> Passage | None:
        if not self.memory:
            return None
        bare, markup = without_markup(framed.text, self.marked)
        for text in dict.fromkeys([framed.text, bare]):
            found = self.memory.lookup(self.marked.source(text).strip()) if text.strip() else None
            if found and (found := self._with_markers(found, text)):
                if text == framed.text:
                    return Passage(framed, recalled=Written(found))
                found, clear = mended(Draft(bare, markup, (), self.marked, self.knowledge), found)
                return Passage(framed, recalled=Written(found, ("markup",) * (not clear)))
        return None

    def _with_markers(self, translation: str, source: str) -> str | None:
        """An approved translation, with a marker for each protected span of its source. None if it lacks one."""
        translation = MARKER.sub(lambda own: self.marked.add(own[0], "word"), translation)
        for marker in filter(self.marked.is_protected, MARKER.findall(source)):
            if not (text := self.marked[marker].text) or text not in translation:
                return None
            translation = translation.replace(text, marker, 1)
        return translation


def _trimmed(text: str) -> Framed:
    start, end = len(text) - len(text.lstrip()), len(text.rstrip())
    return Framed(text[:start], text[start:end], text[end:].rstrip(" "))


def _middle(text: str) -> int:
    """Where to halve a text: after a clause, or else a word, or else a letter."""
    middle, quarter = len(text) // 2, len(text) // 4
    for pattern in _BREAKS:
        if ends := [each.end() for each in pattern.finditer(text, quarter, len(text) - max(1, quarter))]:
            return min(ends, key=lambda end: abs(end - middle))
    return middle
