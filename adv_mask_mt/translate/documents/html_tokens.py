"""HTML as a list of tokens that, joined, are the very text that was read."""

import html
import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from html.parser import HTMLParser
from typing import Literal, NamedTuple

from adv_mask_mt.text.reader import LINE_END

_VOID = {"area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "source", "track", "wbr"}
_KEPT = {"script", "style", "code", "pre", "kbd", "samp", "var", "tt", "math", "rt", "rp", "xmp"}
_KEPT_INSIDE = {"textarea", "iframe"}  # their attributes are for readers
_BLOCKS = (
    "address article aside blockquote dd details div dl dt fieldset figure footer form h1 h2 h3 h4 h5 h6 header hr li "
    "main menu nav ol p pre section table tbody td tfoot th tr ul"
)
_ENDED_BY = {  # the elements whose end tags may be left out, and the start tags that then end them
    element: set(starts.split())
    for elements, starts in {
        "p": _BLOCKS,
        "li": "li",
        "dt dd": "dt dd",
        "td th": "td th tr tbody tfoot",
        "tr": "tr tbody tfoot",
        "thead tbody": "tbody tfoot",
        "option": "option optgroup",
        "optgroup": "optgroup",
    }.items()
    for element in elements.split()
}
_ATTRIBUTE = re.compile(r"""([^\s/>=]+)(?:\s*=\s*("[^"]*"|'[^']*'|[^\s>]*))?""")

Kind = Literal["text", "start", "end", "other"]


class Attribute(NamedTuple):
    name: str
    value: str
    place: tuple[int, int]  # of the value in the tag, with its quotation marks


@dataclass(eq=False)
class Token:
    kind: Kind
    tag: str
    kept: bool  # whether it is in code, or in an element that asks not to be translated
    text: str = ""
    line: int = 1  # of its first character that is not a space
    values: dict[tuple[int, int], str] = field(default_factory=dict)  # new ones for attributes, by their places

    def attributes(self) -> Iterator[Attribute]:
        for found in _ATTRIBUTE.finditer(self.text, len(self.tag) + 1) if self.kind == "start" else ():
            if value := found[2]:
                yield Attribute(
                    found[1].lower(), html.unescape(value[1:-1] if value[0] in "\"'" else value), found.span(2)
                )

    def __str__(self) -> str:
        text = self.text
        for (start, end), value in sorted(self.values.items(), reverse=True):
            text = f'{text[:start]}"{html.escape(value)}"{text[end:]}'
        return text


def tokenize(markup: str) -> list[Token]:
    body = markup.removeprefix("\ufeff")
    parser = _Parser(body)
    line_starts = [0, *(match.end() for match in LINE_END.finditer(body))]
    for token, start, end in zip(parser.tokens, parser.starts, [*parser.starts[1:], len(body)], strict=True):
        token.text = body[start:end]
        token.line = bisect_right(line_starts, end - len(token.text.lstrip()))
    mark = [Token("other", "!", True, "\ufeff")] * (body != markup)
    return [*mark, *(token for token in parser.tokens if token.text)]


class _Parser(HTMLParser):
    def __init__(self, markup: str) -> None:
        super().__init__()
        self.tokens, self.starts = [Token("other", "", True)], [0]
        self._line_starts = [0, *(match.end() for match in re.finditer("\n", markup))]  # as `getpos` counts
        self._open, self._kept = [""], [False]  # the elements around this point, and whether each stays untranslated
        self._counts = Counter[str]()
        # "<![" opens a comment to browsers, and raises an AssertionError in older Pythons. The last tag flushes the
        # text before it. `close` would do that too, but it takes quadratic time on tags that never end.
        self.feed(markup.replace("<![", "<!_") + "<br>")
        self._add("other", "!")

    def handle_data(self, data: str) -> None:
        if self.tokens[-1].kind != "text":  # a lone "<" makes several calls for one text
            self._add("text")

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        while tag in _ENDED_BY.get(self._open[-1], ()):
            self._end(self._open[-1])
        values = {name: (value or "").lower().split() for name, value in attrs}
        kept = self._kept[-1] or tag in _KEPT or "notranslate" in values.get("class", ())
        if values.get("translate") in (["yes"], ["no"]) and tag not in ("script", "style"):
            kept = values["translate"] == ["no"]
        self._open.append(tag)
        self._kept.append(kept)
        self._counts[tag] += 1
        self._add("start", tag)
        self._kept[-1] |= tag in _KEPT_INSIDE
        if tag in _VOID:
            self._end(tag)

    def handle_startendtag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.handle_starttag(tag, attrs)
        self._end(tag)

    def handle_endtag(self, tag: str) -> None:
        self._add("end", tag)
        self._end(tag)

    def handle_comment(self, data: str) -> None:
        self._add("other")

    handle_decl = handle_pi = handle_comment  # type: ignore[assignment]

    def _end(self, tag: str) -> None:
        """It also ends the elements that are still open inside this one."""
        wanted = self._counts[tag] - 1
        while self._counts[tag] > wanted >= 0:
            self._counts[self._open.pop()] -= 1
            self._kept.pop()

    def _add(self, kind: Kind, tag: str = "") -> None:
        line, column = self.getpos()
        self.tokens.append(Token(kind, tag, self._kept[-1]))
        self.starts.append(self._line_starts[line - 1] + column)
