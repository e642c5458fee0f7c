"""Teaching a model to copy: words that translate each other give way, on both sides, to a pair that it cannot guess."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from random import Random
from typing import NamedTuple

import regex

from adv_mask_mt.corpus.alignment import align
from adv_mask_mt.corpus.inventions import Inventor, Pair
from adv_mask_mt.text.casing import capitalised
from adv_mask_mt.text.numerals import ASCII
from adv_mask_mt.text.spacing import UNSPACED

# What takes a word's place, and how often.
KINDS = {"known": 35, "respelt": 20, "name": 25, "number": 8, "placeholder": 12}
STEM = 5  # the aligner takes words that begin with the same letters, this many, for one
COMMON = 0.4  # the most frequent words, which make up this share of a side, are mostly grammar and are never replaced
NEW_NUMBER = 0.5  # the chance that a number gives way to another, whatever the rate

# A word ends at any punctuation but an apostrophe. In a script without spaces, each two characters count as one.
_LETTERS = rf"[^\s\p{{P}}\p{{Cc}}{UNSPACED}]+"
_WORD = regex.compile(rf"(?V1){_LETTERS}(?:['’]{_LETTERS})*|(?:(?={UNSPACED})\X){{1,2}}")

Span = tuple[int, int]


class _Place(NamedTuple):
    """Two words that translate each other, and where they stand."""

    words: Pair
    spans: tuple[Span, Span]


class Copier:
    """Rewrites `pairs` of sentences. `placeholders` are characters that the model must learn to pass through."""

    def __init__(self, pairs: Sequence[Pair], placeholders: Sequence[str]) -> None:
        self._pairs, self._placeholders = pairs, placeholders
        words = [[list(_WORD.finditer(pair[side])) for pair in pairs] for side in (0, 1)]
        stems = [[[word[0].casefold()[:STEM] for word in sentence] for sentence in side] for side in words]
        common = list(map(_common, stems))
        self._places: dict[int, list[_Place]] = defaultdict(list)
        for row, i, j in align(*stems):
            source, target = words[0][row][i], words[1][row][j]
            if (source[0].isdecimal() or target[0].isdecimal()) and ASCII.digits(source[0]) != ASCII.digits(target[0]):
                continue  # the translation converts this number, as from 5 pm to 17:00, or puts it in words
            if stems[0][row][i] not in common[0] and stems[1][row][j] not in common[1]:
                self._places[row].append(_Place((source[0], target[0]), (source.span(), target.span())))
        self._inventor = Inventor(Counter(place.words for row in self._places.values() for place in row))

    def rewrite(self, rate: float, rng: Random) -> Iterator[tuple[int, Pair]]:
        """Replace each aligned word with probability `rate`, and yield the pairs that changed, with their rows."""
        for row, places in self._places.items() if self._inventor else ():
            chosen = [each for each in places if rng.random() < (NEW_NUMBER if each.words[0].isdecimal() else rate)]
            if chosen:
                unused = rng.sample(self._placeholders, len(self._placeholders))
                new = [_Place(self._replacement(each.words, unused, rng), each.spans) for each in chosen]
                yield row, (_replaced(self._pairs[row], new, 0), _replaced(self._pairs[row], new, 1))

    def _replacement(self, old: Pair, unused: list[str], rng: Random) -> Pair:
        [kind] = rng.choices(list(KINDS), list(KINDS.values()))
        if kind == "placeholder" and unused:
            return (mark := unused.pop()), mark
        if old[0].isdecimal() or kind == "number":
            return self._inventor.number(rng, len(old[0]) if old[0].isdecimal() else 0)
        return {"known": self._inventor.known, "respelt": self._inventor.respelt}.get(kind, self._inventor.name)(rng)


def _common(sentences: list[list[str]]) -> set[str]:
    counts = Counter(word for sentence in sentences for word in sentence)
    common, left = set(), COMMON * counts.total()
    for word, count in counts.most_common():
        if (left := left - count) < 0:
            break
        common.add(word)
    return common


def _replaced(pair: Pair, places: list[_Place], side: int) -> str:
    text = pair[side]
    for (start, end), word in sorted(((each.spans[side], each.words[side]) for each in places), reverse=True):
        text = text[:start] + (capitalised(word) if start == 0 and text[0].isupper() else word) + text[end:]
    return text
