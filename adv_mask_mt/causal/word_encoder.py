"""The inputs of the taggers without BERT: word embeddings (Huang, Xu and Yu, 2015), and TARGER's character features."""

import logging
import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import cast

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import pad

from adv_mask_mt.causal.sentences import Sentence
from adv_mask_mt.causal.tensors import load_tensors, save_tensors
from adv_mask_mt.causal.vectors import Vector, read_vectors
from adv_mask_mt.causal.vocabulary import MASK, MAX_CHARACTERS, PAD, SPECIAL_SYMBOLS, UNKNOWN, Vocabulary, entry_of
from adv_mask_mt.errors import InputError
from adv_mask_mt.system.formats import Format

logger = logging.getLogger(__name__)

WORDS_FORMAT = Format("tagger_words", 1, max_bytes=1 << 28)
WORDS_FILE, UNSEEN_FILE = "words.json", "unseen.safetensors"

WORD_WIDTH = 100  # unless pretrained vectors have another
CHARACTER_WIDTH, FILTERS, KERNEL = 25, 30, 3  # each dimension of a character has FILTERS filters of its own
DROPOUT = 0.5
RARE_AS_UNKNOWN = 0.5  # the chance that training reads a rare word as unknown, so that it learns what to do with those
WORDS_AT_ONCE = 4096  # whose characters are read together, which bounds the memory for a very long line
MAX_UNSEEN = 200_000  # pretrained vectors that are kept for words outside the training set


def _embedding(count: int, width: int) -> nn.Embedding:
    """Random vectors, each of about length 1."""
    embedding = nn.Embedding(count, width, padding_idx=PAD)
    with torch.no_grad():
        embedding.weight.normal_(std=1 / math.sqrt(width))[PAD] = 0
    return embedding


class CharacterFeatures(nn.Module):
    """A convolution over a word's characters, and each filter's maximum (Chernodub et al., 2019)."""

    width = CHARACTER_WIDTH * FILTERS

    def __init__(self, count: int) -> None:
        super().__init__()
        self.embed = _embedding(count, CHARACTER_WIDTH)
        self.dropout = nn.Dropout(DROPOUT)
        self.convolution = nn.Conv1d(CHARACTER_WIDTH, self.width, KERNEL, padding="same", groups=CHARACTER_WIDTH)

    def forward(self, spellings: Tensor) -> Tensor:
        """spellings: (words, characters), padded on the right. Result: (words, width).

        Most of `spellings` is padding. So the words are joined in one line, with a blank around each, and the filters
        are applied only where there is a character.
        """
        present = spellings != PAD
        line = pad(pad(spellings, (1, 0), value=PAD)[pad(present, (1, 0), value=True)], (0, 1), value=PAD)
        windows = self.dropout(self.embed(line)).unfold(0, KERNEL, 1)[line[1:-1] != PAD]
        filters = self.convolution.weight.view(CHARACTER_WIDTH, FILTERS, KERNEL)
        responses = torch.einsum("cdk,dfk->cdf", windows, filters).flatten(1)
        maxima = torch.segment_reduce(responses, "max", lengths=present.sum(dim=1))
        return maxima + cast(Tensor, self.convolution.bias)


@dataclass(frozen=True)
class _Description:
    """The content of words.json."""

    reads_characters: bool
    vocabulary: Vocabulary


class WordEncoder(nn.Module):
    """Reads each word by itself. A word is one piece, and a piece is a row of `Vocabulary.indices`."""

    head_dropout, lstm_width = 0.0, 100
    mask_symbol = MASK
    unseen: Tensor

    def __init__(self, vocabulary: Vocabulary, reads_characters: bool, unseen: Tensor) -> None:
        """unseen: (len(vocabulary.unseen), the words' width). These vectors are never trained."""
        super().__init__()
        self.vocabulary = vocabulary
        self.embed = _embedding(vocabulary.first_unseen, unseen.size(1))
        self.register_buffer("unseen", unseen, persistent=False)
        self.dropout = nn.Dropout(DROPOUT)
        self.characters = CharacterFeatures(SPECIAL_SYMBOLS + len(vocabulary.characters)) if reads_characters else None
        self.width: int = unseen.size(1) + reads_characters * CharacterFeatures.width

    @classmethod
    def for_sentences(
        cls, train: Sequence[Sentence], reads_characters: bool, vectors: Path | None = None, encoding: str | None = None
    ) -> "WordEncoder":
        """A new encoder that knows the words of `train`. It starts from the file `vectors`, if one is given."""
        vocabulary = Vocabulary.of(word for sentence in train for word in sentence.words)
        if vectors is None:
            return cls(vocabulary, reads_characters, torch.empty(0, WORD_WIDTH))
        seen, unseen = _select_vectors(vectors, vocabulary.entry_indices, encoding)
        table = torch.from_numpy(np.stack([*seen.values(), *unseen.values()]))
        encoder = cls(replace(vocabulary, unseen=tuple(unseen)), reads_characters, table[len(seen) :])
        with torch.no_grad():  # the words that have no vector get random ones of the same length
            encoder.embed.weight *= table[: len(seen)].norm(dim=1).mean()
            encoder.embed.weight[[vocabulary.entry_indices[entry] for entry in seen]] = table[: len(seen)]
        return encoder

    @classmethod
    def load(cls, folder: Path) -> "WordEncoder":
        """Read what `describe_in` wrote. The weights are random."""
        description, path = WORDS_FORMAT.read(folder / WORDS_FILE, _Description), folder / UNSEEN_FILE
        unseen = load_tensors(path)[0].get("vectors")
        if not isinstance(unseen, Tensor) or unseen.shape[:-1] != (len(description.vocabulary.unseen),):
            raise InputError(f"{path}: does not fit the words of {folder / WORDS_FILE}")
        return cls(description.vocabulary, description.reads_characters, unseen)

    def describe_in(self, folder: Path) -> None:
        """Write all that training never changes: the vocabulary, and the vectors of its unseen words."""
        WORDS_FORMAT.write(folder / WORDS_FILE, asdict(_Description(bool(self.characters), self.vocabulary)))
        save_tensors(folder / UNSEEN_FILE, {"vectors": self.unseen}, {})

    def pieces(self, words: Sequence[str]) -> list[NDArray[np.int32]]:
        return [np.array([self.vocabulary.indices(word)], dtype=np.int32) for word in words]

    def hide(self, pieces: Tensor, hidden: Tensor) -> Tensor:
        """A hidden word is the mask symbol and is spelt with it alone, so not even its length shows."""
        return torch.where(hidden[..., None], pieces.new_tensor([MASK, MASK, *[PAD] * (MAX_CHARACTERS - 1)]), pieces)

    def forward(self, pieces: Tensor, padding: Tensor) -> Tensor:
        """pieces: (batch, length, 1 + MAX_CHARACTERS). padding: (batch, length). Result: (batch, length, width)."""
        words = pieces[~padding]
        features = self.dropout(self._embed_words(words[:, 0]))
        if self.characters:
            spelt = torch.cat([self.characters(part) for part in words[:, 1:].split(WORDS_AT_ONCE)])
            features = torch.cat([features, spelt], dim=1)
        return features.new_zeros((*padding.shape, self.width)).index_put((~padding,), features)

    def _embed_words(self, words: Tensor) -> Tensor:
        if self.training:
            drawn = torch.rand(len(words), device=words.device) < RARE_AS_UNKNOWN
            words = words.masked_fill(drawn & (words >= self.vocabulary.first_rare), UNKNOWN)
        unseen = words >= self.vocabulary.first_unseen
        vectors = self.embed(words.masked_fill(unseen, PAD))
        return vectors.index_put((unseen,), self.unseen[words[unseen] - self.vocabulary.first_unseen])


def _select_vectors(
    path: Path, trained: Mapping[str, int], encoding: str | None
) -> tuple[dict[str, Vector], dict[str, Vector]]:
    """The vectors of the `trained` entries, and of the first MAX_UNSEEN others.

    Such files list the most frequent tokens first, so of two tokens with the same entry the first is taken.
    """
    seen: dict[str, Vector] = {}
    unseen: dict[str, Vector] = {}

    def wanted(token: str) -> bool:
        entry = entry_of(token)
        return entry not in seen if entry in trained else len(unseen) < MAX_UNSEEN and entry not in unseen

    for token, vector in read_vectors(path, wanted, encoding):
        entry = entry_of(token)
        (seen if entry in trained else unseen)[entry] = vector
    if not seen:
        raise InputError(f"{path}: has a vector for no word of the training set")
    logger.info(
        f"{path}: vectors for {len(seen):,} of the {len(trained):,} training words, and {len(unseen):,} others."
    )
    return seen, unseen
