"""Finding the characters of the input that a model did not learn in training."""

import re

from adv_mask_mt.model.dictionary import Dictionary, ordinary

MOST_LINES, MOST_CHARACTERS = 10, 20  # that the warning names

_BYTE = re.compile(r"<0x([0-9A-F]{2})>")


def learnt_characters(dictionary: Dictionary) -> set[str]:
    """The characters of the pieces that a dictionary counted in the training text.

    A very rare character is spelt in bytes. Unless it is a single byte, the counts cannot tell it from an unseen one.
    After `prepare --tokenizer-from`, the counts are those of the earlier data. In an export they are all 1.
    """
    known = {" "}
    for piece, count in dictionary.entries[: len(ordinary(dictionary.symbols))]:
        if not (byte := _BYTE.fullmatch(piece)):
            known.update(piece.removesuffix("@@") if count else "")
        elif count > 1 and int(byte[1], 16) < 0x80:
            known.add(chr(int(byte[1], 16)))
    return known


class Unseen:
    """Gathers the characters that are not `known`, and their lines, for one warning."""

    def __init__(self, known: set[str]) -> None:
        self._known = known
        self._characters: dict[str, None] = {}  # in the order of their appearance
        self._first_lines: list[str] = []
        self.lines = 0

    def add(self, line: str, number: int) -> None:
        if found := [char for char in line if char not in self._known]:
            self._characters |= dict.fromkeys(found)
            self._first_lines = [*self._first_lines, str(number)][:MOST_LINES]
            self.lines += 1

    def warning(self) -> str:
        shown = [char if char.isprintable() else f"U+{ord(char):04X}" for char in self._characters]
        numbers = _listed(self._first_lines, self.lines, ", ")
        return (
            f"warning: {f'line {numbers} has' if self.lines == 1 else f'lines {numbers} have'} characters that "
            "were absent or very rare in the training text of the model's vocabulary, so the translation may leave "
            "them out: " + _listed(shown[:MOST_CHARACTERS], len(shown), " ")
        )


def _listed(first: list[str], total: int, separator: str) -> str:
    return separator.join(first) + (f" and {total - len(first):,} more" if total > len(first) else "")
