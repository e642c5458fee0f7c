"""What must survive in a sentence's translation, and finding it there."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import regex

from adv_mask_mt.text.languages import base_language
from adv_mask_mt.text.numerals import ASCII, NUMBER, SEPARATORS, SINGLE, NumberForm, with_marks
from adv_mask_mt.text.spacing import UNSPACED
from adv_mask_mt.translate.knowledge import WORD, Knowledge
from adv_mask_mt.translate.marking import MARKERS
from adv_mask_mt.translate.segments import Span

LONGEST_ENDING = 3  # letters by which a translation may inflect a term

# Letters and digits, as in A380 and COVID-19. Small letters after a number, as in 3rd and 5km, are a word.
_CASED = r"[\p{Lu}\p{Ll}]"
CODE = regex.compile(
    rf"(?<!{_CASED})(?:\p{{Lu}}++(?:-\p{{Lu}}++)*+-|{_CASED}++|\d++\p{{Lu}}++(?!\p{{Ll}}{{2}})\d*+|(?=\d++[a-z]++\d))"
    rf"(?:(?<=\d|\d\p{{Lu}}+)|\d)(?:{_CASED}|\d|[-./](?=\d|\p{{Lu}}++(?!\p{{Ll}})))*+"
)
_TOKEN = regex.compile(
    rf"(?P<aside>[{MARKERS}])|(?P<code>{CODE.pattern})|(?P<number>{NUMBER})|{WORD.pattern}|{UNSPACED}",
    regex.V1,
)
_GERMAN_ARTICLE = regex.compile(  # or a word that counts, and then any adjectives; or an adjective's strong form
    r"(?r)\b(?:(?i:d(?:e[mnrs]|ie|as)|[ai]m|ins|vom|zu[mr]|beim|zwei|drei|vier|fünf|\d+"
    r"|(?:[dkms]?ein|ihr|unser|eue?r|jed|dies|viel|all|einig|mehrer)(?:e[mnrs]?)?)(?:,? \p{Ll}+e[mnrs]?){0,3}"
    r"|(?:mit|aus|in|von|bei|an|auf|zu|für) \p{Ll}+en|(?!(?:über|unter|hinter|außer|immer|wieder) )\p{Ll}{3,}e[mrs]) "
)
_PART_OF_A_WORD = regex.compile(rf"[[\p{{L}}\p{{M}}\d]--{UNSPACED}]*", regex.V1)
_ENDS_A_WORD = regex.compile(r"[\p{Lu}\p{Ll}\d]")


class Need(NamedTuple):
    """A stretch of the source that must come out once, as `text`. `kind` is the doubt if it has to be forced in."""

    start: int
    end: int
    text: str
    kind: str
    unreadable: bool = False  # whether the model must get a stand-in
    stand_in: str = ""


class Claim(NamedTuple):
    """A stretch of the translation that meets a need, and what is written in its place."""

    start: int
    end: int
    text: str
    need: Need


def find_needs(sentence: str, knowledge: Knowledge, terms: Sequence[Span], search: bool = True) -> list[Need]:
    """In order. Without `search`, only the terms and the markers."""
    needs = [Need(term.start, term.end, term.text or sentence[term.start : term.end], "term") for term in terms]
    taken = {place for need in needs for place in range(need.start, need.end)}
    found: list[Need] = []
    for token in _TOKEN.finditer(sentence):
        if (search or token["aside"]) and (need := _need(token, knowledge)) and taken.isdisjoint(range(*token.span())):
            found.append(need)
    return sorted(needs + found)


def _need(token: regex.Match[str], knowledge: Knowledge) -> Need | None:
    text, kind = token[0], token.lastgroup
    if kind == "number":
        return Need(*token.span(), _in_target_form(text, knowledge), "number")
    if kind == "aside" or not knowledge.can_read(text):
        return Need(*token.span(), text, "placed", unreadable=True)
    if kind == "code":
        return None if knowledge.has_learnt(text) else Need(*token.span(), text, "placed")
    is_name = knowledge.is_name(text) and not _is_common_noun(token, knowledge)
    return Need(*token.span(), text, "name") if is_name else None


def _is_common_noun(word: regex.Match[str], knowledge: Knowledge) -> bool:
    """German gives every noun a capital, so there a word after an article is a name only if another follows it."""
    if base_language(knowledge.languages[0]) != "de" or not _GERMAN_ARTICLE.match(word.string, 0, word.start()):
        return False
    following = WORD.match(word.string, word.end() + 1)
    acronym = word[0].isupper() and not word.string.isupper()
    return not (acronym or (following and word.string[word.end()] == " " and knowledge.is_name(following[0])))


def _in_target_form(number: str, knowledge: Knowledge) -> str:
    if not number.isdecimal():
        old, new = (form.marks(tag) for form, tag in zip(knowledge.profile.numbers, knowledge.languages, strict=True))
        number = SINGLE.sub(lambda single: with_marks(single[0], old, new), number)
    form = knowledge.profile.numbers[1]
    foreign = not (form.zero or number.isascii() or knowledge.target_script in unicodedata.name(number[0]))
    return (ASCII if foreign else form).digits(number)


class Tally(NamedTuple):
    claims: list[Claim]
    lost: list[Need]
    doubled: list[Claim]


def tally(needs: Sequence[Need], translation: str, knowledge: Knowledge) -> Tally:
    """Find each need in a translation, the longest first. No stretch of it serves two."""
    found, taken, spare = Tally([], [], []), set[int](), []
    for need in sorted(needs, key=lambda need: -len(need.stand_in or need.text)):
        claims: list[Claim] = []
        for options in _options(need, translation, knowledge):
            free = [each for each in options if each.start not in taken and each.end - 1 not in taken]
            if not (free := [each for each in free if each not in claims]):
                found.lost.append(need)
                break
            claims.append(free[0])
            spare += free[1:] if need.kind != "term" or need.stand_in else []
        else:
            found.claims.extend(claims)
            taken.update(place for each in claims for place in range(each.start, each.end))
    found.doubled.extend({each.start: each for each in spare if taken.isdisjoint(range(each.start, each.end))}.values())
    found.claims.sort()
    return found


def _options(need: Need, translation: str, knowledge: Knowledge) -> list[list[Claim]]:
    """For each part of a need, the stretches that could meet it. Only a time, a range or the like has several parts."""
    if need.kind == "number" and not need.stand_in:
        parts = SINGLE.findall(need.text)
        return [list(_numbers(part, need, translation, len(parts) == 1, knowledge)) for part in parts]
    return [list(_words(need, translation, knowledge))]


def _numbers(number: str, need: Need, translation: str, alone: bool, knowledge: Knowledge) -> Iterator[Claim]:
    """The same digits, in any script and with any separators."""
    digits = f"[{SEPARATORS}]?".join(filter(str.isdecimal, ASCII.digits(number)))
    pattern = rf"(?<!\d)(?<!\d[.,]){digits}(?![.,]?\d)" if alone else rf"(?<!\d){digits}(?!\d)"
    for found in re.finditer(pattern, ASCII.digits(translation)):
        form = knowledge.profile.numbers[1]
        yield Claim(
            *found.span(), (form if form.zero else NumberForm.of(translation[found.start()])).digits(number), need
        )


def _words(need: Need, translation: str, knowledge: Knowledge) -> Iterator[Claim]:
    wanted, profile = need.stand_in or need.text, knowledge.profile
    for found in re.finditer(re.escape(wanted), translation, re.IGNORECASE):
        start, end = found.span()
        ending = len(_PART_OF_A_WORD.match(translation, end)[0])  # type: ignore[index]  # it matches nothing too
        if need.stand_in:  # which may be part of a word
            if not (wanted[-1].isdigit() and translation[end : end + 1].isdigit()):
                yield Claim(start, end, need.text, need)
        elif start and _ENDS_A_WORD.match(wanted) and _ENDS_A_WORD.match(translation, start - 1):
            continue
        elif need.kind == "term":
            if ending <= LONGEST_ENDING:
                yield Claim(start, end, found[0] if found[0][1:] == wanted[1:] and wanted.islower() else wanted, need)
        elif not _ENDS_A_WORD.match(translation, end) or (need.kind == "name" and profile.inflects_names):
            common_noun = need.kind == "name" and profile.names != "all"  # or so it may be
            yield Claim(start, end, found[0] if common_noun else need.text, need)
