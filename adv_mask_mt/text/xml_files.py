"""Reading XML that anyone may have written. No DTD is loaded, and no entity expanded."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from lxml import etree

from adv_mask_mt.errors import InputError
from adv_mask_mt.text.reader import read_blocks, reporting_faults
from adv_mask_mt.text.tables import check_values

MAX_UNIT_BYTES = 4 << 20
XML = "{http://www.w3.org/XML/1998/namespace}"

Element = Any  # lxml ships no types


def local_name(element: Element) -> str:
    """The tag without its namespace. A comment has none."""
    return element.tag.rpartition("}")[2] if isinstance(element.tag, str) else ""


def sibling_tag(element: Element, name: str) -> str:
    """A name in the same namespace."""
    return element.tag.removesuffix(local_name(element)) + name


def parse_xml(data: bytes, name: str) -> Element:
    """The root of a whole file, with its comments and CDATA sections."""
    with _reporting(name):
        root = etree.fromstring(data, etree.XMLParser(resolve_entities=False, strip_cdata=False))
    _refuse_entities(root, name)
    return root


def xml_bytes(root: Element) -> bytes:
    tree = root.getroottree()
    declaration = '<?xml version="1.0" encoding="UTF-8"' + ' standalone="yes"' * bool(tree.docinfo.standalone)
    return f"{declaration}?>\n".encode() + etree.tostring(tree, encoding="UTF-8")


def read_units(path: Path, tags: Sequence[str], format_name: str) -> Iterator[tuple[str, Element]]:
    """Yield the place and the element of each translation unit, in little memory. Its ancestors stay readable."""
    parser = etree.XMLPullParser(
        tag=[f"{{*}}{tag}" for tag in tags], resolve_entities=False, remove_comments=True, remove_pis=True
    )
    pending, units = 0, 0
    with _reporting(str(path)):
        for block in read_blocks(path):
            parser.feed(block)
            pending += len(block)
            for _, unit in parser.read_events():
                pending, units, place = 0, units + 1, f"{path}, line {unit.sourceline}"
                _refuse_entities(unit, place)
                check_values(len(unit), place)
                yield place, unit
                while unit.getprevious() is not None:  # free what has been read
                    del unit.getparent()[0]
            if pending > MAX_UNIT_BYTES:
                raise InputError(f"{path}: no translation unit ends within the limit of {MAX_UNIT_BYTES:,} bytes")
        root = parser.close()
    if not units:
        raise InputError(
            f"{path}: has no translation unit <{tags[0]}> of {format_name}. Its root is <{local_name(root)}>."
        )


def _reporting(name: str) -> AbstractContextManager[None]:
    return reporting_faults(lambda: f"{name}: not valid XML, or past its limits of nesting and entities")


def _refuse_entities(element: Element, place: str) -> None:
    if (entity := next(element.iter(etree.Entity), None)) is not None:
        raise InputError(f"{place}: uses the entity {entity.text}. Only those that XML predefines are allowed.")
