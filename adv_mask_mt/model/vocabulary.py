"""All that stands between text and a model's indices."""

import shutil
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from adv_mask_mt.errors import InputError
from adv_mask_mt.model.dictionary import BOS, EOS, PAD, Dictionary, ordinary
from adv_mask_mt.model.pretrained import PRETRAINED_FILE, PRETRAINED_FORMAT, TRANSFORMERS_FOLDER, Pretrained
from adv_mask_mt.text.codec import CODEC_FILE, Codec

MASK = BOS  # translation never uses it, so the dictionary and the embedding keep their size
# What stands for a span that must come out as it went in. Each is the byte piece of a control character, which every
# sentencepiece dictionary has and text has no use for.
PLACEHOLDERS = tuple(f"<0x{byte:02X}>" for byte in (*range(0x01, 0x09), *range(0x0E, 0x16)))


@dataclass(frozen=True)
class Vocabulary:
    """The subwords and the dictionaries in a folder of prepared data, in a run or in an export."""

    folder: Path
    start: tuple[str, ...] = ()  # the symbols before each sentence
    never_masked: tuple[str, ...] = (MASK, PAD, EOS)

    @cached_property
    def codec(self) -> Codec | None:
        """None for data from `fairseq-preprocess`, which keeps no tokeniser."""
        return Codec.load(self.folder) if (self.folder / CODEC_FILE).exists() else None

    @cached_property
    def pretrained(self) -> Pretrained | None:
        """None unless it came from a model of transformers."""
        path = self.folder / PRETRAINED_FILE
        return PRETRAINED_FORMAT.read(path, Pretrained) if path.exists() else None

    def codec_for(self, source: str, target: str) -> Codec | None:
        """A model may translate in the other direction than the one that was prepared."""
        return self.codec and replace(self.codec, source_lang=source, target_lang=target)

    @property
    def languages(self) -> list[str]:
        """Those that have a dictionary."""
        return sorted(path.stem.removeprefix("dict.") for path in self.folder.glob(self.path("*").name))

    def path(self, language: str) -> Path:
        return self.folder / f"dict.{language}.txt"

    def dictionary(self, language: str) -> Dictionary:
        if language not in self.languages:
            raise InputError(f"{self.path(language)} is missing")
        return Dictionary.load(self.path(language))

    @cached_property
    def symbols(self) -> set[tuple[str, ...]]:
        """Those of each distinct dictionary. Weights fit any vocabulary that has the same, whatever its counts."""
        return {tuple(self.dictionary(language).symbols) for language in self.languages}

    @property
    def shared(self) -> bool:
        """Whether the languages have one dictionary."""
        return len(self.symbols) < 2

    def frame(self, pieces: Iterable[str]) -> list[str]:
        """A sentence as the model reads it."""
        return [*self.start, *pieces, EOS]

    def save(self, folder: Path, exported: Sequence[str] = ()) -> None:
        """Copy it to `folder`. For an export, `exported` names the model's languages, and no count is kept."""
        for language in exported or self.languages:
            dictionary = self.dictionary(language)
            (dictionary.without_counts() if exported else dictionary).save(Vocabulary(folder).path(language))
        if self.codec:
            self.codec.save(folder)
        if self.pretrained:
            shutil.copyfile(self.folder / PRETRAINED_FILE, folder / PRETRAINED_FILE)
            (folder / TRANSFORMERS_FOLDER).mkdir()
            for path in (self.folder / TRANSFORMERS_FOLDER).iterdir():
                if path.is_symlink() or not path.is_file():  # a link could bring any of the user's files into an export
                    raise InputError(f"{path} is not a plain file")
                shutil.copyfile(path, folder / TRANSFORMERS_FOLDER / path.name)


def never_generated(symbols: Sequence[str]) -> list[str]:
    """The mask symbol and the filler. Beam search could choose them, and fairseq would then drop `<s>` unseen."""
    return [MASK, *symbols[ordinary(symbols).stop :]]


def marks_beginnings(symbols: Sequence[str]) -> bool:
    """sentencepiece marks the pieces that begin a word with ▁, and subword-nmt those that do not end one with @@."""
    return sum(symbol.startswith("▁") for symbol in symbols) > sum(symbol.endswith("@@") for symbol in symbols)
