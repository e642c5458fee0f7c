"""What a model's training text shows about its languages, and how far to trust the model. It quotes no text."""

import base64
import hashlib
from collections.abc import Collection, Iterator
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Annotated

from pydantic import Field

from adv_mask_mt.system.formats import Format
from adv_mask_mt.text.numerals import NumberForm

PROFILE_FILE, PROFILE_FORMAT = "profile.json", Format("profile", 1)

Weight = Annotated[float, Field(ge=-1000, le=1000)]


@dataclass(frozen=True)
class WordFilter:
    """A Bloom filter. It cannot list its words, and it also answers yes for about one other word in a thousand."""

    bits: Annotated[str, Field(pattern=r"^(?:[A-Za-z0-9+/]{4})+$")]  # in base 64

    @classmethod
    def of(cls, words: Collection[str]) -> "WordFilter":
        bits = bytearray(3 * (2 * len(words) // 3 + 8))
        for word in words:
            for place in _places(word, len(bits)):
                bits[place // 8] |= 1 << place % 8
        return cls(base64.b64encode(bits).decode())

    @cached_property
    def _bytes(self) -> bytes:
        return base64.b64decode(self.bits)

    def __contains__(self, word: str) -> bool:
        return all(self._bytes[place // 8] >> place % 8 & 1 for place in _places(word, len(self._bytes)))


def _places(word: str, size: int) -> Iterator[int]:
    digest = hashlib.blake2s(word.casefold().encode(errors="replace"), digest_size=24).digest()
    return (int.from_bytes(digest[start : start + 4], "little") % (8 * size) for start in range(0, 24, 4))


@dataclass(frozen=True)
class Profile:
    """The content of profile.json, in a run or an export. The defaults serve a model that has none."""

    placeholders: bool = False  # whether the model was taught to copy `vocabulary.PLACEHOLDERS`
    # The source words that it learnt to translate, in a filter for each text that it was trained on. A word that
    # stands in only one sentence is in none, and nor is a name that the translations copy. A filter also holds the
    # phrases whose number is put in words, and the target words that are said twice.
    words: tuple[WordFilter, ...] = ()
    complete: bool = False  # whether the model has learnt no further words, as one that started from an import has
    untrained: str = ""  # the characters that have a subword and are in no pair, as those of monolingual text may be
    apostrophe: Annotated[str, Field(max_length=1)] = ""  # the form that nearly all have in the source text, if any
    capitalises_nouns: bool = False  # whether the source language does, as German does
    opens_with_names: bool = True  # whether a rare word that opens a source sentence is often a name
    inflects_names: bool = False  # whether the target language adds endings to names
    script: str = ""  # of the target language, as the names of Unicode's letters begin: LATIN
    two_scripts: bool = False  # whether the source language is written in another
    numbers: tuple[NumberForm, NumberForm] = field(default_factory=lambda: (NumberForm(), NumberForm()))
    adds_end_marks: bool = False  # whether the source language does without them, and the target does not
    length_ratio: Annotated[float, Field(gt=0, le=1000)] = 1.0  # of a translation to its source, in subwords
    calibration: Annotated[tuple[Weight, ...], Field(min_length=5, max_length=5)] | None = None  # of `confidence`
    calibrated_at: str = ""  # `RunFolder.ending` of that time

    @property
    def tells_names(self) -> bool:
        """Whether a capitalised word that is in no filter can be taken for a name."""
        return self.complete and not self.capitalises_nouns

    @classmethod
    def load(cls, folder: Path) -> "Profile | None":
        path = folder / PROFILE_FILE
        return PROFILE_FORMAT.read(path, cls) if path.exists() else None

    def save(self, folder: Path) -> None:
        PROFILE_FORMAT.write(folder / PROFILE_FILE, asdict(self))
