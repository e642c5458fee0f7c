"""A translation as words, each with the part of the source to which the decoder attended as it wrote it."""

import html
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import regex
from numpy.typing import NDArray

from adv_mask_mt.text.spacing import UNSPACED
from adv_mask_mt.translate.claims import Claim
from adv_mask_mt.translate.drafts import Draft
from adv_mask_mt.translate.needs import Need

# In an insertion, a word's say fades over this many characters of the source, down to a fifth.
REACH, FAR = 10, 0.2

Floats = NDArray[np.float64]

_LETTER = rf"[\w--{UNSPACED}]"
_TOKEN = regex.compile(rf"(\s*)({_LETTER}+(?:(?:['’+-]|(?<=\d)[.,](?=\d)){_LETTER}+)*|\S\p{{M}}*)", regex.V1)
_WORDLIKE = regex.compile(r"[\w\p{Co}]")
_BYTE = regex.compile(r"<0x([0-9A-F]{2})>")


@dataclass
class Word:
    gap: str  # the space before it
    text: str
    attention: Floats  # to each piece of the source
    need: Need | None = None  # which it meets

    @property
    def is_sign(self) -> bool:
        return not (self.need or _WORDLIKE.search(self.text))


class Alignment:
    """The `words` of `text`, with the claims written in. With no attention, words are `guessed` to keep their order."""

    def __init__(
        self, draft: Draft, text: str, claims: Sequence[Claim] = (), pieces: Sequence[str] = (), attention: Any = None
    ) -> None:
        self.draft, self.guessed = draft, attention is None
        if attention is None:
            self._sources, targets = _token_places(draft.text), _token_places(text)
            nearest = np.linspace(0, len(self._sources) - 1, len(targets)).round()
            weights = (nearest[:, None] == np.arange(len(self._sources))).astype(float)
        else:
            self._sources, targets = _source_places(draft), piece_places(pieces, text)[: len(attention)]
            weights = np.array(attention, dtype=float)
            weights /= weights.sum(axis=0) + 1e-9  # some pieces draw the attention of every word
            weights /= weights.sum(axis=1, keepdims=True) + 1e-9
        self.words: list[Word] = []
        done = 0
        for claim in [*claims, None]:
            for token in _TOKEN.finditer(text, done, claim.start if claim else len(text)):
                self.words.append(Word(token[1], token[2], weights[_inside(targets, *token.span(2))].mean(axis=0)))
                done = token.end()
            if claim:
                self.words.append(self.word_for(claim.need, text[done : claim.start], claim.text))
                done = claim.end

    def word_for(self, need: Need, gap: str, text: str) -> Word:
        inside = _inside(self._sources, need.start, need.end)
        return Word(gap, text, inside / inside.sum(), need)

    def shares(self, start: int, end: int) -> list[float]:
        """How much of each word's attention goes to a stretch of the source."""
        inside = _inside(self._sources, start, end)
        return [word.attention[inside].sum() for word in self.words]

    def gap_beside_a_number(self, place: int, low: int, high: int) -> int | None:
        """If a number ends or starts at `place`, as for the signs of 50 % and $5, the gap on that side of it."""
        numbers = [(index, word.need) for index, word in enumerate(self.words[low:high], low) if word.need]
        after = [index + 1 for index, need in numbers if need.quantity and need.end == place]
        before = [index for index, need in numbers if need.quantity and need.start == place]
        return max(after) if after else min(before, default=None)

    def gap_for(self, place: int, low: int, high: int) -> int:
        """The gap, from `low` to `high`, that best parts the words for the source before `place` from the rest."""
        if place <= 0 or low == high:
            return low
        if place >= len(self.draft.text):
            return high
        if high == len(self.words) and self.words[-1].is_sign:
            high -= 1
        pull = np.sign(place - self._sources) * (FAR + np.exp(-abs(place - self._sources) / REACH))
        return low + int(np.cumsum([0.0, *(word.attention @ pull for word in self.words[low:high])]).argmax())


def piece_places(pieces: Sequence[str], text: str) -> Floats:
    """About where in `text` the middle of each of its pieces is, whatever the tokeniser."""
    widths = np.array([_width(piece) for piece in pieces], dtype=float)
    visible = np.array([place for place, char in enumerate(text) if not char.isspace()] or [0])
    middles = (widths.cumsum() - widths / 2) * len(visible) / max(widths.sum(), 1e-9)
    return visible[np.minimum(middles.astype(int), len(visible) - 1)] + 0.5


def _width(piece: str) -> float:
    if byte := _BYTE.fullmatch(piece):  # the bytes of one character add up to about 1
        value = int(byte[1], 16)
        return 1 if value < 0x80 else 0.01 if value < 0xC0 else 0.98
    return len(html.unescape(piece.removesuffix("@@").replace("@-@", "-")).strip("▁"))


def _token_places(text: str) -> Floats:
    return np.array([sum(token.span(2)) / 2 for token in _TOKEN.finditer(text)] or [0.0])


def _source_places(draft: Draft) -> Floats:
    """Where in the draft's own text each piece that the model read comes from."""
    shown, own, shift = [0], [0], 0
    for start, end, new in draft.edits:
        shown += [start + shift, start + shift + len(new)]
        own += [start, end]
        shift += len(new) - (end - start)
    return np.interp(piece_places(draft.pieces, draft.shown), [*shown, len(draft.shown)], [*own, len(draft.text)])


def _inside(places: Floats, start: int, end: int) -> NDArray[np.bool_]:
    """Which places lie in a stretch or, if none does, are nearest to it."""
    inside, distances = (start <= places) & (places < end), abs(places - (start + end) / 2)
    return np.asarray(inside if inside.any() else distances == distances.min())
