"""Signs that text is in a form which gives a plausible but wrong score."""

import logging
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import product

from adv_mask_mt.text.spacing import Spacing

logger = logging.getLogger(__name__)

_SUBWORD_MARKS = {
    "@@": re.compile(r"@@(?:\s|$)"),
    "▁": re.compile("▁"),
    "byte pieces such as <0xE2>": re.compile(r"<0x[0-9A-F]{2}>", re.IGNORECASE),
}
_DETACHED_STOP = re.compile(r"\s\.\s*$")
_ATTACHED_STOP = re.compile(r"[^\s.]\.\s*$")
_NEED_SPACES = ("13a", "none", "intl")  # the tokenisers that do


@dataclass
class Signs:
    """Counts of the lines, in one file of hypotheses or references, that show each sign of a format mismatch."""

    name: str  # in messages, such as "the hypotheses"
    lines: int = 0
    marked: Counter[str] = field(default_factory=Counter)  # by subword mark
    first_marked: dict[str, int] = field(default_factory=dict)
    detached_stops: int = 0
    attached_stops: int = 0
    capitals: int = 0
    lower_case: int = 0
    upper_case: int = 0  # unlike `capitals`, with letters such as ℝ that have no small form
    decomposed: int = 0
    spacing: Spacing = field(default_factory=Spacing)

    def add(self, line: str) -> None:
        self.lines += 1
        for mark, pattern in _SUBWORD_MARKS.items():
            if pattern.search(line):
                self.marked[mark] += 1
                self.first_marked.setdefault(mark, self.lines)
        self.detached_stops += bool(_DETACHED_STOP.search(line))
        self.attached_stops += bool(_ATTACHED_STOP.search(line))
        self.capitals += line != line.lower()
        self.lower_case += line.islower()
        self.upper_case += not f"{line}a".islower()
        self.decomposed += not unicodedata.is_normalized("NFC", line)
        self.spacing.add(line)

    @property
    def tokenized(self) -> bool:
        return self.detached_stops > self.attached_stops


def checked(
    rows: Iterable[Sequence[str]], hyps: Sequence[object], refs: Sequence[object], tokenize: str, lowercase: bool
) -> Iterator[Sequence[str]]:
    """Pass on rows with a line of each of `hyps` and `refs`, and warn at the end of what would make scores mislead."""
    hypotheses, references = (
        [Signs(f"the {kind}" if len(names) == 1 else f"the {kind} ({name})") for name in names]
        for kind, names in (("hypotheses", hyps), ("references", refs))
    )
    for row in rows:
        for side, line in zip(hypotheses + references, row, strict=True):
            side.add(line)
        yield row
    found = (each for pair in product(hypotheses, references) for each in _mismatches(*pair, tokenize, lowercase))
    for message in dict.fromkeys(found):
        logger.warning(f"Warning: {message}")


def _mismatches(hypotheses: Signs, references: Signs, tokenize: str, lowercase: bool) -> Iterator[str]:
    for mark in _SUBWORD_MARKS:
        for side in (hypotheses, references):
            if side.marked[mark]:
                yield (
                    f"{side.marked[mark]} of {side.name} hold {mark}, the first on line {side.first_marked[mark]}. If "
                    "these are subword pieces, they were never joined. Join them first: scores on pieces are too high, "
                    "or too low if only one side has them."
                )
    if tokenize in _NEED_SPACES and (references.spacing.unspaced or hypotheses.spacing.unspaced):
        yield (
            f"{(references if references.spacing.unspaced else hypotheses).name} have no spaces between their words, "
            f"so BLEU with the tokeniser {tokenize} is near 0. Pass --language with their code, such as zh, ja or th, "
            "or --tokenize char."
        )
    if references.tokenized:
        if not hypotheses.tokenized and hypotheses.attached_stops:
            yield (
                f"{references.name} look tokenised and {hypotheses.name} do not, which lowers BLEU. "
                "Use `translate --tokenized`, or the untokenised references."
            )
        elif tokenize != "none":
            yield "the text looks tokenised. For tokenised BLEU, pass --tokenize none."
    elif hypotheses.tokenized:
        yield f"{hypotheses.name} look tokenised and {references.name} do not. Detokenise them first."
    uncased = hypotheses.lower_case and not hypotheses.upper_case
    if uncased and not lowercase and references.capitals > references.lines / 2:
        yield f"{references.name} have capitals and {hypotheses.name} none. For a lower-cased model, pass --lowercase."
    if hypotheses.decomposed or references.decomposed:
        yield "some text is not in Unicode's composed form (NFC), so equal words may not match."
