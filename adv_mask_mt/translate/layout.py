"""What stands around a sentence and never reaches the model: indents, list marks, enclosing quotation marks, markup."""

import re
from typing import NamedTuple

import regex

from adv_mask_mt.translate.marking import MARKERS, Marked

CELL_GAP = re.compile(r"(\t\s*)")
LETTER = regex.compile(r"\p{L}")

_QUOTES, _SINGLE_QUOTES = '"„“”«»‹›', "'‚‘’"
QUOTE, BRACKET = re.compile(f"[{_QUOTES}「」『』]"), re.compile("[()（）]")
_BRACKETS = dict(zip(")]）】」』》〉", "([（【「『《〈", strict=True))
_PAIRED = re.escape(_QUOTES + "".join(_BRACKETS) + "".join(_BRACKETS.values()))
_LIST_MARK = (
    r"[>•‣◦⁃・※\p{So}\p{No}→⇒]|(?:[-–—―*+#·=~|§]+|\[[ xX]\]|\(?(?:\d{1,3}(?:\.\d{1,3})*|[ivx]{2,4}|[IVX]{2,4})[.)।]"
    r"|\(?\p{L}\))(?=\s)|[—―…]|\.{3}|[-–‐](?=[\p{L}¿¡…])"
    r"|(?:\p{LC}\.|\d\d?(?:\.\d\d?){2,})(?=\s+\p{Lu}(?!\.)|\s*$)"
    r"|（?\d{1,3}[）、]|\d{1,3}[.．](?=\p{Lo}|\p{Lu}\p{Ll})"
)
_LEADING = regex.compile(rf"\s+|{_LIST_MARK}|[*_]+(?=\w)|[{_PAIRED}{MARKERS}]")
_TRAILING = regex.compile(rf"(?r)\s+|(?<=\s)[-–—*#=~|]+|[*_]+|[{_PAIRED}{MARKERS}]")
_IN_A_WORD = r"(?<=[\p{LC}\d])[*_][\p{LC}\d]"  # as in 3*4
_HAS_PARTNER = regex.compile(f"[{_PAIRED}{MARKERS}]|(?!{_IN_A_WORD})[*_]+")


class Framed(NamedTuple):
    before: str
    text: str
    after: str


def unframe(sentence: str, marked: Marked) -> Framed:
    """Take the layout off a sentence. A bracket, a quotation mark or a tag stays if its partner does."""
    start, end = 0, len(sentence)
    while (found := _LEADING.match(sentence, start)) and not _is_word(found[0], marked):
        start = found.end()
    while (found := _TRAILING.match(sentence, start, end)) and not _is_word(found[0], marked):
        end = found.start()
    pairs = find_pairs(sentence, marked)
    while parted := [(first, last) for first, last in pairs if (start <= first < end) != (start <= last - 1 < end)]:
        start, end = min(start, *(first for first, _ in parted)), max(end, *(last for _, last in parted))
    if end - start > 2 and sentence[start] in _SINGLE_QUOTES and sentence[end - 1] in _SINGLE_QUOTES:
        inner = sentence[start + 1 : end - 1]  # many languages write these as letters, so ask for more
        if not inner[-1].isalnum():
            start, end = start + 1, end - 1
    return Framed(sentence[:start], sentence[start:end], sentence[end:].rstrip())


def _is_word(text: str, marked: Marked) -> bool:
    return text[0] >= MARKERS[0] and not marked.is_markup(text[0])


def find_pairs(sentence: str, marked: Marked) -> list[tuple[int, int]]:
    """The start and the end of each pair of brackets, quotation marks, asterisks or tags."""
    waiting: dict[str, list[int]] = {}
    pairs = []
    for found in _HAS_PARTNER.finditer(sentence):
        sign = '"' if found[0] in _QUOTES else found[0]
        opening = sign if sign[0] in '"*_' else _BRACKETS.get(sign) or marked.partners.get(sign, "")
        if waiting.get(opening):
            pairs.append((waiting[opening].pop(), found.end()))
        else:
            waiting.setdefault(sign, []).append(found.start())
    return pairs
