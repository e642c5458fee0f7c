"""Text that waits on disk between the passes over a corpus, in shards of a few thousand rows.

A row is a pair or, with one side only, a monolingual line. Worker processes read the shards, and the parent keeps only
a few numbers for each row. Shards are pickles, which is safe because this run writes them, in a folder that only its
user can enter.
"""

import hashlib
import pickle
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, compress
from pathlib import Path
from tempfile import mkdtemp
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from adv_mask_mt.corpus.arrays import Tokens, fold
from adv_mask_mt.corpus.databin import MAX_PIECES
from adv_mask_mt.errors import InputError
from adv_mask_mt.system.workers import Workers
from adv_mask_mt.text.codec import moses, pretokenize
from adv_mask_mt.text.parallel_text import Row, Text
from adv_mask_mt.text.pretokenizers import has_no_break_space, normalize, split_words

SHARD_PAIRS = 4000
SHARD_CHARACTERS = 2_000_000
REASONS = {
    "empty": "dropped: empty",
    "too_long": "dropped: too long",
    "length_ratio": "dropped: length ratio",
    "copied": "dropped: the same on both sides",
    "held_out": "held out",
    "shares_held_out": "dropped: shares a held-out sentence",
    "leaked": "dropped: repeats a validation or test sentence",
    "repeated": "dropped: repeats an earlier line",
}

Mask = NDArray[np.bool_]
Hashes = NDArray[np.uint64]
Part = Literal["text", "words", "places"]  # each side as it was read, each side's words, and its place within the file

progress = partial(tqdm, leave=False, unit=" shards", disable=None)


@dataclass(frozen=True)
class Cleaner:
    """Pre-tokenises rows, and decides which to drop."""

    langs: tuple[str, ...]
    style: str | None
    standard: bool  # whether this is the named corpus that `style` was made for
    no_break_lang: str | None
    max_words: int = MAX_PIECES
    max_ratio: float | None = None

    def words(self, rows: Sequence[Row], side: int) -> Iterator[str]:
        if self.standard and len(rows[0]) == 4:  # each side's words follow the text
            return (normalize(row[2 + side]) for row in rows)
        lang, lines = self.langs[side], (row[side] for row in rows)
        if self.standard and self.style:
            return map(moses(self.style, lang).tokenize, lines)
        return (pretokenize(line, self.style, lang, self.no_break_lang) for line in lines)

    def fault(self, words: Row) -> str | None:
        """The reason to drop a row, or None to keep it."""
        if not all(words):
            return "empty"
        lengths = [side.count(" ") + 1 for side in words]
        if max(lengths) > self.max_words:
            return "too_long"
        if self.max_ratio and max(lengths) / min(lengths) > self.max_ratio:
            return "length_ratio"
        return None


class Shard(NamedTuple):
    """Some of the rows that are stored under `path`."""

    path: Path
    file: str  # or sheet, that the rows are from
    keys: Hashes
    chosen: Mask

    def load(self, part: Part) -> list[Any]:
        return list(compress(pickle.loads(self.path.with_suffix(f".{part}").read_bytes()), self.chosen.tolist()))

    def tokens(self) -> Tokens:
        """Of each side of all rows, chosen or not: the words or, once the split is encoded, the pieces."""
        return pickle.loads(self.path.read_bytes())


class Split:
    """Training, validation or test pairs, or one language's monolingual text. Its arrays are (rows, sides)."""

    def __init__(self, name: str, text: Text, cleaner: Cleaner, scratch: Path, workers: Workers) -> None:
        """Read and clean `text`, and store its shards under `scratch`."""
        self.name, self.origin, self.langs = name, text.origin, cleaner.langs
        self.keeps_all = name == "test"
        self._folder = Path(mkdtemp(dir=scratch))
        with progress(text.rows, f"reading {name}", unit=" lines", unit_scale=True) as rows:
            jobs = ((*batch, cleaner, self.keeps_all, self._folder / str(i)) for i, batch in enumerate(_batches(rows)))
            cleaned = list(workers.starmap(_clean, jobs))
        if not cleaned:
            raise InputError(f"{self.origin}: no usable text (it is empty)")
        self._files, hashes, keys, dropped, no_break = zip(*cleaned, strict=True)
        self._ends = np.cumsum(list(map(len, keys)))[:-1]
        self.hashes: Hashes = np.concatenate(hashes)  # of the words
        self.keys: Hashes = np.concatenate(keys)  # the same without case, spacing and punctuation
        self.sizes = np.zeros(self.keys.shape, np.int32)  # in pieces, before any cut; set when the split is encoded
        self.unknown = [0] * len(self.langs)  # pieces that the dictionary lacks; set when it is written
        self.kept: Mask = np.ones(len(self.keys), bool)
        self.dropped: Counter[str] = sum(dropped, Counter())
        self.has_no_break_space = any(no_break)
        self._require_rows()

    def shards(self, chosen: Mask | None = None) -> list[Shard]:
        """Those that have any of the chosen rows; by default, of the rows that are kept."""
        masks = np.split(self.kept if chosen is None else chosen, self._ends)
        parts = zip(self._files, np.split(self.keys, self._ends), masks, strict=True)
        shards = (Shard(self._folder / str(i), *part) for i, part in enumerate(parts))
        return [shard for shard in shards if shard.chosen.any()]

    def load(self, part: Part, chosen: Mask | None = None) -> Iterator[Any]:
        return chain.from_iterable(shard.load(part) for shard in self.shards(chosen))

    def drop(self, chosen: Mask, reason: str, advice: str = "") -> None:
        """Raises InputError, with the `advice`, if no row is left."""
        self.dropped[reason] += int((chosen & self.kept).sum())
        self.kept = self.kept & ~chosen
        self._require_rows(advice)

    def _require_rows(self, advice: str = "") -> None:
        if not self.kept.any():
            causes = "; ".join(f"{count:,} {REASONS[reason]}" for reason, count in self.dropped.items() if count)
            raise InputError(f"{self.origin}: no usable text ({causes}). {advice}".strip())


def _batches(rows: Iterable[Row]) -> Iterator[tuple[list[Row], list[str], str]]:
    """The rows of each shard, their places within a file or sheet, and that file."""
    batch: list[Row] = []
    places: list[str] = []
    characters, last_file = 0, ""
    for row in rows:
        place = getattr(row, "place", "")
        file = place.rpartition(", ")[0]
        if batch and (file != last_file or len(batch) == SHARD_PAIRS or characters > SHARD_CHARACTERS):
            yield batch, places, last_file
            batch, places, characters = [], [], 0
        batch.append(tuple(row))  # plain tuples pickle faster
        places.append(place.removeprefix(file))
        characters += sum(map(len, row[:2]))
        last_file = file
    if batch:
        yield batch, places, last_file


def _clean(
    rows: list[Row], places: list[str], file: str, cleaner: Cleaner, keep_all: bool, path: Path
) -> tuple[str, Hashes, Hashes, Counter[str], bool]:
    """Pre-tokenise the rows, store the good ones under `path`, and return what the Split keeps of them."""
    sides = len(cleaner.langs)
    words = list(zip(*(cleaner.words(rows, side) for side in range(sides)), strict=True))
    faults = [None if keep_all else cleaner.fault(row) for row in words]
    is_good = [not fault for fault in faults]
    for part, values in (("text", rows), ("words", words), ("places", places)):
        path.with_suffix(f".{part}").write_bytes(pickle.dumps(list(compress(values, is_good))))
    sentences = list(chain.from_iterable(compress(words, is_good)))
    no_break = has_no_break_space("".join(sentences))
    path.write_bytes(pickle.dumps(Tokens.of(list(map(split_words if no_break else str.split, sentences)))))
    if no_break:
        sentences = list(map(normalize, sentences))  # the kind of a space does not make it another sentence
    return file, _hashes(sentences, sides), _hashes(fold(sentences), sides), Counter(filter(None, faults)), no_break


def _hashes(sentences: Sequence[str], sides: int) -> Hashes:
    digests = b"".join(hashlib.blake2b(words.encode(), digest_size=8).digest() for words in sentences)
    return np.frombuffer(digests, "<u8").reshape(-1, sides)
