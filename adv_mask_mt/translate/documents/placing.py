"""Codes at their places in a plain text, and mending those places so that any translation gives a valid document."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import regex

from adv_mask_mt.text.spacing import UNSPACED
from adv_mask_mt.translate.documents.content import Code

_LETTER = rf"[[\p{{L}}\p{{M}}]--{UNSPACED}]"
_IN_A_WORD = regex.compile(rf"(?V1)(?<={_LETTER})(?!(?<=\p{{Ll}})\p{{Lu}}){_LETTER}+")  # but not "PriceAmount"
_WORD_BEFORE = regex.compile(rf"(?V1r){_LETTER}*")
_NEXT_WORD = regex.compile(r"\W*?([\w\ufffc]+)")
_LAST_WORD = regex.compile(r"(?r)([\w\ufffc]+)\W*?")

Partners = Mapping[Code, Code]  # both ways


class Placed(NamedTuple):
    at: int
    code: Code
    width: int = 0  # of what stands for the code in the text


def snapped(text: str, codes: Sequence[Placed]) -> list[Placed]:
    """Move codes out of words, and each pair up to the words that it encloses. Their order stays."""
    closing = {each.at for each in codes if each.code.role == "close"}
    result, least = [], 0
    for at, code, width in codes:
        if not width:
            if rest := _IN_A_WORD.match(text, at):
                opens = code.role == "open" and at not in closing
                at = _WORD_BEFORE.match(text, 0, at).start() if opens else rest.end()
            elif code.role == "open":
                at += text[at : at + 1].isspace()
            elif code.role == "close":
                at -= text[at - 1 : at].isspace()
        result.append(Placed(max(at, least), code, width))
        least = max(at, least) + width
    return result


def in_valid_order(codes: Sequence[Placed], source: Sequence[Code], partners: Partners) -> list[Placed]:
    """Pairs may change places with their siblings, and lone codes may go anywhere but past others of their series.

    Where that is not so, the codes at fault take the same places in the source's order.
    """
    found = [each.code for each in codes]
    nesting = [code for code in source if code.role in ("open", "close")]
    is_sound = all(code in partners for code in nesting) and _parents(found, partners) == _parents(source, partners)
    if any(code.sealed and code not in partners for code in nesting):  # there is no other way to keep out of it
        nesting = list(source)
    series: dict[str, list[Code]] = defaultdict(list)
    for code in source:
        if code.series:
            series[code.series].append(code)
    for group in [*series.values(), *([] if is_sound else [nesting])]:
        members, in_order = set(group), iter(group)
        found = [next(in_order) if code in members else code for code in found]
    return [each._replace(code=code) for each, code in zip(codes, found, strict=True)]


def _parents(codes: Sequence[Code], partners: Partners) -> dict[Code, Code | None] | None:
    """The pair around each pair, or None if they do not nest."""
    parents: dict[Code, Code | None] = {}
    opened: list[Code] = []
    for code in codes:
        if code.role == "open":
            parents[code] = opened[-1] if opened else None
            opened.append(code)
        elif code.role == "close" and (not opened or opened.pop() is not partners.get(code)):
            return None
    return parents


def with_words_inside(text: str, codes: Sequence[Placed], partners: Partners) -> list[Placed]:
    """Give each empty pair the word after it, or else the one before. An empty link could not be seen or followed."""
    result = list(codes)
    nesting = [index for index, each in enumerate(codes) if each.code.role in ("open", "close")]
    position = {codes[index].code: place for place, index in enumerate(nesting)}
    for first, index in enumerate(nesting):
        at, code, _ = result[index]
        last = position[partners.get(code, code)]
        if last <= first or text[at : result[nesting[last]].at].strip():
            continue
        start = result[nesting[first - 1]].at if first else 0
        stop = result[nesting[last + 1]].at if last + 1 < len(nesting) else len(text)
        if word := _NEXT_WORD.match(text, at, max(at, stop)) or _LAST_WORD.match(text, start, at):
            for inner in nesting[first : last + 1]:
                result[inner] = result[inner]._replace(at=word.start(1) if inner == index else word.end(1))
    return result
