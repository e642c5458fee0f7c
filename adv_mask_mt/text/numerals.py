"""Numbers in running text, and how a language writes them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

import regex

if TYPE_CHECKING:
    from babel import Locale

LEAST_EVIDENCE = 3  # numbers that must show a habit

SPACES = "\u00a0\u2009\u202f "
SEPARATORS = f".,٫٬'’{SPACES}"
# A plain space more often stands between two numbers than inside one, so it groups only round ones.
_SINGLE = r"(?:\d{1,3}(?: \d{3})* 000(?!\d)|\d+)(?:[.,٫٬]\d+|['’\u00a0\u2009\u202f]\d{3}(?!\d))*"
SINGLE = re.compile(_SINGLE)
MINUS = "-−"
# Also with a sign, and a time, a fraction, a range, a date, or groups that only spaces part.
NUMBER = rf"(?:(?<![^\s(])(?<!\d )[{MINUS}])?{_SINGLE}(?:(?:[:/–-]|(?<!\d{{4}}) (?=\d{{3}}(?!\d))){_SINGLE})*"
# The symbol after a number, or after the control character that stands in for one. None is a common word.
_SYMBOL = r"[kcdmµμn]?m|[kmµμ]?g|[cdm]?[lL]|[kMG]Wh?|[kMG]?Hz|k?cal|k[JV]|mAh|mmol"
UNIT = regex.compile(
    rf"(?<=[\d\x01-\x15][{SPACES}]?)(?:{_SYMBOL})[²³]?+(?:/(?:{_SYMBOL}|h|s|min)[²³]?+)?(?![\p{{LC}}\d'’/\-])"
)

_DIGIT = re.compile(r"\d")
_FRACTION = re.compile(r"(?<![\d.,])\d+([.,٫])\d(?![.,]?\d)")  # with two places it may be a time, as 12.30 is
_GROUP = re.compile(rf"(?<![\d.,])[1-9]\d{{0,2}}([{SEPARATORS}])\d00(?!\d)")  # a round one is seldom a fraction


@dataclass(frozen=True)
class NumberForm:
    """How a language writes numbers. A field is empty if that is not known."""

    zero: str = ""
    decimal: str = ""
    group: str = ""

    def __post_init__(self) -> None:
        if self.zero and (len(self.zero) > 1 or unicodedata.decimal(self.zero, None) != 0):
            raise ValueError("`zero` is not a digit 0")
        if not {self.decimal, self.group} <= {"", *SEPARATORS}:
            raise ValueError("a number's separator is unknown")

    @classmethod
    def of(cls, digit: str) -> "NumberForm":
        return cls(chr(ord(digit) - int(digit)))

    @classmethod
    def learn(cls, lines: Iterable[str]) -> "NumberForm":
        text = "\n".join(filter(_DIGIT.search, lines))
        zero = _usual(cls.of(number[0]).zero for number in SINGLE.findall(text))
        text = ASCII.digits(text)
        decimal = _usual(_FRACTION.findall(text))
        return cls(zero, decimal, _usual(mark for mark in _GROUP.findall(text) if mark != decimal))

    def filled_from(self, other: "NumberForm") -> "NumberForm":
        marked = self if self.decimal or self.group else other  # the two marks only make sense together
        return NumberForm(self.zero or other.zero, marked.decimal, marked.group)

    def digits(self, text: str) -> str:
        """The text with the digits of this form, and of the same length."""
        return _DIGIT.sub(lambda digit: chr(ord(self.zero) + int(digit[0])), text) if self.zero else text

    def marks(self, language: str) -> tuple[str, str]:
        """The decimal mark and the group separator. What this form lacks comes from Unicode's locale data."""
        usual = ("", "") if self.decimal and self.group else _locale_marks(language)
        if self.decimal == usual[1] or self.group == usual[0]:  # the text goes against its language's custom
            usual = usual[1], usual[0]
        return self.decimal or usual[0], self.group or usual[1]


ASCII = NumberForm("0")


def with_marks(number: str, old: tuple[str, str], new: tuple[str, str]) -> str:
    """Change a quantity's decimal mark and group separator. Anything else, such as a date or a version, stays."""
    if not (old[0] and all(new)):
        return number
    if re.fullmatch(r"[1-9]\d{0,2}[.,]000", number):  # thousands, even where that mark is usually the decimal one
        return re.sub(r"\D", new[1], number)
    groups = re.escape(SEPARATORS.translate(dict.fromkeys(map(ord, f"{old[0]}٫"))))
    whole = rf"\d+|[^\D0]\d{{0,2}}(?:[{groups}]\d{{2,3}})*[{groups}]\d{{3}}"  # India also groups by twos
    if not (found := re.fullmatch(rf"({whole})(?:[{re.escape(old[0])}٫](\d+))?", number)):
        return number
    return re.sub(r"\D", new[1], found[1]) + (new[0] + found[2] if found[2] else "")


def _usual(found: Iterable[str]) -> str:
    return next((each for each, count in Counter(found).most_common(1) if count >= LEAST_EVIDENCE), "")


@cache
def locale_of(language: str) -> "Locale | None":
    """Unicode's data on a language, if it has any."""
    from babel import Locale, UnknownLocaleError

    try:
        return Locale.parse(language.replace("-", "_"))
    except (ValueError, UnknownLocaleError):
        return None


@cache
def _locale_marks(language: str) -> tuple[str, str]:
    from babel import numbers

    locale = locale_of(language)
    return (numbers.get_decimal_symbol(locale), numbers.get_group_symbol(locale)) if locale else ("", "")
