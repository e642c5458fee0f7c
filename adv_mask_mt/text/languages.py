"""Language tags, such as de, deu, de-CH and pt_BR, and the languages' names. langcodes is imported on first use."""

from functools import lru_cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from langcodes import Language

_PLACEHOLDERS = ("src", "tgt", "trg")  # valid codes of small languages, but people mean "source" and "target"


def language_name(tag: str) -> str:
    """The English name, such as "German (Switzerland)" for de-CH, or the tag itself if it is unknown."""
    language = _parse(tag)
    name = language.display_name() if language else tag
    return tag if name.startswith("Unknown language") else name


def base_language(tag: str) -> str:
    """The shortest code of the language alone: de for de-CH and deu, zh for cmn. If unknown, the first part."""
    language = _parse(tag)
    return str(language.prefer_macrolanguage().language) if language else tag.replace("_", "-").split("-")[0].lower()


@lru_cache(maxsize=1024)
def _parse(tag: str) -> "Language | None":
    from langcodes import Language

    try:
        language = Language.get(tag)
    except ValueError:
        return None
    return language if language.language and language.is_valid() and tag.lower() not in _PLACEHOLDERS else None
