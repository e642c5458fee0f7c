"""Setting aside what no model may translate: protected spans, addresses, placeholders, tags and emoji.

Each gives way to one private-use character, its marker, so that later steps work on plain strings.
"""

import re
from typing import NamedTuple

import regex

from adv_mask_mt.errors import InputError
from adv_mask_mt.text.spacing import UNSPACED
from adv_mask_mt.translate.segments import Kind, Segment

FIRST, LAST = 0xF0000, 0x10FFFF
MARKERS = f"{chr(FIRST)}-{chr(LAST)}"
MARKER = re.compile(f"[{MARKERS}]")

_IN_URL = rf"""[^\s<>"()„“”«»\u3000-\u303f\uff00-\uffef{UNSPACED}\p{{ExtPict}}]"""
_PATH = rf"""(?:{_IN_URL}|\({_IN_URL}*+\))+(?<![.,;:!?'’…*\]।؟،])"""
_NAME = rf"[\w--{UNSPACED}]"
_OCTET = r"(?:25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)"
_ENDINGS = "com|org|net|edu|gov|info|example|pdf|txt|csv|json|xml|docx?|xlsx?|pptx?|html|jpe?g|png|gif|mp[34]|zip|exe"
_ADDRESSES = (
    rf"(?<![A-Za-z\d])(?i:[a-z][a-z\d+]{{1,15}}://|www\.|mailto:){_PATH}",
    rf"(?<![{_NAME}.+\-])(?:{_NAME}')?[{_NAME}.+\-]{{1,64}}+@[{_NAME}\-]++(?:\.[{_NAME}\-]++)+",
    rf"(?<![{_NAME}.,]){_OCTET}(?:\.{_OCTET}){{3}}(?::\d++)?(?![.,]?{_NAME})",
    rf"(?<![^\s(])(?:[A-Z]:\\|(?:~|\.\.?)?/(?={_NAME}++/)|\\\\(?={_NAME})|[a-z]\.[a-z]{{2}}/){_PATH}",
    rf"(?<![{_NAME}./\-])(?:[{_NAME}.\-]++/)++[{_NAME}\-]++(?:\.[a-z][a-z\d]{{1,3}})+(?![{_NAME}/?#])",
    # A domain or a file. One with a capital may be the end of a sentence, so it needs a short or well-known ending.
    rf"(?<![{_NAME}.\-])(?:(?:[a-z\d][a-z\d_\-]{{2,}}+\.)+[a-z][a-z\d]{{1,3}}|(?:[{_NAME}\-]++\.)+"
    rf"(?:{_ENDINGS}|(?<=\w{{2}}[A-Za-z]\.|\.co\.)[a-z]{{2}}))(?!{_NAME})(?:/{_PATH})?",
    rf"(?<![{_NAME}&@])[@#][\p{{L}}&&{_NAME}]{_NAME}*+",
)
_PLACEHOLDERS = (
    r"\{\{[^{}]{1,200}\}\}|\{%[^{}]{1,200}%\}|[$%#]?\{[^{}]{0,60}\}|`[^`\s][^`]{0,200}(?<!\s)`(?!\w)",
    r"(?<!\d)%(?:[A-Z_]{2,}%|(?:\d+\$|\(\w+\))?[\-+#]?\d*(?:\.\d+)?(?:ll?|h|z)?[sdifuxXcgeo@](?![a-z])|\d(?![.,]?\d))",
    rf"\$[A-Za-z_][A-Za-z\d_]+|(?<!{_NAME})[A-Za-z][A-Za-z\d]*+(?:_[A-Za-z\d]++)+(?!{_NAME})",
    r"(?<!\S):[a-z_]{2,}+(?!\w):?",
)
_EMOJI = r"(?:(?=[\p{ExtPict}\p{Regional_Indicator}]|[\d#*]\ufe0f?\u20e3)\X)++|(?<!\S)[:;]-?[()DP](?!\S)"
_SWITCH = r"\s(?:checked|controls|disabled|hidden|multiple|open|readonly|required|selected)"
_LINK_END = r"\]\((?:[^\s()]|\([^\s()]*+\)){1,2000}+\)"
_TAGS = (  # those of HTML and of BBCode, and the two ends of a link in Markdown
    rf"<(?P<closing>/)?(?P<element>[A-Za-z][\w:\-]*+|\d+(?=/?>))(?P<rest>\s[^<>=]*+=[^<>]*+|(?:{_SWITCH})+|\s?/)?>",
    r"\[(?P<element>[a-z]++)(?:=[^\[\]]*+)?\](?=.{0,500}?\[/(?P=element)\])|\[(?P<closing>/)(?P<element>[a-z]++)\]",
    rf"(?P<link>!?\[(?=[^\[\]]{{1,200}}+{_LINK_END})|(?P<closing>{_LINK_END}))",
)
_ESCAPE = r"\x1b\[[\d;]*m|\\[nrt](?![a-z]*+\{)"  # a terminal's colour, or a line break as programs spell it
_FOUND = regex.compile(
    rf"(?P<mark>{_EMOJI}|[{MARKERS}]|<!--[^<>]*-->|{_ESCAPE})|(?P<entity>&#?\w{{2,8}};)|"
    + "|".join((*_TAGS, *_ADDRESSES, *_PLACEHOLDERS)),
    regex.V1,
)
_MORE_THAN_PROSE = re.compile(r"""[^\w\s,.!?'"()-]|[_.]\w""")  # a quick test, which spares most lines that search


class Aside(NamedTuple):
    source: str
    text: str  # what comes out
    kind: Kind


class Marked:
    """A segment's `text`, with markers. The first of the `asides` are the segment's protected spans."""

    def __init__(self, segment: Segment, search: bool = True, entities: bool = True) -> None:
        """Without `search`, only those spans are set aside. Without `entities`, the likes of &amp; are not."""
        self.asides: list[Aside] = []
        self.partners: dict[str, str] = {}  # the marker of each opening tag and that of its closing one, both ways
        self._open: dict[str, list[str]] = {}
        self._entities, self._protected = entities, len(segment.protected)
        markers = []
        for span in segment.protected:
            source = segment.text[span.start : span.end]
            markers.append(self.add(source, span.kind, span.text))
            self._pair(markers[-1], "", span.kind)
        edges = [0, *(edge for span in segment.protected for edge in (span.start, span.end)), len(segment.text)]
        stretches = (segment.text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))
        marked = (
            _FOUND.sub(self._set_aside, each)
            if search and _MORE_THAN_PROSE.search(each)
            else MARKER.sub(lambda own: self.add(own[0], "mark"), each)
            for each in stretches
        )
        self.text = "".join(stretch + marker for stretch, marker in zip(marked, [*markers, ""], strict=True))

    def add(self, source: str, kind: Kind, text: str | None = None) -> str:
        """Set something aside, and return its marker."""
        if FIRST + len(self.asides) > LAST:
            raise InputError(f"a line has more than {LAST - FIRST:,} tags, addresses or symbols. Break it up.")
        self.asides.append(Aside(source, source if text is None else text, kind))
        return chr(FIRST + len(self.asides) - 1)

    def add_pair(self, opening: str, closing: str) -> tuple[str, str]:
        markers = self.add(opening, "open"), self.add(closing, "close")
        self.partners |= {markers[0]: markers[1], markers[1]: markers[0]}
        return markers

    def __getitem__(self, marker: str) -> Aside:
        return self.asides[ord(marker) - FIRST]

    def is_markup(self, char: str) -> bool:
        return ord(char) >= FIRST and self[char].kind != "word"

    def is_protected(self, marker: str) -> bool:
        return ord(marker) - FIRST < self._protected

    def source(self, text: str) -> str:
        return MARKER.sub(lambda marker: self[marker[0]].source, text)

    def filled(self, text: str) -> str:
        return MARKER.sub(lambda marker: self[marker[0]].text, text)

    def places(self, text: str) -> tuple[tuple[int, int], ...]:
        """Where each protected span starts and ends, once `text` is filled."""
        found, shift = {}, 0
        for marker in MARKER.finditer(text):
            start, size = marker.start() + shift, len(self[marker[0]].text)
            found[ord(marker[0]) - FIRST] = (start, start + size)
            shift += size - 1
        return tuple(found[index] for index in range(self._protected))

    def _set_aside(self, found: regex.Match[str]) -> str:
        if found["entity"] and not self._entities:
            return found[0]
        if not (element := "]" if found["link"] else found["element"]):
            return self.add(found[0], "mark" if found["mark"] or found["entity"] else "word")
        lone = found["closing"] or found["rest"] or element.lower() in ("br", "hr", "p", "li")
        marker = self.add(found[0], "mark" if lone else "word")  # as <name> is, unless it turns out to have a partner
        if not found[0].endswith("/>"):
            self._pair(marker, element.lower(), "close" if found["closing"] else "open")
        return marker

    def _pair(self, marker: str, element: str, kind: Kind) -> None:
        waiting = self._open.setdefault(element, [])
        if kind == "open":
            waiting.append(marker)
        elif kind == "close" and waiting:
            opening = waiting.pop()
            self.partners |= {opening: marker, marker: opening}
            self.asides[ord(opening) - FIRST] = self[opening]._replace(kind="open")
            self.asides[ord(marker) - FIRST] = self[marker]._replace(kind="close")
