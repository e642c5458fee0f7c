"""HTML, whole or a fragment. Python's parser only finds the text, so that all else stays as it was written.

lxml and html5lib are not used: they write a page anew, and mend a fragment or a template into something else.
"""

import html
import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from adv_mask_mt.errors import InputError
from adv_mask_mt.text.languages import base_language
from adv_mask_mt.text.reader import declared_encoding, decode, marked_encoding
from adv_mask_mt.translate.documents.content import Code, Content, Parsed, Passage, Role, Source, written
from adv_mask_mt.translate.documents.html_tokens import Attribute, Token, tokenize

_INLINE = re.compile(
    "a|abbr|acronym|b|bdi|bdo|big|cite|code|data|del|dfn|em|font|i|ins|kbd|mark|math|nobr|output|q|rp|rt|ruby|s|samp"
    "|small|span|strike|strong|sub|sup|time|tt|u|var|.+-.*|button|label|picture|svg"
)
_LONE: dict[str, Role] = {"br": "break", "img": "picture", "wbr": "mark", "input": "word", "": "mark"}
_LONE |= dict.fromkeys(("source", "use", "path", "circle", "ellipse", "line", "polygon", "polyline", "rect"), "picture")
_CONTROLS = ("a", "button", "label")
_TEMPLATE = re.compile(r"(\{\{[^{}]*\}\}|\{%[^{}]*%\})")  # a program reads these, and knows no &gt;
_ATTRIBUTES = {"alt", "title", "placeholder", "label", "abbr", "aria-label", "aria-description", "aria-placeholder"}
_DESCRIPTION = re.compile(r"(og:|twitter:)?(description|title)|keywords")
_CHARSET = re.compile(rb"""<(?:meta[^<>]+charset|\?xml[^<>]+encoding)\s*=\s*["']?([\w-]+)""", re.IGNORECASE)


def parse(source: Source) -> Parsed:
    declared = declared_encoding(_CHARSET, source.data[:4096])
    declared = "cp1252" if declared in ("ascii", "iso8859-1") else declared  # as browsers take it
    encoding = marked_encoding(source.data) or source.encoding or declared
    text = decode(source.data, source.name, encoding)
    if re.search(r"&#\d{100}", text):  # Python refuses to read a number of thousands of digits
        raise InputError(f"{source.name}: has a character reference of 100 digits or more")
    tokens = tokenize(text)
    blocks = [list(group) for _, group in groupby(tokens, _is_inline)]
    attributes = [(token, attribute) for token in tokens for attribute in _readable_attributes(token)]
    passages = [Passage(_place(block), list(_content(block))) for block in blocks]
    passages += [Passage(f"line {token.line}, {each.name}", [each.value]) for token, each in attributes]
    no_break = "&#160;" if source.name.lower().endswith(".xhtml") else "&nbsp;"

    def escape(text: str) -> str:
        return html.escape(text, quote=False).replace("\xa0", no_break)

    def save(contents: Sequence[Content]) -> bytes:
        changed = [content != passage.content for content, passage in zip(contents, passages, strict=True)]
        is_translated = any(changed)
        for token in tokens:
            token.values = _language_values(token, source.languages) if is_translated else {}
        for index, (token, attribute) in enumerate(attributes, len(blocks)):
            if changed[index]:
                token.values[attribute.place] = written(contents[index])
        parts = (
            written(contents[i], escape) if changed[i] else "".join(map(str, each)) for i, each in enumerate(blocks)
        )
        return "".join(parts).encode(encoding or "utf-8", "xmlcharrefreplace")

    return Parsed(passages, save)


def _is_inline(token: Token) -> bool:
    return token.tag in _LONE or bool(_INLINE.fullmatch(token.tag))


def _place(block: Sequence[Token]) -> str:
    first = next((token for token in block if token.kind == "text" and token.text.strip()), block[0])
    return f"line {first.line}"


def _content(block: Sequence[Token]) -> Iterator[str | Code]:
    is_menu, boxes = _is_menu(block), set(_boxes(block))
    for token in block:
        if not _is_inline(token) or (is_menu and token.tag in _CONTROLS) or token in boxes:
            yield Code("wall", token)
        elif token.kind == "text" and token.kept:
            yield Code("word", token)
        elif token.kind == "text":
            for index, part in enumerate(_TEMPLATE.split(token.text)):
                yield _template_code(part) if index % 2 else html.unescape(part)
        elif token.tag in _LONE or token.text.endswith("/>"):
            yield Code(_LONE.get(token.tag, "mark"), token, series="comments" * (token.kind == "other"))
        else:
            yield Code("open" if token.kind == "start" else "close", token, token.tag, sealed=token.tag in _CONTROLS)


def _template_code(markup: str) -> Code:
    """No word may cross a statement, such as the start of a condition."""
    return Code("word", markup, shown=markup) if markup.startswith("{{") else Code("wall", markup)


def _is_menu(block: Sequence[Token]) -> bool:
    """Links, buttons and labels with no words between them are not parts of one sentence."""
    depth = 0
    for token in block:
        if token.tag in _CONTROLS:
            depth = max(0, depth + (1 if token.kind == "start" else -1))
        elif token.kind == "text" and not depth and any(map(str.isalpha, html.unescape(token.text))):
            return False
    return True


def _boxes(block: Sequence[Token]) -> Iterator[Token]:
    """The tags in <span>Dogs</span><span>Cats</span> that part two words. Only a style sheet can set those apart."""
    before, tags = "", list[Token]()
    for token in block:
        if token.kind != "text":
            tags.append(token)
            continue
        if before[-1:].islower() and token.text[0].isupper() and {"end", "start"} <= {each.kind for each in tags}:
            yield from tags
        before, tags = token.text, []


def _readable_attributes(token: Token) -> list[Attribute]:
    attributes = [] if token.kept else list(token.attributes())
    values = {each.name: each.value.lower() for each in attributes}
    names = set(_ATTRIBUTES)
    if token.tag == "input" and values.get("type") in ("submit", "button", "reset") and "name" not in values:
        names.add("value")  # with a name, it would be sent to a program
    if token.tag == "meta" and _DESCRIPTION.fullmatch(values.get("name") or values.get("property", "")):
        names.add("content")
    return [each for each in attributes if each.name in names]


def _language_values(token: Token, languages: tuple[str, str]) -> dict[tuple[int, int], str]:
    """A screen reader pronounces a page in the language that it declares."""
    if token.tag not in ("html", "body"):
        return {}
    source, target = map(base_language, languages)
    declarations = (each for each in token.attributes() if each.name in ("lang", "xml:lang"))
    return {each.place: target for each in declarations if base_language(each.value) == source}
