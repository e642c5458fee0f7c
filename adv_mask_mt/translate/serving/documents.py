"""Taking a request's text apart into the segments to translate, and putting their translations in their places."""

import html
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from html.parser import HTMLParser

from adv_mask_mt.errors import InputError
from adv_mask_mt.translate.segments import Segment

_KEPT_ELEMENTS = ("script", "style", "code", "pre", "kbd", "samp")
_VOID_ELEMENTS = ("area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "source", "track", "wbr")
_ENDED_BY_THE_NEXT = ("p", "li", "dt", "dd", "td", "th", "option")  # their end tags may be left out
_SPACE = r"\s|&(?:nbsp|ensp|emsp|thinsp|#160|#[xX][aA]0);"
_CHARACTER = re.compile(rf"{_SPACE}|(?P<visible>.)")


@dataclass(frozen=True)
class Document:
    segments: list[Segment]
    escape: Callable[[str], str] = str

    def join(self, translations: Sequence[str]) -> str:
        pairs = zip(self.segments, translations, strict=True)
        return "".join(segment.laid_out(self.escape(text)) for segment, text in pairs)


def from_text(text: str) -> Document:
    """Each line is translated as `translate` would, and keeps its line ending."""
    parts = [*re.split(r"(\r\n?|\n)", text), ""]
    return Document([Segment(line, after=ending) for line, ending in zip(parts[::2], parts[1::2], strict=True)])


def from_html(markup: str) -> Document:
    """Each stretch of text between two tags is translated, if it holds a letter. The rest stays as it was written."""
    if re.search(r"&#\d{100}", markup):  # Python refuses to read a number of thousands of digits
        raise InputError("the HTML has a character reference of 100 digits or more")
    segments, done, edges = [], 0, _TextFinder(markup).edges
    for start, end in zip(edges[::2], edges[1::2], strict=True):
        if any(map(str.isalpha, text := html.unescape(markup[start:end]))):
            visible = [each.start() for each in _CHARACTER.finditer(markup, start, end) if each["visible"]]
            segments.append(Segment(" ".join(text.split()), before=markup[done : visible[0]]))
            done = visible[-1] + 1
    return Document([*segments, Segment("", before=markup[done:])], lambda line: html.escape(line, quote=False))


class _TextFinder(HTMLParser):
    """`edges` holds the offsets at which text starts and ends, by turns, except in elements that are not translated."""

    def __init__(self, markup: str) -> None:
        super().__init__()
        self.edges: list[int] = []
        self._line_starts = [0, *(match.end() for match in re.finditer("\n", markup))]
        self._open, self._kept = [""], [False]  # the elements around this point, and whether each stays untranslated
        # "<![" opens a comment to browsers, and raises an AssertionError in older Pythons. The last tag flushes the
        # text before it. `close` would do that too, but it takes quadratic time on tags that never end.
        self.feed(markup.replace("<![", "<!_") + "<br>")
        self._reach(text=False)

    def handle_data(self, data: str) -> None:
        self._reach(text=not self._kept[-1])

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._reach(text=False)
        if tag in _ENDED_BY_THE_NEXT and tag == self._open[-1]:
            self.handle_endtag(tag)
        values = {name: (value or "").lower().split() for name, value in attrs}
        asked = values.get("translate") == ["no"] or "notranslate" in values.get("class", ())
        if tag not in _VOID_ELEMENTS:
            self._open.append(tag)
            self._kept.append(self._kept[-1] or asked or tag in _KEPT_ELEMENTS)

    def handle_endtag(self, tag: str) -> None:
        """It also ends the elements that are still open inside this one."""
        self._reach(text=False)
        if tag in self._open:
            ended = 1 + self._open[::-1].index(tag)
            del self._open[-ended:], self._kept[-ended:]

    def handle_comment(self, data: str) -> None:
        self._reach(text=False)

    handle_decl = handle_pi = handle_comment  # type: ignore[assignment]

    def _reach(self, text: bool) -> None:
        if text != len(self.edges) % 2:  # a lone "<" makes several calls for one text
            line, column = self.getpos()
            self.edges.append(self._line_starts[line - 1] + column)
