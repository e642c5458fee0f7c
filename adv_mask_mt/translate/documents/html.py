"""HTML, whole or a fragment. The parser only finds the text, so that all else stays as it was written."""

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
    "|small|span|strike|strong|sub|sup|time|tt|u|var|.+-.*"
)
_LONE: dict[str, Role] = {"br": "break", "img": "picture", "wbr": "mark", "input": "word", "": "mark"}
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
    return f"line {first.line + first.text.removesuffix(first.text.lstrip()).count(chr(10))}"


def _content(block: Sequence[Token]) -> Iterator[str | Code]:
    is_menu = _is_menu(block)
    for token in block:
        if not _is_inline(token) or (is_menu and token.tag == "a"):
            yield Code("wall", token)
        elif token.kind == "text":
            yield Code("word", token) if token.kept else html.unescape(token.text)
        elif token.tag in _LONE or token.text.endswith("/>"):
            yield Code(_LONE.get(token.tag, "mark"), token, series="comments" * (token.kind == "other"))
        else:
            yield Code("open" if token.kind == "start" else "close", token, token.tag, sealed=token.tag == "a")


def _is_menu(block: Sequence[Token]) -> bool:
    """Links with no words between them are not parts of one sentence."""
    in_link = False
    for token in block:
        if token.tag == "a":
            in_link = token.kind == "start"
        elif token.kind == "text" and not in_link and any(map(str.isalpha, html.unescape(token.text))):
            return False
    return True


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
