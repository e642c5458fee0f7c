"""Language tags, such as de, deu, de-CH and pt_BR, and the languages' names. langcodes is imported on first use."""

from contextlib import suppress
from enum import IntEnum
from functools import lru_cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from langcodes import Language

_PLACEHOLDERS = ("src", "tgt", "trg")  # valid codes of small languages, but people mean "source" and "target"
_REPLACED = ("bh", "in", "iw", "ji", "jw", "mo", "sh", "tl", "tw")  # the only two-letter codes that give way to another


class Match(IntEnum):
    NONE = 0
    RELATED = 1  # the same language, but only one of the two says which script or region
    EXACT = 2


@lru_cache(maxsize=1024)
def language_name(tag: str) -> str:
    """The English name, such as "German (Switzerland)" for de-CH, or the tag itself if it is unknown."""
    language = _parse(tag)
    if language and language.territory == "XX":  # mBART's sign for no region
        language = _parse(str(language.language))
    name = language.display_name() if language else tag
    return tag if name.startswith("Unknown language") else name


def base_language(tag: str) -> str:
    """The shortest code of the language alone: de for de-CH and deu, zh for cmn. If unknown, the first part."""
    if len(tag) == 2 and tag.isalpha() and tag.lower() not in _REPLACED:  # spares `translate` importing langcodes
        return tag.lower()
    language = _parse(tag)
    return str(language.prefer_macrolanguage().language) if language else tag.replace("_", "-").split("-")[0].lower()


def usual_script(tag: str) -> str:
    """The English name of the script in which a language is written, such as Cyrillic. Latin if that is unknown."""
    language = _parse(tag)
    return (language and language.maximize().script_name()) or "Latin"


def is_language_tag(text: str) -> bool:
    return _parse(text) is not None


def match_language(first: str, second: str) -> Match:
    """How well two languages agree. Each is a tag or a name, in any letter case."""
    if first.casefold() in (second.casefold(), language_name(second).casefold()):
        return Match.EXACT
    one, other = _find(first), _find(second)
    if not one or not other or one.prefer_macrolanguage().language != other.prefer_macrolanguage().language:
        return Match.NONE
    details = [(one.script, other.script), (one.territory, other.territory)]
    if all(mine == theirs for mine, theirs in details):
        return Match.EXACT
    return Match.NONE if any(mine and theirs and mine != theirs for mine, theirs in details) else Match.RELATED


@lru_cache(maxsize=1024)
def _find(name: str) -> "Language | None":
    """The language with this tag or name. langcodes ignores words after a name, but "English notes" is none."""
    from langcodes import find

    def lookup(text: str) -> "Language | None":
        for names_in in ("en", None):  # None: the names in all languages
            with suppress(LookupError):
                return find(text, names_in)
        return None

    if tagged := _parse(name.replace(" ", "-")):
        return tagged
    language = lookup(name) if name[-1:].isalpha() else None
    return language if language and language != lookup(name.rpartition(" ")[0]) else None


@lru_cache(maxsize=1024)
def _parse(tag: str) -> "Language | None":
    from langcodes import Language

    try:
        language = Language.get(tag)
    except ValueError:
        return None
    return language if language.language and language.is_valid() and tag.lower() not in _PLACEHOLDERS else None
