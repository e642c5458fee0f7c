"""Putting into a translation what the model lost, and the markup that it never saw."""

import math
from collections.abc import Sequence
from difflib import SequenceMatcher

import regex

from adv_mask_mt.text.numerals import SINGLE
from adv_mask_mt.text.spacing import UNSPACED
from adv_mask_mt.translate.alignment import Alignment, Word
from adv_mask_mt.translate.layout import QUOTE
from adv_mask_mt.translate.needs import Need

# The share of a word's attention that must go to a stretch of the source, for the word to be replaced or enclosed.
REPLACED, ENCLOSED = 0.52, 0.42
MISCOPIED = 0.6  # how alike a word and its miscopy are at least, from 0 to 1
SLIGHT = 0.01  # what a sign gains or costs, so that it joins a run of words but never makes one

_UNSPACED = regex.compile(UNSPACED)


def put_need(need: Need, alignment: Alignment) -> None:
    """Write a need in place of what the model made of it or, if it made nothing, where it belongs."""
    words = alignment.words
    shares = [0.0] * len(words) if alignment.guessed else alignment.shares(need.start, need.end)
    gains = [_gain(word, share, need, alignment.draft.text) for word, share in zip(words, shares, strict=True)]
    start, end = _best_run(gains)
    if sum(gains[start:end]) <= 0 or all(word.is_sign for word in words[start:end]):
        start = end = alignment.gap_for(need.start, 0, len(words))
    words[start:end] = [alignment.word_for(need, words[start].gap if start < len(words) else "", need.text)]
    for index in range(max(1, start), min(start + 2, len(words))):
        left, right = words[index - 1], words[index]
        parted = not right.is_sign and (not left.is_sign or left.text in ",.;:!?")
        if parted and not right.gap and not _UNSPACED.search(left.text[-1:] + right.text[:1]):
            right.gap = " "


def _gain(word: Word, share: float, need: Need, source: str) -> float:
    """Above 0 if the word is likely a part of what the model made of a need."""
    if word.need:
        return -math.inf
    if word.is_sign:  # models put quotation marks around what they cannot read
        return SLIGHT if QUOTE.match(word.text) and not QUOTE.search(source) else -SLIGHT
    if need.kind == "number" and any(map(str.isdecimal, word.text)):
        is_part = word.text in SINGLE.findall(need.text)  # as of a range that the model took apart
        return share + 1 + is_part - REPLACED
    likeness = SequenceMatcher(None, word.text.casefold(), (need.stand_in or need.text).casefold()).ratio()
    return share + (likeness if likeness > MISCOPIED else 0) - REPLACED


def with_markup(alignment: Alignment) -> tuple[str, bool]:
    """The text, with each pair of tags around the words that render its content. Also whether those were clear."""
    draft, words = alignment.draft, alignment.words
    places = {each.marker: each.place for each in draft.markup}
    clear = not (alignment.guessed and any(0 < place < len(draft.text) for place in places.values()))
    trailing, leading = [""] * (len(words) + 1), [""] * (len(words) + 1)  # before each gap's space, and after it
    rooms = [(0, len(words), leading)]  # the words inside each open pair, and the side on which it opened
    depths, last_mark = [0] * len(words), 0
    for marker, place, (space_before, space_after) in draft.markup:
        partner, (low, high, side) = places.get(draft.marked.partners.get(marker, "")), rooms[-1]
        if partner is None:
            earliest = min(max(low, last_mark), high)
            beside = alignment.gap_beside_a_number(place, earliest, high)
            last_mark = gap = alignment.gap_for(place, earliest, high) if beside is None else beside
            if gap == low < high or (gap < high and space_before and not space_after and not words[gap].is_sign):
                leading[gap] += marker + " " * space_after
            else:
                (trailing if low < high else side)[gap] += " " * space_before + marker
        elif draft.marked[marker].kind == "open":
            free = [low <= index < high and depth == len(rooms) - 1 for index, depth in enumerate(depths)]
            gains = _enclosing_gains(alignment, place, partner, free)
            start, end = _best_run(gains)
            clear &= sum(gains[start:end]) > 0 or not draft.text[place:partner].strip()
            if not end:  # an empty pair
                start = end = alignment.gap_for(place, low, high)
            side = leading if start < end else side if start == low else trailing
            side[start] += marker
            depths[start:end] = [len(rooms)] * (end - start)
            rooms.append((start, end, side))
        else:
            (trailing if low < high else side)[high] += marker
            rooms.pop()
    text = "".join(trailing[index] + word.gap + leading[index] + word.text for index, word in enumerate(words))
    return text + trailing[-1] + leading[-1], clear


def _enclosing_gains(alignment: Alignment, start: int, end: int, free: Sequence[bool]) -> list[float]:
    """Above 0 for each free word that renders a part of this stretch of the source."""
    content, gains = alignment.draft.text[start:end].strip(), []
    only_a_need = any((need.start, need.end) == (start, end) for need in alignment.draft.needs if need.kind != "term")
    for word, share, is_free in zip(alignment.words, alignment.shares(start, end), free, strict=True):
        if not (is_free and content) or (only_a_need and not (word.need or word.is_sign)):
            gains.append(-math.inf)
        elif word.is_sign:
            gains.append(SLIGHT if content.endswith(word.text) else -SLIGHT)
        else:
            gains.append(share - ENCLOSED)
    return gains


def _best_run(gains: Sequence[float]) -> tuple[int, int]:
    """The start and the end of the run with the greatest sum, which is (0, 0) if all are minus infinity."""
    best, total, start = (-math.inf, 0, 0), -math.inf, 0
    for index, gain in enumerate(gains):
        total, start = (total + gain, start) if total > 0 else (gain, index)
        if total > best[0]:
            best = (total, start, index + 1)
    return best[1:]
