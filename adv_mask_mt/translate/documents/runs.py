"""A paragraph of Office Open XML, in Word, in a cell or in a drawing: runs of text, each with its own style.

The commonest style needs no code. Runs that differ only in what a spelling checker noted count as one.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from adv_mask_mt.text.xml_files import Element, local_name, sibling_tag
from adv_mask_mt.translate.documents.content import Code, Content, Role

_STALE = {"proofErr", "lastRenderedPageBreak", "softHyphen", "rPh"}  # about the old words, so they go with them
_UNSEEN = {"lang", "altLang", "noProof", "hint", "dirty", "err", "smtClean"}  # parts of a style that do not show
_CONTAINERS = {"hyperlink", "ins", "moveTo", "smartTag", "customXml", "dir", "bdo", "sdt"}
_WORDS = {"oMath", "oMathPara", "sym", "fld", "fldSimple", "sdt", "pgNum", "ruby", "object"}
_WALLS = {"tab", "ptab", "fldChar", "instrText", "footnoteRef", "endnoteRef", "annotationRef"}
_HOLDS_TEXT = re.compile(r"\s*(HYPERLINK|FORMTEXT|TOC|REF|STYLEREF)\b", re.IGNORECASE)  # other fields show a value
_IN_TEXT = re.compile(r"((?:_x000D_|\r)?\n|\t|_x[0-9A-Fa-f]{4}_)")


class Atom(NamedTuple):
    """One child of a run, or an element that is in no run."""

    element: Element
    run: Element | None = None

    @property
    def style(self) -> Element | None:
        return None if self.run is None else self.run.find("{*}rPr")


class Scope(NamedTuple):
    """The value of an opening code: the style of the text within, and the atoms that start a field or hold the text."""

    style: Element | None
    atoms: Sequence[Atom] = ()
    container: Element = None  # none for a style or a field


def read_runs(paragraph: Element) -> Content:
    """The first code is the paragraph's own scope."""
    style, content = _content(list(_atoms(paragraph)))
    return [Code("wall", Scope(style, container=paragraph)), *content]


def children(container: Element) -> list[Element]:
    """Without those that hold its properties."""
    return [child for child in container if not local_name(child).endswith("Pr")]


def attribute(element: Element, name: str) -> str:
    """Word puts attributes in their element's namespace."""
    return element.get(sibling_tag(element, name), "")


def _atoms(container: Element) -> Iterator[Atom]:
    for child in children(container):
        atoms = [Atom(each, child) for each in children(child)] if local_name(child) == "r" else [Atom(child)]
        yield from (atom for atom in atoms if local_name(atom.element) not in _STALE)


def _content(atoms: Sequence[Atom]) -> tuple[Element | None, Content]:
    """The commonest style, and the content with a pair of codes around the text in each other style."""
    items = list(_items(atoms))
    texts = {index: (_key(item.style), _text(item)) for index, item in enumerate(items) if isinstance(item, Atom)}
    lengths = Counter[object]()
    for key, text in texts.values():
        lengths[key] += len(text.strip())
    usual = max(lengths, key=lengths.__getitem__, default=None)
    current, style = usual, None
    content: Content = []
    waiting: Content = []  # codes since the last text
    for index, item in enumerate(items):
        if isinstance(item, Atom):
            key, text = texts[index]
            style = item.style if key == usual and style is None else style
            if key != current:
                content += [Code("close", (), "style")] * (current != usual)
                waiting += [Code("open", Scope(item.style), "style")] * (key != usual)
            content += [*waiting, *_split(text)]
            current, waiting = key, []
        elif len(item) > 1 and current != usual:  # a link, say, has styles of its own
            content.append(Code("close", (), "style"))
            current, waiting = usual, [*waiting, *item]
        else:
            waiting += item
    return style, [*content, *[Code("close", (), "style")] * (current != usual), *waiting]


def _items(atoms: Sequence[Atom]) -> Iterator[Atom | Content]:
    """Each atom of text, and the content of whatever else there is."""
    fields, index = _fields(atoms), 0
    while index < len(atoms):
        atom, (middle, last) = atoms[index], fields.get(index, (index, index))
        instruction = "".join(each.element.text or "" for each in atoms[index:middle])
        if index < middle < last and _HOLDS_TEXT.match(instruction):
            yield _enclosed(atoms[middle + 1 : last], atoms[index : middle + 1], None, [atoms[last]])
        elif index < last:
            yield [Code("word", atoms[index : last + 1])]
        elif (container := _container(atom.element)) is not None:
            yield _enclosed(list(_atoms(container)), [atom], container, [])
        elif _text(atom):
            yield atom
        elif local_name(atom.element) != "t" or atom.element.text:
            is_range = re.match("bookmark|comment|perm|.*Range", local_name(atom.element))
            yield [Code(_role(atom.element), [atom], series="ranges" * bool(is_range))]
        index = last + 1


def _fields(atoms: Sequence[Atom]) -> dict[int, tuple[int, int]]:
    """By the index at which each field begins, those at which its result begins and at which it ends."""
    fields, opened = {}, list[list[int]]()
    for index, atom in enumerate(atoms):
        kind = attribute(atom.element, "fldCharType") if local_name(atom.element) == "fldChar" else ""
        if kind == "begin":
            opened.append([index, index])
        elif kind == "separate" and opened:
            opened[-1][1] = index
        elif kind == "end" and opened:
            first, middle = opened.pop()
            fields[first] = middle, index
    return fields


def _enclosed(inside: Sequence[Atom], start: Sequence[Atom], container: Element | None, end: Sequence[Atom]) -> Content:
    style, content = _content(inside)
    return [
        Code("open", Scope(style, start, container), "scope", sealed=True),
        *content,
        Code("close", end, "scope", sealed=True),
    ]


def _container(element: Element) -> Element | None:
    """The element that holds the runs, if this is a link, an insertion or the like."""
    name = local_name(element)
    if name == "sdt":
        is_choice = any(local_name(each) in ("date", "dropDownList", "checkbox") for each in element.iterfind("*/*"))
        return None if is_choice else element.find("{*}sdtContent")
    is_link = name == "fldSimple" and _HOLDS_TEXT.match(attribute(element, "instr"))
    return element if name in _CONTAINERS or is_link else None


def _text(atom: Atom) -> str:
    """What an atom shows, if it is text and is not hidden."""
    name = local_name(atom.element)
    hidden = None if atom.run is None else atom.run.find("{*}rPr/{*}vanish")
    if hidden is not None and attribute(hidden, "val") not in ("0", "false", "off"):
        return ""
    return (atom.element.text or "") if name == "t" else "\u2011" * (name == "noBreakHyphen")


def _split(text: str) -> Content:
    """A cell's text may hold line breaks, and Excel's escapes for other control characters."""
    parts = _IN_TEXT.split(text)
    return [Code("break" if "\n" in part else "wall", part) if i % 2 else part for i, part in enumerate(parts)]


def _role(element: Element) -> Role:
    name = local_name(element)
    if name in ("br", "cr"):
        return "wall" if attribute(element, "type") in ("page", "column") else "break"
    if name in ("drawing", "AlternateContent") and element.find(".//{*}inline") is not None:
        return "picture"
    return "word" if name in _WORDS else "wall" if name in _WALLS else "mark"


def _key(style: Element | None) -> tuple[object, ...]:
    """What shows of a style."""
    key: list[object] = []
    for element in () if style is None else style.iter("{*}*"):
        values = sorted(item for item in element.items() if item[0].rpartition("}")[2] not in _UNSEEN)
        if local_name(element) not in _UNSEEN and (values or local_name(element) not in ("rPr", "rFonts")):
            key += [element.tag, *values]
    return tuple(key)
