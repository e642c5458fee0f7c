"""Text as an array of characters, for work on thousands of sentences at once."""

import html
import unicodedata
from collections.abc import Callable, Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

NEWLINE = ord("\n")

_IGNORED_CATEGORIES = ("P", "Z", "Cf", "Sk")  # punctuation, spaces, invisible characters, and accents as apostrophes
_TYPED_FOR_PUNCTUATION = "|\u02bc"  # for the danda and the apostrophe


def translate(sentences: Iterable[str], code: Callable[[str], int]) -> NDArray[np.uint32]:
    """The `code` of each character, and NEWLINE after each sentence. `code` is called once for each distinct one."""
    points = np.frombuffer("\n".join([*sentences, ""]).encode("utf-32-le"), "<u4").astype(np.intp)
    table = np.bincount(points, minlength=NEWLINE + 1).astype(np.uint32)
    present = np.flatnonzero(table)
    table[present] = [code(chr(point)) for point in present.tolist()]
    table[NEWLINE] = NEWLINE
    return table[points]


def fold(sentences: Sequence[str]) -> list[str]:
    """The sentences without case, spacing and punctuation. One that is only punctuation keeps it.

    Accents and vowel signs stay. The dotted and the dotless i, whose capitals depend on the language, count as one.
    """
    plain = (html.unescape(sentence).replace("\n", "").replace("\u00b4", "'") for sentence in sentences)
    codes = translate((unicodedata.normalize("NFKD", sentence).casefold() for sentence in plain), _unless_ignored)
    text = codes[codes > 0].astype("<u4").tobytes().decode("utf-32-le").replace("i\u0307", "i").replace("\u0131", "i")
    return [folded or "".join(whole.split()) for folded, whole in zip(text.split("\n"), sentences, strict=False)]


def _unless_ignored(char: str) -> int:
    return (
        0 if unicodedata.category(char).startswith(_IGNORED_CATEGORIES) or char in _TYPED_FOR_PUNCTUATION else ord(char)
    )
