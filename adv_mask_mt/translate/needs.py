"""What must survive in a sentence's translation."""

import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

import regex

from adv_mask_mt.text.languages import base_language
from adv_mask_mt.text.numerals import ASCII, NUMBER, SINGLE, with_marks
from adv_mask_mt.text.spacing import UNSPACED
from adv_mask_mt.translate.knowledge import WORD, Knowledge
from adv_mask_mt.translate.marking import MARKERS
from adv_mask_mt.translate.segments import Span

MONTHS = 12  # the greatest number that a translation may put in words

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
_WORD_BEFORE, _WORD_AFTER = (
    regex.compile(rf"(?rV1){WORD.pattern} "),
    regex.compile(rf"(?V1) ?{WORD.pattern}|{UNSPACED}"),
)
_GERMAN_ARTICLE = regex.compile(  # or a word that counts, and then any adjectives; or an adjective's strong form
    r"(?r)\b(?:(?i:d(?:e[mnrs]|ie|as)|[ai]m|ins|vom|zu[mr]|beim|zwei|drei|vier|fünf|\d+"
    r"|(?:[dkms]?ein|ihr|unser|eue?r|jed|dies|viel|all|einig|mehrer)(?:e[mnrs]?)?)(?:(?:,? \p{Ll}+){1,3}e[mnrs]?)?"
    r"|(?:mit|aus|in|von|bei|an|auf|zu|für) \p{Ll}+en|(?!(?:über|unter|hinter|außer|immer|wieder) )\p{Ll}{3,}e[mrs]) "
)


class Need(NamedTuple):
    """A stretch of the source that must come out once, as `text`. `kind` is the doubt if it has to be forced in."""

    start: int
    end: int
    text: str
    kind: str
    unreadable: bool = False  # whether the model must get a stand-in
    stand_in: str = ""
    joined: tuple[bool, bool] = (False, False)  # whether a hidden one is part of a word, on its left and on its right

    @property
    def hidden(self) -> bool:
        """Whether the model is to write the stand-in, and not the text."""
        return self.stand_in not in ("", self.text)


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
    text, kind, (start, end) = token[0], token.lastgroup, token.span()
    if kind == "number":
        if _is_put_in_words(token, knowledge):
            return None
        return Need(start, end, _in_target_form(text, knowledge), "number")
    if kind == "aside" or not knowledge.can_read(text):
        return Need(start, end, text, "placed", unreadable=True)
    if kind == "code":
        return None if knowledge.has_learnt(text) else Need(start, end, text, "placed")
    is_name = knowledge.is_name(text) and not _is_common_noun(token, knowledge)
    return Need(start, end, text, "name") if is_name else None


def number_phrases(sentence: str, start: int, end: int) -> list[str]:
    """A small number with the word before it, and with the word after it."""
    if not (sentence[start:end].isdecimal() and end - start < 3 and int(sentence[start:end]) <= MONTHS):
        return []
    before, after = _WORD_BEFORE.match(sentence, 0, start), _WORD_AFTER.match(sentence, end)
    phrases = before and sentence[before.start() : end], after and sentence[start : after.end()]
    return [each for each in phrases if each]


def _is_put_in_words(number: regex.Match[str], knowledge: Knowledge) -> bool:
    """Whether the model has learnt to write no digit here, as for the months of Chinese and Vietnamese."""
    phrases = number_phrases(number.string, *number.span())
    return any(knowledge.pretrained or knowledge.has_learnt(each) for each in phrases)


def _is_common_noun(word: regex.Match[str], knowledge: Knowledge) -> bool:
    """German gives every noun a capital, so there a word after an article is a name only if another follows it."""
    if base_language(knowledge.languages[0]) != "de" or not _GERMAN_ARTICLE.match(word.string, 0, word.start()):
        return False
    following = WORD.match(word.string, word.end() + 1)
    acronym = word[0].isupper() and not word.string.isupper()
    return not (acronym or (following and word.string[word.end()] == " " and knowledge.is_name(following[0])))


def _in_target_form(number: str, knowledge: Knowledge) -> str:
    """If the target's digits are not known, those of another script than its own become ASCII."""
    if not number.isdecimal():
        old, new = (form.marks(tag) for form, tag in zip(knowledge.profile.numbers, knowledge.languages, strict=True))
        number = SINGLE.sub(lambda single: with_marks(single[0], old, new), number)
    form = knowledge.profile.numbers[1]
    foreign = not (form.zero or number.isascii() or knowledge.target_script in unicodedata.name(number[0]))
    return (ASCII if foreign else form).digits(number)
