"""Taking a request's text apart into the lines to translate, and putting their translations in their places."""

import html
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from html.parser import HTMLParser

_KEPT_ELEMENTS = ("script", "style", "code", "pre", "kbd", "samp")
_VOID_ELEMENTS = ("area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "source", "track", "wbr")


@dataclass(frozen=True)
class Document:
    lines: list[str]
    around: list[str]  # what stays as it is: before each line, and after the last
    escape: Callable[[str], str] = str

    def join(self, translations: Sequence[str]) -> str:
        pairs = zip(translations, self.around[1:], strict=True)
        return self.around[0] + "".join(self.escape(line) + after for line, after in pairs)


def from_text(text: str) -> Document:
    """Each line is translated as `translate` would, and keeps its line ending."""
    parts = re.split(r"(\r\n?|\n)", text)
    return Document(parts[::2], ["", *parts[1::2], ""])


def from_html(markup: str) -> Document:
    """Each stretch of text between two tags is translated, if it holds a letter. The rest stays as it was written."""
    lines, around, done = [], [], 0
    for start, end in _TextFinder(markup).spans:
        written = markup[start:end]
        if any(map(str.isalpha, text := html.unescape(written))):
            lines.append(" ".join(text.split()))
            around.append(markup[done : end - len(written.lstrip())])
            done = start + len(written.rstrip())
    return Document(lines, [*around, markup[done:]], lambda line: html.escape(line, quote=False))


class _TextFinder(HTMLParser):
    """`spans` holds the offsets of the text, except in code and in elements that ask not to be translated."""

    def __init__(self, markup: str) -> None:
        super().__init__()
        self.spans: list[tuple[int, int]] = []
        self._line_starts = [0, *(match.end() for match in re.finditer("\n", markup))]
        self._text_start: int | None = None
        self._kept: list[str] = []  # the open element that is not translated, and those of its name inside it
        self.feed(markup.replace("<![", "<!_"))  # a comment to browsers, and an AssertionError to older Pythons
        self.close()
        self._end_text()

    def handle_data(self, data: str) -> None:
        if self._text_start is None and not self._kept:  # a lone "<" makes several calls for one text
            self._text_start = self._offset()

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._end_text()
        values = {name: (value or "").lower().split() for name, value in attrs}
        asked = values.get("translate") == ["no"] or "notranslate" in values.get("class", ())
        if tag in self._kept if self._kept else tag in _KEPT_ELEMENTS or (asked and tag not in _VOID_ELEMENTS):
            self._kept.append(tag)

    def handle_endtag(self, tag: str) -> None:
        self._end_text()
        if tag in self._kept:
            self._kept.pop()

    def handle_comment(self, data: str) -> None:
        self._end_text()

    handle_decl = handle_pi = handle_comment  # type: ignore[assignment]

    def _end_text(self) -> None:
        if self._text_start is not None:
            self.spans.append((self._text_start, self._offset()))
        self._text_start = None

    def _offset(self) -> int:
        line, column = self.getpos()
        return self._line_starts[line - 1] + column
