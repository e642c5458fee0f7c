"""Splitting a line into sentences, and joining their translations.

sentencex knows each language's abbreviations. Given a whole line, it would keep a quotation of many sentences in one
piece, and take quadratic time on Chinese. So it is asked about one end mark at a time, with the words around it.
"""

from itertools import accumulate

import regex
import sentencex

from adv_mask_mt.text.languages import base_language
from adv_mask_mt.text.spacing import CHINESE

CONTEXT = 60  # characters on each side of an end mark

# These marks have other uses too. The semicolon ends a Greek question, and the colon is typed for an Armenian stop.
_AMBIGUOUS = ".!?…;:\u037e"
_MARK = rf"(?!၊)[\p{{Sentence_Terminal}}{_AMBIGUOUS}។៕།༎]"  # without Burmese's comma, with Khmer's and Tibetan's stops
_CLOSER = r"""\s?[»›](?!\S)|[\p{Pe}\p{Pf}]|["'\p{Pi}](?!\w)|\p{Co}"""
_FOOTNOTE = r"\[[\w ,–-]{1,20}\]|[*†‡⁰¹²³⁴-⁹](?!\p{L})"
_END = regex.compile(rf"(?P<marks>{_MARK}(?:\s?{_MARK})*+)(?P<closers>(?:{_CLOSER}|{_FOOTNOTE})*+)(?P<space>\s*+)")
_UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}]")
_INNER_CAPITAL = regex.compile(r"\p{Ll}+\p{Lu}")  # as in iPhone, or isiZulu
_LETTER = regex.compile(r"\p{L}")
_QUOTES = regex.compile(r"""[\p{Ps}\p{Pe}"]|(?<!\w)['\p{Pi}\p{Pf}]|['\p{Pi}\p{Pf}](?!\w)""")
_AFTER_WORD = regex.compile(r"(?<=\w\w)\p{P}+")  # sentencex knows the month in "3. Mai", but not in "3. Mai,"
_ASIDE = regex.compile(r"\p{Co}+")  # the translator puts private-use characters for tags and addresses
_CLAUSE_BEFORE = regex.compile(r"(?r)\S\s+\S+\s+[\p{L}\p{M}-]*[\p{Ll}\p{Lo}\p{M}]{2}(?<=[\p{L}\p{M}]{3})[.!?]\Z")
_CLAUSE_AFTER = regex.compile(r"[\p{L}\p{M}'’-]+,?\s+\S+\s+\S")
_ABBREVIATED = regex.compile(r"(?r)\b(?:app?rox|[ie][nx][ck]l|resp|env|esp|max|min|[b-df-hj-np-tv-xz]+)\.\Z")
# "And so on" ends a sentence as often as not, which the abbreviations that lead up to a name never do.
_AND_SO_ON = regex.compile(r"(?r)\b(?:etc|usw|usf|ecc|enz|osv|itd|itp|atd|stb|jne|dll|dsb|v\.v|т\. ?[дп]|κ\.?λπ)\.\Z")
# German capitalises the noun after an ordinal, so only the word before tells "im 19. Jahrhundert" from "Nummer 19. Er".
_GERMAN_ORDINAL = regex.compile(
    r"\b(?:d(?:e[mnrs]|ie|as)|[ai]m|ins|vom|zu[mr]|beim|als|(?<=\d\. )(?:und|oder|bis)"
    r"|(?:[dkms]?ein|ihr|unser|eue?r|jed|dies)(?:e[mnrs]?)?) (?:\d{1,3}|(?-i:[IVX]+))\.$",
    regex.IGNORECASE,
)


def split_sentences(line: str, language: str) -> list[str]:
    """Cut a line after each sentence. The parts, joined, are the line, and each has a letter if the line has one."""
    cuts, cased = [0], not line.islower()
    letter = _LETTER.search(line)  # the first of the current sentence
    for end in _END.finditer(line):
        if not letter or end.end() == len(line):
            break
        ends = letter.start() < end.start() and _ends_sentence(end, cuts[-1], language, cased)
        if ends and (letter := _LETTER.search(line, end.end())):
            cuts.append(end.end())
    return [line[start:stop] for start, stop in zip(cuts, [*cuts[1:], len(line)], strict=True)]


def _ends_sentence(end: regex.Match[str], start: int, language: str, cased: bool) -> bool:
    """Whether the sentence that began at `start` stops at `end`. `cased` is false for a line all in lower case."""
    after = end.string[end.end() : end.end() + CONTEXT]
    own_mark = end["marks"].strip(f"{_AMBIGUOUS} ") or (end["marks"][-1] in "!?" and _UNSPACED.match(after))
    if own_mark:  # it needs no space after it
        goes_on = after[0] in ",，、" or (end["closers"] and after[0] in "とっ")  # as in 「はい。」と言った
        return not goes_on and not (end["marks"] == "．" and after[0].isdigit())
    before = _ASIDE.sub("Word", _QUOTES.sub("", end.string[max(start, end.start() - CONTEXT) : end.end("marks")]))
    run_on = not end["closers"] and _is_run_on(before, after)
    after = _AFTER_WORD.sub(" ", _QUOTES.sub("", _ASIDE.sub("Word", after))).lstrip().lstrip("-–— ")
    in_lower_case = after[:1].islower() and after[0].title() != after[0] and not _INNER_CAPITAL.match(after)
    spaced = end["space"] or _ASIDE.search(end["closers"])
    if not run_on and (not spaced or (cased and in_lower_case)):
        return False
    if _AND_SO_ON.search(before):
        return after[:1].isupper()
    before, language = " ".join(before.replace("…", "...").split()), base_language(language)
    if language == "de" and _GERMAN_ORDINAL.search(before):
        return False
    if after[:1].isdigit() and before[-6:-1].isalpha():  # sentencex starts no German sentence with a number
        after = "Word"
    sentences = sentencex.segment(language, f"{before} {after[:1].title()}{after[1:]}")
    return len(before) + 1 in accumulate(map(len, sentences))


def _is_run_on(before: str, after: str) -> bool:
    """Whether a stop that lacks its space or its capital may end a sentence: each side must look like one."""
    return bool(_CLAUSE_BEFORE.search(before) and not _ABBREVIATED.search(before) and _CLAUSE_AFTER.match(after))


def gap_after(sentence: str, language: str) -> str:
    """A space, except in Chinese and Japanese. Thai and its neighbours do take one between sentences."""
    unspaced = base_language(language) in (*CHINESE, "ja") or sentence.rstrip("」』”’）").endswith(tuple("。！？"))
    return "" if unspaced or not sentence else " "
