"""Text to pieces and back, for one language pair."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from adv_mask_mt.errors import InputError
from adv_mask_mt.system.storage import Format, atomic_file
from adv_mask_mt.text.pretokenizers import STYLES, Pretokenizer
from adv_mask_mt.text.subwords import SCHEMES, Subwords

CODEC_FILE = "tokenizer.json"
CODEC_FORMAT = Format("tokenizer", 1)


@cache
def pretokenizer(style: str | None, lang: str) -> Pretokenizer:
    """The pre-tokeniser of one of STYLES, or the plain one for None."""
    if style is None:
        return Pretokenizer()
    from adv_mask_mt.text.moses import Moses  # sacremoses takes half a second to import

    return Moses(STYLES[style], lang)


@dataclass(frozen=True)
class Codec:
    """Everything between a user's text and a model's dictionary. Both languages share the subword model."""

    source_lang: str
    target_lang: str
    style: str | None  # a key of pretokenizers.STYLES, or None for no pre-tokenisation
    subwords: Subwords

    def encode_source(self, line: str) -> list[str]:
        """Pieces of ordinary or already tokenised text. None is a control symbol or holds white space."""
        return self.subwords.split(pretokenizer(self.style, self.source_lang).words(line))

    def decode_target(self, pieces: Sequence[str], tokenized: bool = False) -> str:
        """One line of ordinary text or, if `tokenized`, of words as in the corpus's tokenised references."""
        words = " ".join(self.subwords.join(pieces).replace("\0", "").split())  # byte pieces can spell anything
        return words if tokenized else pretokenizer(self.style, self.target_lang).detokenize(words)

    def save(self, folder: Path) -> None:
        """Write all that `load` needs."""
        folder.mkdir(parents=True, exist_ok=True)
        with atomic_file(folder / self.subwords.file_name) as file:
            file.write(self.subwords.model)
        fields = {
            "source_lang": self.source_lang,
            "target_lang": self.target_lang,
            "pretokenizer": self.style,
            "subwords": self.subwords.name,
            "model_sha256": hashlib.sha256(self.subwords.model).hexdigest(),
        }
        CODEC_FORMAT.write(folder / CODEC_FILE, fields)

    @classmethod
    def load(cls, folder: Path) -> "Codec":
        path = folder / CODEC_FILE
        fields = CODEC_FORMAT.read(path)
        try:
            source_lang, target_lang, style = fields["source_lang"], fields["target_lang"], fields["pretokenizer"]
            scheme, checksum = SCHEMES[fields["subwords"]], fields["model_sha256"]
            if style is not None and style not in STYLES:
                raise KeyError(style)
        except (KeyError, TypeError) as error:
            raise InputError(f"{path}: damaged, {error} is missing or unknown") from error
        model_path = folder / scheme.file_name
        try:
            model = model_path.read_bytes()
        except OSError as error:
            raise InputError(f"{model_path}: {error.strerror}") from error
        if hashlib.sha256(model).hexdigest() != checksum:
            raise InputError(f"{model_path}: damaged or replaced, its checksum is not the one in {CODEC_FILE}")
        return cls(source_lang, target_lang, style, scheme(model))
