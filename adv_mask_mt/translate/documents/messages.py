"""The strings of programs, as gettext and XLIFF hold them. What the program fills in or obeys becomes a code."""

import re

from adv_mask_mt.translate.documents.content import Code, Content

_FORMAT = r"[-+#0']{0,5}(?:\d+|\*)?(?:\.(?:\d+|\*))?(?:<PRI\w+>|(?:hh?|ll?|[Lzjt])?[diouxXeEfFgGcsmpr@])"  # printf's
_CHOICE = (
    r"\{\s*\w+\s*,\s*(?:plural|select|selectordinal)\s*,[^{}]*\{|\}\s*=?\w+\s*\{|\}\s*\}"  # ICU's, around each text
)
_BRACES = r"\$?\{\{[^{}]*\}\}|[$%]?\{[^{}]*\}|(?<![^\s{])#(?![^\s}])"
_PARTS = re.compile(
    r"(?P<break>(?<! ) *\r?\n *|\n *)"
    rf"|(?P<wall>[\0-\x1f]|{_CHOICE})"
    rf"|(?P<unnumbered>(?<!\d)%{_FORMAT})"
    rf"|%%|%(?:\d+\$|\(\w+\)){_FORMAT}|%L?\d\d?|%n\b|{_BRACES}"
)


def message_content(text: str) -> Content:
    """printf fills in its unnumbered arguments from left to right, so they keep their order."""
    content: Content = []
    done = 0
    for found in _PARTS.finditer(text):
        code = Code("word", found[0], series="arguments" * (found.lastgroup == "unnumbered"), shown=found[0])
        if found.lastgroup in ("break", "wall"):
            code = Code("break" if found["break"] else "wall", found[0])
        content += [text[done : found.start()], code]
        done = found.end()
    return [*content, text[done:]]
