"""Finding the characters of the input that a model did not learn in training."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from adv_mask_mt.model.dictionary import Dictionary, ordinary
from adv_mask_mt.text.subwords import Subwords

MOST_LINES, MOST_CHARACTERS = 10, 20  # that the warning names

_BYTE = re.compile(r"<0x([0-9A-F]{2})>")


class Alphabet:
    """The characters of the pieces that a dictionary counted in the training text.

    A very rare character is spelt in bytes. Unless it is a single byte, the counts cannot tell it from an unseen one.
    After `prepare --tokenizer-from`, the counts are those of the earlier data. In an export they are all 1.
    """

    def __init__(self, subwords: Subwords, dictionary: Dictionary) -> None:
        self._subwords = subwords
        self._known = {" "}
        for piece, count in dictionary.entries[: len(ordinary(dictionary.symbols))]:
            if not (byte := _BYTE.fullmatch(piece)):
                self._known.update(piece.removesuffix("@@") if count else "")
            elif count > 1 and int(byte[1], 16) < 0x80:
                self._known.add(chr(int(byte[1], 16)))

    def lacks(self, pieces: Sequence[str]) -> list[str]:
        return [char for char in self._subwords.join(pieces) if char not in self._known]


@dataclass
class Unseen:
    """Gathers the characters that `alphabet` lacks, and their lines, for one warning."""

    alphabet: Alphabet
    lines: int = 0
    first_lines: list[int] = field(default_factory=list)
    characters: dict[str, None] = field(default_factory=dict)  # in the order of their appearance

    def add(self, sentences: Iterable[Sequence[str]], number: int) -> None:
        """Note the sentences of line `number`, each given as its pieces."""
        if not (found := {char: None for pieces in sentences for char in self.alphabet.lacks(pieces)}):
            return
        self.characters |= found
        self.lines += 1
        if self.lines <= MOST_LINES:
            self.first_lines.append(number)

    def warning(self) -> str:
        shown = [char if char.isprintable() else f"U+{ord(char):04X}" for char in self.characters]
        numbers = _listed(list(map(str, self.first_lines)), self.lines, ", ")
        return (
            f"warning: {f'line {numbers} has' if self.lines == 1 else f'lines {numbers} have'} characters that "
            "were absent or very rare in the training text of the model's vocabulary, so the translation may leave "
            "them out: " + _listed(shown[:MOST_CHARACTERS], len(shown), " ")
        )


def _listed(first: Sequence[str], total: int, separator: str) -> str:
    return separator.join(first) + (f" and {total - len(first):,} more" if total > len(first) else "")
