"""HTML as a list of tokens that, joined, are the very text that was read."""

import html
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from html.parser import HTMLParser
from typing import Literal, NamedTuple

_VOID = {"area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "source", "track", "wbr"}
_KEPT = {"script", "style", "code", "pre", "kbd", "samp", "var", "tt", "math", "textarea", "rt", "rp", "xmp", "iframe"}
_ENDED_BY_THE_NEXT = ("p", "li", "dt", "dd", "td", "th", "option")  # their end tags may be left out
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
    line: int
    kept: bool  # whether it is in code, or in an element that asks not to be translated
    text: str = ""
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
    for token, start, end in zip(parser.tokens, parser.starts, [*parser.starts[1:], len(body)], strict=True):
        token.text = body[start:end]
    mark = [Token("other", "!", 1, True, "\ufeff")] * (body != markup)
    return [*mark, *(token for token in parser.tokens if token.text)]


class _Parser(HTMLParser):
    def __init__(self, markup: str) -> None:
        super().__init__()
        self.tokens, self.starts = [Token("other", "", 1, True)], [0]
        self._line_starts = [0, *(match.end() for match in re.finditer("\n", markup))]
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
        if tag in _ENDED_BY_THE_NEXT and tag == self._open[-1]:
            self._end(tag)
        values = {name: (value or "").lower().split() for name, value in attrs}
        kept = self._kept[-1] or tag in _KEPT or "notranslate" in values.get("class", ())
        if values.get("translate") in (["yes"], ["no"]) and tag not in ("script", "style"):
            kept = values["translate"] == ["no"]
        self._open.append(tag)
        self._kept.append(kept)
        self._counts[tag] += 1
        self._add("start", tag)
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
        self.tokens.append(Token(kind, tag, line, self._kept[-1]))
        self.starts.append(self._line_starts[line - 1] + column)
