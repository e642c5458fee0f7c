"""HTML, whole or a fragment. The parser only finds the text, so that all else stays as it was written."""

import html
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby

from adv_mask_mt.errors import InputError
from adv_mask_mt.text.languages import base_language
from adv_mask_mt.text.reader import declared_encoding, decode, marked_encoding
from adv_mask_mt.translate.documents.content import Code, Content, Parsed, Passage, Role, Source, written
from adv_mask_mt.translate.documents.html_tokens import VOID, Token, tokenize

_INLINE = re.compile(
    "a|abbr|acronym|b|bdi|bdo|big|cite|code|data|del|dfn|em|font|i|ins|kbd|mark|math|nobr|output|q|rp|rt|ruby|s|samp"
    "|small|span|strike|strong|sub|sup|time|tt|u|var|.+-.*"
)
_LONE: dict[str, Role] = {"br": "break", "img": "mark", "wbr": "mark", "input": "word", "": "mark"}
_ATTRIBUTES = {"alt", "title", "placeholder", "label", "abbr", "aria-label", "aria-description", "aria-placeholder"}
_ATTRIBUTE = re.compile(r"""([^\s/>=]+)(?:\s*=\s*("[^"]*"|'[^']*'|[^\s>]*))?""")
_DESCRIPTION = re.compile(r"(og:|twitter:)?(description|title)|keywords")
_CHARSET = re.compile(rb"""<(?:meta[^<>]+charset|\?xml[^<>]+encoding)\s*=\s*["']?([\w-]+)""", re.IGNORECASE)


@dataclass
class _Markup:
    """A token as it is to be written. Translating an attribute changes it."""

    text: str
    values: dict[tuple[int, int], str] = field(default_factory=dict)  # by the start and the end of the old ones

    def __str__(self) -> str:
        text = self.text
        for (start, end), value in sorted(self.values.items(), reverse=True):
            text = f'{text[:start]}"{html.escape(value)}"{text[end:]}'
        return text


def parse(source: Source) -> Parsed:
    declared = declared_encoding(_CHARSET, source.data[:4096])
    declared = "cp1252" if declared in ("ascii", "iso8859-1") else declared  # as browsers take it
    encoding = marked_encoding(source.data) or source.encoding or declared
    text = decode(source.data, source.name, encoding)
    if re.search(r"&#\d{100}", text):  # Python refuses to read a number of thousands of digits
        raise InputError(f"{source.name}: has a character reference of 100 digits or more")
    tokens = tokenize(text)
    markups = {token: _Markup(token.text) for token in tokens}
    blocks = [list(group) for _, group in groupby(tokens, _is_inline)]
    passages = [Passage(_place(block), _content(block, markups)) for block in blocks]
    attributes = [(token, *each) for token in tokens if token.kind == "start" for each in _attributes(token)]
    passages += [Passage(f"line {token.line}, {name}", [value]) for token, name, value, _ in attributes]
    no_break = "&#160;" if source.name.lower().endswith(".xhtml") else "&nbsp;"

    def escape(text: str) -> str:
        return html.escape(text, quote=False).replace("\xa0", no_break)

    def save(contents: Sequence[Content]) -> bytes:
        changed = [content != passage.content for content, passage in zip(contents, passages, strict=True)]
        for markup in markups.values():
            markup.values.clear()
        for index, (token, _, _, span) in enumerate(attributes, len(blocks)):
            if changed[index]:
                markups[token].values[span] = written(contents[index])
        if any(changed):
            _relabel(tokens, markups, source.languages)
        parts = (
            written(content, escape) if is_new else "".join(str(markups[token]) for token in block)
            for block, content, is_new in zip(blocks, contents, changed, strict=False)
        )
        return "".join(parts).encode(encoding or "utf-8", "xmlcharrefreplace")

    return Parsed(passages, save)


def _is_inline(token: Token) -> bool:
    return token.tag in _LONE or bool(_INLINE.fullmatch(token.tag))


def _place(block: Sequence[Token]) -> str:
    first = next((token for token in block if token.kind == "text" and token.text.strip()), block[0])
    return f"line {first.line + first.text.removesuffix(first.text.lstrip()).count(chr(10))}"


def _content(block: Sequence[Token], markups: dict[Token, _Markup]) -> Content:
    """Links with no words between them, as in a menu, are not parts of one sentence."""
    content: Content = []
    in_link, is_menu = False, True
    for token in block:
        in_link = token.kind == "start" if token.tag == "a" else in_link
        is_menu &= in_link or token.kind != "text" or not any(map(str.isalpha, html.unescape(token.text)))
    for token in block:
        markup = markups[token]
        if not _is_inline(token) or token.text == "\ufeff" or (is_menu and token.tag == "a"):
            content.append(Code("wall", markup))
        elif token.kind == "text":
            content.append(Code("word", markup) if token.kept else html.unescape(token.text))
        elif token.tag in _LONE:
            content.append(Code(_LONE[token.tag], markup, series="comments" * (not token.tag)))
        elif token.kind == "start" and (token.tag in VOID or token.text.endswith("/>")):
            content.append(Code("mark", markup))
        else:
            content.append(
                Code("open" if token.kind == "start" else "close", markup, token.tag, sealed=token.tag == "a")
            )
    return content


def _values(token: Token) -> Iterator[tuple[str, str, tuple[int, int]]]:
    """The name and the value of each attribute, and where the value stands in the tag."""
    for found in _ATTRIBUTE.finditer(token.text, len(token.tag) + 1):
        if value := found[2]:
            yield found[1].lower(), html.unescape(value[1:-1] if value[0] in "\"'" else value), found.span(2)


def _attributes(token: Token) -> list[tuple[str, str, tuple[int, int]]]:
    """Those whose values people read."""
    values = [] if token.kept else list(_values(token))
    named = {name: value.lower() for name, value, _ in values}
    names = set(_ATTRIBUTES)
    if token.tag == "input" and named.get("type") in ("submit", "button", "reset") and "name" not in named:
        names.add("value")  # with a name, it would be sent to a program
    if token.tag == "meta" and _DESCRIPTION.fullmatch(named.get("name") or named.get("property", "")):
        names.add("content")
    return [each for each in values if each[0] in names]


def _relabel(tokens: Sequence[Token], markups: dict[Token, _Markup], languages: tuple[str, str]) -> None:
    """A screen reader would pronounce the page in the language that it declares."""
    for token in tokens:
        for name, value, span in _values(token) if token.tag in ("html", "body") else ():
            if name in ("lang", "xml:lang") and base_language(value) == base_language(languages[0]):
                markups[token].values[span] = base_language(languages[1])
