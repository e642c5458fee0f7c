"""Pairs of words to put on the two sides of a sentence pair: made-up names and numbers, and words from elsewhere."""

import math
from collections import Counter
from collections.abc import Iterable
from itertools import groupby, pairwise
from random import Random
from typing import NamedTuple

from adv_mask_mt.corpus.alignment import align
from adv_mask_mt.text.casing import capitalised
from adv_mask_mt.text.numerals import ASCII, NumberForm

Pair = tuple[str, str]

ALIKE = 0.6  # the share of the shorter word's letters that are linked, in order, in words that are spelt alike
LEAST_ALIKE = 50  # such pairs, below which they are taken for chance
LEAST_USES = 5  # of a letter, in distinct words, for it to count as the target's


class _Spelling(NamedTuple):
    """Two words that are spelt alike, and the places at which both can be cut."""

    words: Pair
    cuts: list[tuple[int, int]]


class Inventor:
    """Draws pairs of words. `linked` counts those that an aligner found in the training text."""

    def __init__(self, linked: Counter[Pair]) -> None:
        words = [pair for pair in linked if all(map(_is_word, pair))]
        self._spellings = _spelt_alike(words)
        sure = [pair for pair in words if linked[pair] > 1] + [each.words for each in self._spellings]
        self._known = list(dict.fromkeys(sure))
        self._stems = [_uncapitalised(target) for _, target in words]
        uses = Counter(letter for word in self._stems for letter in word if letter.isalpha())
        self._letters = [letter for letter, count in uses.items() for _ in range(math.isqrt(count))]
        if not _in_two_scripts(self._spellings):  # so a name that the target can write stays as it is
            usual = {letter for letter, count in uses.items() if count >= LEAST_USES}
            self._stems += filter(usual.issuperset, (_uncapitalised(source) for source, _ in words))
        self._forms = [_usual_form(pair[side] for pair in linked.elements()) for side in (0, 1)]

    def __bool__(self) -> bool:
        return bool(self._known)

    def known(self, rng: Random) -> Pair:
        """A word and its translation, with a rare one as likely as a common one."""
        return rng.choice(self._known)

    def respelt(self, rng: Random) -> Pair:
        """A new word that the target spells in its own way: the start of one such word, and the end of another."""
        if not self._spellings:
            return self.name(rng)
        head, tail = rng.choices(self._spellings, k=2)
        parts = zip(head.words, rng.choice(head.cuts), tail.words, rng.choice(tail.cuts), strict=True)
        source, target = (first[:end] + last[start:] for first, end, last, start in parts)
        return source, target

    def name(self, rng: Random) -> Pair:
        """A name that stays as it is: one word, two, or an abbreviation."""
        if (kind := rng.random()) < 0.1:
            name = "".join(map(str.title, rng.choices(self._letters, k=rng.randint(2, 5))))
        else:
            name = " ".join(capitalised(self._word(rng)) for _ in range(1 + (kind > 0.75)))
        return name, name

    def number(self, rng: Random, length: int = 0) -> Pair:
        """A number, in the digits of each side."""
        digits = [rng.randint(1, 9), *rng.choices(range(10), k=(length or rng.choice((1, 2, 2, 3, 4, 4, 5))) - 1)]
        source, target = (form.digits("".join(map(str, digits))) for form in self._forms)
        return source, target

    def _word(self, rng: Random) -> str:
        """Parts of two real words. Any letter may stand between them, so that the rare ones are copied too."""
        head, tail = rng.choices(self._stems, k=2)
        between = rng.choice(self._letters) if rng.random() < 0.3 else ""
        return head[: rng.randint(not between, 4)] + between + tail[-rng.randint(1, 4) :]


def _is_word(text: str) -> bool:
    return not any(map(str.isdecimal, text)) and any(map(str.isalpha, text))


def _uncapitalised(word: str) -> str:
    """Only the first letter changes, and only before a small one: Unicode counts Cherokee's letters as capitals."""
    return word[0].lower() + word[1:] if word[1:2].islower() else word


def _in_two_scripts(spellings: list[_Spelling]) -> bool:
    return 2 * sum(set(source).isdisjoint(target) for (source, target), _ in spellings) > len(spellings)


def _usual_form(words: Iterable[str]) -> NumberForm:
    """The digits that these words use most."""
    forms = Counter(NumberForm.of(word[0]) for word in words if word.isdecimal())
    return max(forms, key=forms.__getitem__, default=ASCII)


def _spelt_alike(pairs: list[Pair]) -> list[_Spelling]:
    """The names and the borrowed words among `pairs`, in one script or two. Each round learns from fewer others."""
    found: list[_Spelling] = []
    pairs = [pair for pair in pairs if all(3 <= len(word) == len(word.lower()) <= 30 for word in pair)]
    for _ in range(2):
        links = align(*([pair[side].lower() for pair in pairs] for side in (0, 1)))
        found = []
        for row, group in groupby(links, key=lambda link: link.row):
            places = [(link.source, link.target) for link in group]
            in_order = all(before[1] < after[1] for before, after in pairwise(places))
            if in_order and len(places) >= max(3, ALIKE * min(map(len, pairs[row]))):
                found.append(_Spelling(pairs[row], places[1:]))
        pairs = [each.words for each in found]
    return found if len(found) >= LEAST_ALIKE else []
