"""Putting into a translation what the model lost or never saw, at the words to which its attention points."""

import html
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Any

import numpy as np
import regex
from numpy.typing import NDArray

from adv_mask_mt.text.spacing import UNSPACED
from adv_mask_mt.translate.drafts import Draft
from adv_mask_mt.translate.layout import QUOTE
from adv_mask_mt.translate.needs import Claim, Need

# The share of a word's attention that must go to a stretch of the source, for the word to be replaced or enclosed.
REPLACED, ENCLOSED = 0.52, 0.42
REACH = 10  # characters of the source over which a neighbour's say in an insertion fades

Floats = NDArray[np.float64]

_LETTER = rf"[\w--{UNSPACED}]"
_TOKEN = regex.compile(rf"(\s*)({_LETTER}+(?:(?:['’+-]|(?<=\d)[.,](?=\d)){_LETTER}+)*|\S\p{{M}}*)", regex.V1)
_WORDLIKE = regex.compile(r"[\w\p{Co}]")
_UNSPACED = regex.compile(UNSPACED)
_BYTE = regex.compile(r"<0x([0-9A-F]{2})>")


def piece_places(pieces: Sequence[str], text: str) -> Floats:
    """About where in `text` the middle of each of its pieces is, whatever the tokeniser."""
    widths = np.array([_width(piece) for piece in pieces], dtype=float)
    visible = np.array([place for place, char in enumerate(text) if not char.isspace()] or [0])
    middles = (widths.cumsum() - widths / 2) * len(visible) / max(widths.sum(), 1e-9)
    return visible[np.minimum(middles.astype(int), len(visible) - 1)] + 0.5


def _width(piece: str) -> float:
    if byte := _BYTE.fullmatch(piece):  # the bytes of one character add up to 1
        first = int(byte[1], 16)
        return 1 if first < 0x80 else 0.01 if first < 0xC0 else 0.98
    return len(html.unescape(piece.removesuffix("@@").replace("@-@", "-")).strip("▁"))


@dataclass
class _Word:
    gap: str  # the space before it
    text: str
    attention: Floats  # to each piece of the source
    kept: bool = False  # whether it meets a need

    @property
    def wordlike(self) -> bool:
        return self.kept or bool(_WORDLIKE.search(self.text))


def place(
    draft: Draft,
    text: str,
    claims: Sequence[Claim] = (),
    lost: Sequence[Need] = (),
    pieces: Sequence[str] = (),
    attention: Any = None,
) -> tuple[str, bool]:
    """Put the claims, the lost needs and the markup into `text`. Also return whether the markup found its words."""
    placing = _Placing(draft, text, claims, pieces, attention)
    for need in sorted(lost):
        placing.put(need)
    return placing.with_markup()


class _Placing:
    """A translation as words, each with its attention. With none, words are taken to keep their order."""

    def __init__(self, draft: Draft, text: str, claims: Sequence[Claim], pieces: Sequence[str], attention: Any) -> None:
        self._draft, self._guessed = draft, attention is None
        if self._guessed:
            pieces, self._places = (
                list("".join(text.split())),
                piece_places(list("".join(draft.text.split())), draft.text),
            )
            weights = np.eye(len(self._places))[np.arange(len(pieces)) * len(self._places) // max(1, len(pieces))]
        else:
            self._places = self._source_places()
            weights = np.array(attention, dtype=float)[:, : len(self._places)]
            weights /= weights.sum(axis=0) + 1e-9  # some pieces draw the attention of every word
            weights /= weights.sum(axis=1, keepdims=True) + 1e-9
        places = piece_places(pieces, text)[: len(weights)]

        def attention_of(start: int, end: int) -> Floats:
            rows = weights[(start <= places) & (places < end)]
            return np.asarray(rows.mean(axis=0) if len(rows) else weights[abs(places - start).argmin()])

        self._words: list[_Word] = []
        done = 0
        for claim in [*claims, None]:
            for token in _TOKEN.finditer(text, done, claim.start if claim else len(text)):
                self._words.append(_Word(token[1], token[2], attention_of(*token.span(2))))
                done = token.end()
            if claim:
                self._words.append(self._kept(text[done : claim.start], claim.text, claim.need))
                done = claim.end

    def put(self, need: Need) -> None:
        """Write a need in place of what the model made of it or, if it made nothing, where it belongs."""
        shares = self._shares(need.start, need.end) * (not self._guessed)
        gains = [self._gain(word, share, need) for word, share in zip(self._words, shares, strict=True)]
        start, end = _best_run(gains)
        if any(word.wordlike for word in self._words[start:end]) and gains[start] > 0:
            self._words[start:end] = [self._kept(self._words[start].gap, need.text, need)]
        else:
            start = self._gap(need.start, 0, len(self._words))
            self._words.insert(
                start, self._kept(self._words[start].gap if start < len(self._words) else "", need.text, need)
            )
        for index in (start, start + 1):
            if 0 < index < len(self._words):
                left, right = self._words[index - 1 : index + 1]
                parted = right.wordlike and (left.wordlike or left.text in ",.;:!?")
                right.gap = right.gap or " " * (parted and not _UNSPACED.search(left.text[-1:] + right.text[:1]))

    def with_markup(self) -> tuple[str, bool]:
        """The text, with each pair of tags around the words that render its content. Also whether all were found."""
        draft = self._draft
        sure = not (self._guessed and any(0 < each.place < len(draft.text) for each in draft.markup))
        places = {each.marker: each.place for each in draft.markup}
        rooms, taken, last = [(0, len(self._words))], np.zeros(len(self._words), dtype=int), 0
        sides = [["", ""] for _ in range(len(self._words) + 1)]  # what comes before each gap's space, and after it
        for each in draft.markup:
            partner, (low, high) = places.get(draft.marked.partners.get(each.marker, "")), rooms[-1]
            if partner is not None and draft.marked[each.marker].kind == "open":
                free = taken == len(rooms) - 1
                start, end, found = self._run_for(each.place, partner, free & (np.arange(len(free)) >= low), high)
                start, end = (start, end) if end else (self._gap(each.place, low, high),) * 2
                sides[start][start < end or low == start < high] += each.marker
                taken[start:end] += 1
                rooms.append((start, end))
                sure &= found
            elif partner is not None:
                rooms.pop()
                sides[high][low == high == rooms[-1][0] < rooms[-1][1]] += each.marker
            else:
                last = gap = self._gap(each.place, min(max(low, last), high), high)
                leads = gap < high and (gap == low or (each.spaced == (True, False) and self._words[gap].wordlike))
                space = " " * each.spaced[leads]
                sides[gap][leads] += each.marker + space if leads else space + each.marker
        words = [*self._words, _Word("", "", self._places)]
        return "".join(a + word.gap + b + word.text for (a, b), word in zip(sides, words, strict=True)), sure

    def _gain(self, word: _Word, share: float, need: Need) -> float:
        """Above 0 if the word is likely a part of what the model made of a need. Models quote what they cannot read."""
        if word.wordlike:
            return -np.inf if word.kept else share + _likeness(word.text, need) - REPLACED
        return 0.001 if QUOTE.match(word.text) and not QUOTE.search(self._draft.text) else -0.05

    def _run_for(self, start: int, end: int, free: NDArray[np.bool_], high: int) -> tuple[int, int, bool]:
        """The free words that render a stretch of the source, and whether the attention is clear about them."""
        if not (content := self._draft.text[start:end].strip()):
            return 0, 0, True
        shares = self._shares(start, end)
        gains = np.where([word.wordlike for word in self._words], shares - ENCLOSED, -0.01)
        if self._words and not _WORDLIKE.match(content[-1]):
            gains[[word.text == content[-1] and share > 0 for word, share in zip(self._words, shares, strict=True)]] = (
                0.02
            )
        first, last = _best_run(np.where(free, gains, -np.inf)[:high].tolist())
        return first, last, bool(last and gains[first:last].sum() > 0)

    def _gap(self, place: int, low: int, high: int) -> int:
        """The gap between words that best parts those which render the source before `place` from the rest."""
        if place <= 0 or place >= len(self._draft.text) or low == high:
            return low if place <= 0 else high
        pull = np.sign(place - self._places) * (0.2 + np.exp(-abs(place - self._places) / REACH))
        high -= high == len(self._words) and not self._words[-1].wordlike  # stay before the end mark
        votes = [0.0, *(word.attention @ pull for word in self._words[low:high])]
        return low + int(np.cumsum(votes).argmax())

    def _shares(self, start: int, end: int) -> Floats:
        return np.array([word.attention[self._inside(start, end)].sum() for word in self._words])

    def _inside(self, start: int, end: int) -> NDArray[np.bool_]:
        """The pieces of a stretch of the source. One that is shorter than a piece has the nearest."""
        inside = (start <= self._places) & (self._places < end)
        distances = abs(self._places - (start + end) / 2)
        return np.asarray(inside if inside.any() else distances == distances.min())

    def _kept(self, gap: str, text: str, need: Need) -> _Word:
        inside = self._inside(need.start, need.end)
        return _Word(gap, text, inside / inside.sum(), kept=True)

    def _source_places(self) -> Floats:
        """Where in the draft's text each piece of what the model read comes from."""
        shown, own, shift = [0], [0], 0
        for start, end, new in self._draft.edits:
            shown += [start + shift, start + shift + len(new)]
            own += [start, end]
            shift += len(new) - (end - start)
        places = piece_places(self._draft.pieces, self._draft.shown)
        return np.interp(places, [*shown, len(self._draft.shown)], [*own, len(self._draft.text)])


def _likeness(word: str, need: Need) -> float:
    """From 0 to 1: whether a word looks like a miscopy."""
    if need.kind == "number" and any(map(str.isdecimal, word)):
        return 1.0
    ratio = SequenceMatcher(None, word.casefold(), (need.stand_in or need.text).casefold()).ratio()
    return ratio if ratio > 0.6 else 0.0


def _best_run(gains: Sequence[float]) -> tuple[int, int]:
    """The start and the end of the run with the greatest sum, which is (0, 0) if all are minus infinity."""
    best, total, start = (-np.inf, 0, 0), -np.inf, 0
    for index, gain in enumerate(gains):
        total, start = (total + gain, start) if total > 0 else (gain, index)
        if total > best[0]:
            best = (total, start, index + 1)
    return best[1:]
