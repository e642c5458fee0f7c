"""Finding a sentence's needs in a translation."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import regex

from adv_mask_mt.model.profile import Profile
from adv_mask_mt.text.numerals import ASCII, MINUS, SEPARATORS, SINGLE, UNIT, NumberForm
from adv_mask_mt.text.spacing import UNSPACED
from adv_mask_mt.translate.needs import Need

LONGEST_ENDING = 3  # letters by which a translation may inflect a term
COMPOUNDING = 5  # a term of so many letters counts as part of a compound too
SHORT = 3  # a name of no more letters, as in La Paz, is often a common word in another case

_JOINT = r"(?: ?[^\w\s] ?| )"  # what may stand for the sign in a time, a range or the like
_IN_A_WORD = regex.compile(r"[\p{Lu}\p{Ll}\d]")
_ENDING = regex.compile(rf"[\w--{UNSPACED}]*", regex.V1)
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


def tally(needs: Sequence[Need], translation: str, profile: Profile, settled: Sequence[Claim] = ()) -> Tally:
    """Find each need in a translation, the longest first, but for those that `settled` claims cover.

    No stretch of the translation serves two.
    """
    claims, lost, spare = list(settled), [], []
    taken = {place for each in settled for place in range(each.start, each.end)}
    needs = [need for need in needs if not any(each.need.start <= need.start < each.need.end for each in settled)]
    for need in sorted(needs, key=lambda need: -len(need.stand_in or need.text)):
        own: list[Claim] = []
        for options in _options(need, translation, profile, taken):
            free = [each for each in options if each not in own and taken.isdisjoint(range(each.start, each.end))]
            if not free:
                lost.append(need)
                break
            own.append(free[0])
            spare += [each for each in free[1:] if _is_a_double(each, translation)]
        else:
            claims += own
            taken.update(place for each in own for place in range(each.start, each.end))
    doubled = {each.start: each for each in spare if taken.isdisjoint(range(each.start, each.end))}
    return Tally(sorted(claims), sorted(lost), list(doubled.values()))


def may_be_another_word(claim: Claim, translation: str) -> bool:
    """Whether a short term has an ending. "cars" is a form of "car", but "carpet" is not."""
    is_short_term = claim.need.kind == "term" and not claim.need.hidden and len(claim.need.text) < COMPOUNDING
    return is_short_term and bool(_IN_A_WORD.match(translation, claim.end))


def _is_a_double(claim: Claim, translation: str) -> bool:
    """A term may rightly come again, and a name in another case is another word."""
    if claim.need.hidden or claim.need.kind in ("number", "placed"):
        return True
    return claim.need.kind == "name" and translation.startswith(claim.need.text, claim.start)


def _options(need: Need, translation: str, profile: Profile, taken: set[int]) -> list[list[Claim]]:
    """For each part of a need, the stretches that could meet it. Only a number can have several parts."""
    if need.hidden:
        return [list(_stand_ins(need, translation, profile))]
    if need.is_unit:
        units = (each for each in UNIT.finditer(translation) if each[0] == need.text)
        return [[Claim(each.start(), each.end(), need.text, need) for each in units]]
    if not need.quantity:  # one in the same case comes first
        found = _words(need, translation, profile)
        return [sorted(found, key=lambda each: not translation.startswith(need.text, each.start))]
    _, parts, other_forms = need.quantity
    others = regex.finditer(_alone(other_forms), ASCII.digits(translation)) if other_forms else ()
    free = (each.span() for each in others if taken.isdisjoint(range(*each.span())))
    if span := next(free, None):
        return [[Claim(span[0], span[1], translation[slice(*span)], need)]]
    return [list(_numbers(part, need, translation, profile, index == 0)) for index, part in enumerate(parts)]


def _alone(number: str) -> str:
    """The pattern of a number that is no part of a longer one."""
    return rf"(?<!\d)(?<!\d[.,:])(?:{number})(?![.,:]?\d)"


def _stand_ins(need: Need, translation: str, profile: Profile) -> Iterator[Claim]:
    """A model may run a stand-in into its neighbours. They get a space between, unless the source had none."""
    whole = r"(?!\d)" if need.stand_in[-1].isdigit() else ""
    whole += r"(?:[.,]\d+)*" if need.quantity else ""  # further places would change the number
    for found in re.finditer(re.escape(need.stand_in) + whole, translation, re.IGNORECASE):
        previous = translation[found.start() - 1 : found.start()]
        before = previous.isprintable() and _NEIGHBOUR.match(previous) and not need.joined[0]
        after = _NEIGHBOUR.match(translation, found.end()) and not (need.joined[1] or profile.inflects_names)
        yield Claim(*found.span(), (" " if before else "") + need.text + (" " if after else ""), need)


def _numbers(number: str, need: Need, translation: str, profile: Profile, first: bool) -> Iterator[Claim]:
    """The same digits, in any script and with any separators. The `first` part of a need gets its minus sign back."""
    singles = SINGLE.findall(ASCII.digits(number))
    digits = _JOINT.join(f"[{SEPARATORS}]?".join(filter(str.isdecimal, each)) for each in singles)
    if number == need.text.lstrip(MINUS):  # a whole one may gain zeros, as in 12.00
        zeros = r"(?=[.,]00(?![.,]?\d))|" * number.isdecimal()
        pattern = rf"(?<!\d)(?<!\d[.,]){digits}(?:{zeros}(?![.,]?\d))"
    else:  # a day, a month or an hour may gain or lose its first zero
        pattern = rf"(?<!\d)0?{int(number)}(?!\d)" if len(number) < 3 else rf"(?<!\d){digits}(?!\d)"
    for found in re.finditer(pattern, ASCII.digits(translation)):
        form = profile.numbers[1] if profile.numbers[1].zero else NumberForm.of(translation[found.start()])
        unsigned = first and need.text[0] in MINUS and not translation.endswith((*MINUS, "–"), 0, found.start())
        yield Claim(*found.span(), need.text[0] * unsigned + form.digits(number), need)


def _words(need: Need, translation: str, profile: Profile) -> Iterator[Claim]:
    """A name, a code or a term, in any case. A term in small letters keeps the case that the model gave it."""
    is_name, is_term = need.kind == "name", need.kind == "term"
    flags = 0 if is_name and len(need.text) <= SHORT else re.IGNORECASE
    for found in re.finditer(re.escape(need.text), translation, flags):
        if is_term and len(need.text) >= COMPOUNDING and _is_in_compound(found):
            yield Claim(*found.span(), found[0], need)
            continue
        if _IN_A_WORD.match(need.text) and _IN_A_WORD.match(translation[found.start() - 1 : found.start()]):
            continue
        runs_on = (_TOO_LONG_AN_ENDING if is_term else _IN_A_WORD).match(translation, found.end())
        text = found[0] if is_term and need.text.islower() else need.text
        if not runs_on:
            yield Claim(*found.span(), text, need)
        elif is_name and profile.inflects_names and (ending := _ENDING.match(translation, found.end())):
            yield Claim(found.start(), ending.end(), text + ending[0], need)


def _is_in_compound(found: re.Match[str]) -> bool:
    """Whether more than an ending follows, or more than a prefix goes before. A prefix may turn the meaning round."""
    before = found.string[: found.start()][::-1]
    if _IN_A_WORD.match(before):
        return bool(_TOO_LONG_AN_ENDING.match(before))
    return bool(_TOO_LONG_AN_ENDING.match(found.string, found.end()))
