"""One hypothesis for a draft: its faults, and the text that is left once they are mended."""

import math
import re
from functools import cached_property
from typing import Any, NamedTuple

import regex

from adv_mask_mt.translate.doubts import Evidence
from adv_mask_mt.translate.drafts import Draft, edited
from adv_mask_mt.translate.engine import Candidate
from adv_mask_mt.translate.marking import MARKERS
from adv_mask_mt.translate.needs import Claim, tally
from adv_mask_mt.translate.placing import piece_places, place
from adv_mask_mt.translate.tidying import loops, with_its_end

SLACK = 4  # pieces that are added to both lengths, since those of short sentences vary more
GUESS = -1.0  # the score that a sentence of nothing but unseen words is given

# Byte pieces can spell half a character, which decodes to U+FFFD, or one of our markers.
_BROKEN = regex.compile(f"(?<![^ ])\ufffd+(?: |$)|[\ufffd{MARKERS}]+")
_STRAY = re.compile(r"(?<![^ ])[\x01-\x1f]+ ?|[\x01-\x1f]")  # placeholders that stand for nothing


class Written(NamedTuple):
    text: str  # with markers
    doubts: tuple[str, ...] = ()
    evidence: Evidence | None = None  # None if there was nothing to guess


class Attempt:
    def __init__(self, draft: Draft, candidate: Candidate, tokenized: bool = False) -> None:
        self.draft, self.candidate, self._tokenized = draft, candidate, tokenized
        self.pieces = candidate.pieces
        self.text = self._decode()
        self.looped = bool(repeats := loops(self.text, draft.shown))
        if repeats and not draft.literal:
            self._drop(repeats)
        self.draft = draft.enclosing(self.text)
        self.claims, self.lost, self.doubled = tally(draft.needs, self.text, draft.knowledge)

    @cached_property
    def faults(self) -> int:
        return len(self.lost) + len(self.doubled) + (not self.draft.literal and (self.looped or not self.text))

    @property
    def wants_attention(self) -> bool:
        return bool(self.text and (self.lost or self.draft.markup))

    def written(self, attention: Any = None) -> Written:
        """`attention` is that of `pieces`, from an `Aligner`."""
        draft, doubts = self.draft, [need.kind for need in (*self.lost, *(each.need for each in self.doubled))]
        text, claims = self._tidied()
        if self.lost or draft.markup:
            text, sure = place(draft, text, claims, self.lost, self.pieces, attention)
            doubts += ["markup"] * (not sure)
        else:
            text = edited(text, [each[:3] for each in claims])
        text = _STRAY.sub("", text).strip(" ")
        evidence = self._evidence
        doubts += ["loop"] * self.looped + evidence.doubts()
        return Written(_cased(text, draft), tuple(dict.fromkeys(doubts)), evidence)

    def _tidied(self) -> tuple[str, list[Claim]]:
        """The text with the source's ending, and the claims with those that remove what was written twice."""
        draft, text = self.draft, self.text
        ended = text if draft.literal else with_its_end(text, draft.text, draft.knowledge.profile.adds_end_marks)
        if all(ended[each.start : each.end] == text[each.start : each.end] for each in self.claims + self.doubled):
            text = ended
        # The second of two equal numbers may render one that the source spells out, so it only draws a doubt.
        extra = [
            each for each in self.doubled if each.need.stand_in or len(each.text) > 2 or each.need.kind != "number"
        ]
        removals = [each._replace(start=len(text[: each.start].rstrip()), text="") for each in extra]
        return text, sorted(self.claims + removals)

    @cached_property
    def _evidence(self) -> Evidence:
        expected = len(self.draft.pieces) * self.draft.knowledge.profile.length_ratio
        stretch = abs(math.log((len(self.pieces) + SLACK) / (expected + SLACK)))
        return Evidence(self.candidate.score, self.draft.unseen, stretch, float(bool(self.lost or self.looped)))

    def _decode(self) -> str:
        return _BROKEN.sub("", self.draft.knowledge.decode(self.pieces, self._tokenized)).rstrip(" ")

    def _drop(self, repeats: list[tuple[int, int]]) -> None:
        while repeats:
            places = piece_places(self.pieces, self.text)
            kept = [
                each for each, at in zip(self.pieces, places, strict=True) if not any(a < at < b for a, b in repeats)
            ]
            if len(kept) == len(self.pieces):
                return
            self.pieces = kept
            self.text = self._decode()
            repeats = loops(self.text, self.draft.shown)


def copied(draft: Draft) -> Written:
    """A sentence that has nothing for the model: its needs as they are written in the target language."""
    claims = [Claim(need.start, need.end, need.text, need) for need in draft.needs]
    text = place(draft, draft.text, claims)[0] if draft.markup else edited(draft.text, [each[:3] for each in claims])
    evidence = Evidence(GUESS, draft.unseen, 0.0, 0.0) if draft.unseen else None
    return Written(_cased(text, draft), ("unseen",) * bool(evidence), evidence)


def _cased(text: str, draft: Draft) -> str:
    """Give a translation the capitals of its source: all, or that of a term which opens it."""
    if draft.in_capitals:
        return text.upper()
    terms = tuple(need.text for need in draft.needs if need.kind == "term" and need.text.islower())
    return text[0].title() + text[1:] if text.startswith(terms) and draft.text[:1].isupper() else text
