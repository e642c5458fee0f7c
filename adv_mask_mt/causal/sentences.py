"""Words, and their tags."""

import unicodedata
from dataclasses import dataclass

import regex

TAGS = ("O", "B-Cause", "I-Cause", "B-Effect", "I-Effect")

# As BERT divides text: each punctuation mark and each Chinese character is a word. An accent stays with its letter.
_WORD = regex.compile(r"(?:(?!\p{Han})\w)+|(?![\s\p{Cc}\p{Cf}])\X")


@dataclass(frozen=True)
class Sentence:
    words: tuple[str, ...]
    tags: tuple[str, ...]

    @property
    def is_causal(self) -> bool:
        return any(tag != "O" for tag in self.tags)

    @property
    def key(self) -> str:
        """The same for two copies of a sentence, whatever their case, spacing and punctuation."""
        text = unicodedata.normalize("NFC", "".join(self.words)).casefold()
        return regex.sub(r"\W", "", text) or text


def find_words(text: str) -> list[tuple[int, int]]:
    """Return the start and the end of each word, as indices into `text`."""
    return [match.span() for match in _WORD.finditer(text)]
