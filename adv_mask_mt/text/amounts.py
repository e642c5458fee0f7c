"""Numbers with a word of scale, as in 36 million, 2 लाख 50 हजार and 1億2千万, and their values."""

import re
import unicodedata
from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple

import regex

from adv_mask_mt.text.numerals import ASCII, SINGLE, SPACES, NumberForm, locale_of, with_marks

LONGEST = 20  # characters of a number whose value is worked out
STEM = 4  # letters by which a word of scale is told in any inflection

# Powers of ten. A language that counts in millions needs other digits for these. Unicode's locale data lacks many.
_ASIAN = {
    4: "万 萬 만",
    5: "lakh lakhs लाख লাখ লক্ষ ਲੱਖ લાખ லட்சம் లక్ష లక్షల లక్షలు ಲಕ್ಷ ലക്ഷം لاکھ",
    7: "crore crores करोड करोड़ कोटी কোটি ਕਰੋੜ કરોડ கோடி కోటి కోట్ల కోట్లు ಕೋಟಿ കോടി کروڑ",
    8: "亿 億 억",
}
_THOUSAND = "हजार हज़ार হাজার ہزار"  # as it follows a lakh
_SMALL = {"千": 3, "천": 3, "百": 2, "백": 2}
_ASIAN_POWERS = {word: power for power, words in _ASIAN.items() for word in unicodedata.normalize("NFC", words).split()}
_SIGNS = "".join(word for word in _ASIAN_POWERS if len(word) == 1)  # a word may follow these with no space
_STEMS = (*_ASIAN_POWERS, "லட்ச", "కోట", "ലക്ഷ")  # the last are of words that change their end before an ending

ASIAN_SCALE = f"(?:[多余餘{''.join(_SMALL)}]? ?(?i:{'|'.join(_STEMS)}))"  # what follows a digit, with any ending

_NUMBER = f"(?>{SINGLE.pattern})"
_START = regex.compile(rf"(?<![\d.,])(?=\d)(?:(?P<low>{_NUMBER})[–~〜-](?=\d))?")
# What may give an amount another value: a word for a half or a quarter more, or a number that shares its scale.
_FRACTION = regex.compile(r"(?r)(?:साढ़े|साढे|साडे|सवा|पौने|সাড়ে|ساڑھے) ?")
_EARLIER = regex.compile(r"(?r)(?<![\d.,])\d{1,3}(?:[.,]\d+)? ?(?:[\p{L}\p{M}]{1,5}|[–~〜-]) ?")
_SHORT = re.compile(r"(\d+)(?:[.,٫](\d\d?))?")  # no language groups digits so


class Amount(NamedTuple):
    start: int
    end: int
    values: tuple[Decimal, ...]  # two for a range
    power: int  # of its greatest word of scale, or 0
    is_asian: bool
    is_whole: bool  # False if the words beside it may change its value, as in 2 to 3 million and 3万多亿

    def has_digits_of(self, other: "Amount") -> bool:
        """Whether they differ at most by powers of ten."""
        mine, theirs = ([value.normalize().as_tuple().digits for value in each.values] for each in (self, other))
        return mine == theirs


class Counting:
    """How a language writes amounts."""

    def __init__(self, language: str, form: NumberForm) -> None:
        self._marks = form.marks(language)
        self._powers = _locale_powers(language) | dict.fromkeys(_THOUSAND.split(), 3) | _ASIAN_POWERS
        self._term = regex.compile(
            rf"[{SPACES}]?(?=\d)(?:(?P<count>{_NUMBER})(?P<small>[{''.join(_SMALL)}]))*+(?P<rest>{_NUMBER})?+"
            rf"(?:[{SPACES}]?(?P<word>[{_SIGNS}]|\L<words>(?![\p{{L}}\p{{M}}])))*+",
            regex.IGNORECASE,
            words=list(self._powers),
        )
        stems = [word[: max(1, min(len(word) - 1, STEM))] for word in self._powers]
        self._further = regex.compile(r"(?i)(?:[多余餘]| de)? ?\L<stems>", stems=stems)

    def find(self, text: str) -> Iterator[Amount]:
        """Each number whose value is clear, with its words of scale if it has any."""
        place = 0
        while opening := _START.search(text, place):
            if amount := self._read(opening):
                yield amount
            place = amount.end if amount else opening.end() + 1

    def _read(self, opening: regex.Match[str]) -> Amount | None:
        text, start = opening.string, opening.start()
        terms, words, end = list[tuple[Decimal, int]](), list[str](), opening.end()
        while (term := self._term.match(text, end)) and (count := self._count(term)) is not None:
            own = [word.lower() for word in term.captures("word")]
            power = sum(self._powers.get(word, 0) for word in own)
            if terms and not (count.scaleb(power) < 10 ** terms[-1][1] and (own or _ends_myriads(words, count))):
                break
            terms.append((count, power))
            words, end = words + own, term.end()
        if not terms or text[end : end + 1].isdecimal():  # 3万5 may be short for 3万5千
            return None
        values = [sum((count.scaleb(power) for count, power in terms), Decimal())]
        if opening["low"]:
            low = self._value(opening["low"])
            if low is None or len(terms) > 1 or low >= terms[0][0]:
                return None
            values.insert(0, low.scaleb(terms[0][1]))
        unsure = _FRACTION.match(text, 0, start) or self._shares_scale(text, start) or self._further.match(text, end)
        return Amount(start, end, tuple(values), terms[0][1], not _ASIAN_POWERS.keys().isdisjoint(words), not unsure)

    def _shares_scale(self, text: str, start: int) -> bool:
        earlier = _EARLIER.match(text, 0, start)
        return bool(earlier and (term := self._term.match(text, earlier.start())) and not term.captures("word"))

    def in_digits(self, amount: Amount) -> str:
        grouping = "," * all(self._marks)
        numbers = (f"{value.normalize():{grouping}f}" for value in amount.values)
        return "–".join(with_marks(number, (".", ","), self._marks) for number in numbers)

    def _count(self, term: regex.Match[str]) -> Decimal | None:
        """What the term's words of scale multiply."""
        numbers, total = [*term.captures("count"), *term.captures("rest")], Decimal()
        for number, small in zip(numbers, [*term.captures("small"), ""], strict=False):
            if (value := self._value(number)) is None:
                return None
            total += value.scaleb(_SMALL.get(small, 0))
        return total

    def _value(self, number: str) -> Decimal | None:
        if len(number := ASCII.digits(number)) > LONGEST:
            return None
        if short := _SHORT.fullmatch(number):
            return Decimal(f"{short[1]}.{short[2] or 0}")
        plain = with_marks(number, self._marks, (";", "_"))  # marks that show whether it was understood
        return Decimal(plain.replace(";", ".")) if re.fullmatch(r"[\d_;]+", plain) else None


def _ends_myriads(words: list[str], count: Decimal) -> bool:
    """Whether a number with no word of its own belongs to the amount before it, as in 3万5000."""
    return bool(words) and words[-1] in _SIGNS and count >= 100


def _locale_powers(language: str) -> dict[str, int]:
    """The language's words for a thousand, a million and so on, if they stand apart from their number."""
    locale = locale_of(language)
    patterns = locale.compact_decimal_formats.get("long", {}).values() if locale else ()
    return {
        word[1].lower(): len(magnitude) - 1
        for each in patterns
        for magnitude, form in each.items()
        if len(magnitude) % 3 == 1 and (word := re.fullmatch(r"0\s([^\s'.]{3,})", form.pattern))
    }
