"""Language codes as LibreTranslate's clients spell them."""

from typing import NamedTuple

from langcodes import Language

from adv_mask_mt.errors import InputError
from adv_mask_mt.text.languages import base_language, is_language_tag

_OLD_CODES = {"zt": "zh-Hant", "pb": "pt-BR"}  # LibreTranslate's own, which its older clients send


class _Meaning(NamedTuple):
    language: str
    script: str | None = None
    region: str | None = None
    variety: str | None = None


def _meaning(tag: str) -> _Meaning:
    """A region implies its usual script: zh-TW is written in zh-Hant."""
    tag = _OLD_CODES.get(tag.lower(), tag)
    if not is_language_tag(tag):
        return _Meaning(base_language(tag), variety=tag.lower().replace("_", "-").partition("-")[2] or None)
    parsed = Language.get(tag).prefer_macrolanguage()
    region = None if parsed.territory == "XX" else parsed.territory  # mBART's sign for no region
    script = parsed.maximize().script if region else parsed.script
    return _Meaning(base_language(tag), script, region, "-".join(parsed.variants or ()) or parsed.private)


def _means(asked: str, code: str, other: str) -> bool:
    """True if `asked` agrees with `code` in all that both state. `other` is the pair's other language."""
    theirs, ours = _meaning(asked), _meaning(code)
    agrees = all(a is None or b is None or a == b for a, b in zip(theirs, ours, strict=True))
    return theirs == ours or (agrees and theirs != _meaning(other))


def check_pair(asked: tuple[str, str], source: str, target: str) -> None:
    source_fits = asked[0].lower() == "auto" or _means(asked[0], source, target)
    if not (source_fits and _means(asked[1], target, source)):
        raise InputError(f"{asked[0]!a} to {asked[1]!a} is not supported: this server translates {source} to {target}")


def client_codes(source: str, target: str) -> tuple[str, str]:
    """LibreTranslate's codes for a pair, or the model's own where those would not tell the two apart."""
    first, second = _client_code(source), _client_code(target)
    usable = first != second and _means(first, source, target) and _means(second, target, source)
    return (first, second) if usable else (source, target)


def _client_code(tag: str) -> str:
    """LibreTranslate names a script only for Chinese, and a region only for Brazil."""
    meaning = _meaning(tag)
    if meaning.language == "zh" and meaning.script:
        return f"zh-{meaning.script}"
    if (meaning.language, meaning.region) == ("pt", "BR"):
        return "pt-BR"
    return "tl" if meaning.language == "fil" else meaning.language
