"""What must survive in a sentence's translation."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import regex

from adv_mask_mt.text.languages import base_language
from adv_mask_mt.text.numerals import NUMBER, UNIT
from adv_mask_mt.text.spacing import UNSPACED
from adv_mask_mt.translate.knowledge import WORD, Knowledge, has_only_capitals
from adv_mask_mt.translate.marking import MARKERS
from adv_mask_mt.translate.quantities import Quantity
from adv_mask_mt.translate.segments import Span

MONTHS = 12  # the greatest number that a translation may put in words
TITLE_WORD = 4  # letters, from which a word in a title has a capital

# Letters and digits, as in A380 and COVID-19. Small letters after a number, as in 3rd and 5km, are a word.
_CASED = r"[\p{Lu}\p{Ll}]"
CODE = regex.compile(
    rf"(?<!{_CASED})(?:\p{{Lu}}++(?:-\p{{Lu}}++){{0,4}}+-|{_CASED}++|\d++\p{{Lu}}++(?!\p{{Ll}}{{2}})\d*+|(?=\d++[a-z]++\d))"
    rf"(?:(?<=\d|\d\p{{Lu}}+)|\d)(?:{_CASED}|\d|[-./](?=\d|\p{{Lu}}++(?!\p{{Ll}}))|-(?=[a-z](?![\w'’\-])))*+"
)
_TOKEN = regex.compile(
    rf"(?P<aside>[{MARKERS}])|(?P<code>{CODE.pattern})|(?P<number>{NUMBER})|(?P<unit>{UNIT.pattern})"
    rf"|{WORD.pattern}|{UNSPACED}",
    regex.V1,
)
_WORD_BEFORE, _WORD_AFTER = (
    regex.compile(rf"(?rV1){WORD.pattern} "),
    regex.compile(rf"(?V1) ?{WORD.pattern}|{UNSPACED}"),
)
_OPENING = regex.compile(r"\P{L}*+")
_NAME_PREFIX = regex.compile(r"(?r)(?<=\w )\p{Lu}['’]")  # as in O'Brien; on a first word it may be an article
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
    quantity: Quantity | None = None  # of a number
    is_unit: bool = False

    @property
    def hidden(self) -> bool:
        """Whether the model is to write the stand-in, and not the text."""
        return self.stand_in not in ("", self.text)


def find_needs(sentence: str, knowledge: Knowledge, terms: Sequence[Span], search: bool = True) -> list[Need]:
    """In order. Without `search`, only the terms and the markers."""
    needs = [Need(term.start, term.end, term.text or sentence[term.start : term.end], "term") for term in terms]
    taken = {place for need in needs for place in range(need.start, need.end)}
    has_case = _has_ordinary_case(sentence, knowledge)
    found = (_need(token, knowledge, has_case) for token in _TOKEN.finditer(sentence) if search or token["aside"])
    free = (need for need in found if need and taken.isdisjoint(range(need.start, need.end)))
    return sorted(needs + _hyphenated(free, sentence))


def _hyphenated(needs: Iterable[Need], sentence: str) -> list[Need]:
    """A hyphen makes one need of two names, or of a code and its neighbour."""
    joined: list[Need] = []
    for need in needs:
        if joined and sentence[joined[-1].end : need.start] == "-":
            last, kinds = joined[-1], {joined[-1].kind, need.kind}
            if ("placed" in kinds or kinds == {"name"}) and not (last.unreadable or need.unreadable or need.is_unit):
                kind = "placed" if "placed" in kinds else "name"
                need = Need(last.start, need.end, sentence[last.start : need.end], kind)
                joined.pop()
        joined.append(need)
    return joined


def _need(token: regex.Match[str], knowledge: Knowledge, has_case: bool) -> Need | None:
    text, kind, (start, end) = token[0], token.lastgroup, token.span()
    if kind == "number":
        if _is_put_in_words(token, knowledge):
            return None
        quantity = Quantity.of(token, knowledge)
        return Need(start, end, quantity.text, "number", quantity=quantity)
    if kind == "aside" or not knowledge.can_read(text):
        return Need(start, end, text, "placed", unreadable=True)
    if kind == "unit":
        known = knowledge.pretrained or all(map(knowledge.has_learnt, WORD.findall(text)))
        return None if known else Need(start, end, text, "placed", is_unit=True)
    if kind == "code":
        return None if knowledge.has_learnt(text) else Need(start, end, text, "placed")
    if knowledge.is_quoted(text) and (knowledge.profile.placeholders or not text.islower()):
        return Need(start, end, text, "name", unreadable=knowledge.profile.placeholders)
    if not _is_name(token, knowledge, has_case):
        return None
    if prefix := _NAME_PREFIX.match(token.string, 0, start):
        start = prefix.start()
    return Need(start, end, token.string[start:end], "name")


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


def _is_name(word: regex.Match[str], knowledge: Knowledge, has_case: bool) -> bool:
    """Where a common word would have a capital too, as in a title, a name must also be spelt in fragments."""
    text, sentence = word[0], word.string
    if knowledge.is_acronym(text) and (not has_only_capitals(sentence) or not any(map(str.isspace, sentence))):
        return True
    if not knowledge.is_name(text):
        return False
    following = WORD.match(sentence, word.end() + 1)
    goes_on = bool(following and sentence[word.end()] == " " and knowledge.is_name(following[0]))  # in a further name
    if base_language(knowledge.languages[0]) == "de" and _GERMAN_ARTICLE.match(sentence, 0, word.start()):
        return goes_on or (text.isupper() and not has_only_capitals(sentence))  # German gives every noun a capital
    only_opens = not (knowledge.profile.opens_with_names or goes_on) and _OPENING.fullmatch(sentence, 0, word.start())
    return (has_case and not only_opens) or knowledge.is_odd(text)


def _has_ordinary_case(sentence: str, knowledge: Knowledge) -> bool:
    """False in capitals, and in a title that gives a capital to each long word, the common ones too."""
    if has_only_capitals(sentence):
        return False
    words = [word for word in WORD.findall(sentence) if len(word) >= TITLE_WORD]
    return any(map(str.islower, words)) or sum(map(knowledge.has_learnt, words)) < 2
