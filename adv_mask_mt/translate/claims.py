"""Finding a sentence's needs in a translation."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import regex

from adv_mask_mt.model.profile import Profile
from adv_mask_mt.text.numerals import ASCII, SEPARATORS, SINGLE, NumberForm
from adv_mask_mt.text.spacing import UNSPACED
from adv_mask_mt.translate.needs import Need

LONGEST_ENDING = 3  # letters by which a translation may inflect a term
COMPOUNDING = 5  # a term of so many letters counts as part of a compound too
SHORT = 3  # a name of no more letters, as in La Paz, is often a common word in another case

_IN_A_WORD = regex.compile(r"[\p{Lu}\p{Ll}\d]")
_TOO_LONG_AN_ENDING = regex.compile(rf"[\w--{UNSPACED}]{{{LONGEST_ENDING + 1}}}", regex.V1)
_NEIGHBOUR = regex.compile(rf"[[\w\x01-\x08\x0e-\x15]--{UNSPACED}]", regex.V1)  # a letter, or a placeholder


class Claim(NamedTuple):
    """A stretch of the translation that meets a need, and what is written in its place."""

    start: int
    end: int
    text: str
    need: Need


class Tally(NamedTuple):
    claims: list[Claim]
    lost: list[Need]
    doubled: list[Claim]


def tally(needs: Sequence[Need], translation: str, profile: Profile) -> Tally:
    """Find each need in a translation, the longest first. No stretch of it serves two."""
    claims, lost, spare, taken = list[Claim](), [], [], set[int]()
    for need in sorted(needs, key=lambda need: -len(need.stand_in or need.text)):
        own: list[Claim] = []
        for options in _options(need, translation, profile):
            free = [each for each in options if each not in own and taken.isdisjoint(range(each.start, each.end))]
            if not free:
                lost.append(need)
                break
            own.append(free[0])
            spare += free[1:] if need.hidden or need.kind != "term" else []
        else:
            claims += own
            taken.update(place for each in own for place in range(each.start, each.end))
    doubled = {each.start: each for each in spare if taken.isdisjoint(range(each.start, each.end))}
    return Tally(sorted(claims), sorted(lost), list(doubled.values()))


def may_be_another_word(claim: Claim, translation: str) -> bool:
    """Whether a short term has an ending. "cars" is a form of "car", but "carpet" is not."""
    is_short_term = claim.need.kind == "term" and not claim.need.hidden and len(claim.need.text) < COMPOUNDING
    return is_short_term and bool(_IN_A_WORD.match(translation, claim.end))


def _options(need: Need, translation: str, profile: Profile) -> list[list[Claim]]:
    """For each part of a need, the stretches that could meet it. Only a time, a range or the like has several parts."""
    if need.hidden:
        return [list(_stand_ins(need, translation, profile))]
    if need.kind != "number":
        return [list(_words(need, translation, profile))]
    return [list(_numbers(part, need, translation, profile)) for part in SINGLE.findall(need.text)]


def _stand_ins(need: Need, translation: str, profile: Profile) -> Iterator[Claim]:
    """A model may run a stand-in into its neighbours. They get a space between, unless the source had none."""
    whole = r"(?!\d)" if need.stand_in[-1].isdigit() else ""
    for found in re.finditer(re.escape(need.stand_in) + whole, translation, re.IGNORECASE):
        previous = translation[found.start() - 1 : found.start()]
        before = previous.isprintable() and _NEIGHBOUR.match(previous) and not need.joined[0]
        after = _NEIGHBOUR.match(translation, found.end()) and not (need.joined[1] or profile.inflects_names)
        yield Claim(*found.span(), (" " if before else "") + need.text + (" " if after else ""), need)


def _numbers(number: str, need: Need, translation: str, profile: Profile) -> Iterator[Claim]:
    """The same digits, in any script and with any separators."""
    digits = f"[{SEPARATORS}]?".join(filter(str.isdecimal, ASCII.digits(number)))
    pattern = rf"(?<!\d)(?<!\d[.,]){digits}(?![.,]?\d)" if number == need.text else rf"(?<!\d){digits}(?!\d)"
    for found in re.finditer(pattern, ASCII.digits(translation)):
        form = profile.numbers[1] if profile.numbers[1].zero else NumberForm.of(translation[found.start()])
        yield Claim(*found.span(), form.digits(number), need)


def _words(need: Need, translation: str, profile: Profile) -> Iterator[Claim]:
    """A name, a code or a term, in any case. One that may be a common word keeps the case that the model gave it."""
    is_name, is_term = need.kind == "name", need.kind == "term"
    may_be_common = (is_term and need.text.islower()) or (is_name and not profile.tells_names)
    flags = 0 if is_name and len(need.text) <= SHORT else re.IGNORECASE
    for found in re.finditer(re.escape(need.text), translation, flags):
        if is_term and len(need.text) >= COMPOUNDING and _is_in_compound(found):
            yield Claim(*found.span(), found[0], need)
            continue
        if _IN_A_WORD.match(need.text) and _IN_A_WORD.match(translation[found.start() - 1 : found.start()]):
            continue
        runs_on = (_TOO_LONG_AN_ENDING if is_term else _IN_A_WORD).match(translation, found.end())
        if not runs_on or (is_name and profile.inflects_names):
            yield Claim(*found.span(), found[0] if may_be_common else need.text, need)


def _is_in_compound(found: re.Match[str]) -> bool:
    """Whether more than an ending follows, or more than a prefix goes before. A prefix may turn the meaning round."""
    before = found.string[: found.start()][::-1]
    if _IN_A_WORD.match(before):
        return bool(_TOO_LONG_AN_ENDING.match(before))
    return bool(_TOO_LONG_AN_ENDING.match(found.string, found.end()))
