"""XLIFF 1.2 and 2. Each segment with no translation gets one, in a state that asks for a review.

lxml edits the file in place. The Translate Toolkit is not used, because its licence is the GPL.
"""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from typing import NamedTuple

from adv_mask_mt.errors import InputError
from adv_mask_mt.text.xliff import UNITS, inherited, marked_segments, segments_of, state_of
from adv_mask_mt.text.xml_files import XML, Element, local_name, parse_xml, sibling_tag, xml_bytes
from adv_mask_mt.translate.documents.content import Code, Content, Parsed, Passage, Role, Source
from adv_mask_mt.translate.documents.messages import message_content

_HALVES: dict[str, Role] = dict.fromkeys(("bx", "bpt", "sc", "sm"), "open")
_HALVES |= dict.fromkeys(("ex", "ept", "ec", "em"), "close")
_FIRST_STATE = {"state": "needs-review-translation", "state-qualifier": "mt-suggestion"}
_SECOND_STATE = {"state": "initial", "subState": "mt:needs-review"}  # tools take "translated" for a person's work


class _Edge(NamedTuple):
    """The start of an element that holds text, or with None its end."""

    element: Element | None


def parse(source: Source) -> Parsed:
    root = parse_xml(source.data, source.name)
    if local_name(root) != "xliff":
        raise InputError(f"{source.name}: is not XLIFF. Its root is <{local_name(root)}>.")
    is_first_version = root.get("version", "1").startswith("1")
    language = "target-language" if is_first_version else "trgLang"
    for holder in root.findall("{*}file") if is_first_version else [root]:
        source.check_target(holder.get(language))
        holder.set(language, holder.get(language) or source.languages[1].replace("_", "-"))
    units = root.iter(*(f"{{*}}{name}" for name in UNITS))
    empty = [(unit, *pair) for unit in units for pair in _empty_segments(unit)]

    def save(contents: Sequence[Content]) -> bytes:
        for (unit, _, target), content in zip(empty, contents, strict=True):
            _fill(target, content)
            if is_first_version:
                unit.find("{*}target").attrib.update(_FIRST_STATE)
                unit.attrib.pop("approved", None)
            else:
                target.getparent().attrib.update(_SECOND_STATE)
        return xml_bytes(root).replace(b"\n", b"\r\n" if b"\r\n" in source.data else b"\n") + b"\n"

    return Parsed([Passage(f"unit {unit.get('id')}", list(_content(each))) for unit, each, _ in empty], save)


def _empty_segments(unit: Element) -> Iterator[tuple[Element, Element]]:
    """Each source that needs a translation, and the element to hold it, which is made if need be."""
    marks: dict[str, Element] = {}
    for source in [source for source, target in segments_of(unit) if _is_wanted(source, target)]:
        if local_name(source) == "source":
            yield source, _target_after(next(source.itersiblings("{*}seg-source"), source))
            continue
        target = _target_after(segmented := unit.find("{*}seg-source"))
        if not (marks := marks or marked_segments(target)):  # it is to mirror the segmented source
            target.text, target[:] = segmented.text, deepcopy(segmented)[:]
            marks = marked_segments(target)
        if (mark := marks.get(source.get("mid"))) is None:
            target.append(mark := deepcopy(source))
        yield source, mark


def _target_after(source: Element) -> Element:
    holder = source.getparent()
    if (target := holder.find("{*}target")) is None:
        target = holder.makeelement(sibling_tag(source, "target"))
        target.attrib.update({name: value for name, value in source.items() if name == f"{XML}space"})
        target.tail, source.tail = source.tail, holder.text  # indented as the source is
        holder.insert(holder.index(source) + 1, target)
    return target


def _is_wanted(source: Element, target: Element | None) -> bool:
    """Some tools start each target as a copy of its source, and give it a state that says so."""
    original, translation = ("" if each is None else "".join(each.itertext()).strip() for each in (source, target))
    if inherited(source, "translate") == "no" or not (original or len(source)):
        return False
    if target is None or not (translation or len(target)):
        return True
    is_new = state_of(target) in ("new", "needs-translation", "initial") and not inherited(target, "subState")
    return is_new and translation in ("", original)


def _content(element: Element) -> Iterator[str | Code]:
    yield from message_content(element.text or "")
    hidden_until = None  # version 2 can keep the text between two markers from being translated
    for child in element:
        name, kinds = local_name(child), {child.get(each) for each in ("ctype", "subType", "mtype", "translate")}
        series = "fixed" * (child.get("canReorder", "yes") != "yes")
        pair = child.get("startRef") or child.get("rid") or child.get("id", "")
        if name in ("g", "pc", "mrk") and not kinds & {"protected", "no"}:
            yield Code("open", _Edge(child), name, series)
            yield from _content(child)
            yield Code("close", _Edge(None), name, series)
        elif name in _HALVES:
            yield Code(_HALVES[name], child, f"#{pair}", series)
            if hidden_until == pair:
                hidden_until = None
            elif "no" in kinds:
                hidden_until = hidden_until or pair
        else:
            role: Role = "break" if kinds & {"lb", "xlf:lb"} else "mark" if name in ("it", "") else "word"
            yield Code(role, child, series=series)
        yield from [Code("word", child.tail)] if hidden_until and child.tail else message_content(child.tail or "")


def _fill(target: Element, content: Content) -> None:
    target.text, target[:] = None, []
    for item in content:
        value = item if isinstance(item, str) else item.value
        if isinstance(value, str) and len(target):
            target[-1].tail = (target[-1].tail or "") + value
        elif isinstance(value, str):
            target.text = (target.text or "") + value
        elif not isinstance(value, _Edge):
            target.append(deepcopy(value))
            target[-1].tail = None
        elif value.element is None:
            target = target.getparent()
        else:
            target.append(target.makeelement(value.element.tag, value.element.attrib))
            target = target[-1]
