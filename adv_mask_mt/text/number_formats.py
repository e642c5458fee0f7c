"""Excel's formats for numbers, dates and times, with the English separators and names of months."""

import re
from collections.abc import Iterator
from datetime import datetime
from decimal import ROUND_HALF_UP, Decimal
from itertools import pairwise

from openpyxl.utils.datetime import from_excel

_TOKEN = re.compile(
    r'"([^"]*)"|\\(.)|\[\$([^-\]]*)[^\]]*\]'  # text that is quoted, escaped or a currency
    r"|[_*].|\[[a-z]{3,} ?\d*\]"  # padding or a colour
    r'|(?P<code>general|am/pm|\[hh?\]|y+|m+|d+|h+|s+|[#0?][#0?,.]*|[e\]"@])|(.)',
    re.IGNORECASE,
)
_CONDITION = re.compile(r"\[([<=>]+)(\d+)\]")
_DATE_WORDS = {"yyyy": "%Y", "mmm": "%b", "mmmm": "%B", "ddd": "%a", "dddd": "%A", "am/pm": "%p"}
# Excel shows these two built-in formats in the way of the computer that opens the workbook.
_LOCAL_DATES = {"mm-dd-yy": "yyyy-mm-dd", "m/d/yy h:mm": "yyyy-mm-dd hh:mm"}


def format_number(value: float, number_format: str, epoch: datetime) -> str:
    """Raises ArithmeticError, LookupError or ValueError if the format is not understood, or cannot show the value."""
    usual, *others = _LOCAL_DATES.get(number_format, number_format).removesuffix(";@").split(";")
    while others and (condition := _CONDITION.match(usual)):  # as in [<=99999]00000;00000-0000
        relation = "=><"[int(Decimal(value).compare(Decimal(condition[2])))]
        usual, *others = [usual[condition.end() :]] if relation in condition[1] else others
    special = others[:1] if value < 0 else others[1:2]  # the second section is for negative numbers, the third for 0
    is_special = value <= 0 and bool(special)
    tokens = list(_TOKEN.finditer(special[0] if is_special else usual))
    written, codes = [token[0] for token in tokens], [token["code"].lower() for token in tokens if token["code"]]
    if value >= 0 and any(code[0] in "ymdhs[" for code in codes):
        parts = _date_parts(value, codes, epoch)
    elif "/" in written:
        raise ValueError("a fraction")
    else:
        number = Decimal(f"{abs(value):.15g}") * 100 ** written.count("%")
        parts = iter([f"{float(number):.15g}"]) if codes == ["general"] else _digit_groups(number, codes)
    text = "".join(next(parts) if token["code"] else "".join(token.groups("")) for token in tokens).strip()
    return f"-{text}" if value < 0 and not is_special else text


def _digit_groups(number: Decimal, codes: list[str]) -> Iterator[str]:
    """The digits for each code. Several, as in 000-0000, are filled from the right."""
    [(before, after)] = re.findall(r"^([#0? ]*[#0?]|[#0?,]*[#0?])(?:\.([#0?]*))?$", " ".join(codes))
    rounded = number.quantize(Decimal(10) ** -len(after), ROUND_HALF_UP)
    whole, _, fraction = format(rounded, ",f" if "," in before else "f").partition(".")
    whole = whole.lstrip("0").zfill(len(re.sub("^[^0]*|[ ,]", "", before)))
    fraction = fraction.rstrip("0").ljust(after.count("0"), "0")
    widths = [len(group) for group in before.split()]
    ends = [max(len(whole) - sum(widths[i:]), 0) for i in range(1, len(widths))]
    text = f"{whole}.{fraction}" if fraction else whole
    yield from (text[start:end] for start, end in pairwise([0, *ends, len(text)]))


def _date_parts(days: float, codes: list[str], epoch: datetime) -> Iterator[str]:
    moment = from_excel(days if days >= 1 else days + 1, epoch)
    hour = int(f"{moment:%I}") if "am/pm" in codes else moment.hour
    numbers = {"y": moment.year % 100, "m": moment.month, "d": moment.day, "h": hour, "s": moment.second}
    numbers["["] = round(days * 86_400) // 3600  # [h] counts the hours of a duration
    for before, code, after in zip(["", *codes], codes, [*codes[1:], ""], strict=False):
        number = moment.minute if code[0] == "m" and ("h" in before or "s" in after) else numbers.get(code[0])
        is_number = number is not None and len(code.strip("[]")) <= 2
        yield str(number).zfill(len(code.strip("[]"))) if is_number else moment.strftime(_DATE_WORDS[code])
