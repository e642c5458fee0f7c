"""Signs that text is in a form which gives a plausible but wrong score."""

import logging
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import product

from adv_mask_mt.text.spacing import Spacing

logger = logging.getLogger(__name__)

_SUBWORD_MARKS = {
    "@@": re.compile(r"@@(?:\s|$)").search,
    "▁": re.compile("▁").search,
    "byte pieces such as <0xE2>": re.compile(r"<0x[0-9A-F]{2}>", re.IGNORECASE).search,
}
_SIGNS: dict[str, Callable[[str], object]] = {
    **_SUBWORD_MARKS,
    "detached stop": re.compile(r"\s\.\s*$").search,
    "attached stop": re.compile(r"[^\s.]\.\s*$").search,
    "lower case": str.islower,
    "capitals": lambda line: line != line.lower(),
    "upper case": lambda line: not f"{line}a".islower(),  # also for letters such as ℝ, which have no small form
    "decomposed": lambda line: not unicodedata.is_normalized("NFC", line),
}
_NEED_SPACES = ("13a", "none", "intl")  # the tokenisers that do


class Signs:
    """What one file of hypotheses or references shows."""

    def __init__(self, name: str) -> None:
        self.name, self.lines, self.spacing = name, 0, Spacing()
        self.count: Counter[str] = Counter()  # of the lines with each sign
        self.first: dict[str, int] = {}  # and the number of the first

    def add(self, line: str) -> None:
        self.lines += 1
        self.spacing.add(line)
        for sign, shows in _SIGNS.items():
            if shows(line):
                self.count[sign] += 1
                self.first.setdefault(sign, self.lines)

    @property
    def tokenized(self) -> bool:
        return self.count["detached stop"] > self.count["attached stop"]


def checked(
    rows: Iterable[Sequence[str]], hyps: Sequence[object], refs: Sequence[object], tokenize: str, lowercase: bool
) -> Iterator[Sequence[str]]:
    """Pass on rows with a line of each of `hyps` and `refs`, and warn at the end of what would make scores mislead."""
    hypotheses, references = (
        [Signs(f"the {kind}" if len(names) == 1 else f"the {kind} ({name})") for name in names]
        for kind, names in (("hypotheses", hyps), ("references", refs))
    )
    sides = [*hypotheses, *references, Signs("the source")]
    for row in rows:
        for side, line in zip(sides, row, strict=False):  # the source may be missing
            side.add(line)
        yield row
    found = (each for pair in product(hypotheses, references) for each in _mismatches(*pair, tokenize, lowercase))
    for message in dict.fromkeys(found):
        logger.warning(f"Warning: {message}")
    if any(side.count["decomposed"] for side in sides):
        logger.warning("Warning: some text is not in Unicode's composed form (NFC), so equal words may not match.")


def _mismatches(hypotheses: Signs, references: Signs, tokenize: str, lowercase: bool) -> Iterator[str]:
    for mark, side in product(_SUBWORD_MARKS, (hypotheses, references)):
        if side.count[mark]:
            yield (
                f"{side.count[mark]} of {side.name} hold {mark}, the first on line {side.first[mark]}. If these are "
                "subword pieces, join them first: scores on pieces are too high, or too low if only one side has them."
            )
    if tokenize in _NEED_SPACES and (unspaced := [side for side in (references, hypotheses) if side.spacing.unspaced]):
        yield (
            f"{unspaced[0].name} have no spaces between their words, so BLEU with the tokeniser {tokenize} is near 0. "
            "Pass --language with their code, such as zh, ja or th, or --tokenize char."
        )
    if references.tokenized:
        if not hypotheses.tokenized and hypotheses.count["attached stop"]:
            yield (
                f"{references.name} look tokenised and {hypotheses.name} do not, which lowers BLEU. "
                "Use `translate --tokenized`, or the untokenised references."
            )
        elif tokenize != "none":
            yield "the text looks tokenised. For tokenised BLEU, pass --tokenize none."
    elif hypotheses.tokenized:
        yield f"{hypotheses.name} look tokenised and {references.name} do not. Detokenise them first."
    uncased = hypotheses.count["lower case"] and not hypotheses.count["upper case"]
    if uncased and not lowercase and references.count["capitals"] > references.lines / 2:
        yield f"{references.name} have capitals and {hypotheses.name} none. For a lower-cased model, pass --lowercase."
