"""The two subword schemes. Both learn from word counts, and both restore any words exactly."""

import heapq
import io
from abc import ABC, abstractmethod
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import accumulate, islice
from typing import ClassVar

import sentencepiece
from subword_nmt import apply_bpe, learn_bpe

from adv_mask_mt.text.pretokenizers import split_words

CONTROL_SYMBOLS = ("<s>", "<pad>", "</s>", "<unk>")  # fairseq's, in the order of their indices
RESERVED_CHARACTERS = "▁▅"  # sentencepiece's signs for a space and for an unknown character
MAX_WORD_CHARACTERS = 1000

Merge = tuple[int, str, str, str]  # its rank, where the lowest goes first; two adjacent pieces; and what they join into


class Subwords(ABC):
    """A subword model. `model` is the content of its file; the constructor raises ValueError if that is damaged."""

    name: ClassVar[str]
    file_name: ClassVar[str]
    size: int  # in the unit of --vocab-size
    inventory: Sequence[str] = ()  # pieces that belong in the dictionary even if the training text lacks them

    def __init__(self, model: bytes) -> None:
        self.model = model

    @classmethod
    @abstractmethod
    def learn(cls, word_counts: Mapping[str, int], size: int, merged: Mapping[str, int] | None = None) -> "Subwords":
        """Learn a model as near to `size` as the words allow. If `merged` is given, merges come from it alone."""

    @classmethod
    def least_size(cls, word_counts: Mapping[str, int]) -> int:
        """The size of a model of these words that has no merge."""
        return 0

    def split(self, words: str) -> list[str]:
        """Split space-separated words into pieces. No piece is a control symbol or holds a breaking space."""
        return [piece for word in split_words(words) for piece in self.split_word(word)]

    def split_word(self, word: str) -> Sequence[str]:
        # In a script without spaces a "word" is a sentence, and will not come again.
        return _split_cached(self, word) if len(word) <= 24 else self._split_word(word)

    @abstractmethod
    def join(self, pieces: Sequence[str]) -> str:
        """The inverse of `split`."""

    @abstractmethod
    def merges(self) -> Iterator[Merge]:
        """Every merge, after those that make its two parts."""

    @abstractmethod
    def word_edges(self, piece: str) -> tuple[bool, bool]:
        """Whether `piece` is marked as the first of a word, and whether as the last."""

    @abstractmethod
    def _split_word(self, word: str) -> Sequence[str]: ...


class SentencePiece(Subwords):
    """sentencepiece's BPE with no normalisation of its own. Unseen characters become bytes, so nothing is unknown."""

    name = "sentencepiece"
    file_name = "sentencepiece.model"

    # sentencepiece reads "▁" as a space. A literal one travels as this white-space character, which no word holds.
    _LITERAL_MARKER = "\x1f"
    _RESERVED = 257  # the bytes and <unk>

    def __init__(self, model: bytes) -> None:
        super().__init__(model)
        self._processor = sentencepiece.SentencePieceProcessor()
        try:
            self._processor.load_from_serialized_proto(model)
        except RuntimeError as error:
            raise ValueError("not a sentencepiece model") from error
        self.size = len(self._processor)
        self.inventory = [self._processor.id_to_piece(i) for i in range(self.size) if not self._processor.is_unknown(i)]

    @classmethod
    def learn(
        cls, word_counts: Mapping[str, int], size: int, merged: Mapping[str, int] | None = None
    ) -> "SentencePiece":
        common, rare = _split_alphabet(word_counts)
        least = cls._RESERVED + len({"▁", *common})
        if merged is not None:
            word_counts = {**dict.fromkeys(common, 1), **merged}
        most = least + sum(map(len, word_counts))
        blank = dict.fromkeys(map(ord, [*RESERVED_CHARACTERS, *rare]), " ")
        rows = (f"{word.translate(blank)}\t{count}" for word, count in word_counts.items())
        model = io.BytesIO()
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=rows,
            input_format="tsv",
            model_writer=model,
            model_type="bpe",
            vocab_size=max(least, min(size, most)),
            hard_vocab_limit=False,
            character_coverage=1.0,
            byte_fallback=True,
            split_digits=True,  # so that a number is split alike wherever it stands, and is copied digit by digit
            normalization_rule_name="identity",
            bos_id=-1,
            eos_id=-1,
            minloglevel=2,
        )
        return cls(model.getvalue())

    @classmethod
    def least_size(cls, word_counts: Mapping[str, int]) -> int:
        return cls._RESERVED + len({"▁", *_split_alphabet(word_counts)[0]})

    def join(self, pieces: Sequence[str]) -> str:
        return self._processor.decode_pieces(list(pieces)).replace(self._LITERAL_MARKER, "▁")

    def merges(self) -> Iterator[Merge]:
        """sentencepiece joins any two pieces that spell a third, and numbers its pieces in the order of merging."""
        ranks = {piece: self._processor.piece_to_id(piece) for piece in self.inventory}
        for piece in sorted(ranks, key=len):
            for cut in range(1, len(piece)):
                if piece[:cut] in ranks and piece[cut:] in ranks and not self._processor.is_byte(ranks[piece]):
                    yield ranks[piece], piece[:cut], piece[cut:], piece

    def word_edges(self, piece: str) -> tuple[bool, bool]:
        return piece.startswith("▁"), False

    def _split_word(self, word: str) -> Sequence[str]:
        return self._processor.encode(word.replace("▁", self._LITERAL_MARKER), out_type=str)


class SubwordNmt(Subwords):
    """subword-nmt's BPE, in which "@@" ends every piece of a word but the last."""

    name = "subword-nmt"
    file_name = "bpe.codes"

    _HEADER = "#version: 0.2"

    def __init__(self, model: bytes) -> None:
        super().__init__(model)
        header, *merges = model.decode().rstrip().splitlines() or [""]
        if header != self._HEADER:
            raise ValueError(f"not subword-nmt merges: line 1 is not '{self._HEADER}'")
        self.size = len(merges)
        self._ranks: dict[tuple[str, ...], int] = {}
        for rank, merge in enumerate(merges):
            if len(pair := tuple(merge.split(" "))) != 2:
                raise ValueError(f"not subword-nmt merges: line {rank + 2} is not two symbols")
            self._ranks.setdefault(pair, rank)

    @classmethod
    def learn(cls, word_counts: Mapping[str, int], size: int, merged: Mapping[str, int] | None = None) -> "SubwordNmt":
        merges = _merges(word_counts if merged is None else merged)
        lines = [cls._HEADER, *(" ".join(pair) for pair in islice(merges, min(size, 1 << 31)))]
        model = cls("".join(f"{line}\n" for line in lines).encode())
        if merged is not None:  # the other words fall into pieces that the training text may happen to lack
            characters = [piece for char in set("".join(word_counts)) for piece in (char, f"{char}@@")]
            model.inventory = [*characters, *(result for *_, result in model.merges())]
        return model

    def join(self, pieces: Sequence[str]) -> str:
        return "".join(piece[:-2] if piece.endswith("@@") else f"{piece} " for piece in pieces).rstrip(" ")

    def merges(self) -> Iterator[Merge]:
        for (left, right), rank in self._ranks.items():
            if not right.endswith("</w>"):
                yield rank, f"{left}@@", f"{right}@@", f"{left}{right}@@"
            elif not (self._is_markup(last := right.removesuffix("</w>")) or self._is_markup(left + last)):
                yield rank, f"{left}@@", last, left + last

    def word_edges(self, piece: str) -> tuple[bool, bool]:
        return False, not piece.endswith("@@")

    def _split_word(self, word: str) -> Sequence[str]:
        # Merging takes quadratic time, so a stretch that is too long to be a word is cut up first.
        parts = [word] if len(word) <= MAX_WORD_CHARACTERS else [word[i : i + 50] for i in range(0, len(word), 50)]
        *inner, last = (
            piece for part in parts for piece in apply_bpe.encode(part, self._ranks, {}, None, "@@", (0, 2), {})
        )
        if self._is_markup(last):
            inner, last = [*inner, last[:-1]], last[-1]
        return [*(f"{piece}@@" for piece in inner), last]

    @staticmethod
    def _is_markup(last: str) -> bool:
        """Whether this text, as the last piece of a word, would be misread. Such a piece is cut again."""
        return last in CONTROL_SYMBOLS or last.endswith("@@")


SCHEMES: dict[str, type[Subwords]] = {scheme.name: scheme for scheme in (SentencePiece, SubwordNmt)}


@lru_cache(maxsize=200_000)
def _split_cached(subwords: Subwords, word: str) -> Sequence[str]:
    return subwords._split_word(word)


def _split_alphabet(word_counts: Mapping[str, int]) -> tuple[list[str], list[str]]:
    """The characters that make up 99.99% of the text, and the rest, which are left to bytes."""
    counts = Counter[str]()
    for word, count in word_counts.items():
        for char in word:
            counts[char] += count
    chars = sorted(counts, key=lambda char: (counts[char], char))
    rare = bisect_right(list(accumulate(counts[char] for char in chars)), counts.total() // 10_000)
    return chars[rare:], chars[:rare]


def _merges(word_counts: Mapping[str, int]) -> Iterator[tuple[str, str]]:
    """Yield the merges of `subword-nmt learn-bpe`, in its order.

    The bookkeeping is subword-nmt's. Only its search for the most frequent pair, a scan that takes most of its time,
    is replaced by a heap. An entry there may overstate its pair's count, and is corrected when it reaches the top.
    """
    # subword-nmt takes a no-break space for the end of a symbol, so none may be merged.
    words = [((*part[:-1], f"{part[-1]}</w>"), count) for word, count in word_counts.items() for part in word.split()]
    counts, occurrences = learn_bpe.get_pair_statistics(words)
    heap: list[tuple[int, tuple[int, ...], tuple[str, str]]] = []

    def offer(pairs: Iterable[tuple[str, str]]) -> None:
        for pair in pairs:
            if counts[pair] >= 2:  # ties go to the pair that sorts last
                heapq.heappush(heap, (-counts[pair], tuple(-ord(char) for char in "{}\0{}\0".format(*pair)), pair))

    offer(counts)
    while heap:
        negated_count, _, pair = heapq.heappop(heap)
        if counts[pair] != -negated_count:
            offer([pair])
            continue
        yield pair
        changes: dict[tuple[str, str], int] = defaultdict(int)
        learn_bpe.update_pair_statistics(pair, learn_bpe.replace_pair(pair, words, occurrences), changes, occurrences)
        for other, change in changes.items():
            counts[other] += change
        counts[pair] = 0
        offer(other for other, change in changes.items() if change > 0)
