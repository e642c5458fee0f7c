"""The tokeniser for `prepare`: learnt from the training text, or reused from earlier data or a model."""

import logging
import math
import zlib
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass, field, replace
from itertools import filterfalse, islice, repeat
from pathlib import Path

import numpy as np

from adv_mask_mt.corpus.private_words import count_rows, new_sentences, without_private
from adv_mask_mt.corpus.shards import Mask, Shard, Split, progress
from adv_mask_mt.errors import InputError
from adv_mask_mt.model.dictionary import Dictionary
from adv_mask_mt.model.run_folder import RunFolder
from adv_mask_mt.model.vocabulary import Vocabulary
from adv_mask_mt.system.workers import Workers
from adv_mask_mt.text.codec import CODEC_FILE, Codec
from adv_mask_mt.text.spacing import Spacing
from adv_mask_mt.text.subwords import MAX_WORD_CHARACTERS, RESERVED_CHARACTERS, SCHEMES, SubwordNmt, Subwords

logger = logging.getLogger(__name__)

# Learning takes memory in proportion to the characters of the distinct words. Above this, rare words are left out.
MAX_LEARNING_CHARACTERS = 8_000_000

# The default size for training pairs of under so many words, on both sides together.
DEFAULT_SIZES = {30_000: 2000, 80_000: 3000, 200_000: 5000, 300_000: 8000, 30_000_000: 16_000, math.inf: 32_000}


@dataclass(frozen=True)
class NewTokenizer:
    scheme: str = "sentencepiece"
    size: int | None = None  # by default, from DEFAULT_SIZES

    def learn(self, train: Split, mono: Sequence[Split], workers: Workers, private: bool) -> Subwords:
        """Learn the subwords. In `private` text, a word of only one pair or line lends only its characters."""
        counts, in_rows, words = _count([train, *mono], workers, private)
        if not any(word.strip(RESERVED_CHARACTERS) for word in counts):
            raise InputError(f"{train.origin}: no word of up to {MAX_WORD_CHARACTERS} characters to learn from")
        scheme = SCHEMES[self.scheme]
        merged = without_private(counts, {word for word, rows in in_rows.items() if rows > 1}) if private else None
        size = next(size for limit, size in DEFAULT_SIZES.items() if words < limit)
        # However large the alphabet is, half of the default size is left for merges.
        subwords = scheme.learn(counts, self.size or max(size, scheme.least_size(counts) + size // 2), merged)
        change = f"from {self.size} to {subwords.size}"
        if self.size is None:
            logger.info(f"Vocabulary size {subwords.size:,}, for pairs of {words:,} words. --vocab-size sets another.")
        elif subwords.size < self.size:
            logger.info(f"Vocabulary size lowered {change}, all that this text supports.")
        elif subwords.size > self.size:
            logger.warning(f"Vocabulary size raised {change}, to hold the text's characters and the 256 bytes.")
        return subwords


@dataclass(frozen=True)
class GivenTokenizer:
    codec: Codec
    dictionary: Dictionary | None = None

    @classmethod
    def find(cls, path: Path, langs: tuple[str, str], corpus_name: str | None) -> "GivenTokenizer":
        """Load the tokeniser of prepared data, an export or a run; or subword-nmt merges, with no dictionary."""
        if path.is_file() and path.name != CODEC_FILE:
            try:
                return cls(Codec(*langs, corpus_name, SubwordNmt(path.read_bytes())))
            except ValueError as error:
                raise InputError(f"{path}: neither a folder nor a file of merges ({error})") from error
        top = Vocabulary(path.parent if path.is_file() else path)
        vocabulary = top if top.codec else RunFolder(top.folder).vocabulary
        if not (codec := vocabulary.codec):
            raise InputError(f"{path}: has no {CODEC_FILE}. Name prepared data, a run or an export.")
        if vocabulary.pretrained:  # its subwords would lose the characters that it lacks
            raise InputError(f"{path} is an imported model. Leave out --tokenizer-from, as `train` encodes data anew.")
        if {codec.source_lang, codec.target_lang} != set(langs):
            logger.warning("%s was made for %s-%s, not %s-%s.", path, codec.source_lang, codec.target_lang, *langs)
        return cls(replace(codec, source_lang=langs[0], target_lang=langs[1]), vocabulary.dictionary(codec.source_lang))


@dataclass
class WordCounts:
    """A sum of word counts in bounded memory."""

    counts: Counter[str] = field(default_factory=Counter)
    characters: int = 0

    def add(self, counts: Mapping[str, int]) -> None:
        self.characters += sum(map(len, filterfalse(self.counts.__contains__, counts)))
        self.counts.update(counts)
        if self.characters > 4 * MAX_LEARNING_CHARACTERS:
            self.counts = self.most_frequent(room=2)
            self.characters = sum(map(len, self.counts))

    def most_frequent(self, room: int = 1) -> Counter[str]:
        """Those that fit in `room` times MAX_LEARNING_CHARACTERS. Ties go by a hash, so all of a corpus is sampled."""
        kept, characters = Counter[str](), room * MAX_LEARNING_CHARACTERS
        for word in sorted(self.counts, key=lambda word: zlib.crc32(word.encode()) - (self.counts[word] << 32)):
            if len(word) <= MAX_WORD_CHARACTERS:
                characters -= len(word)
                if characters < 0:
                    break
                kept[word] = self.counts[word]
        return kept


def _count(splits: Sequence[Split], workers: Workers, private: bool) -> tuple[Counter[str], Counter[str], int]:
    """How often each word stands, in how many rows each bare word stands, and how many words the pairs have.

    The pairs come first in `splits`. Each language's monolingual text counts with at most the weight of its side.
    """
    shards = [shard for split in splits for shard in split.shards()]
    jobs = zip(shards, new_sentences(shards) if private else repeat(None), strict=False)
    results = iter(progress(workers.starmap(_count_shard, jobs), "counting words", len(shards)))
    counts, in_rows, totals = [WordCounts() for _ in splits], WordCounts(), np.zeros((2, 4), int)
    for split, split_counts in zip(splits, counts, strict=True):
        for words, rows, spacings in islice(results, len(split.shards())):
            split_counts.add(words)
            in_rows.add(rows)
            if split is splits[0]:
                totals += list(map(astuple, spacings))
    sides = {lang: Spacing(*total) for lang, total in zip(splits[0].langs, totals.tolist(), strict=True)}
    for split, split_counts in zip(splits[1:], counts[1:], strict=True):
        counts[0].add(scale_down(split_counts.most_frequent(), sides[split.langs[0]]))
    return counts[0].most_frequent(), in_rows.most_frequent(), sum(map(_estimate_words, sides.values()))


def _count_shard(shard: Shard, is_new: Mask | None) -> tuple[dict[str, int], dict[str, int], list[Spacing]]:
    sides = [Spacing() for _ in range(shard.keys.shape[1])]
    for spacing, sentences in zip(sides, zip(*shard.load("words"), strict=True), strict=True):
        spacing.add(" ".join(sentences))
        spacing.lines = len(sentences)
    words = shard.tokens().take(shard.chosen.repeat(len(sides)))
    return words.counts(), {} if is_new is None else count_rows(words, is_new, len(sides)), sides


def _estimate_words(text: Spacing) -> int:
    """Without spaces, three characters count as a word: Chinese words are shorter, and Thai ones longer."""
    return max(text.words, text.characters // 3) if text.unspaced else text.words


def scale_down(counts: Mapping[str, int], most: Spacing) -> dict[str, int]:
    """Scale word counts, so that they stand for no more words and no more characters than `most` has.

    What rounding takes from one word is carried to the next, so that the rare words are sampled and not all lost.
    """
    words, characters = sum(counts.values()), sum(len(word) * count for word, count in counts.items())
    if words <= most.words and characters <= most.characters:
        return dict(counts)
    factor = min(most.words / words, most.characters / characters)
    scaled, carry = {}, 0.0
    for word in sorted(counts, key=lambda word: (-len(word), zlib.crc32(word.encode()), word)):
        whole, carry = divmod(carry + factor * counts[word], 1)
        if whole:
            scaled[word] = int(whole)
    return scaled
