"""Text to pieces and back, for one language pair."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from adv_mask_mt.errors import InputError
from adv_mask_mt.system.formats import Format
from adv_mask_mt.system.storage import atomic_file
from adv_mask_mt.text.foreign_subwords import FOREIGN_SCHEMES
from adv_mask_mt.text.languages import base_language
from adv_mask_mt.text.pretokenizers import STYLES, normalize, split_words
from adv_mask_mt.text.reader import reporting_faults
from adv_mask_mt.text.subwords import SCHEMES, Subwords

CODEC_FILE = "tokenizer.json"
CODEC_FORMAT = Format("tokenizer", 1)
_SCHEMES = SCHEMES | FOREIGN_SCHEMES
_SECOND = "second."  # begins the name of a second subword model's file


@cache
def moses(style: str, lang: str) -> Any:
    from adv_mask_mt.text.moses import Moses  # sacremoses takes half a second to import

    # Stored tokenisers have tags such as pt_BR, for which Moses must go on using its default rules.
    return Moses(STYLES[style], base_language(lang) if "-" in lang else lang)


def pretokenize(line: str, style: str | None, lang: str, no_break_lang: str | None = None) -> str:
    """The words of ordinary or already tokenised text, in one of STYLES or, for None, plainly."""
    return moses(style, lang).words(line) if style else normalize(line, keep_no_break=lang == no_break_lang)


@dataclass(frozen=True)
class _Record:
    """The content of tokenizer.json."""

    source_lang: str
    target_lang: str
    pretokenizer: str | None
    subwords: str
    model_sha256: str
    no_break_lang: str | None = None
    second: tuple[str, str] | None = None  # a language, and the checksum of its own subword model

    def __post_init__(self) -> None:
        if self.pretokenizer not in (None, *STYLES) or self.subwords not in _SCHEMES:
            raise ValueError(f"the pre-tokeniser {self.pretokenizer!r} or the subwords {self.subwords!r} are unknown")


@dataclass(frozen=True)
class Codec:
    """A pre-tokeniser and a subword model, which both languages share."""

    source_lang: str
    target_lang: str
    style: str | None  # a key of pretokenizers.STYLES, or None for no pre-tokenisation
    subwords: Subwords
    no_break_lang: str | None = None  # the language whose no-break spaces are kept
    second: tuple[str, Subwords] | None = None  # a language that is split by a model of its own, as Marian's target is

    def encode_source(self, line: str) -> list[str]:
        """Split ordinary or already tokenised text into pieces. No piece is a control symbol or holds a line break."""
        subwords = self.second[1] if self.second and self.second[0] == self.source_lang else self.subwords
        return subwords.split(pretokenize(line, self.style, self.source_lang, self.no_break_lang))

    def decode_target(self, pieces: Sequence[str], tokenized: bool = False) -> str:
        """Join pieces into ordinary text or, if `tokenized`, into words as in the corpus's tokenised references."""
        split = split_words if self.target_lang == self.no_break_lang else str.split
        words = " ".join(split(self.subwords.join(pieces).replace("\0", "")))  # byte pieces can spell anything
        return moses(self.style, self.target_lang).detokenize(words) if self.style and not tokenized else words

    def save(self, folder: Path) -> None:
        """Write tokenizer.json and the subword model."""
        folder.mkdir(parents=True, exist_ok=True)
        checksum = _write_model(folder / self.subwords.file_name, self.subwords)
        names = {"source_lang": self.source_lang, "target_lang": self.target_lang, "pretokenizer": self.style}
        optional: dict[str, object] = {"no_break_lang": self.no_break_lang} if self.no_break_lang else {}
        if self.second:
            optional["second"] = (
                self.second[0],
                _write_model(folder / (_SECOND + self.subwords.file_name), self.second[1]),
            )
        fields = {**names, "subwords": self.subwords.name, "model_sha256": checksum, **optional}
        CODEC_FORMAT.write(folder / CODEC_FILE, fields)

    @classmethod
    def load(cls, folder: Path) -> "Codec":
        record = CODEC_FORMAT.read(folder / CODEC_FILE, _Record)
        scheme, second = _SCHEMES[record.subwords], None
        subwords = scheme(_read_model(folder / scheme.file_name, record.model_sha256))
        if record.second:
            second = record.second[0], scheme(_read_model(folder / (_SECOND + scheme.file_name), record.second[1]))
        return cls(record.source_lang, record.target_lang, record.pretokenizer, subwords, record.no_break_lang, second)


def _write_model(path: Path, subwords: Subwords) -> str:
    """Return its checksum."""
    with atomic_file(path) as file:
        file.write(subwords.model)
    return hashlib.sha256(subwords.model).hexdigest()


def _read_model(path: Path, checksum: str) -> bytes:
    with reporting_faults(lambda: str(path)):
        model = path.read_bytes()
    if hashlib.sha256(model).hexdigest() != checksum:
        raise InputError(f"{path}: damaged or replaced, its checksum is not the one in {CODEC_FILE}")
    return model
