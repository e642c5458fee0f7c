"""XLIFF 1.2 and 2. Each segment with no translation gets one, in a state that asks for a review."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from typing import NamedTuple

from adv_mask_mt.errors import InputError
from adv_mask_mt.text.xliff import UNITS, inherited, marked_segments, segments_of, state_of
from adv_mask_mt.text.xml_files import XML, Element, local_name, parse_xml, xml_bytes
from adv_mask_mt.translate.documents.content import Code, Content, Parsed, Passage, Role, Source
from adv_mask_mt.translate.documents.messages import message_content

_HALVES: dict[str, Role] = dict.fromkeys(("bx", "bpt", "sc", "sm"), "open")
_HALVES |= dict.fromkeys(("ex", "ept", "ec", "em"), "close")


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
    empty = [(unit, *pair) for unit in units for pair in segments_of(unit) if _is_wanted(*pair)]

    def save(contents: Sequence[Content]) -> bytes:
        for (unit, original, _), content in zip(empty, contents, strict=True):
            _fill(_target_for(original, unit), content)
            if is_first_version:
                unit.find("{*}target").attrib.update(
                    {"state": "needs-review-translation", "state-qualifier": "mt-suggestion"}
                )
                if "approved" in unit.attrib:
                    unit.set("approved", "no")
            else:  # version 2 has no state for this, and tools take "translated" for a person's work
                original.getparent().attrib.update({"state": "initial", "subState": "mt:needs-review"})
        return xml_bytes(root).replace(b"\n", b"\r\n" if b"\r\n" in source.data else b"\n") + b"\n"

    return Parsed([Passage(f"unit {unit.get('id')}", list(_content(each))) for unit, each, _ in empty], save)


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
    hidden_by = None  # version 2 can keep the text between two markers from being translated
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
            hidden_by = hidden_by != pair and (hidden_by or ("no" in kinds and pair))
        else:
            role: Role = "break" if kinds & {"lb", "xlf:lb"} else "mark" if name in ("it", "") else "word"
            yield Code(role, child, series=series)
        yield from [Code("word", child.tail)] if hidden_by and child.tail else message_content(child.tail or "")


def _target_for(source: Element, unit: Element) -> Element:
    """The element that is to hold a source's translation. It is made if need be."""
    is_marked = local_name(source) == "mrk"
    holder = unit if is_marked else source.getparent()
    last = holder.findall("{*}seg-source") or [source]
    if (target := holder.find("{*}target")) is None:
        target = holder.makeelement(last[0].tag.removesuffix(local_name(last[0])) + "target")
        target.attrib.update({name: value for name, value in source.items() if name == f"{XML}space"})
        target.tail, last[0].tail = last[0].tail, holder.text
        holder.insert(holder.index(last[0]) + 1, target)
    if not is_marked:
        return target
    if not marked_segments(target):  # it mirrors the segmented source
        target.text, target[:] = last[0].text, deepcopy(last[0])[:]
    if (mark := marked_segments(target).get(source.get("mid"))) is None:
        target.append(mark := deepcopy(source))
    return mark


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
