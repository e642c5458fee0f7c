"""Codes at their places in a plain text, and mending those places so that any translation gives a valid document."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import regex

from adv_mask_mt.text.spacing import UNSPACED
from adv_mask_mt.translate.documents.content import STAND_IN, UNWRITABLE, Code, Content

_SPACES = re.compile("[ \t\r\n]+")
_NEEDS_NO_SPACE = regex.compile(rf"{UNSPACED}|[。、，]")
_LETTER = rf"[[\p{{L}}\p{{M}}]--{UNSPACED}]"
_REST_OF_A_WORD = regex.compile(rf"(?V1)(?<={_LETTER})(?!(?<=\p{{Ll}})\p{{Lu}}){_LETTER}{{1,99}}")  # not "PriceAmount"
_START_OF_A_WORD = regex.compile(rf"(?V1r){_LETTER}{{0,99}}")
_NEXT_WORD = regex.compile(rf"\W*?([\w{STAND_IN}]+)")
_LAST_WORD = regex.compile(rf"(?r)([\w{STAND_IN}]+)\W*?")

Partners = Mapping[Code, Code]  # the other half of each pair


class Placed(NamedTuple):
    at: int
    code: Code


def flattened(content: Content) -> tuple[str, list[Placed]]:
    """The text with single spaces, and where each code is. A word or a picture takes one character."""
    text, codes = "", []
    for item in content:
        if isinstance(item, str):
            more = _SPACES.sub(" ", UNWRITABLE.sub(" ", item))
        else:
            codes.append(Placed(len(text), item))
            more = " " if item.role == "break" and not _NEEDS_NO_SPACE.match(text[-1:]) else STAND_IN * item.width
        text += more.lstrip(" ") if text[-1:] in ("", " ") else more
    text = text.rstrip(" ")
    return text, [Placed(min(at, len(text)), code) for at, code in codes]


def interleaved(text: str, codes: Sequence[Placed]) -> Content:
    """The inverse of `flattened`. A line break takes the place of a space."""
    content: Content = []
    done = 0
    for at, code in sorted(codes, key=lambda each: (each.at, each.code.width, each.code.role == "break")):
        content += [text[done:at], code]
        done = at + (text[at] == " " if code.role == "break" else code.width)
    return [*content, text[done:]]


def snapped(text: str, codes: Sequence[Placed]) -> list[Placed]:
    """Move codes out of words, and each pair up to the words that it encloses. Their order stays."""
    closing = {at for at, code in codes if code.role == "close"}
    result, least = [], 0
    for at, code in codes:
        if rest := _REST_OF_A_WORD.match(text, at):
            opens = code.role == "open" and at not in closing
            at = _START_OF_A_WORD.match(text, 0, at).start() if opens else rest.end()
        elif code.role == "open":
            at += text[at : at + 1].isspace()
        elif code.role == "close":
            at -= text[at - 1 : at].isspace()
        result.append(Placed(max(at, least), code))
        least = max(at, least) + code.width
    return result


def in_valid_order(content: Content, source: Sequence[Code], partners: Partners) -> Content:
    """Pairs may change places with their siblings, and lone codes may go anywhere but past others of their series.

    Where that is not so, the codes at fault take the same places in the source's order.
    """
    series: dict[str, list[Code]] = defaultdict(list)
    for code in source:
        series[code.series].append(code)
    for name in filter(None, series):
        content = _ordered_as(series[name], content)
    halves = [code for code in source if code.role in ("open", "close")]
    single = set(halves) - partners.keys()
    if any(code.sealed and (code.series or code in single) for code in source):  # `without_strays` cannot see to these
        return _ordered_as(source, content)
    if single or _parents(content, partners) != _parents(source, partners):
        return _ordered_as(halves, content)
    return content


def _ordered_as(codes: Sequence[Code], content: Content) -> Content:
    members, in_order = set(codes), iter(codes)
    return [next(in_order) if item in members else item for item in content]


def _parents(content: Sequence[str | Code], partners: Partners) -> dict[Code, Code | None] | None:
    """The pair around each pair, or None if they do not nest."""
    parents: dict[Code, Code | None] = {}
    opened: list[Code] = []
    for code in (item for item in content if isinstance(item, Code)):
        if code.role == "open":
            parents[code] = opened[-1] if opened else None
            opened.append(code)
        elif code.role == "close" and (not opened or opened.pop() is not partners.get(code)):
            return None
    return parents


def with_words_inside(text: str, codes: Sequence[Placed], partners: Partners) -> list[Placed]:
    """Give each empty pair the word after it, or else the one before. An empty link could not be seen or followed."""
    places = {code: at for at, code in codes}
    halves = [code for code in places if code.role in ("open", "close")]
    index = {code: i for i, code in enumerate(halves)}
    for first, code in enumerate(halves):
        at, last = places[code], index[partners.get(code, code)]
        if last <= first or text[at : places[halves[last]]].strip():
            continue
        start = places[halves[first - 1]] if first else 0
        stop = places[halves[last + 1]] if last + 1 < len(halves) else len(text)
        if word := _NEXT_WORD.match(text, at, stop) or _LAST_WORD.match(text, start, at):
            places |= dict.fromkeys(halves[first : last + 1], word.end(1)) | {code: word.start(1)}
    return [Placed(at, code) for code, at in places.items()]


def without_strays(content: Content, source: Sequence[Code], partners: Partners) -> Iterator[str | Code]:
    """A lone code that has strayed into a sealed pair waits for its end. A link must not hold another, say."""
    index = {code: i for i, code in enumerate(source)}
    waiting: dict[Code, Content] = {}  # by each sealed pair that is open
    for item in content:
        if isinstance(item, str) or item not in index or (item.series and not item.sealed):
            yield item
        elif item in partners:
            yield item
            yield from waiting.pop(partners[item], ())
            if item.sealed and item.role == "open":
                waiting[item] = []
        elif strange := [pair for pair in waiting if not index[pair] < index[item] < index[partners[pair]]]:
            waiting[strange[0]] += [" " * item.width, item]
        else:
            yield item
