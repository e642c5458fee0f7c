"""A folder of fairseq's binary data, from `prepare`, `back-translate` or `fairseq-preprocess`."""

import re
import struct
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from adv_mask_mt.errors import InputError
from adv_mask_mt.model.dictionary import Dictionary
from adv_mask_mt.model.vocabulary import Vocabulary
from adv_mask_mt.system.formats import Format, hash_files

MANIFEST_FILE, DATA_FORMAT = "manifest.json", Format("data", 1)
LANGUAGE = re.compile(r"\w+(-\w+)*")  # it becomes a part of flags and of file names
MAX_PIECES = 1023  # with the end of sentence, the 1,024 positions of fairseq's Transformer
MONO = "mono"  # the name of the monolingual text, beside those of the splits

Text = Any  # one of fairseq's indexed datasets: a tensor for each sentence, and their `sizes`
Languages = tuple[str, str]


@dataclass(frozen=True)
class Manifest:
    """The fields of manifest.json that later commands rely on. The rest of the file is a report for the user."""

    source_lang: str
    target_lang: str

    def __post_init__(self) -> None:
        if not (LANGUAGE.fullmatch(self.source_lang) and LANGUAGE.fullmatch(self.target_lang)):
            raise ValueError("a language is not a tag such as de or pt_BR")


@dataclass(frozen=True)
class DataBin:
    """Only reading its text imports fairseq, which takes seconds and knows more kinds of file than we write."""

    folder: Path

    @classmethod
    def open(cls, folder: Path) -> "DataBin":
        """Refuse a folder that holds no data, or data of a newer format."""
        if not (data := cls(folder)).vocabulary.languages:
            raise InputError(
                f"{folder} holds no prepared data. Make it with `adv-mask-mt prepare` or `fairseq-preprocess`."
            )
        data.manifest()
        return data

    def __str__(self) -> str:
        return str(self.folder)

    def __reduce__(self) -> tuple[Any, ...]:
        return DataBin, (self.folder,)  # without what it has cached

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self.folder)

    def manifest(self) -> Manifest | None:
        """None if there is none, as after `fairseq-preprocess`. A damaged or newer one is refused."""
        path = self.folder / MANIFEST_FILE
        return DATA_FORMAT.read(path, Manifest) if path.exists() else None

    def fingerprint(self) -> dict[str, str]:
        """Hash each file that training reads, so that data which has only moved is still the same data."""
        patterns = ("dict.*", "train*.bin", "valid*.bin", f"{MONO}.*.bin")
        return {path.name: hash_files([path]) for path in sorted(self._files(*patterns))}

    def direction(self) -> Languages:
        """The source and the target language, from the manifest or as fairseq finds them."""
        if manifest := self.manifest():
            return manifest.source_lang, manifest.target_lang
        from fairseq.data.data_utils import infer_language_pair

        source, target = infer_language_pair(str(self.folder))
        if not source:
            raise InputError(f"{self} holds no pairs")
        return source, target

    def holds(self, split: str, language: str = "*") -> bool:
        """Whether it has this split, or the monolingual text MONO."""
        return any(self._files(f"{split}.{language}.idx", f"{split}.*.{language}.idx"))

    def pairs(self, split: str, languages: Languages, either_way: bool = True) -> tuple[Text, Text]:
        """The text in each of the two languages. Without `either_way`, it must have been written in that direction."""
        for direction in (languages, languages[::-1])[: 1 + either_way]:
            source, target = (self._read(self._prefix(split, direction, language)) for language in languages)
            if source and target:
                return source, target
        raise InputError(f"{self} has no {split} pairs from {' to '.join(languages)}")

    def monolingual(self, language: str) -> Text | None:
        return self._read(self._prefix(MONO, None, language))

    def monolingual_file(self, language: str) -> Path:
        return Path(f"{self._prefix(MONO, None, language)}.bin")

    def training_shards(self, language: str) -> list[Text]:
        """`fairseq-preprocess` may write train1, train2 and so on beside train."""
        shards = {path: self._read(path.with_suffix("")) for path in sorted(self._files(f"train*.{language}.idx"))}
        for path, text in shards.items():
            if text is None:
                raise InputError(f"{path.with_suffix('.bin')} is missing or damaged")
        return list(shards.values())

    def count_pairs(self) -> dict[str, int]:
        """The sizes of the training and the validation set."""
        sides = {split: path.with_suffix("") for split in ("train", "valid") for path in self._files(f"{split}.*.idx")}
        return {split: len(self._read(prefix) or ()) for split, prefix in sides.items()}

    def write(
        self,
        split: str,
        direction: Languages | None,
        language: str,
        blocks: Iterable[NDArray[Any]],
        sizes: NDArray[Any],
    ) -> None:
        """Write one language of a split. `blocks`, at least one, hold its sentences end to end, as `stored` gives them.

        Monolingual text has no direction.
        """
        prefix = self._prefix(split, direction, language)
        with Path(f"{prefix}.bin").open("wb") as file:
            for block in blocks:
                file.write(block.tobytes())
                width = block.itemsize
        offsets = (np.cumsum(sizes, dtype=np.int64) - sizes) * width
        with Path(f"{prefix}.idx").open("wb") as file:
            file.write(b"MMIDIDX\0\0" + struct.pack("<QBQ", 1, {2: 8, 4: 9}[width], len(sizes)))  # version, type, size
            file.write(sizes.astype("<i4").tobytes())
            file.write(offsets.astype("<i8").tobytes())

    def _files(self, *patterns: str) -> list[Path]:
        return [path for pattern in patterns for path in self.folder.glob(pattern)]

    def _prefix(self, split: str, direction: Languages | None, language: str) -> Path:
        return self.folder / (f"{split}.{'-'.join(direction)}.{language}" if direction else f"{split}.{language}")

    def _read(self, prefix: Path) -> Text | None:
        """Any `--dataset-impl` of `fairseq-preprocess`. `prefix` ends in the language."""
        from fairseq import data

        kind = data.indexed_dataset.infer_dataset_impl(str(prefix))
        kind = "lazy" if kind == "cached" else kind  # the same files; "cached" reads only what it was told to prefetch
        dictionary = data.Dictionary.load(str(self.vocabulary.path(prefix.suffix[1:]))) if kind == "raw" else None
        try:
            text = data.indexed_dataset.make_dataset(str(prefix), kind, fix_lua_indexing=True, dictionary=dictionary)
        except (ValueError, struct.error) as error:
            raise InputError(f"{prefix}.idx or {prefix}.bin is damaged: {error}") from error
        if kind == "mmap" and text is not None:  # or `sizes` would crash the process once `text` is collected
            text._index._sizes = text.sizes.copy()
        return text


def stored(pieces: Iterable[str], dictionary: Dictionary) -> NDArray[np.unsignedinteger]:
    """The indices of `pieces`, in the type that fairseq stores for a dictionary of this size."""
    return np.array(dictionary.indices(pieces), dtype="<u2" if len(dictionary) < 65500 else "<u4")


def joined(pieces: str) -> str:
    """The words in a line of sentencepiece's or subword-nmt's pieces, for data that keeps no tokeniser."""
    from fairseq.data.data_utils import post_process

    return post_process(pieces, "sentencepiece" if "▁" in pieces else "subword_nmt")
