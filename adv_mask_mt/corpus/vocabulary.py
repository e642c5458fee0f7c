"""The subword model for `prepare`: learnt from the training text, or reused from earlier data or a model."""

import logging
import math
import zlib
from collections import Counter
from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from adv_mask_mt.corpus.private_words import without_private
from adv_mask_mt.errors import InputError
from adv_mask_mt.model.dictionary import Dictionary
from adv_mask_mt.model.vocabulary import Vocabulary
from adv_mask_mt.text.codec import CODEC_FILE, Codec
from adv_mask_mt.text.spacing import Spacing
from adv_mask_mt.text.subwords import MAX_WORD_CHARACTERS, RESERVED_CHARACTERS, SCHEMES, SubwordNmt, Subwords

logger = logging.getLogger(__name__)

# Learning takes memory in proportion to the characters of the distinct words. Above this, rare words are left out.
MAX_LEARNING_CHARACTERS = 8_000_000

# The default size for training pairs of under so many words, on both sides together.
DEFAULT_SIZES = {
    30_000: 2_000,
    80_000: 3_000,
    200_000: 5_000,
    300_000: 8_000,
    30_000_000: 16_000,
    math.inf: 32_000,
}


@dataclass(frozen=True)
class NewVocabulary:
    scheme: str = "sentencepiece"
    size: int | None = None  # by default, from DEFAULT_SIZES

    def learn(
        self, shard_counts: Iterable[Mapping[str, int]], origin: str, words: int, common: Container[str] | None = None
    ) -> Subwords:
        """Learn from the word counts of each shard. `words` is the size of the training pairs.

        Given the `common` words, the others lend only their characters.
        """
        counts = add_counts(shard_counts)
        if not any(word.strip(RESERVED_CHARACTERS) for word in counts):
            raise InputError(f"{origin}: no word of up to {MAX_WORD_CHARACTERS} characters to learn subwords from")
        scheme = SCHEMES[self.scheme]
        merged = None if common is None else without_private(counts, common)
        if self.size is None:
            subwords = scheme.learn(counts, default_size(words, scheme.least_size(counts)), merged)
            logger.info(f"Vocabulary size {subwords.size:,}, for pairs of {words:,} words. --vocab-size sets another.")
            return subwords
        subwords = scheme.learn(counts, self.size, merged)
        change = f"from {self.size} to {subwords.size}"
        if subwords.size < self.size:
            logger.info(f"Vocabulary size lowered {change}, all that this text supports.")
        elif subwords.size > self.size:
            logger.warning(f"Vocabulary size raised {change}, to hold the text's characters and the 256 bytes.")
        return subwords


@dataclass(frozen=True)
class GivenVocabulary:
    subwords: Subwords
    style: str | None
    dictionary: Dictionary | None
    no_break_lang: str | None = None

    @classmethod
    def find(cls, path: Path, langs: tuple[str, str], corpus_name: str | None) -> "GivenVocabulary":
        """Load the vocabulary of prepared data, an export or a run; or subword-nmt merges, with no dictionary."""
        if path.is_file() and path.name != CODEC_FILE:
            try:
                return cls(SubwordNmt(path.read_bytes()), corpus_name, None)
            except ValueError as error:
                raise InputError(f"{path}: neither a folder nor a file of merges ({error})") from error
        top = path.parent if path.is_file() else path
        folder = next((f for f in (top, top / "vocabulary", top / "data") if (f / CODEC_FILE).is_file()), None)
        if folder is None:
            raise InputError(f"{path}: has no {CODEC_FILE}. Name prepared data, a run or an export.")
        codec = Codec.load(folder)
        if {codec.source_lang, codec.target_lang} != set(langs):
            logger.warning("%s was made for %s-%s, not %s-%s.", folder, codec.source_lang, codec.target_lang, *langs)
        dictionary = Vocabulary(folder).dictionary(codec.source_lang)
        return cls(codec.subwords, codec.style, dictionary, codec.no_break_lang)


def estimate_words(text: Spacing) -> int:
    """Without spaces, three characters count as a word: Chinese words are shorter, and Thai ones longer."""
    return max(text.words, text.characters // 3) if text.unspaced else text.words


def default_size(words: int, least: int) -> int:
    """The size in DEFAULT_SIZES, or more if the `least` pieces of the alphabet would leave under half for merges."""
    size = next(size for limit, size in DEFAULT_SIZES.items() if words < limit)
    return max(size, least + size // 2)


def add_counts(shard_counts: Iterable[Mapping[str, int]]) -> Counter[str]:
    """The sum of word counts, without the rare words that exceed MAX_LEARNING_CHARACTERS."""
    counts, characters = Counter[str](), 0
    for shard in shard_counts:
        characters += sum(len(word) for word in shard if word not in counts)
        counts.update(shard)
        if characters > 4 * MAX_LEARNING_CHARACTERS:
            counts = _most_frequent(counts, 2 * MAX_LEARNING_CHARACTERS)
            characters = sum(map(len, counts))
    return _most_frequent(counts, MAX_LEARNING_CHARACTERS)


def _most_frequent(counts: Mapping[str, int], characters: int) -> Counter[str]:
    """The most frequent words that fit in `characters`. Ties go by a hash, so all of a corpus is sampled."""
    kept = Counter[str]()
    for word in sorted(counts, key=lambda word: zlib.crc32(word.encode()) - (counts[word] << 32)):
        if len(word) <= MAX_WORD_CHARACTERS:
            characters -= len(word)
            if characters < 0:
                break
            kept[word] = counts[word]
    return kept
