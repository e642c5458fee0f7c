"""The words and characters that a tagger without a pretrained encoder knows."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

PAD, UNKNOWN, MASK = range(3)  # of words and of characters alike
SPECIAL_SYMBOLS = 3
MAX_CHARACTERS = 20  # of a word; the rest is not read


def entry_of(word: str) -> str:
    """The form in which a word is looked up: in lower case, and with 0 for each digit."""
    return re.sub(r"\d", "0", unicodedata.normalize("NFC", word).lower())


def spelling_of(word: str) -> str:
    return unicodedata.normalize("NFC", word)[:MAX_CHARACTERS]


@dataclass(frozen=True)
class Vocabulary:
    """Indices follow the order of the fields, after the special symbols."""

    common: tuple[str, ...]  # entries that the training set has several times
    rare: tuple[str, ...]  # and those that it has once
    unseen: tuple[str, ...]  # those that only the pretrained vectors have
    characters: tuple[str, ...]

    @classmethod
    def of(cls, words: Iterable[str]) -> "Vocabulary":
        """A character that occurs once is left out, so that training has unknown characters too."""
        entries, characters = Counter[str](), Counter[str]()
        for word in words:
            entries[entry_of(word)] += 1
            characters.update(spelling_of(word))
        return cls(
            common=tuple(entry for entry, count in entries.items() if count > 1),
            rare=tuple(entry for entry, count in entries.items() if count == 1),
            unseen=(),
            characters=tuple(character for character, count in characters.items() if count > 1),
        )

    @property
    def first_rare(self) -> int:
        return SPECIAL_SYMBOLS + len(self.common)

    @property
    def first_unseen(self) -> int:
        return self.first_rare + len(self.rare)

    @cached_property
    def entry_indices(self) -> dict[str, int]:
        return {entry: index for index, entry in enumerate(self.common + self.rare + self.unseen, SPECIAL_SYMBOLS)}

    @cached_property
    def character_indices(self) -> dict[str, int]:
        return {character: index for index, character in enumerate(self.characters, SPECIAL_SYMBOLS)}

    def indices(self, word: str) -> list[int]:
        """The word's index, and then those of its characters, padded to MAX_CHARACTERS."""
        characters = [self.character_indices.get(character, UNKNOWN) for character in spelling_of(word)] or [UNKNOWN]
        padding = [PAD] * (MAX_CHARACTERS - len(characters))
        return [self.entry_indices.get(entry_of(word), UNKNOWN), *characters, *padding]
