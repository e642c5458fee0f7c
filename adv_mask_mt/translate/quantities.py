"""A number of the source: how the target language writes it, and which other forms of it are right too."""

import unicodedata
from typing import NamedTuple

import regex

from adv_mask_mt.text.amounts import ASIAN_SCALE
from adv_mask_mt.text.numerals import ASCII, MINUS, SEPARATORS, SINGLE, NumberForm, with_marks
from adv_mask_mt.text.spacing import UNSPACED
from adv_mask_mt.translate.knowledge import Knowledge

_CLOCK = regex.compile(r"(?P<hour>[01]?\d|2[0-4])(?:[:.](?P<minutes>[0-5]\d))?")
_HALF_DAY = regex.compile(r"(?i) ?[ap]\.? ?m\b")
_DATE = regex.compile(
    r"(?P<short>\d\d?)[./-](?P<short>\d\d?)[./-](?P<year>\d{4})|(?P<year>\d{4})(?:-(?P<short>\d\d)){2}"
)
_DOTTED = regex.compile(r"\d+\.\d\d?")
_LABEL = regex.compile(r"(?r)(?:§|[\p{L},] \p{Lu}\p{Ll}+\.?) ?")  # as before the numbers of "in Article 3.2"
_SCALE = regex.compile(ASIAN_SCALE)
_SPACED = regex.compile(r"\d+(?: \d{3})+")
_SPACED_PARTS = regex.compile(rf"[{MINUS}]?\d[\d{SEPARATORS}]* \d{{3}}[\d{SEPARATORS}]*")


class Quantity(NamedTuple):
    """A translation must have each of the `parts`, or else a match of `other_forms`, which is left as it is."""

    text: str
    parts: tuple[str, ...]  # several if only spaces join them, or if the model may put a range or a date in words
    other_forms: str  # a pattern, or empty

    @classmethod
    def of(cls, number: regex.Match[str], knowledge: Knowledge) -> "Quantity":
        """A point that may belong to a section, a version or a time stays, unless the model makes a decimal of it."""
        text, parts, others = number[0], SINGLE.findall(number[0]), _other_forms(number, knowledge)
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
        return cls(form.digits(text), tuple(map(form.digits, parts)), "|".join(others))


def _target_form(digit: str, knowledge: Knowledge) -> NumberForm:
    """If the target's digits are not known, those of another script than its own become ASCII."""
    form = knowledge.profile.numbers[1]
    return form if form.zero or digit.isascii() or knowledge.target_script in unicodedata.name(digit) else ASCII


def _is_label(number: regex.Match[str]) -> bool:
    return bool(_LABEL.match(number.string, 0, number.start()) or _HALF_DAY.match(number.string, number.end()))


def _other_forms(number: regex.Match[str], knowledge: Knowledge) -> list[str]:
    """Patterns, with ASCII digits. Only a pretrained model may tell a version, name a month or rescale."""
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
    if knowledge.pretrained and SINGLE.fullmatch(text) and (digits := regex.sub(r"\D", "", text).strip("0")):
        ending = f"(?!{ASIAN_SCALE})" if _SCALE.match(number.string, number.end()) else f"(?={ASIAN_SCALE})"
        forms.append(rf"(?:0[.,]0*)?{f'[{SEPARATORS}]?'.join(digits)}(?:[{SEPARATORS}]?0)*{ending}")
    if date := _DATE.fullmatch(text):
        days, year = [f"0?{int(each)}" for each in date.captures("short")], date["year"]
        orders = [[*days, year], [*days[::-1], year], [year, *days]] + [[year, *days[::-1]]] * text.endswith(year)
        forms += [f"(?:[./-]|{UNSPACED})".join(order) for order in orders]
        forms += [rf"{day}\D{{2,20}}{year}" for day in days if knowledge.pretrained]
    return forms
