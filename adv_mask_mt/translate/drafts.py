"""One sentence, made ready for the model."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count
from typing import NamedTuple

import regex

from adv_mask_mt.model.vocabulary import PLACEHOLDERS
from adv_mask_mt.text.amounts import Amount
from adv_mask_mt.text.numerals import SEPARATORS, UNIT
from adv_mask_mt.text.spacing import UNSPACED
from adv_mask_mt.translate.engine import Pieces
from adv_mask_mt.translate.glossary import SAME_MARKS
from adv_mask_mt.translate.knowledge import LONGEST_ACRONYM, TWO_CAPITALS, WORD, Knowledge, has_only_capitals
from adv_mask_mt.translate.layout import BRACKET, QUOTE, find_pairs
from adv_mask_mt.translate.marking import MARKER, Marked
from adv_mask_mt.translate.needs import Need, find_needs
from adv_mask_mt.translate.segments import Glossary

Edit = tuple[int, int, str]  # a start, an end, and what takes their place

PLACEHOLDER_CHARACTERS = tuple(chr(int(piece[1:-1], 16)) for piece in PLACEHOLDERS)

_IN_A_NUMBER = regex.compile(rf"(?<=\d)[{SEPARATORS}/–]\d")
_UNSPACED = regex.compile(UNSPACED)
_OUTSIDE_A_CODE = regex.compile(r"(?<![A-Za-z\d])\d++(?![A-Z])")
_PHRASE_IN_CAPITALS = regex.compile(r"\b\p{Lu}{2,}+(?: \p{Lu}{2,}+\b)+")
_SIGN = regex.compile(r"[\p{P}\p{S}\p{No}\p{Nl}\p{Co}\p{Cn}]")


def edited(text: str, edits: Iterable[Edit]) -> str:
    parts, done = [], 0
    for start, end, new in sorted(edits):
        parts += [text[done:start], new]
        done = end
    return "".join(parts) + text[done:]


class Markup(NamedTuple):
    """A marker that the model does not see, its place in the draft's text, and whether it had a space on each side."""

    marker: str
    place: int
    spaced: tuple[bool, bool] = (False, False)


@dataclass(frozen=True)
class Draft:
    """A `literal` one is not looked into: only its protected spans and its terms are kept."""

    text: str  # without its markup
    markup: Sequence[Markup]
    needs: Sequence[Need]
    marked: Marked
    knowledge: Knowledge
    literal: bool = False
    recasings: Sequence[Edit] = ()
    in_capitals: bool = False

    @classmethod
    def of(cls, text: str, marked: Marked, knowledge: Knowledge, glossary: Glossary | None, literal: bool) -> "Draft":
        text, markup = without_markup(text if literal else _legible(text, marked, knowledge, glossary), marked)
        terms = [each for each in (glossary.find(text) if glossary else ()) if not MARKER.search(text, *each[:2])]
        needs = find_needs(text, knowledge, terms, search=not literal)
        capitals = not literal and knowledge.is_in_capitals(text)
        recasings = [] if literal else _recasings(text, needs, knowledge, capitals)
        draft = cls(text, markup, needs, marked, knowledge, literal, recasings, capitals)
        # A name is hidden at once where that is safe, which spares a second search if the model would miscopy it.
        names = knowledge.profile.placeholders and knowledge.profile.tells_names
        return draft.hiding([each for each in needs if each.unreadable or (names and each.kind == "name")])

    def hiding(self, hidden: Sequence[Need]) -> "Draft":
        """The same, with a stand-in for each of these needs. Neighbours, such as the words of one name, share one."""
        if not hidden:
            return self
        needs: list[Need] = []
        used = {need.stand_in for need in self.needs}
        stand_ins = (each for each in self._stand_ins() if each not in used)
        for need in self.needs:
            if need not in hidden:
                needs.append(need)
            elif need.kind == "term" and not self.knowledge.profile.placeholders:
                needs.append(need._replace(stand_in=need.text))  # it copies that, and fits the sentence around it
            elif needs and self._are_one(last := needs[-1], need):
                needs[-1] = last._replace(end=need.end, text=last.text + self.text[last.end : need.start] + need.text)
            else:
                sides = self.text[need.start - 1 : need.start], self.text[need.end : need.end + 1]
                needs.append(need._replace(stand_in=next(stand_ins), joined=(sides[0].isalpha(), sides[1].isalpha())))
        return replace(self, needs=needs)

    def enclosing(self, translation: str) -> "Draft":
        """The same, with its quotation marks or its brackets as markup if a translation has lost them all."""
        lost = [kind for kind in (QUOTE, BRACKET) if kind.search(self.text) and not kind.search(translation)]
        if self.literal or not lost:
            return self
        markup = list(self.markup)
        for start, end in find_pairs(self.text, self.marked):
            crossed = any(start < each.place < end for each in self.markup)
            if not crossed and any(kind.match(self.text, start) for kind in lost):
                opening, closing = self.marked.add_pair(self.text[start], self.text[end - 1])
                markup += [Markup(opening, start + 1), Markup(closing, end - 1)]
        return replace(self, markup=sorted(markup, key=lambda each: each.place))

    def _are_one(self, last: Need, need: Need) -> bool:
        return last.hidden and last.kind == need.kind != "term" and self.text[last.end : need.start] in ("", " ", "-")

    def _stand_ins(self) -> Iterable[str]:
        """The placeholders, for a model that knows them. After those come codes, which many models copy untaught."""
        yield from PLACEHOLDER_CHARACTERS if self.knowledge.profile.placeholders else ()
        yield from (code for number in count(1) if (code := f"X{number}") not in self.text.upper())

    @cached_property
    def edits(self) -> list[Edit]:
        """What turns the text into that which the model reads."""
        return self._with_recasings([(need.start, need.end, need.stand_in) for need in self.needs if need.stand_in])

    @cached_property
    def shown(self) -> str:
        text, form = edited(self.text, self.edits), self.knowledge.profile.numbers[0]
        return text if self.literal else _OUTSIDE_A_CODE.sub(lambda number: form.digits(number[0]), text)

    @cached_property
    def pieces(self) -> Pieces:
        """Empty if the needs leave nothing to translate."""
        rest = edited(self.text, [(need.start, need.end, "") for need in self.needs])
        has_work = rest.strip() if self.literal else any(map(str.isalpha, rest))
        return self.knowledge.encode(self.shown) if has_work else []

    @cached_property
    def amounts(self) -> list[Amount]:
        has_numbers = not self.literal and any(map(str.isdecimal, self.text))
        return list(self.knowledge.countings[0].find(self.text)) if has_numbers else []

    @cached_property
    def unseen(self) -> float:
        """The share of the words that the model never learnt."""
        if not self.knowledge.codec:
            return 0.0
        blanks = [(need.start, need.end, " ") for need in self.needs if need.kind != "name" and not need.unreadable]
        text = edited(self.text, self._with_recasings(blanks))
        seen = [self.knowledge.has_seen(word) for word in WORD.findall(text)]
        seen += [self.knowledge.knows(letter) for letter in _UNSPACED.findall(text)]
        return seen.count(False) / max(1, len(seen))

    def _with_recasings(self, edits: list[Edit]) -> list[Edit]:
        others = [each for each in self.recasings if not any(start <= each[0] < end for start, end, _ in edits)]
        return sorted(edits + others)


def without_markup(text: str, marked: Marked) -> tuple[str, list[Markup]]:
    """A lone mark parts two words, as a line break does. A tag with a partner may stand inside one."""
    plain, markup, done = "", [], 0
    for found in MARKER.finditer(text):
        if marked.is_markup(marker := found[0]):
            plain += text[done : found.start()]
            before, after = text[found.start() - 1 : found.start()], text[found.end() : found.end() + 1]
            if plain[-1:].isspace() and after and (after.isspace() or after in ".,"):
                plain = plain[:-1]
            markup.append(Markup(marker, len(plain), (before.isspace(), after.isspace())))
            done = found.end()
            parts = marked[marker].kind == "mark" or (marked[marker].kind == "open" and marked.is_markup(before or " "))
            if parts and plain[-1:].isalnum() and after.isalnum():
                plain += " "
    return plain + text[done:], markup


def _legible(text: str, marked: Marked, knowledge: Knowledge, glossary: Glossary | None) -> str:
    """Write each unseen character in a form that the model knows. Failing that, set a sign aside as markup.

    A term such as "C++" stays as the glossary knows it, and a unit such as m² stays whole.
    """
    text = knowledge.with_usual_apostrophes(text)
    if not (unseen := {char for char in set(text) if not (MARKER.match(char) or knowledge.knows(char))}):
        return text
    plainer, characters = {char: knowledge.plainer(char) for char in unseen}, list(text)
    terms = glossary.find(text) if glossary else ()
    kept = {place for term in terms for place in range(term.start, term.end) if ord(text[place]) not in SAME_MARKS}
    kept.update(place for unit in UNIT.finditer(text) for place in range(*unit.span()))
    for start, end in find_pairs(text, marked):
        if not (plainer.get(text[start], True) or plainer.get(text[end - 1], True) or kept & {start, end - 1}):
            characters[start], characters[end - 1] = marked.add_pair(text[start], text[end - 1])
    for place, char in enumerate(characters):
        if char in unseen and place not in kept and not _IN_A_NUMBER.match(text, place):
            characters[place] = plainer[char] or (marked.add(char, "mark") if _SIGN.match(char) else char)
    return "".join(characters)


def _recasings(text: str, needs: Sequence[Need], knowledge: Knowledge, in_capitals: bool) -> list[Edit]:
    """Give ordinary case to a sentence in capitals, and elsewhere to each such word that can be no acronym."""
    if not (in_capitals or TWO_CAPITALS.search(text)):
        return []
    kept = {place for need in needs if need.kind == "placed" for place in range(need.start, need.end)}
    phrases = {place for phrase in _PHRASE_IN_CAPITALS.finditer(text) for place in range(*phrase.span())}

    def is_recased(word: regex.Match[str]) -> bool:
        if in_capitals:
            return has_only_capitals(word[0])
        is_common = word.start() in phrases and knowledge.has_learnt(word[0])
        return (is_common or len(word[0]) > LONGEST_ACRONYM) and knowledge.is_in_capitals(word[0])

    return [
        (word.start(), word.end(), knowledge.recased(word[0], first=not index))
        for index, word in enumerate(WORD.finditer(text))
        if word.start() not in kept and is_recased(word)
    ]
