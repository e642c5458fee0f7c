"""From words to padded tensors of word pieces."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

PIECES_AT_ONCE = 2048  # in a batch for prediction
_POOL = 50  # batches whose sentences are sorted by length together, which saves most of the padding


class Batch(NamedTuple):
    """Sentences, padded on the right. An example is one sentence: the same fields, without the first dimension."""

    pieces: Tensor  # with no special symbol. For a `WordEncoder`, each is a whole word, and a row of indices
    word_of_piece: Tensor
    first_pieces: Tensor  # for each word, the position of its first piece
    tags: Tensor  # for each word
    piece_padding: Tensor
    word_padding: Tensor

    @classmethod
    def of(cls, examples: Sequence["Batch"], device: torch.device) -> "Batch":
        columns = zip(cls._fields, zip(*examples, strict=True), strict=True)
        return cls(*(pad_sequence(list(rows), True, name.endswith("padding")).to(device) for name, rows in columns))

    def at_words(self, piece_states: Tensor) -> Tensor:
        """A word's state is that of its first piece. From (batch, pieces, width) to (batch, words, width)."""
        return piece_states.take_along_dim(self.first_pieces[..., None], dim=1)

    def at_pieces(self, word_flags: Tensor) -> Tensor:
        """Give each piece its word's flag. From (batch, words) to (batch, pieces)."""
        return word_flags.gather(1, self.word_of_piece) & ~self.piece_padding


def epoch_batches(examples: Sequence[Batch], non_causal_ratio: float, size: int) -> list[list[Batch]]:
    """Every causal example and a new sample of the others, shuffled by torch's generator."""

    def shuffled(items: Sequence[Any]) -> list[Any]:
        return [items[index] for index in torch.randperm(len(items)).tolist()]

    causal = [example for example in examples if example.tags.any()]
    others = shuffled([example for example in examples if not example.tags.any()])
    chosen = shuffled(causal + others[: round(min(non_causal_ratio * len(causal), len(others)))])
    batches = []
    for start in range(0, len(chosen), _POOL * size):
        pool = sorted(chosen[start : start + _POOL * size], key=lambda example: len(example.pieces))
        batches += [pool[first : first + size] for first in range(0, len(pool), size)]
    return shuffled(batches)


def reading_batches(examples: Sequence[Batch]) -> Iterator[list[int]]:
    """Batches for prediction: indices of examples of similar length, up to PIECES_AT_ONCE pieces with padding."""
    batch: list[int] = []
    for index in sorted(range(len(examples)), key=lambda index: len(examples[index].pieces)):
        if batch and (len(batch) + 1) * len(examples[index].pieces) > PIECES_AT_ONCE:
            yield batch
            batch = []
        batch.append(index)
    if batch:
        yield batch
