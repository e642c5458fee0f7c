"""The work on one shard: a few thousand pairs or lines that wait on disk between the passes over a corpus.

These functions run in worker processes. Only small summaries return to the parent, so its memory stays flat.
Shards are pickles, which is safe because this run writes them, in a folder that only its user can enter.
"""

import hashlib
import pickle
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import chain, compress, count, groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from adv_mask_mt.corpus.characters import fold
from adv_mask_mt.corpus.databin import MAX_PIECES, stored
from adv_mask_mt.model.dictionary import EOS, Dictionary
from adv_mask_mt.text.codec import Codec, pretokenizer
from adv_mask_mt.text.parallel_text import Row
from adv_mask_mt.text.pretokenizers import has_no_break_space, normalize, split_words
from adv_mask_mt.text.spacing import Spacing
from adv_mask_mt.text.tables import PlacedRow

SHARD_PAIRS = 4000
SHARD_CHARACTERS = 2_000_000


class Pair(NamedTuple):
    source: str
    target: str
    source_words: str
    target_words: str


@dataclass(frozen=True)
class Cleaner:
    """Pre-tokenises rows, and decides which pairs to drop."""

    langs: tuple[str, str]
    style: str | None
    standard: bool  # whether this is the named corpus that `style` was made for
    no_break_lang: str | None = None
    keep_all: bool = False
    max_words: int | None = None
    max_ratio: float | None = None

    def pair(self, row: Row) -> Pair:
        if self.standard and len(row) == 4:
            return Pair(row[0], row[1], normalize(row[2]), normalize(row[3]))
        source, target = (pretokenizer(self.style, lang, self.no_break_lang) for lang in self.langs)
        if self.standard:
            return Pair(row[0], row[1], source.tokenize(row[0]), target.tokenize(row[1]))
        return Pair(row[0], row[1], source.words(row[0]), target.words(row[1]))

    def words(self, line: str, side: int) -> str:
        """The words of a line that is no part of a named corpus."""
        return pretokenizer(self.style, self.langs[side], self.no_break_lang).words(line)

    def fault(self, pair: Pair) -> str | None:
        """The reason to drop `pair`, or None to keep it."""
        if self.keep_all:
            return None
        if not pair.source_words or not pair.target_words:
            return "empty"
        shorter, longer = sorted((pair.source_words.count(" ") + 1, pair.target_words.count(" ") + 1))
        if longer > (self.max_words or MAX_PIECES):
            return "too_long"
        if self.max_ratio and longer / shorter > self.max_ratio:
            return "length_ratio"
        return None


@dataclass
class Shard:
    """A shard's summary, which the parent process keeps.

    The arrays have a row for each pair in its file, and a column for each side. Monolingual text has one side.
    """

    path: Path
    read: int
    dropped: Counter[str]
    hashes: NDArray[np.uint64]  # (pairs, sides): of the words
    keys: NDArray[np.uint64]  # the same without case, spacing and punctuation
    kept: NDArray[np.bool_]
    has_no_break_space: bool
    file: str = ""  # or sheet, that its pairs are from
    sizes: NDArray[np.int32] = field(init=False)  # (pairs, sides): in pieces, before any cut; set after `encode`

    def pairs(self, chosen: NDArray[np.bool_] | None = None) -> list[Pair]:
        """The chosen pairs; by default, those that are kept."""
        stored = pickle.loads(self.path.read_bytes())
        return list(map(Pair._make, compress(stored, self.kept if chosen is None else chosen)))

    @property
    def sides(self) -> int:
        return self.hashes.shape[1]

    def sentences(self, chosen: NDArray[np.bool_] | None = None) -> list[Row]:
        """The words of each side, for the chosen rows; by default, those that are kept."""
        stored, sides = pickle.loads(self.path.read_bytes()), self.sides
        return [row[-sides:] for row in compress(stored, self.kept if chosen is None else chosen)]

    def places(self) -> list[str]:
        """Where each pair was read."""
        return pickle.loads(self.path.with_suffix(".places").read_bytes())

    def drop(self, chosen: NDArray[np.bool_], reason: str) -> None:
        self.dropped[reason] += int((chosen & self.kept).sum())
        self.kept = self.kept & ~chosen

    def indices(self, side: int, dictionary: Dictionary) -> NDArray[np.unsignedinteger]:
        """One side of what `encode` stored, as indices of `dictionary`."""
        pieces, numbers = pickle.loads(self.path.with_suffix(".pieces").read_bytes())
        return stored(pieces, dictionary)[numbers[side]]


def batches(rows: Iterable[Row]) -> Iterator[list[Row]]:
    batch, characters = [], 0
    for row in rows:
        batch.append(row)
        characters += sum(map(len, row[:2]))
        if len(batch) == SHARD_PAIRS or characters > SHARD_CHARACTERS:
            yield batch
            batch, characters = [], 0
    if batch:
        yield batch


def placed_batches(rows: Iterable[Row]) -> Iterator[tuple[list[Row], list[str]]]:
    """Batches that each come from one file or sheet, with their rows' places. Plain tuples pickle faster."""
    for _, file in groupby(rows, lambda row: _file(_place(row))):
        for batch in batches(file):
            yield list(map(tuple, batch)), list(map(_place, batch))


def _place(row: Row) -> str:
    return row.place if isinstance(row, PlacedRow) else ""


def _file(place: str) -> str:
    return place.rpartition(", ")[0]


def clean(rows: Sequence[Row], places: Sequence[str], cleaner: Cleaner, path: Path) -> Shard:
    """Pre-tokenise the rows, and store those that `cleaner` keeps in `path`."""
    pairs, kept_places, dropped = [], [], Counter[str]()
    for pair, place in zip(map(cleaner.pair, rows), places, strict=True):
        if fault := cleaner.fault(pair):
            dropped[fault] += 1
        else:
            pairs.append(tuple(pair))
            kept_places.append(place)
    path.with_suffix(".places").write_bytes(pickle.dumps(kept_places))
    return store(pairs, 2, dropped, path, _file(places[0]))


def store(rows: Sequence[Row], sides: int, dropped: Counter[str], path: Path, file: str = "") -> Shard:
    """Write rows that end with the words of each side to `path`."""
    path.write_bytes(pickle.dumps(rows))
    sentences = [words for row in rows for words in row[-sides:]]
    if no_break := has_no_break_space("".join(sentences)):
        sentences = list(map(normalize, sentences))  # the kind of a space does not make it another sentence
    hashes, keys = (_hashes(texts).reshape(-1, sides) for texts in (sentences, fold(sentences)))
    return Shard(path, len(rows) + dropped.total(), dropped, hashes, keys, np.ones(len(rows), bool), no_break, file)


def _hashes(sentences: Sequence[str]) -> NDArray[np.uint64]:
    digests = b"".join(hashlib.blake2b(words.encode(), digest_size=8).digest() for words in sentences)
    return np.frombuffer(digests, "<u8")


def pair_hashes(hashes: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """One hash for each (source, target) row."""
    return hashes[:, 0] * np.uint64(0x9E3779B97F4A7C15) + hashes[:, 1]


def first_occurrences(hashes: NDArray[np.uint64]) -> NDArray[np.bool_]:
    is_first = np.zeros(len(hashes), bool)
    is_first[np.unique(hashes, return_index=True)[1]] = True
    return is_first


def measure(shard: Shard) -> list[Spacing]:
    """The words and characters of each side."""
    sides = [Spacing() for _ in range(shard.sides)]
    for row in shard.sentences():
        for side, words in zip(sides, row, strict=True):
            side.add(words)
    return sides


def count_words(shard: Shard) -> Counter[str]:
    return Counter(split_words(" ".join(chain.from_iterable(shard.sentences()))))


def encode(shard: Shard, codec_folder: Path, keep_all: bool) -> tuple[NDArray[np.int32], dict[str, int]]:
    """Store the kept pairs' pieces. Return the pairs' sizes, and how often each piece was stored.

    A pair with more than MAX_PIECES on a side is left out or, with `keep_all`, cut. The dictionary does not exist
    yet, so each shard numbers its pieces for itself.
    """
    codec = _load_codec(codec_folder)
    sentences = shard.sentences()
    if shard.has_no_break_space and not codec.no_break_lang:  # training has none
        sentences = [tuple(map(normalize, pair)) for pair in sentences]
    pairs = [list(map(codec.subwords.split, pair)) for pair in sentences]
    sizes = np.fromiter(map(len, chain.from_iterable(pairs)), np.int32).reshape(-1, shard.sides)
    pairs = list(compress(pairs, (sizes.max(axis=1) <= MAX_PIECES) | keep_all))
    numbering: dict[str, int] = defaultdict(count().__next__)
    numbers = []
    for side in range(shard.sides):
        pieces = chain.from_iterable([*pair[side][:MAX_PIECES], EOS] for pair in pairs)
        numbers.append(np.fromiter(map(numbering.__getitem__, pieces), np.int32))
    shard.path.with_suffix(".pieces").write_bytes(pickle.dumps((list(numbering), numbers)))
    return sizes, dict(zip(numbering, np.bincount(np.concatenate(numbers)).tolist(), strict=True))


_load_codec = lru_cache(maxsize=1)(Codec.load)  # keeps its cache of words from shard to shard
