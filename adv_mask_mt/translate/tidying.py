"""Faults that the text alone shows: loops, and an end mark that the source lacks."""

import re
from collections.abc import Callable
from itertools import pairwise, starmap

import regex

from adv_mask_mt.text.spacing import UNSPACED

MOST_GROUPS = 4  # of equal digits in a row, as in 1,000,000,000,000

_WORD = r"[\w\p{M}]++(?:['’-][\w\p{M}]++)*+"
_RUN = regex.compile(
    rf"(?<![\w'’-])(?P<unit>{_WORD}(?:\W{{1,3}}{_WORD}){{0,7}}?)(?P<again>(?:\W{{1,3}}(?P=unit)(?![\w'’-]))+)"
    r"|(?P<unit>\p{L}[\p{L}\p{M}'+-]{0,11}?)(?P<again>(?P=unit){3,})",
    regex.IGNORECASE,
)
DOUBLED = regex.compile(r"(?<![\w'’-])([\p{L}\p{M}]{4,}) \1(?![\w'’-])", regex.IGNORECASE)
_STUTTER = re.compile(r"(\S{1,12}?)\1\1\1")
_WORDS = regex.compile(rf"{UNSPACED}|{_WORD}")
_END_MARK = r"[\p{Sentence_Terminal}…។៕།༎\u037e]"
_CLOSERS = r"""[\s\p{Pe}\p{Pi}\p{Pf}"']*"""
# What keyboards make of a Greek question mark, and of an Armenian or an Ethiopic full stop.
_TYPED_END = r"(?<=\p{Greek});|(?<=\p{Armenian}):|(?<=\p{Ethiopic}\s?)(?:::|፡፡)"
_ENDED = regex.compile(rf"(?r)(?:{_END_MARK}|{_TYPED_END}){_CLOSERS}\Z")
_ADDED = regex.compile(rf"(?r)(?<!\.\p{{L}})(?:\s*{_END_MARK})+(?={_CLOSERS}\Z)")  # not the last stop of "U.S."
_OTHER_END = regex.compile(r"(?r)(?:[?!…]|\.{3})\Z")  # a model that seldom saw these writes a full stop
_WITHOUT_END_MARKS = regex.compile(r"[\p{Thai}\p{Lao}]")


def loops(translation: str, source: str, may_double: Callable[[str], bool] = lambda _: True) -> list[tuple[int, int]]:
    """The start and the end of each needless repetition.

    Many languages say a word twice. So that counts only where the source has no more than two words, or where
    `may_double` denies it of a match of DOUBLED. Nothing counts if the source repeats something about as often.
    """
    pairs = list(pairwise(_WORDS.findall(translation.casefold())))
    suspect = len(set(pairs)) < len(pairs) or any(starmap(str.__eq__, pairs)) or _STUTTER.search(translation)
    if not (runs := list(_RUN.finditer(translation)) if suspect else []):  # that search is slow
        return []
    allowed = max((_times(run) + 1 for run in _RUN.finditer(source)), default=1)
    short = len(_WORDS.findall(source)) < 3

    def usual_times(run: regex.Match[str]) -> int:
        if run["unit"].isdecimal():
            return MOST_GROUPS
        return 1 if short or " " in run["unit"] or (DOUBLED.fullmatch(run[0]) and not may_double(run[0])) else 2

    return [run.span("again") for run in runs if _times(run) > max(allowed, usual_times(run))]


def _times(run: regex.Match[str]) -> int:
    return max(2, run[0].casefold().count(run["unit"].casefold()))


def is_ended(text: str) -> bool:
    return bool(_ENDED.search(text))


def with_its_end(translation: str, source: str, adds_end_marks: bool) -> str:
    """End a translation as its source ends. `adds_end_marks` is true if the source language has none."""
    last = source.rstrip()[-1:]
    if is_ended(source):
        mark = _OTHER_END.search(source)
        flattened = mark and mark[0] not in translation and translation.endswith(".") and translation[-2:] != ".."
        return translation[:-1] + mark[0] if mark and flattened else translation
    if adds_end_marks or _WITHOUT_END_MARKS.match(last) or not (added := _ADDED.search(translation)):
        return translation
    if last in ";:" and added[0][-1] in "?؟։":  # a Greek or an Armenian question that ends in another script
        return translation
    bare = translation[: added.start()].lstrip("¿¡") + translation[added.end() :]
    return bare.rstrip(",;:") + last if last in ",;:" and bare else bare or translation
