"""A translation memory: approved translations, found whatever the spacing of their sources."""

import unicodedata
from collections.abc import Iterable, Iterator

import regex

from adv_mask_mt.text.spacing import UNSPACED

Pair = tuple[str, str]

_INVISIBLE = regex.compile(r"\p{Default_Ignorable_Code_Point}")
_JOINABLE = regex.compile(rf"(?V1)[\w--{UNSPACED}]")


class Memory:
    """Of several pairs with the same source, the last counts. Threads may look up while one adds."""

    def __init__(self, pairs: Iterable[Pair] = ()) -> None:
        self._pairs: dict[str, tuple[Pair, ...]] = {}  # by the source with no spaces, the newest first
        self.add(pairs)

    def add(self, pairs: Iterable[Pair]) -> None:
        for pair in pairs:
            key = "".join(_words(pair[0]))
            earlier = self._pairs.get(key)
            others = [each for each in earlier if not _same(each[0], pair[0])] if earlier else ()
            self._pairs[key] = (pair, *others)

    def lookup(self, text: str) -> str | None:
        pairs = self._pairs.get("".join(_words(text)), ())
        return next((target for source, target in pairs if _same(source, text)), None)

    def __iter__(self) -> Iterator[Pair]:
        return (pair for pairs in self._pairs.values() for pair in pairs)

    def __bool__(self) -> bool:
        return bool(self._pairs)


def _words(text: str) -> list[str]:
    return (text if text.isascii() else unicodedata.normalize("NFC", _INVISIBLE.sub("", text))).split()


def _same(first: str, second: str) -> bool:
    """For texts that differ at most in their spaces. "the rapist" is not "therapist", nor is "1, 5" "1,5"."""
    return first == second or _breaks(first) == _breaks(second)


def _breaks(text: str) -> list[int]:
    """The places of the spaces that part two words or numbers, counted in characters other than spaces."""
    places, length, before = [], 0, ""
    for word in _words(text):
        parts_words = _JOINABLE.match(before[-1:]) and _JOINABLE.match(word)
        if parts_words or (before[-2:-1].isdigit() and word[0].isdigit()):
            places.append(length)
        length, before = length + len(word), word
    return places
