"""Comparing the amounts of a sentence and of its translation by their values, as with 36 crores and 36 million."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import regex

from adv_mask_mt.text.amounts import ASIAN_SCALE, Amount
from adv_mask_mt.text.numerals import ASCII
from adv_mask_mt.translate.claims import Claim
from adv_mask_mt.translate.drafts import Draft, edited
from adv_mask_mt.translate.needs import Need

MYRIAD = 10_000  # a smaller number may have a word of scale that we do not know, such as "Mio."
THOUSAND = 3  # the power of a word with which many longer scales begin, as in "mil milhões"

_SCALED = regex.compile(rf"\d{ASIAN_SCALE}")


class Rescaled(NamedTuple):
    """An amount that the translation has in other digits or in another scale, so its numbers are no needs."""

    claim: Claim
    corrected: bool  # whether the model's was wrong, and the claim writes it out in digits


def find_rescaled(draft: Draft, translation: str) -> Iterator[Rescaled]:
    """The same value will do in any scale. Another is corrected only if it is clearly the model's word for this one."""
    own = draft.amounts
    large = [each for each in own if (each.power or each.values[0] >= MYRIAD) and _is_plain(each, draft.needs)]
    if not large:
        return
    target = draft.knowledge.countings[1]
    written = list(target.find(translation))
    free = list(written)
    for amount in large:
        need = Need(amount.start, amount.end, draft.text[amount.start : amount.end], "number")
        alike = [[each for each in side if each.has_digits_of(amount)] for side in (own, written)]
        if same := next((each for each in free if each.values == amount.values), None):
            free.remove(same)
            if _digits(text := translation[same.start : same.end]) != _digits(need.text):
                yield Rescaled(Claim(same.start, same.end, text, need), corrected=False)
        elif len(alike[0]) == len(alike[1]) == 1 and _contradicts(wrong := alike[1][0], amount):
            text = draft.knowledge.profile.numbers[1].digits(target.in_digits(amount))
            yield Rescaled(Claim(wrong.start, wrong.end, text, need), corrected=True)


def changes_scale(source: str, translation: str, rescaled: Sequence[Rescaled]) -> bool:
    """Whether, beside those amounts, only one of them counts in myriads, lakhs or crores."""
    source = edited(source, [(claim.need.start, claim.need.end, " ") for claim, _ in rescaled])
    translation = edited(translation, [(claim.start, claim.end, " ") for claim, _ in rescaled])
    return bool(_SCALED.search(source)) != bool(_SCALED.search(translation))


def _is_plain(amount: Amount, needs: Sequence[Need]) -> bool:
    """False if a part of it is unreadable, or belongs to a term, a code or a number with a sign."""
    parts = (need for need in needs if need.start < amount.end and amount.start < need.end)
    return all(each.quantity and amount.start <= each.start and each.end <= amount.end for each in parts)


def _contradicts(written: Amount, own: Amount) -> bool:
    has_scales = written.power > THOUSAND and (own.power > THOUSAND or (written.is_asian and not own.power))
    return has_scales and written.is_whole and own.is_whole


def _digits(text: str) -> str:
    return ASCII.digits("".join(filter(str.isdecimal, text)))
