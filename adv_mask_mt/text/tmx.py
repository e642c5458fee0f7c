"""Translation memories in TMX, streamed by lxml."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from lxml import etree

from adv_mask_mt.errors import InputError
from adv_mask_mt.text.reader import read_blocks
from adv_mask_mt.text.records import Record
from adv_mask_mt.text.tables import check_values

MAX_UNIT_BYTES = 4 << 20

_XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"
_CODES = {"bpt", "ept", "it", "ph", "ut"}  # inline elements that hold the original's markup, and not its text
_SHORTCUT = re.compile(r"</?([a-z]{1,3})\d+/?>")  # OmegaT writes its codes as text: <g0>, </g0>, <br1/>
_BREAK = re.compile(
    r"\b(br|lb|pb|cb|tab|(line|page|column|soft|hard)?-?(break|return)|newline|nbsp)\b"  # a type, or a tag's name
    r"|\\([nrtvf]|line|par|page)\b|%n\b|&#(9|1[03]|x0*[9AD]);"  # an escape, as in a program, RTF or XML
    r"|</?(p|div|li|t[dhr]|h[1-6r])\b|^\s+$",  # a block of HTML, or the white space itself
    re.IGNORECASE,
)


def read_tmx(path: Path) -> Iterator[Record]:
    """Yield each translation unit, with its languages as the keys. No DTD is loaded, and no entity expanded."""
    parser = etree.XMLPullParser(tag="{*}tu", resolve_entities=False, remove_comments=True, remove_pis=True)
    pending, units = 0, 0
    try:
        for block in read_blocks(path):
            parser.feed(block)
            pending += len(block)
            for _, unit in parser.read_events():
                pending, units = 0, units + 1
                yield _record(unit, f"{path}, line {unit.sourceline}")
                while unit.getprevious() is not None:  # free what has been read
                    del unit.getparent()[0]
            if pending > MAX_UNIT_BYTES:
                raise InputError(f"{path}: no translation unit ends within the limit of {MAX_UNIT_BYTES:,} bytes")
        root = parser.close()
    except etree.XMLSyntaxError as error:
        cause = " ".join(error.msg.split())
        raise InputError(f"{path}: not valid XML, or past its limits of nesting and entities ({cause})") from error
    if not units:
        raise InputError(f"{path}: has no translation unit <tu> of TMX. Its root is <{etree.QName(root).localname}>.")


def _record(unit: Any, place: str) -> Record:
    if (entity := next(unit.iter(etree.Entity), None)) is not None:
        raise InputError(f"{place}: uses the entity {entity.text}. TMX allows only those that XML predefines.")
    check_values(len(unit), place)
    fields: dict[str, object] = {}
    for variant in unit.iterchildren("{*}tuv"):
        language = variant.get(_XML_LANG) or variant.get("lang") or ""  # the second is TMX 1.1's
        if (segment := next(variant.iterchildren("{*}seg"), None)) is not None:
            text = _SHORTCUT.sub(lambda code: "\n" if _BREAK.search(code[1]) else "", _text(segment))
            fields.setdefault(language, text)  # any further one is an alternative translation
    return Record(place, fields)


def _text(element: Any) -> str:
    parts = [element.text or ""]
    for child in element:
        if etree.QName(child).localname not in _CODES:
            parts.append(_text(child))
        elif _BREAK.search(child.get("type", "")) or _BREAK.search(child.text or ""):
            parts.append("\n")
        parts.append(child.tail or "")
    return "".join(parts)
