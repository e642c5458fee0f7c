"""A noisy copy of a source text, with dropped words and typos."""

import random
import re
from collections.abc import Iterable

DROP_RATE = 0.1
SLIP_RATE = 0.1  # of the words that stay

_LETTER_PAIR = re.compile(r"(?=[^\W\d_]{2})")
_ESCAPE = re.compile(r"&#?\w+;")  # in tokenised text, `&apos;` is one character, which nobody mistypes


def add_noise(lines: Iterable[str], seed: int = 1) -> list[str]:
    """Return a noisy line for each line. No line loses all its words.

    Only `random()` is drawn from, because Python promises its sequence, and no other, to be the same in every version.
    """
    generator = random.Random(seed)
    noisy = []
    for line in lines:
        words = line.split()
        kept = [word for word in words if generator.random() >= DROP_RATE] or words
        noisy.append(" ".join(_slip(word, generator) if generator.random() < SLIP_RATE else word for word in kept))
    return noisy


def _slip(word: str, generator: random.Random) -> str:
    """Swap two neighbouring letters, leave one out, or double one."""
    places = [match.start() for match in _LETTER_PAIR.finditer(word)]
    if not places or _ESCAPE.search(word):
        return word
    place = places[int(generator.random() * len(places))]
    first, second = word[place], word[place + 1]
    slips = (second + first, first, first + first + second)
    return word[:place] + slips[int(generator.random() * len(slips))] + word[place + 2 :]
