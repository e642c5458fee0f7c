"""BPE-dropout (Provilkov et al. 2020) on arrays of dictionary indices.

The samplers of sentencepiece and subword-nmt take one word at a time, draw from global generators, and differ in what
a rate means. This one takes many words at once, from a generator that the caller gives, for either scheme.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from adv_mask_mt.text.subwords import CONTROL_SYMBOLS, MAX_WORD_CHARACTERS, Subwords

Integers = NDArray[np.integer]

_UNKNOWN = CONTROL_SYMBOLS.index("<unk>")
_EDGE = CONTROL_SYMBOLS.index("<pad>")  # stands at both ends of a word while it is merged
_NO_MERGE = np.iinfo(np.int32).max  # the rank of a pair that has no merge


@dataclass(frozen=True)
class Ragged:
    """Rows of different lengths. Row i is `values[starts[i] : starts[i] + lengths[i]]`."""

    values: Integers
    starts: Integers
    lengths: Integers

    @classmethod
    def packed(cls, values: Integers, lengths: Integers) -> "Ragged":
        """Rows that lie end to end."""
        return cls(values, np.cumsum(lengths) - lengths, lengths)

    @classmethod
    def of(cls, rows: Sequence[Sequence[int]]) -> "Ragged":
        return cls.packed(np.fromiter(chain.from_iterable(rows), np.int32), np.array([len(row) for row in rows]))

    def take(self, rows: Integers) -> "Ragged":
        return Ragged(self.values, self.starts[rows], self.lengths[rows])

    def pack(self) -> "Ragged":
        """The same rows, end to end."""
        starts = np.cumsum(self.lengths) - self.lengths
        positions = np.repeat(self.starts - starts, self.lengths)
        return Ragged(self.values[positions + np.arange(len(positions))], starts, self.lengths)

    def sums(self, values: Integers | NDArray[np.bool_]) -> Integers:
        """For each row, the sum of `values`, which has an entry for each of `self.values`."""
        totals = np.concatenate([[0], np.cumsum(values)])
        return totals[self.starts + self.lengths] - totals[self.starts]

    def expand(self, table: "Ragged") -> "Ragged":
        """Replace each value by that row of `table`."""
        rows = self.pack()
        parts = table.take(rows.values).pack()
        return Ragged.packed(parts.values, rows.sums(parts.lengths))

    def replace(self, rows: Integers, others: "Ragged") -> "Ragged":
        starts, lengths = self.starts.copy(), self.lengths.copy()
        starts[rows], lengths[rows] = others.starts + len(self.values), others.lengths
        return Ragged(np.concatenate([self.values, others.values]), starts, lengths)


class BpeDropout:
    """Splits words anew at random. `symbols` are those of the dictionary, in the order of their indices.

    Every occurrence of a word is drawn independently, starting from its characters. At each step, each pair that could
    be merged is dropped with probability `rate`, and the best one left is merged (the leftmost among equals). The word
    is finished when none is left. A dropped pair is tried again at the next step.

    A resulting piece that the dictionary lacks is split into the pieces that made it. If the dictionary lacks even a
    character, the word keeps its plain pieces, as does a word of over MAX_WORD_CHARACTERS. Bytes, control symbols and
    tags are never split or merged.
    """

    def __init__(self, subwords: Subwords, symbols: Sequence[str], rate: float) -> None:
        self.rate = rate
        merges = list(subwords.merges())
        # The pieces that the dictionary lacks are numbered after its own.
        pieces = [*symbols, *sorted({piece for _, *parts in merges for piece in parts} - set(symbols))]
        numbers = {piece: number for number, piece in enumerate(pieces)}
        table = np.array([(rank, *map(numbers.__getitem__, parts)) for rank, *parts in merges], np.int64).reshape(-1, 4)

        characters = [[number] for number in range(len(pieces))]
        spellings = [[number if number < len(symbols) else _UNKNOWN] for number in range(len(pieces))]
        for _, left, right, result in table.tolist():
            characters[result] = characters[left] + characters[right]
            if _UNKNOWN in spellings[result]:
                spellings[result] = spellings[left] + spellings[right]
        self._characters, self._spellings = Ragged.of(characters), Ragged.of(spellings)

        ranks, lefts, rights, results = table.T
        self._size = len(pieces)
        pairs = lefts * self._size + rights
        order = np.argsort(pairs)
        self._pairs = np.append(pairs[order], self._size**2)  # a last entry, so that every search finds one
        self._pair_ranks = np.append(ranks[order], _NO_MERGE).astype(np.int32)
        self._results = np.zeros(ranks.max(initial=0) + 1, np.int32)
        self._results[ranks] = results

        edges = [(True, True) if symbol in CONTROL_SYMBOLS else subwords.word_edges(symbol) for symbol in symbols]
        self._begins_word, self._ends_word = np.array(edges).T

    def sample(self, sentences: Ragged, rng: np.random.Generator, kept: NDArray[np.bool_] | None = None) -> Ragged:
        """Split plain sentences anew. They lie end to end, each closed by `</s>`, and so do the results.

        `kept` has an entry for each piece, and a word keeps its pieces if all of theirs are true.
        """
        if not self.rate:
            return sentences
        tokens = sentences.values
        begins = self._begins_word[tokens] | np.roll(self._ends_word[tokens], 1)
        starts = np.flatnonzero(begins)
        words = Ragged(tokens, starts, np.diff(starts, append=len(tokens)))

        # Until its best pair is first dropped, a word follows plain BPE. Most words get to the end, and need no work.
        widths = words.sums(self._characters.lengths[tokens])
        first_drops = widths - (rng.geometric(self.rate, len(widths)) - 1)  # as the word's width at that step
        free = True if kept is None else words.sums(~kept) > 0
        chosen = np.flatnonzero((first_drops > words.lengths) & (widths <= MAX_WORD_CHARACTERS) & free)
        merged = self._merge(words.take(chosen).expand(self._characters), first_drops[chosen], rng)

        spelled = merged.expand(self._spellings)
        known = np.flatnonzero(spelled.sums(spelled.values == _UNKNOWN) == 0)
        sampled = words.replace(chosen[known], spelled.take(known)).pack()
        words_of_sentences = Ragged.packed(starts, sentences.sums(begins))
        return Ragged.packed(sampled.values, words_of_sentences.sums(sampled.lengths))

    def _merge(self, words: Ragged, first_drops: Integers, rng: np.random.Generator) -> Ragged:
        """Merge the characters of each word. A merge takes one from a word's width, so it joins the next narrower."""
        values, lengths = words.values.copy(), words.lengths.copy()
        widest = int(lengths.max(initial=0))
        # A column for each unfinished word: its number, its pieces between two edges, and the ranks of their pairs.
        active = np.zeros(0, np.intp)
        pieces: Integers = np.zeros((widest + 2, 0), np.int32)
        ranks: Integers = np.zeros((widest + 1, 0), np.int32)
        for width in range(widest, 0, -1):
            offsets = np.arange(width)[:, None]
            new = np.flatnonzero(words.lengths == width)
            characters = np.full((width + 2, len(new)), _EDGE, np.int32)
            characters[1:-1] = words.values[words.starts[new] + offsets]
            active, pieces = np.concatenate([active, new]), np.hstack([pieces, characters])
            ranks = np.hstack([ranks, self._ranks(characters[:-1], characters[1:])])

            # How many of the best pairs are dropped in a row is geometric, and at a word's first drop at least one.
            dropped = rng.geometric(max(1 - self.rate, 1e-15), len(active)) - 1
            dropped = np.where(width > first_drops[active], 0, dropped + (width == first_drops[active]))
            places, best = _best_left(ranks, dropped)

            finished, going = np.flatnonzero(best == _NO_MERGE), np.flatnonzero(best != _NO_MERGE)
            values[words.starts[active[finished]] + offsets] = pieces[1:-1, finished]
            lengths[active[finished]] = width
            active = active[going]
            pieces, ranks = self._join(pieces.take(going, 1), ranks.take(going, 1), places[going], best[going])
        return Ragged(values, words.starts, lengths)

    def _join(self, pieces: Integers, ranks: Integers, places: Integers, best: Integers) -> tuple[Integers, Integers]:
        """Merge the pair at `places` in each column. Only the pairs on its two sides change their rank."""
        before, columns = np.arange(len(ranks))[:, None] < places, np.arange(len(places))
        pieces, ranks = np.where(before, pieces[:-1], pieces[1:]), np.where(before[:-1], ranks[:-1], ranks[1:])
        pieces[places, columns] = results = self._results[best]
        ranks[places - 1, columns] = self._ranks(pieces[places - 1, columns], results)
        ranks[places, columns] = self._ranks(results, pieces[places + 1, columns])
        return pieces, ranks

    def _ranks(self, lefts: Integers, rights: Integers) -> Integers:
        pairs = lefts.astype(np.int64) * self._size + rights
        found = np.searchsorted(self._pairs, pairs)
        return np.where(self._pairs[found] == pairs, self._pair_ranks[found], _NO_MERGE)


def _best_left(ranks: Integers, dropped: Integers) -> tuple[Integers, Integers]:
    """The place and the rank of each column's best pair after its `dropped` best. The last row holds no merge."""
    places = ranks.argmin(axis=0)
    some = np.flatnonzero(dropped)
    order = np.argsort(ranks[:, some], axis=0, kind="stable")
    places[some] = order[dropped[some].clip(max=len(ranks) - 1), np.arange(len(some))]
    return places, ranks[places, np.arange(len(places))]
