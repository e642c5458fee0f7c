"""The values of numbers with words of scale."""

import pytest

from adv_mask_mt.text.amounts import Counting
from adv_mask_mt.text.numerals import NumberForm


@pytest.mark.parametrize(
    ("language", "text", "values"),
    [
        ("en", "1.5 Million, or 2 billion", [(1_500_000,), (2 * 10**9,)]),
        ("de", "2 Billionen und 1.500 Millionen", [(2 * 10**12,), (1_500_000_000,)]),
        ("es", "2 mil millones", [(2 * 10**9,)]),
        ("en", "5 million 3 million", [(5_000_000,), (3_000_000,)]),
        ("en", "5 million 2020", [(5_000_000,)]),
        ("en", "a loss of 2 million, or 2-3 million", [(2_000_000,), (2_000_000, 3_000_000)]),
        ("en", "1.5 lakh crore", [(15 * 10**11,)]),
        ("bho", "२ लाख ५० हजार", [(250_000,)]),
        ("ne", "3 करोड", [(30_000_000,)]),
        ("ja", "1億2千万人と3万5000円", [(120_000_000,), (35_000,)]),
        ("zh", "2千5百万, 1.2万亿", [(25_000_000,), (12 * 10**11,)]),
        ("ko", "1억 2000만 명", [(120_000_000,)]),
        # No amounts: a word that only starts alike, an article of a law, and unclear values.
        ("en", "5 millionaires", []),
        ("bn", "5 লক্ষণ", []),
        ("ko", "제3조", []),
        ("zh", "3万5", []),
        ("tgt", "1.200 lakh", []),
        ("en", "9" * 5000 + " million", []),
    ],
    ids=lambda value: str(value)[:30],
)
def test_amounts_are_found_with_their_values(language, text, values):
    assert [each.values for each in Counting(language, NumberForm()).find(text) if each.power] == values


@pytest.mark.parametrize(("language", "written"), [("en", "3,650,000"), ("de", "3.650.000"), ("tgt", "3650000")])
def test_an_amount_is_written_in_digits_with_the_languages_marks(language, written):
    [amount] = Counting("hi", NumberForm()).find("36.5 लाख")
    assert Counting(language, NumberForm()).in_digits(amount) == written
