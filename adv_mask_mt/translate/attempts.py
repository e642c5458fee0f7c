"""One hypothesis for a draft: its faults, and the text that is left once they are mended."""

import math
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from adv_mask_mt.text.casing import capitalised
from adv_mask_mt.text.numerals import ASCII
from adv_mask_mt.translate.alignment import Alignment, piece_places
from adv_mask_mt.translate.claims import Claim, may_be_another_word, tally
from adv_mask_mt.translate.doubts import Evidence
from adv_mask_mt.translate.drafts import Draft, edited
from adv_mask_mt.translate.engine import Candidate
from adv_mask_mt.translate.marking import MARKERS
from adv_mask_mt.translate.needs import Need
from adv_mask_mt.translate.placing import put_need, with_markup
from adv_mask_mt.translate.scales import changes_scale, find_rescaled
from adv_mask_mt.translate.tidying import loops, with_its_end

SLACK = 4  # pieces that are added to both lengths, since those of short sentences vary more
GUESS = -1.0  # the score that a sentence of nothing but unseen words is given

# Byte pieces can spell half a character, which decodes to U+FFFD, or one of our markers.
_BROKEN = re.compile(f"(?<![^ ])\ufffd+(?: |$)|[\ufffd{MARKERS}]+")
_DIGITS = re.compile(r"\d+")
_OPENING = re.compile(r"^\W+")  # such as a quotation mark
_STRAY = re.compile(r"(?<![^ ])[\x01-\x1f]+ ?|[\x01-\x1f]")  # placeholders that stand for nothing


class Written(NamedTuple):
    text: str  # with markers
    doubts: tuple[str, ...] = ()
    evidence: Evidence | None = None  # None if there was nothing to guess


class Attempt:
    """`pieces` and `text` are the candidate's, without its loops."""

    def __init__(self, draft: Draft, candidate: Candidate, tokenized: bool) -> None:
        self.draft, self.candidate, self._tokenized = draft, candidate, tokenized
        self._read(candidate.pieces)
        self.looped = bool(repeats := self._loops())
        while repeats and not draft.literal and self._drop(repeats):
            repeats = self._loops()
        self.draft = draft.enclosing(self.text)
        self.rescaled = list(find_rescaled(draft, self.text))
        self.corrected, settled = sum(each.corrected for each in self.rescaled), [each.claim for each in self.rescaled]
        self.claims, self.lost, self.doubled = tally(draft.needs, self.text, draft.knowledge.profile, settled)
        self.invents = not (draft.literal or self.lost) and self._has_new_number()
        self.unbalanced = not draft.literal and _open_brackets(self.text) not in (0, _open_brackets(draft.text))
        flawed = not draft.literal and (self.looped or self.invents or not self.text)
        self.faults = len(self.lost) + len(self.doubled) + flawed + (self.unbalanced + self.corrected) / 2
        expected = len(draft.pieces) * draft.knowledge.profile.length_ratio
        stretch = abs(math.log((len(self.pieces) + SLACK) / (expected + SLACK)))
        self.evidence = Evidence(candidate.score, draft.unseen, stretch, float(bool(self.lost or self.looped)))

    @property
    def wants_attention(self) -> bool:
        return bool(self.text and (self.lost or self.draft.markup))

    def written(self, attention: Any = None) -> Written:
        """`attention` is that of `pieces`, from an `Aligner`."""
        text = self._ended()
        # A second short number may render one that the source spells out, so it stays, and only draws a doubt.
        extra = [each for each in self.doubled if each.need.hidden or len(each.text) > 2]
        removals = [each._replace(start=len(text[: each.start].rstrip()), text="") for each in extra]
        text, clear = mended(self.draft, text, sorted(self.claims + removals), self.lost, self.pieces, attention)
        late = [claim[:3] for claim, corrected in find_rescaled(self.draft, text) if corrected]
        text = edited(text, late)  # a number that was hidden or lost has only now met its word of scale
        doubts = [need.kind for need in self.lost] + [each.need.kind for each in self.doubled]
        doubts += ["term" for each in self.claims if may_be_another_word(each, self.text)]
        wrong_scale = self.corrected or late or changes_scale(self.draft.text, self.text, self.rescaled)
        doubts += ["number"] * bool(self.invents or wrong_scale)
        doubts += ["markup"] * (self.unbalanced or not clear) + ["loop"] * self.looped + self.evidence.doubts()
        return Written(_cased(_STRAY.sub("", text).strip(" "), self.draft), tuple(dict.fromkeys(doubts)), self.evidence)

    def _read(self, pieces: list[str]) -> None:
        self.pieces = pieces
        self.text = _BROKEN.sub("", self.draft.knowledge.decode(pieces, self._tokenized)).rstrip(" ")

    def _loops(self) -> list[tuple[int, int]]:
        return loops(self.text, self.draft.shown, self.draft.knowledge.may_double)

    def _drop(self, stretches: list[tuple[int, int]]) -> bool:
        """Drop the pieces in these stretches of the text. Return whether there were any."""
        before, places = self.pieces, piece_places(self.pieces, self.text)
        inside = [any(start < place < end for start, end in stretches) for place in places]
        self._read([piece for piece, dropped in zip(before, inside, strict=True) if not dropped])
        return any(inside)

    def _has_new_number(self) -> bool:
        """A source with no digit may spell its numbers out, so nothing is new for one."""
        if not (own := _DIGITS.findall(self.draft.text)):
            return False
        hours = {"00", *(str(int(each) + 12) for each in own if len(each) < 3)}  # 3 pm may become 15:00
        free = _digits_outside(self.draft.needs, self.draft.text)
        return bool(_digits_outside(self.claims + self.doubled, self.text) - free - hours)

    def _ended(self) -> str:
        """The text with its source's ending, unless that would move or change a claim."""
        if self.draft.literal:
            return self.text
        text = with_its_end(self.text, self.draft.text, self.draft.knowledge.profile.adds_end_marks)
        claimed = [slice(each.start, each.end) for each in self.claims + self.doubled]
        return text if all(text[each] == self.text[each] for each in claimed) else self.text


def _digits_outside(stretches: Sequence[Need | Claim], text: str) -> set[str]:
    return set(_DIGITS.findall(ASCII.digits(edited(text, [(each.start, each.end, " ") for each in stretches]))))


def _open_brackets(text: str) -> int:
    return sum(map(text.count, "(（")) - sum(map(text.count, ")）"))


def mended(
    draft: Draft,
    text: str,
    claims: Sequence[Claim] = (),
    lost: Sequence[Need] = (),
    pieces: Sequence[str] = (),
    attention: Any = None,
) -> tuple[str, bool]:
    """Put the claims, the lost needs and the markup into `text`. Also return whether the markup's place was clear."""
    if not (lost or draft.markup):
        return edited(text, [each[:3] for each in claims]), True
    alignment = Alignment(draft, text, claims, pieces, attention)
    for need in lost:
        put_need(need, alignment)
    return with_markup(alignment)


def copied(draft: Draft) -> Written:
    """A sentence that has nothing for the model: its needs as they are written in the target language."""
    text, _ = mended(draft, draft.text, [Claim(need.start, need.end, need.text, need) for need in draft.needs])
    if not draft.unseen:
        return Written(_cased(text, draft))
    return Written(_cased(text, draft), ("unseen",), Evidence(GUESS, draft.unseen, 0.0, 0.0))


def _cased(text: str, draft: Draft) -> str:
    """Give a translation the capitals of its source: all, or that of a term which opens it."""
    if draft.in_capitals:
        return draft.knowledge.capitals(text, draft.text)
    terms = tuple(need.text for need in draft.needs if need.kind == "term" and need.text.split()[0].islower())
    words = _OPENING.sub("", text)
    if words.startswith(terms) and _OPENING.sub("", draft.text)[:1].isupper():
        return text.removesuffix(words) + capitalised(words)
    return text
