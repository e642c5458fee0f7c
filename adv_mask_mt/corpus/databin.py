"""fairseq's dictionary and memory-mapped dataset files, written without importing fairseq, which takes seconds."""

import struct
from collections.abc import Iterable, Mapping, Sequence
from itertools import count
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from adv_mask_mt.errors import InputError
from adv_mask_mt.text.subwords import CONTROL_SYMBOLS

EOS = "</s>"
UNK_INDEX = CONTROL_SYMBOLS.index("<unk>")
MAX_PIECES = 1023  # with the end of sentence, the 1,024 positions of fairseq's Transformer


class Dictionary:
    """Pieces and their counts, in the order of their indices, which start after the control symbols."""

    def __init__(self, counts: Mapping[str, int]) -> None:
        self._counts = counts
        self._pieces = [*CONTROL_SYMBOLS, *counts]
        self._indices = {piece: index for index, piece in enumerate(self._pieces)}

    def __len__(self) -> int:
        return len(self._indices)

    @classmethod
    def build(cls, counts: Mapping[str, int]) -> "Dictionary":
        """Order by frequency and pad to a multiple of 8, as `fairseq-preprocess` does."""
        pieces = sorted(counts.keys() - CONTROL_SYMBOLS, key=lambda piece: (-counts[piece], piece))
        entries = {piece: counts[piece] for piece in pieces}
        fillers = (f"madeupword{i:04d}" for i in count())
        while (len(CONTROL_SYMBOLS) + len(entries)) % 8:
            entries.setdefault(next(fillers), 0)
        return cls(entries)

    @classmethod
    def load(cls, path: Path) -> "Dictionary":
        entries: dict[str, int] = {}
        # Not through `read_lines`, which would take the piece U+FEFF for a byte-order mark.
        for number, line in enumerate(path.read_text(encoding="utf-8", errors="replace").splitlines(), 1):
            piece, _, frequency = line.rpartition(" ")
            if not piece or not frequency.isdecimal() or piece in entries or piece in CONTROL_SYMBOLS:
                raise InputError(f"{path}, line {number}: expected a new piece and its count, found {line!r}")
            entries[piece] = int(frequency)
        return cls(entries)

    def save(self, path: Path) -> None:
        path.write_bytes("".join(f"{piece} {frequency}\n" for piece, frequency in self._counts.items()).encode())

    def pieces(self, indices: Iterable[int]) -> list[str]:
        return [self._pieces[index] for index in indices]

    def indices(self, pieces: Sequence[str]) -> NDArray[np.unsignedinteger]:
        """Indices of `pieces`, in the type that fairseq stores for a dictionary of this size."""
        dtype = "<u2" if len(self) < 65500 else "<u4"
        return np.array([self._indices.get(piece, UNK_INDEX) for piece in pieces], dtype=dtype)


def write_dataset(prefix: Path, blocks: Iterable[NDArray[np.unsignedinteger]], sizes: NDArray[np.int32]) -> None:
    """Write PREFIX.bin and PREFIX.idx. `blocks`, at least one, hold the sentences' indices end to end."""
    with Path(f"{prefix}.bin").open("wb") as file:
        for block in blocks:
            file.write(block.tobytes())
            width = block.itemsize
    offsets = (np.cumsum(sizes, dtype=np.int64) - sizes) * width
    with Path(f"{prefix}.idx").open("wb") as file:
        file.write(b"MMIDIDX\0\0" + struct.pack("<QBQ", 1, {2: 8, 4: 9}[width], len(sizes)))  # version, type, length
        file.write(sizes.astype("<i4").tobytes())
        file.write(offsets.astype("<i8").tobytes())
