"""The strings of programs, as gettext and XLIFF hold them. What the program fills in or obeys becomes a code."""

import re

from adv_mask_mt.translate.documents.content import Code, Content

_PARTS = re.compile(
    r"(?P<break> *\r?\n *)"
    r"|(?P<wall>[\0-\x1f]"
    r"|\{\s*\w+\s*,\s*(?:plural|select|selectordinal)\s*,[^{}]*\{|\}\s*=?\w+\s*\{|\}\s*\})"  # ICU's choices
    r"|(?P<named>%%|(?<!\d)%(?:\d+\$|\(\w+\))FORMAT|\$?\{\{[^{}]*\}\}|[$%]?\{[^{}]*\}|(?<![^\s{])#(?![^\s}]))"
    r"|(?P<unnamed>(?<!\d)%FORMAT)"
    r"|(?P<numbered>%L?\d\d?|%n\b)".replace(
        "FORMAT", r"[-+#0']*(?:\d+|\*)?(?:\.(?:\d+|\*))?(?:<PRI\w+>|(?:hh?|ll?|[Lzjt])?[diouxXeEfFgGcspr@])"
    )
)


def message_content(text: str) -> Content:
    """printf fills in its unnumbered arguments from left to right, so they keep their order."""
    content: Content = []
    done = 0
    for found in _PARTS.finditer(text):
        code = Code("word", found[0], series="arguments" * (found.lastgroup == "unnamed"), shown=found[0])
        if found.lastgroup in ("break", "wall"):
            code = Code("break" if found["break"] else "wall", found[0])
        content += [text[done : found.start()], code]
        done = found.end()
    return [*content, text[done:]]
