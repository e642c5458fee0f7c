"""What the reader of a format is given, and what it gives back: passages of text with codes, and a way to save them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from adv_mask_mt.errors import InputError
from adv_mask_mt.text.languages import base_language, is_language_tag

STAND_IN = "\ufffc"  # what a code looks like in a segment

Role = Literal["open", "close", "word", "mark", "break", "wall"]


@dataclass(frozen=True, eq=False)
class Code:
    """Anything in a passage that is not text to translate. Only its format knows what `value` is.

    | Role | Such as | In the translation |
    |---|---|---|
    | open, close | bold, a link | They enclose the matching words. Two with the same `name` make a pair |
    | word | a field, a formula | It has its place in the sentence |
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


@dataclass(frozen=True)
class Limits:
    size: int = 512 << 20  # bytes, as given and also unpacked
    markup: int = 64 << 20  # bytes of text and XML, which take many times as much memory
    characters: int = 20_000_000  # to translate


@dataclass(frozen=True)
class Source:
    name: str
    data: bytes
    languages: tuple[str, str]
    encoding: str | None = None
    limits: Limits = Limits()

    def check_target(self, declared: str | None) -> None:
        """Refuse a bilingual file that is meant for another language than the model's target."""
        tags = (declared or "", self.languages[1])
        if all(map(is_language_tag, tags)) and len(set(map(base_language, tags))) > 1:
            raise InputError(f"{self.name}: is for translations into {tags[0]}, but the model writes {tags[1]}")


def written(content: Iterable[str | Code], escape: Callable[[str], str] = str) -> str:
    """The content of a format whose codes are strings."""
    return "".join(escape(item) if isinstance(item, str) else str(item.value) for item in content)
