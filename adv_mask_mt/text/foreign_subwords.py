"""The subwords of imported models. Unlike ours, they normalise text, and have no bytes for a character that they lack.

Such a character becomes a piece that is not in the dictionary.
"""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NoReturn

from adv_mask_mt.errors import InputError
from adv_mask_mt.text.reader import read_lines
from adv_mask_mt.text.subwords import CONTROL_SYMBOLS, Merge, SentencePiece, SubwordNmt, Subwords

UNKNOWN = " "  # the name of the unknown piece in a `Tokenizers` model. No text can spell it


class _Foreign(Subwords):
    @classmethod
    def learn(cls, word_counts: Mapping[str, int], size: int, merged: Mapping[str, int] | None = None) -> NoReturn:
        raise InputError("these subwords come with an imported model, and cannot be learnt")

    def merges(self) -> Iterator[Merge]:
        raise InputError("--subword-dropout cannot sample the subwords of an imported model")

    def join(self, pieces: Sequence[str]) -> str:
        return "".join(pieces).replace("▁", " ").strip(" ")

    def word_edges(self, piece: str) -> tuple[bool, bool]:
        return piece.startswith("▁"), False


class ForeignSentencePiece(_Foreign, SentencePiece):
    """Any sentencepiece model, as of Marian, M2M-100 or a stock fairseq checkpoint."""

    name = "imported sentencepiece"

    def join(self, pieces: Sequence[str]) -> str:
        """The model decodes any bytes, but leaves the marks on pieces that only the other language's model has."""
        return super().join([self._processor.decode_pieces(list(pieces))])

    def _split_word(self, word: str) -> Sequence[str]:
        pieces = self._processor.encode(word, out_type=str)
        return [part for piece in pieces for part in (piece if piece in CONTROL_SYMBOLS else [piece])]


class Tokenizers(_Foreign):
    """A model of Hugging Face's `tokenizers`, as of T5, NLLB or mBART, with its special tokens taken out."""

    name = "imported tokenizers"
    file_name = "subwords.json"

    def __init__(self, model: bytes) -> None:
        from tokenizers import Tokenizer

        super().__init__(model)
        try:
            self._tokenizer = Tokenizer.from_buffer(model)
        except Exception as error:  # the library raises no narrower class
            raise ValueError("not a model of the library tokenizers") from error
        self._normalizer, self._tokenizer.normalizer = self._tokenizer.normalizer, None
        self.size = self._tokenizer.get_vocab_size()

    def _split_word(self, word: str) -> Sequence[str]:
        word = self._normalizer.normalize_str(word) if self._normalizer else word
        found = self._tokenizer.encode(word, add_special_tokens=False)
        spans = zip(found.tokens, found.offsets, strict=True)
        return [word[start:end] if piece == UNKNOWN else piece for piece, (start, end) in spans]


def read_sentencepiece(path: Path) -> Subwords:
    try:
        return ForeignSentencePiece(path.read_bytes())
    except ValueError as error:
        raise InputError(f"{path}: {error}") from error


def read_merges(path: Path) -> Subwords:
    """Those of subword-nmt, or of fastBPE, which has no header and a count after each merge."""
    lines = [merge for line in read_lines(path) if (merge := line.strip(" "))]
    if lines and all(line.count(" ") == 2 for line in lines):
        lines = [SubwordNmt._HEADER, *(line.rpartition(" ")[0] for line in lines)]
    try:
        return SubwordNmt("".join(f"{line}\n" for line in lines).encode())
    except ValueError as error:
        raise InputError(f"{path}: {error}") from error


FOREIGN_SCHEMES: dict[str, type[Subwords]] = {scheme.name: scheme for scheme in (ForeignSentencePiece, Tokenizers)}
