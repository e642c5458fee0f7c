"""Excel's formats for numbers, dates and times, with the English separators and names of months."""

import re
from collections.abc import Iterator
from datetime import datetime
from decimal import ROUND_HALF_UP, Decimal

from openpyxl.utils.datetime import from_excel

_TOKEN = re.compile(
    r'"([^"]*)"|\\(.)|\[\$([^-\]]*)[^\]]*\]'  # text that is quoted, escaped or a currency
    r"|[_*].|\[[a-z]{3,} ?\d*\]"  # padding or a colour
    r'|(?P<code>general|am/pm|\[hh?\]|y+|m+|d+|h+|s+|[#0?][#0?,.]*|[%e\]"@])|(.)',
    re.IGNORECASE,
)
_DATE_WORDS = {"yyyy": "%Y", "mmm": "%b", "mmmm": "%B", "ddd": "%a", "dddd": "%A", "am/pm": "%p"}
# Excel shows these two built-in formats in the way of the computer that opens the workbook.
_LOCAL_DATES = {"mm-dd-yy": "yyyy-mm-dd", "m/d/yy h:mm": "yyyy-mm-dd hh:mm"}


def format_number(value: float, number_format: str, epoch: datetime) -> str:
    """Raises ArithmeticError, LookupError or ValueError if the format is not understood, or cannot show the value."""
    usual, *others = _LOCAL_DATES.get(number_format, number_format).removesuffix(";@").split(";")
    special = others[:1] if value < 0 else others[1:2]  # the second section is for negative numbers, the third for 0
    is_special = value <= 0 and bool(special)
    tokens = list(_TOKEN.finditer(special[0] if is_special else usual))
    codes = [token["code"].lower() for token in tokens if token["code"]]
    if value >= 0 and any(code[0] in "ymdhs[" for code in codes):
        parts = _date_parts(value, codes, epoch)
    elif len(codes) - codes.count("%") <= 1:
        number = Decimal(f"{abs(value):.15g}") * 100 ** codes.count("%")
        parts = (code if code == "%" else _digits(number, code) for code in codes)
    else:
        raise ValueError("a fraction, an exponent, a condition or several groups of digits")
    text = "".join(next(parts) if token["code"] else "".join(token.groups("")) for token in tokens).strip()
    return f"-{text}" if value < 0 and not is_special else text


def _digits(number: Decimal, code: str) -> str:
    if code == "general":
        return f"{float(number):.15g}"
    [(before, after)] = re.findall(r"^([#0?,]*[#0?])(?:\.([#0?]*))?$", code)
    rounded = number.quantize(Decimal(10) ** -len(after), ROUND_HALF_UP)
    whole, _, fraction = format(rounded, ",f" if "," in before else "f").partition(".")
    whole, fraction = whole.lstrip("0").zfill(before.count("0")), fraction.rstrip("0").ljust(after.count("0"), "0")
    return f"{whole}.{fraction}" if fraction else whole


def _date_parts(days: float, codes: list[str], epoch: datetime) -> Iterator[str]:
    moment = from_excel(days if days >= 1 else days + 1, epoch)
    hour = int(f"{moment:%I}") if "am/pm" in codes else moment.hour
    numbers = {"y": moment.year % 100, "m": moment.month, "d": moment.day, "h": hour, "s": moment.second}
    numbers["["] = round(days * 86_400) // 3600  # [h] counts the hours of a duration
    for before, code, after in zip(["", *codes], codes, [*codes[1:], ""], strict=False):
        number = moment.minute if code[0] == "m" and ("h" in before or "s" in after) else numbers.get(code[0])
        is_number = number is not None and len(code.strip("[]")) <= 2
        yield str(number).zfill(len(code.strip("[]"))) if is_number else moment.strftime(_DATE_WORDS[code])
