"""A stretch of text with codes as one segment for the translator, and its translation as such a stretch again."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import regex

from adv_mask_mt.text.spacing import UNSPACED
from adv_mask_mt.translate.documents.breaks import gaps_for
from adv_mask_mt.translate.documents.content import STAND_IN, Code, Content
from adv_mask_mt.translate.documents.placing import Placed, in_valid_order, snapped, with_words_inside
from adv_mask_mt.translate.segments import Result, Segment, Span

_SPACES = re.compile("[ \t\r\n]+")
UNWRITABLE = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")  # XML has no way to hold these
_LETTER = regex.compile(r"\p{L}")
_UNSPACED = regex.compile(rf"{UNSPACED}|[。、，]")


@dataclass(frozen=True, eq=False)
class _Group(Code):
    """A pair with no letter inside, such as a link around an image. `value` holds all of it."""


class Stretch:
    """`segment` lacks the spaces and the codes that only surround the text. It is None if there is no letter."""

    def __init__(self, content: Content) -> None:
        self.content, self.text = content, ""
        self.segment: Segment | None = None
        if not any(isinstance(item, str) and _LETTER.search(item) for item in content):
            return
        self._partners: dict[Code, Code] = {}
        self._before, body, self._after = self._peeled(self._paired(content))
        self._breaks: list[Placed] = []
        codes = []
        for item in body:
            if isinstance(item, str):
                self.text = _extended(self.text, item)
            elif item.role == "break":
                self._breaks.append(Placed(len(self.text), item))
                self.text = _extended(self.text, "" if _UNSPACED.match(self.text[-1:]) else " ")
            else:
                codes.append(Placed(len(self.text), item, int(item.role == "word")))
                self.text += STAND_IN * codes[-1].width
        self._codes = [each.code for each in codes]
        self.segment = self._segment(snapped(self.text, codes))

    def _paired(self, content: Content) -> Content:
        """Find the pairs. Codes that do not nest, or whose partners lie in another stretch, are left single."""
        items: Content = []
        opened: list[tuple[int, Code]] = []
        last_letter = -1
        for item in content:
            items.append(item)
            if isinstance(item, str):
                last_letter = len(items) - 1 if _LETTER.search(item) else last_letter
            elif item.role == "open":
                opened.append((len(items) - 1, item))
            elif item.role == "close" and opened and opened[-1][1].name == item.name:
                start, partner = opened.pop()
                if last_letter > start:
                    self._partners |= {item: partner, partner: item}
                else:
                    items[start:] = [_group(items[start:])]
            elif item.role == "close":
                opened.clear()
        return items

    def _peeled(self, items: Content) -> tuple[Content, Content, Content]:
        """Split off what stands before and after all the words, but for halves of pairs that end among them."""
        seen = [i for i, item in enumerate(items) if (item.strip() if isinstance(item, str) else item.role == "word")]
        before, body, after = items[: seen[0]], items[seen[0] : seen[-1] + 1], items[seen[-1] + 1 :]
        if isinstance(first := body[0], str):
            body[0] = first.lstrip()
            before.append(first.removesuffix(first.lstrip()))
        if isinstance(last := body[-1], str):
            body[-1] = last.rstrip()
            after.insert(0, last.removeprefix(last.rstrip()))
        halves = {self._partners[item] for item in body if isinstance(item, Code) and item in self._partners}
        body = [*(item for item in before if item in halves), *body, *(item for item in after if item in halves)]
        return [item for item in before if item not in halves], body, [item for item in after if item not in halves]

    def _segment(self, codes: Sequence[Placed]) -> Segment:
        text, spans, done = "", [], 0
        for at, code, width in codes:
            text += self.text[done:at] + code.shown
            kind = code.role if code in self._partners or code.role == "word" else "mark"
            spans.append(Span(len(text) - len(code.shown), len(text), kind=kind))  # type: ignore[arg-type]
            done = at + width
        return Segment(text + self.text[done:], tuple(spans))

    def restored(self, result: Result) -> tuple[Content, bool]:
        """The stretch with its translation, and whether a code had to be moved. With no translation, it stays."""
        text, found = "", []
        done = 0
        for (start, end), code in sorted(zip(result.placed, self._codes, strict=True), key=lambda each: each[0]):
            text = _extended(text, result.text[done:start])
            found.append(Placed(len(text), code, int(code.role == "word")))
            text, done = text + STAND_IN * found[-1].width, end
        text = _extended(text, result.text[done:]).rstrip(" ")
        if not text or (self.segment and result.text == self.segment.text):
            return self.content, False
        found = [each._replace(at=min(each.at, len(text))) for each in found]
        ordered = in_valid_order(found, self._codes, self._partners)
        close = snapped(text, ordered)
        codes = with_words_inside(text, close, self._partners)
        gaps = gaps_for(text, [each.at / len(self.text) for each in self._breaks])
        breaks = [Placed(at, each.code, int(text[at] == " ")) for at, each in zip(gaps, self._breaks, strict=False)]
        spare = [code for _, code, _ in self._breaks[len(gaps) :] if not str(code.value).isspace()]
        body = self._unsealed(_merged(text, [*breaks, *codes]))
        return list(_ungrouped([*self._before, *body, *spare, *self._after])), ordered != found or codes != close

    def _unsealed(self, items: Content) -> Iterator[str | Code]:
        """A lone code that has strayed into a sealed pair waits for its end. A link must not hold another, say."""
        index = {code: i for i, code in enumerate(self._codes)}
        sealed: list[tuple[Code, Content]] = []
        for item in items:
            if isinstance(item, str) or item not in index or item.series:
                yield item
            elif item in self._partners:
                yield item
                if item.sealed and item.role == "open":
                    sealed.append((item, []))
                elif sealed and sealed[-1][0] is self._partners[item]:
                    yield from sealed.pop()[1]
            else:
                strange = (
                    strays for pair, strays in sealed if not index[pair] < index[item] < index[self._partners[pair]]
                )
                if (waiting := next(strange, None)) is None:
                    yield item
                else:
                    waiting += [" ", item] if item.role == "word" else [item]


def _extended(text: str, more: str) -> str:
    more = _SPACES.sub(" ", UNWRITABLE.sub(" ", more))
    return text + (more.lstrip(" ") if text[-1:] in " " else more)


def _group(items: Content) -> Code:
    text = "".join(item for item in items if isinstance(item, str))
    codes = [item for item in items if isinstance(item, Code)]
    series = next((code.series for code in codes if code.series), "")
    if text.strip() or any(code.role == "word" for code in codes):
        return _Group("word", list(_ungrouped(items)), series=series)
    is_gap = text or any(code.role == "break" for code in codes)
    return _Group("break" if is_gap else "mark", list(_ungrouped(items)), series=series)


def _ungrouped(items: Content) -> Iterator[str | Code]:
    for item in filter(None, items):
        yield from item.value if isinstance(item, _Group) else [item]


def _merged(text: str, codes: Sequence[Placed]) -> Content:
    items: Content = []
    done = 0
    for at, code, width in sorted(codes, key=lambda each: (each.at, each.width)):
        items += [text[done:at], code]
        done = max(done, at + width)
    return [*items, text[done:]]
