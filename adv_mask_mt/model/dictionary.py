"""fairseq's dictionary, read and written without importing fairseq, which takes seconds."""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import count
from pathlib import Path

from adv_mask_mt.errors import InputError
from adv_mask_mt.text.subwords import CONTROL_SYMBOLS

BOS, PAD, EOS, UNK = CONTROL_SYMBOLS
UNK_INDEX = CONTROL_SYMBOLS.index(UNK)

_REPEATED = " #fairseq:overwrite"  # marks a piece that stands earlier too
_ENTRY = re.compile(rf"(.+?) (\d+)({_REPEATED})?\s*")
_FILLER = re.compile(r"madeupword\d{4}")  # a dictionary is padded to a multiple of 8 with these


class Dictionary:
    """`entries` holds the pieces with their counts, and `symbols` the control symbols and the pieces, by index."""

    def __init__(self, entries: Iterable[tuple[str, int]]) -> None:
        self.entries = list(entries)
        self.symbols = [*CONTROL_SYMBOLS, *(piece for piece, _ in self.entries)]
        self._indices = {symbol: index for index, symbol in enumerate(self.symbols)}

    def __len__(self) -> int:
        return len(self.symbols)

    @classmethod
    def build(cls, counts: Mapping[str, int]) -> "Dictionary":
        """Order by frequency and pad to a multiple of 8, as `fairseq-preprocess` does."""
        pieces = sorted(counts.keys() - CONTROL_SYMBOLS, key=lambda piece: (-counts[piece], piece))
        entries = {piece: counts[piece] for piece in pieces}
        fillers = (f"madeupword{i:04d}" for i in count())
        while (len(CONTROL_SYMBOLS) + len(entries)) % 8:
            entries.setdefault(next(fillers), 0)
        return cls(entries.items())

    @classmethod
    def load(cls, path: Path) -> "Dictionary":
        entries, seen = [], set(CONTROL_SYMBOLS)
        # Not through `read_lines`, which would take the piece U+FEFF for a byte-order mark.
        with path.open(encoding="utf-8", errors="replace") as file:
            for number, line in enumerate(file, 1):
                if not (entry := _ENTRY.fullmatch(line)) or (entry[1] in seen and not entry[3]):
                    raise InputError(f"{path}, line {number}: expected a new piece and its count, found {line!r}")
                entries.append((entry[1], int(entry[2])))
                seen.add(entry[1])
        return cls(entries)

    def save(self, path: Path) -> None:
        lines, seen = [], set(CONTROL_SYMBOLS)
        for piece, frequency in self.entries:
            lines.append(f"{piece} {frequency}{_REPEATED * (piece in seen)}\n")
            seen.add(piece)
        path.write_bytes("".join(lines).encode())

    def without_counts(self) -> "Dictionary":
        """For a model that goes to other people, since the counts describe the training text."""
        return Dictionary((piece, 1) for piece, _ in self.entries)

    def pieces(self, indices: Iterable[int]) -> list[str]:
        return [self.symbols[index] for index in indices]

    def indices(self, pieces: Iterable[str]) -> list[int]:
        return [self._indices.get(piece, UNK_INDEX) for piece in pieces]


def ordinary(symbols: Sequence[str]) -> range:
    """The indices of real text among a dictionary's symbols: neither a control symbol nor filler."""
    end = len(symbols)
    while _FILLER.fullmatch(symbols[end - 1]):
        end -= 1
    return range(len(CONTROL_SYMBOLS), end)
