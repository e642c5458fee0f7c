"""A number of the source: how the target language writes it, and which other forms of it are right too."""

import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

import regex

from adv_mask_mt.text.amounts import ASIAN_SCALE, Amount
from adv_mask_mt.text.numerals import ASCII, MINUS, SEPARATORS, SINGLE, NumberForm, with_marks
from adv_mask_mt.text.spacing import UNSPACED
from adv_mask_mt.translate.knowledge import Knowledge

MYRIAD = 10_000  # a smaller number may have a word of scale that we do not know, such as "Mio."

_CLOCK = regex.compile(r"(?P<hour>[01]?\d|2[0-4])(?:[:.](?P<minutes>[0-5]\d))?")
_HALF_DAY = regex.compile(r"(?i) ?[ap]\.? ?m\b")
_DATE = regex.compile(
    r"(?P<short>\d\d?)[./-](?P<short>\d\d?)[./-](?P<year>\d{4})|(?P<year>\d{4})(?:-(?P<short>\d\d)){2}"
)
_DOTTED = regex.compile(r"\d+\.\d\d?")
_LABEL = regex.compile(r"(?r)(?:§|[\p{L},] \p{Lu}\p{Ll}+\.?) ?")  # as before the numbers of "in Article 3.2"
_SCALED = regex.compile(rf"\d{ASIAN_SCALE}")
_RANGE_START = regex.compile(r"(?r)(?<![\d.,])(\d{1,4})(?:[.,]\d+)? ?[\p{L}\p{M}]{1,5} ?")  # as in "2 to 3 million"
_SPACED = regex.compile(r"\d+(?: \d{3})+")
_SPACED_PARTS = regex.compile(rf"[{MINUS}]?\d[\d{SEPARATORS}]* \d{{3}}[\d{SEPARATORS}]*")


class Quantity(NamedTuple):
    """A translation must have each of the `parts`, or else the same `amount` or a match of `other_forms`."""

    text: str
    parts: tuple[str, ...]  # several if only spaces join them, or if the model may put a range or a date in words
    other_forms: str  # a pattern, or empty
    amount: Amount | None = None  # if its value is known, and great enough to have a word of scale in some language
    optional: bool = False  # whether the model may put it in words

    @property
    def in_digits(self) -> bool:
        """Whether `text` has digits in place of the source's myriads, lakhs or crores."""
        return bool(self.amount and self.amount.is_asian)

    @classmethod
    def of(cls, number: regex.Match[str], knowledge: Knowledge) -> "Quantity":
        """A point that may belong to a section, a version or a time stays, unless the model makes a decimal of it."""
        amount = _amount(number, knowledge)
        if amount and amount.is_asian:
            text = in_digits(amount, knowledge)
            return cls(text, (text.lstrip(MINUS),), "", amount)
        text, parts = number[0], SINGLE.findall(number[0])
        others = _other_forms(number, knowledge) + ([] if amount else _rescaled_forms(number, knowledge))
        if _DATE.fullmatch(text):
            parts = regex.split(r"\D", text)
        elif not text.isdecimal():
            old, new = map(NumberForm.marks, knowledge.profile.numbers, knowledge.languages)
            converted = SINGLE.sub(lambda single: with_marks(single[0], old, new), text)
            if _DOTTED.fullmatch(text) and _is_label(number):
                others.append(regex.escape(ASCII.digits(converted)))
            else:
                text, parts = converted, [with_marks(part, old, new) for part in parts]
        if not knowledge.pretrained and not _SPACED_PARTS.fullmatch(number[0]):
            parts = [text.lstrip(MINUS)]
        form = _target_form(parts[0][0], knowledge)
        return cls(form.digits(text), tuple(map(form.digits, parts)), "|".join(others), amount)


def in_digits(amount: Amount, knowledge: Knowledge) -> str:
    """As the target language writes it with no word of scale."""
    return knowledge.profile.numbers[1].digits(knowledge.countings[1].in_digits(amount))


def has_unchecked_scale(text: str, checked: Sequence[tuple[int, int]]) -> bool:
    """Whether it counts in myriads, lakhs or crores outside these stretches."""
    scales = [found.span() for found in _SCALED.finditer(text)]
    return any(not any(start <= first and last <= end for start, end in checked) for first, last in scales)


def _amount(number: regex.Match[str], knowledge: Knowledge) -> Amount | None:
    """None after what may start a range, since a word of scale then serves both numbers."""
    counting, sentence = knowledge.countings[0], number.string
    amount = counting.at(sentence, number.start())
    if not amount or amount.end < number.end() or not (amount.power or abs(amount.values[0]) >= MYRIAD):
        return None
    before = _RANGE_START.match(sentence, 0, number.start())
    low = before and counting.at(sentence, before.start())
    is_shared = low and not low.power and low.values[0].scaleb(amount.power) < amount.values[0]
    return None if amount.power and is_shared else amount


def _target_form(digit: str, knowledge: Knowledge) -> NumberForm:
    """If the target's digits are not known, those of another script than its own become ASCII."""
    form = knowledge.profile.numbers[1]
    return form if form.zero or digit.isascii() or knowledge.target_script in unicodedata.name(digit) else ASCII


def _is_label(number: regex.Match[str]) -> bool:
    return bool(_LABEL.match(number.string, 0, number.start()) or _HALF_DAY.match(number.string, number.end()))


def _other_forms(number: regex.Match[str], knowledge: Knowledge) -> list[str]:
    """Patterns, with ASCII digits. Only a pretrained model may tell a version or name a month."""
    text, forms = ASCII.digits(number[0]), []
    clock = _CLOCK.fullmatch(text)
    if clock and (clock["minutes"] or _HALF_DAY.match(number.string, number.end())):
        hour, minutes = int(clock["hour"]), clock["minutes"] or "00"
        optional, point = "?" * (minutes == "00"), "." * (":" in text)
        for each, marks in ((hour, f":h{point}"), ((hour + 12) % 24, ":h.")):
            forms.append(rf"0?{each}(?:(?:[{marks}]|{UNSPACED}){minutes}){optional}")
    if _SPACED.fullmatch(text):
        forms.append(text.replace(" ", f"[{SEPARATORS}]?"))
    if knowledge.pretrained and _DOTTED.fullmatch(text):
        forms.append(regex.escape(text))
    if date := _DATE.fullmatch(text):
        days, year = [f"0?{int(each)}" for each in date.captures("short")], date["year"]
        orders = [[*days, year], [*days[::-1], year], [year, *days]] + [[year, *days[::-1]]] * text.endswith(year)
        forms += [f"(?:[./-]|{UNSPACED})".join(order) for order in orders]
        forms += [rf"{day}\D{{2,20}}{year}" for day in days if knowledge.pretrained]
    return forms


def _rescaled_forms(number: regex.Match[str], knowledge: Knowledge) -> list[str]:
    """Where the amount is not known, a pretrained model may still turn myriads into millions, or the reverse."""
    digits = regex.sub(r"\D", "", ASCII.digits(number[0])).strip("0")
    if not (knowledge.pretrained and digits and SINGLE.fullmatch(number[0])):
        return []
    ending = f"(?!{ASIAN_SCALE})" if _SCALED.match(number.string, number.end() - 1) else f"(?={ASIAN_SCALE})"
    return [rf"(?:0[.,]0*)?{f'[{SEPARATORS}]?'.join(digits)}(?:[{SEPARATORS}]?0)*{ending}"]
