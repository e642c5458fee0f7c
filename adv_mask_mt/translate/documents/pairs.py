"""Finding the pairs among codes. A pair with no words for the model becomes one code, with all that it holds."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

import regex

from adv_mask_mt.text.spacing import UNSPACED
from adv_mask_mt.translate.documents.content import Code, Content, Role
from adv_mask_mt.translate.documents.placing import Partners

_DEEPEST_PAIR = 50
_WEIGHTIEST_FIRST: tuple[Role, ...] = ("word", "picture", "break", "mark")
_SYMBOL = regex.compile(r"(?r)(?<!\p{L})(?:[A-Z]{1,2}|[kdcmµn]?[a-z])\Z")  # as before the 2 of km² or CO₂
_ELEMENTS = regex.compile(r"[A-Z]{1,2}(?!\p{L})")  # as after the 2 of H₂O
_LIST_MARK = regex.compile(r"\s*\(?\d[\d.]{0,9}[.)]\s*")
_TAKES_A_NOTE = regex.compile(rf"(?V1)[[\w\p{{M}}\p{{Terminal_Punctuation}}\p{{Pe}}\p{{Pf}}]--{UNSPACED}]")


@dataclass(frozen=True, eq=False)
class _Group(Code):
    """Such as a link around an image, or a footnote's number. `value` holds all of it."""


class _Symbol(_Group):
    """A unit or a chemical formula with a raised or lowered number."""


def paired(content: Content) -> tuple[Content, Partners]:
    """Codes that do not nest, or whose partners lie in another stretch, are left single."""
    items: Content = []
    partners: dict[Code, Code] = {}
    opened: deque[tuple[int, Code]] = deque(maxlen=_DEEPEST_PAIR)
    last_read = -1  # the index of the last item that the model must read
    for item in filter(None, content):
        if isinstance(item, str) and items and isinstance(items[-1], _Symbol) and (rest := _ELEMENTS.match(item)):
            items[-1].value.append(rest[0])
            item = item[rest.end() :]
        items.append(item)
        if isinstance(item, str):
            last_read = len(items) - 1 if has_letter(item) else last_read
        elif item.role == "open":
            opened.append((len(items) - 1, item))
        elif item.role == "close" and opened and opened[-1][1].name == item.name:
            start, partner = opened.pop()
            if last_read > start or not _fold(items, start):
                partners |= {item: partner, partner: item}
                last_read = len(items) - 1
        elif item.role == "close":
            opened.clear()
    return items, partners


def _fold(items: Content, start: int) -> bool:
    """Make one code of the last items, a pair with no letter. A number or a comma that is only styled stays text."""
    inside = list(ungrouped(items[start:]))
    text = "".join(item for item in inside if isinstance(item, str))
    codes = [item for item in items[start:] if isinstance(item, Code)]
    series, sealed = next((code.series for code in codes if code.series), ""), any(code.sealed for code in codes)
    near = [item for item in items[max(0, start - _DEEPEST_PAIR) : start] if isinstance(item, str)]
    before = near[-1] if near else ""
    is_attached = _TAKES_A_NOTE.match(before[-1:]) and not text[:1].isspace() and any(map(str.isdigit, text))
    if is_attached and items[start - 1] is before and not sealed and (symbol := _SYMBOL.match(before)):
        items[start - 1 :] = [before[: symbol.start()], _Symbol("word", [symbol[0], *inside], series=series)]
        return True
    is_mark = is_attached or (_LIST_MARK.fullmatch(text) and not any(map(has_letter, near)))
    if text.strip() and not (is_mark or sealed) and len(codes) == 2:
        return False
    roles = {code.role for code in codes} | {"word" if text.strip() else "break" if text else "mark"}
    role = "mark" if is_mark else next(role for role in _WEIGHTIEST_FIRST if role in roles)
    role = "picture" if sealed and role == "break" else role  # a break may land anywhere, even in another link
    items[start:] = [_Group(role, inside, series=series, sealed=sealed)]
    return True


def ungrouped(items: Content) -> Iterator[str | Code]:
    for item in filter(None, items):
        yield from item.value if isinstance(item, _Group) else [item]


def has_letter(item: str | Code) -> bool:
    return isinstance(item, str) and any(map(str.isalpha, item))
