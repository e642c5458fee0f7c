"""How many names and numbers a translation keeps.

A name is a capitalised word, and a number a run of digits, that the source and a reference share. So no list of names
is needed, and what a translator rightly changes, such as "Venice" to "Venezia", is not counted.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import or_

import regex

_WORD = regex.compile(r"\p{L}[\p{L}\p{M}]*")
_DIGITS = re.compile(r"\d+")


@dataclass(frozen=True)
class Kept:
    kept: int = 0
    total: int = 0

    @property
    def share(self) -> float | None:
        """From 0 to 1. None if there was nothing to keep."""
        return self.kept / self.total if self.total else None

    def __add__(self, other: "Kept") -> "Kept":
        return Kept(self.kept + other.kept, self.total + other.total)

    def __str__(self) -> str:
        return f"{self.share:.1%} ({self.kept:,} of {self.total:,})" if self.total else "none to keep"


def names_kept(source: str, hypothesis: str, references: Sequence[str], lowercase: bool = False) -> Kept:
    """The names of one line. With `lowercase`, the hypothesis may write them in any case."""
    fold: Callable[[str], str] = str.lower if lowercase else str
    names = [fold(word) for word in _shared(_words, source, references) if word[0].istitle()]
    return _kept(names, list(map(fold, _words(hypothesis))))


def numbers_kept(source: str, hypothesis: str, references: Sequence[str]) -> Kept:
    """The numbers of one line. The digits of all scripts count by their value."""
    return _kept(_shared(_numbers, source, references), _numbers(hypothesis))


def _words(line: str) -> list[str]:
    return _WORD.findall(unicodedata.normalize("NFC", line))


def _numbers(line: str) -> list[str]:
    return ["".join(str(int(digit)) for digit in run) for run in _DIGITS.findall(line)]


def _shared(find: Callable[[str], list[str]], source: str, references: Sequence[str]) -> list[str]:
    """What the source shares with any reference, as often as both have it."""
    return list((Counter(find(source)) & reduce(or_, (Counter(find(line)) for line in references))).elements())


def _kept(wanted: list[str], found: list[str]) -> Kept:
    return Kept((Counter(wanted) & Counter(found)).total(), len(wanted))
