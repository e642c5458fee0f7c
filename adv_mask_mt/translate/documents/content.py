"""What the reader of a format is given, and what it gives back: passages of text with codes, and a way to save them."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from adv_mask_mt.errors import InputError
from adv_mask_mt.text.languages import base_language, is_language_tag

STAND_IN = "\ufffc"  # what a code looks like in a segment
UNWRITABLE = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")  # XML has no way to hold these

Role = Literal["open", "close", "word", "picture", "mark", "break", "wall"]


@dataclass(frozen=True, eq=False)
class Code:
    """Anything in a passage that is not text to translate. Only its format knows what `value` is.

    | Role | Such as | In the translation |
    |---|---|---|
    | open, close | bold, a link | They enclose the matching words. Two with the same `name` make a pair |
    | word | a field, a formula | It has its place in the sentence |
    | picture | an icon | A word, unless it stands before or after all the text |
    | mark | a footnote's number | It follows the matching word |
    | break | a line break | It is as far into the sentence as it was, or else it ends the sentence |
    | wall | a tab | It ends the sentence |
    """

    role: Role
    value: Any
    name: str = ""
    series: str = ""  # the codes of a series keep their order
    sealed: bool = False  # no other code may move into this one's pair
    shown: str = STAND_IN

    @property
    def width(self) -> int:
        """The number of characters that stand for it in a plain text."""
        return int(self.role in ("word", "picture"))


Content = list[str | Code]


class Passage(NamedTuple):
    """A paragraph, a cue, a cell or a message. `place` tells a user where to find it."""

    place: str
    content: Content
    wrapped: bool = False  # whether lines are broken just to fit, as in subtitles


class Parsed(NamedTuple):
    """`save` takes new content for each passage, and gives the file. Unchanged content equals the passage's own."""

    passages: Sequence[Passage]
    save: Callable[[Sequence[Content]], bytes]
    kept: Sequence[Passage] = ()  # text that has to stay untranslated. `save` may add to it.


@dataclass(frozen=True)
class Limits:
    size: int = 512 << 20  # bytes, as given and also unpacked
    markup: int = 64 << 20  # bytes of text and XML, which take many times as much memory
    tags: int = 2_000_000  # elements of XML or HTML, and lines
    characters: int = 20_000_000  # to translate


@dataclass(frozen=True)
class Source:
    name: str
    data: bytes
    languages: tuple[str, str]
    encoding: str | None = None
    limits: Limits = Limits()

    def check_markup(self, size: int, tags: int) -> None:
        for amount, most, unit in (
            (size, self.limits.markup, "bytes of text"),
            (tags, self.limits.tags, "tags and lines"),
        ):
            if amount > most:
                raise InputError(f"{self.name}: holds more than the limit of {most:,} {unit}")

    def check_text(self, texts: Iterable[str]) -> None:
        if sum(len(text.strip()) for text in texts) > self.limits.characters:
            raise InputError(f"{self.name}: has more text than the limit of {self.limits.characters:,} characters")

    def check_target(self, declared: str | None) -> None:
        """Refuse a bilingual file that is meant for another language than the model's target."""
        tags = (declared or "", self.languages[1])
        if all(map(is_language_tag, tags)) and len(set(map(base_language, tags))) > 1:
            raise InputError(f"{self.name}: is for translations into {tags[0]}, but the model writes {tags[1]}")


def count_tags(data: bytes) -> int:
    return data.count(b"<") - data.count(b"</") + max(data.count(b"\n"), data.count(b"\r"))


def written(content: Iterable[str | Code], escape: Callable[[str], str] = str) -> str:
    """The content of a format whose codes are strings."""
    return "".join(escape(item) if isinstance(item, str) else str(item.value) for item in content)
