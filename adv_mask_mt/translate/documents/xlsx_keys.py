"""The texts in a workbook that are keys: formulas, lists of choices, filters and pivot tables look for them."""

import fnmatch
import re
from collections.abc import Sequence

from adv_mask_mt.text.xml_files import Element, local_name

_FORMULAS = ("f", "formula", "formula1", "formula2", "definedName", "calculatedColumnFormula", "totalsRowFormula")
_STRING = re.compile(r'(?i)((?:SEARCH|FIND)B?\(\s*)?"((?:[^"]|"")*)"')
_COLUMN = re.compile(r"\[@?((?:[^\[\]']|'.)+)\]", re.DOTALL)  # as in Sales[Price]


class Keys:
    """Excel compares without regard to case."""

    def __init__(self, workbook: Element, parts: Sequence[Element], pivots: Sequence[Element]) -> None:
        self._whole: set[str] = set()
        patterns: set[str] = set()
        tags = [f"{{*}}{name}" for name in _FORMULAS]
        elements = [each for root in (workbook, *parts) for each in root.iter(*tags)]
        for formula, is_list in {(each.text or "", local_name(each) == "formula1") for each in elements}:
            self._whole |= {re.sub("'(.)", r"\1", name) for name in _COLUMN.findall(formula)}
            for searches, string in _STRING.findall(formula):
                text = string.replace('""', '"')
                self._whole |= {text, text.lstrip("<>="), *(text.split(",") if is_list else ())}
                if (searches or "*" in text) and any(map(str.isalpha, text)):
                    patterns.add(f"*{text}*" if searches else text.lstrip("<>="))
            if "INDIRECT(" in formula.upper():  # a cell's text may name a sheet or a range
                self._whole |= {each.get("name", "") for each in workbook.iter("{*}sheet", "{*}definedName")}
        self._whole |= {each.get("val", "") for root in parts for each in root.iter("{*}filter", "{*}customFilter")}
        self._whole |= {each.get("name", "") for root in pivots for each in root.iter("{*}cacheField")}
        self._whole |= {each.get("v", "") for root in pivots for each in root.iter("{*}s")}
        self._whole = {text.strip().casefold() for text in self._whole}
        self._parts = [re.compile(fnmatch.translate(each.casefold().replace("[", "[[]"))) for each in patterns]

    def include(self, text: str) -> bool:
        text = text.strip().casefold()
        return any(map(str.isalpha, text)) and (text in self._whole or any(each.match(text) for each in self._parts))
