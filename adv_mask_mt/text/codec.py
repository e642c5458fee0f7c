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
from adv_mask_mt.text.languages import base_language
from adv_mask_mt.text.pretokenizers import STYLES, normalize, split_words
from adv_mask_mt.text.reader import reporting_faults
from adv_mask_mt.text.subwords import SCHEMES, Subwords

CODEC_FILE = "tokenizer.json"
CODEC_FORMAT = Format("tokenizer", 1)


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

    def __post_init__(self) -> None:
        if self.pretokenizer not in (None, *STYLES) or self.subwords not in SCHEMES:
            raise ValueError(f"the pre-tokeniser {self.pretokenizer!r} or the subwords {self.subwords!r} are unknown")


@dataclass(frozen=True)
class Codec:
    """A pre-tokeniser and a subword model, which both languages share."""

    source_lang: str
    target_lang: str
    style: str | None  # a key of pretokenizers.STYLES, or None for no pre-tokenisation
    subwords: Subwords
    no_break_lang: str | None = None  # the language whose no-break spaces are kept

    def encode_source(self, line: str) -> list[str]:
        """Split ordinary or already tokenised text into pieces. No piece is a control symbol or holds a line break."""
        return self.subwords.split(pretokenize(line, self.style, self.source_lang, self.no_break_lang))

    def decode_target(self, pieces: Sequence[str], tokenized: bool = False) -> str:
        """Join pieces into ordinary text or, if `tokenized`, into words as in the corpus's tokenised references."""
        split = split_words if self.target_lang == self.no_break_lang else str.split
        words = " ".join(split(self.subwords.join(pieces).replace("\0", "")))  # byte pieces can spell anything
        return moses(self.style, self.target_lang).detokenize(words) if self.style and not tokenized else words

    def save(self, folder: Path) -> None:
        """Write tokenizer.json and the subword model."""
        folder.mkdir(parents=True, exist_ok=True)
        with atomic_file(folder / self.subwords.file_name) as file:
            file.write(self.subwords.model)
        checksum = hashlib.sha256(self.subwords.model).hexdigest()
        names = {"source_lang": self.source_lang, "target_lang": self.target_lang, "pretokenizer": self.style}
        optional = {"no_break_lang": self.no_break_lang} if self.no_break_lang else {}
        fields = {**names, "subwords": self.subwords.name, "model_sha256": checksum, **optional}
        CODEC_FORMAT.write(folder / CODEC_FILE, fields)

    @classmethod
    def load(cls, folder: Path) -> "Codec":
        record = CODEC_FORMAT.read(folder / CODEC_FILE, _Record)
        scheme = SCHEMES[record.subwords]
        model_path = folder / scheme.file_name
        with reporting_faults(lambda: str(model_path)):
            model = model_path.read_bytes()
        if hashlib.sha256(model).hexdigest() != record.model_sha256:
            raise InputError(f"{model_path}: damaged or replaced, its checksum is not the one in {CODEC_FILE}")
        return cls(record.source_lang, record.target_lang, record.pretokenizer, scheme(model), record.no_break_lang)
