"""The inputs of the taggers without BERT: word embeddings (Huang, Xu and Yu, 2015), and TARGER's character features."""

import logging
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import cast

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import pad

from adv_mask_mt.causal.sentences import Sentence
from adv_mask_mt.causal.vectors import Vector, read_vectors
from adv_mask_mt.errors import InputError

logger = logging.getLogger(__name__)

PAD, UNKNOWN, MASK, FIRST_INDEX = range(4)  # of words and of characters alike
MAX_CHARACTERS = 20  # of a word; the rest is not read
WORD_WIDTH = 100  # unless pretrained vectors have another
CHARACTER_WIDTH, FILTERS, KERNEL = 25, 30, 3  # each dimension of a character has FILTERS filters of its own
DROPOUT = 0.5
RARE_AS_UNKNOWN = 0.5  # the chance that training reads a rare word as unknown, so that it learns what to do with those
WORDS_AT_ONCE = 4096  # whose characters are read together, which bounds the memory for a very long line
MAX_UNSEEN = 200_000  # pretrained vectors that are kept for words outside the training set


@dataclass(frozen=True)
class Vocabulary:
    """Indices follow the order of the fields, from FIRST_INDEX."""

    common: list[str]  # entries that the training set has several times
    rare: list[str]  # and those that it has once
    unseen: list[str]  # those that only the pretrained vectors have
    characters: list[str]  # less those that occur once, so that training has unknown characters too


@dataclass(frozen=True)
class Lexicon:
    reads_characters: bool
    vocabulary: Vocabulary


def _entry(word: str) -> str:
    """The form in which a word is looked up: in lower case, and with 0 for each digit."""
    return re.sub(r"\d", "0", unicodedata.normalize("NFC", word).lower())


def _spelling(word: str) -> str:
    return unicodedata.normalize("NFC", word)[:MAX_CHARACTERS]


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


class WordEncoder(nn.Module):
    """Reads each word by itself. A word is one piece, and a piece is a row of indices: its own and its characters'."""

    head_dropout, lstm_width = 0.0, 100
    mask_symbol = MASK

    def __init__(self, lexicon: Lexicon, unseen: Tensor) -> None:
        """unseen: (len(vocabulary.unseen), the words' width). These vectors are never trained."""
        super().__init__()
        self.lexicon, known = lexicon, lexicon.vocabulary
        self.entries = {each: index for index, each in enumerate(known.common + known.rare + known.unseen, FIRST_INDEX)}
        self.alphabet = {each: index for index, each in enumerate(known.characters, FIRST_INDEX)}
        self.first_rare = FIRST_INDEX + len(known.common)
        self.embed = _embedding(self.first_rare + len(known.rare), unseen.size(1))
        self.unseen = nn.Buffer(unseen, persistent=False)
        self.dropout = nn.Dropout(DROPOUT)
        self.characters = CharacterFeatures(FIRST_INDEX + len(known.characters)) if lexicon.reads_characters else None
        self.width: int = unseen.size(1) + lexicon.reads_characters * CharacterFeatures.width

    @classmethod
    def for_sentences(
        cls, train: Sequence[Sentence], reads_characters: bool, vectors: Path | None = None, encoding: str | None = None
    ) -> "WordEncoder":
        """A new encoder that knows the words of `train`. It starts from the file `vectors`, if one is given."""
        words = [word for sentence in train for word in sentence.words]
        entries, characters = Counter(map(_entry, words)), Counter("".join(map(_spelling, words)))
        seen, unseen = _select_vectors(vectors, entries, encoding) if vectors else ({}, {})
        common, alphabet = ([each for each in counts if counts[each] > 1] for counts in (entries, characters))
        rare = [each for each in entries if entries[each] == 1]
        lexicon = Lexicon(reads_characters, Vocabulary(common, rare, list(unseen), alphabet))
        if not seen:
            return cls(lexicon, torch.empty(0, WORD_WIDTH))
        table = torch.from_numpy(np.stack([*seen.values(), *unseen.values()]))
        encoder = cls(lexicon, table[len(seen) :])
        with torch.no_grad():  # the words that have no vector get random ones of the same length
            encoder.embed.weight *= table[: len(seen)].norm(dim=1).mean()
            encoder.embed.weight[[encoder.entries[entry] for entry in seen]] = table[: len(seen)]
        return encoder

    def pieces(self, words: Sequence[str]) -> NDArray[np.int32]:
        """Result: (words, 1, 1 + MAX_CHARACTERS)."""
        rows = np.full((len(words), 1, 1 + MAX_CHARACTERS), PAD, dtype=np.int32)
        for index, word in enumerate(words):
            spelt = [self.alphabet.get(character, UNKNOWN) for character in _spelling(word)] or [UNKNOWN]
            rows[index, 0, : 1 + len(spelt)] = self.entries.get(_entry(word), UNKNOWN), *spelt
        return rows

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
            words = words.masked_fill(drawn & (words >= self.first_rare), UNKNOWN)
        unseen = words >= self.embed.num_embeddings
        vectors = self.embed(words.masked_fill(unseen, PAD))
        return vectors.index_put((unseen,), self.unseen[words[unseen] - self.embed.num_embeddings])


def _select_vectors(
    path: Path, trained: Counter[str], encoding: str | None
) -> tuple[dict[str, Vector], dict[str, Vector]]:
    """The vectors of the `trained` entries, and of the first MAX_UNSEEN others.

    Such files list the most frequent tokens first, so of two tokens with the same entry the first is taken.
    """
    seen: dict[str, Vector] = {}
    unseen: dict[str, Vector] = {}

    def wanted(token: str) -> bool:
        entry = _entry(token)
        return entry not in seen if entry in trained else len(unseen) < MAX_UNSEEN and entry not in unseen

    for token, vector in read_vectors(path, wanted, encoding):
        entry = _entry(token)
        (seen if entry in trained else unseen)[entry] = vector
    if not seen:
        raise InputError(f"{path}: has a vector for no word of the training set")
    logger.info(f"{path}: vectors for {len(seen):,} of {len(trained):,} training words, and {len(unseen):,} others.")
    return seen, unseen
