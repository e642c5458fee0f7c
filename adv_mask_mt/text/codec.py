"""Text to pieces and back, for one language pair."""

import hashlib
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path

from adv_mask_mt.errors import InputError
from adv_mask_mt.system.formats import Format
from adv_mask_mt.system.storage import atomic_file
from adv_mask_mt.text.languages import base_language
from adv_mask_mt.text.pretokenizers import STYLES, NoBreakPretokenizer, Pretokenizer, split_words
from adv_mask_mt.text.subwords import SCHEMES, Subwords

CODEC_FILE = "tokenizer.json"
CODEC_FORMAT = Format("tokenizer", 1)


@cache
def pretokenizer(style: str | None, lang: str, no_break_lang: str | None = None) -> Pretokenizer:
    """The pre-tokeniser of one of STYLES, or for None a plain one, which keeps no-break spaces in `no_break_lang`."""
    if style is None:
        return NoBreakPretokenizer() if lang == no_break_lang else Pretokenizer()
    from adv_mask_mt.text.moses import Moses  # sacremoses takes half a second to import

    # Stored tokenisers have tags such as pt_BR, for which Moses must go on using its default rules.
    return Moses(STYLES[style], base_language(lang) if "-" in lang else lang)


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
        return self.subwords.split(pretokenizer(self.style, self.source_lang, self.no_break_lang).words(line))

    def decode_target(self, pieces: Sequence[str], tokenized: bool = False) -> str:
        """Join pieces into ordinary text or, if `tokenized`, into words as in the corpus's tokenised references."""
        split = split_words if self.target_lang == self.no_break_lang else str.split
        words = " ".join(split(self.subwords.join(pieces).replace("\0", "")))  # byte pieces can spell anything
        return words if tokenized else pretokenizer(self.style, self.target_lang).detokenize(words)

    def save(self, folder: Path) -> None:
        """Write tokenizer.json and the subword model."""
        folder.mkdir(parents=True, exist_ok=True)
        with atomic_file(folder / self.subwords.file_name) as file:
            file.write(self.subwords.model)
        checksum = hashlib.sha256(self.subwords.model).hexdigest()
        record = _Record(
            self.source_lang, self.target_lang, self.style, self.subwords.name, checksum, self.no_break_lang
        )
        fields = asdict(record)
        if not self.no_break_lang:
            del fields["no_break_lang"]
        CODEC_FORMAT.write(folder / CODEC_FILE, fields)

    @classmethod
    def load(cls, folder: Path) -> "Codec":
        record = CODEC_FORMAT.read(folder / CODEC_FILE, _Record)
        scheme = SCHEMES[record.subwords]
        model_path = folder / scheme.file_name
        try:
            model = model_path.read_bytes()
        except OSError as error:
            raise InputError(f"{model_path}: {error.strerror}") from error
        if hashlib.sha256(model).hexdigest() != record.model_sha256:
            raise InputError(f"{model_path}: damaged or replaced, its checksum is not the one in {CODEC_FILE}")
        languages = record.source_lang, record.target_lang
        return cls(*languages, record.pretokenizer, scheme(model), record.no_break_lang)
