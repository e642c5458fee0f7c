"""The units of XLIFF 1.2 and 2: their languages, their segments and how far each has got."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from adv_mask_mt.text.headings import Wanted
from adv_mask_mt.text.records import Record, bilingual_keys, segment_text
from adv_mask_mt.text.xml_files import Element, read_units

UNITS = ("trans-unit", "unit")  # of version 1, and of version 2


def inherited(element: Element, *names: str) -> str | None:
    """The nearest value of any of these attributes."""
    values = (each.get(name) for each in (element, *element.iterancestors()) for name in names)
    return next(filter(None, values), None)


def marked_segments(element: Element | None) -> dict[str, Element]:
    """The sentences that a CAT tool has marked in version 1's <seg-source> or <target>, by their ids."""
    marks = () if element is None else element.iter("{*}mrk")
    return {mark.get("mid"): mark for mark in marks if mark.get("mtype") == "seg"}


def segments_of(unit: Element) -> list[tuple[Element, Element | None]]:
    """Each source with its target, if it has one."""
    if sources := marked_segments(unit.find("{*}seg-source")):
        target = unit.find("{*}target")
        if (targets := marked_segments(target)) or target is None or not segment_text(target).strip():
            return [(source, targets.get(name)) for name, source in sources.items()]
    pairs = [(each.find("{*}source"), each.find("{*}target")) for each in unit.findall("{*}segment") or [unit]]
    return [pair for pair in pairs if pair[0] is not None]


def state_of(target: Element) -> str:
    return "final" if inherited(target, "approved") == "yes" else inherited(target, "state") or ""


def read_xliff(path: Path, wanted: Wanted, skipped: Counter[str]) -> Iterator[Record]:
    """Yield each segment whose translation is there and is not waiting for a review."""
    parent, keys = None, ("", "")
    for place, unit in read_units(path, UNITS, "XLIFF"):
        if unit.getparent() is not parent:
            languages = inherited(unit, "source-language", "srcLang"), inherited(unit, "target-language", "trgLang")
            parent, keys = unit.getparent(), bilingual_keys(*languages, wanted)
        for source, target in segments_of(unit):
            if target is None or not (text := segment_text(target)).strip() or inherited(source, "translate") == "no":
                skipped["untranslated"] += 1
            elif state_of(target).startswith(("new", "needs-", "initial")):
                skipped["unreviewed"] += 1
            else:
                yield place, dict(zip(keys, (segment_text(source), text), strict=True))
