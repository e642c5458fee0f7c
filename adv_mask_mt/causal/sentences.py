"""Words, and their tags."""

import unicodedata
from collections.abc import Iterable, Sequence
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


def tag_spans(length: int, causes: Iterable[Sequence[int]], effects: Iterable[Sequence[int]]) -> tuple[str, ...]:
    """A span lists the positions of its words. A word has one tag, so a span that overlaps an earlier one is lost."""
    tags = ["O"] * length
    for role, spans in (("Cause", causes), ("Effect", effects)):
        for span in spans:
            if all(tags[position] == "O" for position in span):
                for position in span:
                    tags[position] = f"I-{role}" if position - 1 in span else f"B-{role}"
    return tuple(tags)
