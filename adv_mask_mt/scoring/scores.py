"""BLEU and chrF, computed by sacrebleu a line at a time, on text that is checked and never changed."""

import logging
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from pathlib import Path

from sacrebleu.metrics import BLEU, CHRF

from adv_mask_mt.errors import InputError
from adv_mask_mt.text.parallel_text import Row, zip_lines
from adv_mask_mt.text.reader import read_lines

logger = logging.getLogger(__name__)

# sacrebleu's others fetch a model from the network.
TOKENIZERS = ("13a", "none", "intl", "char", "zh", "ja-mecab", "ko-mecab")

_SUBWORD_MARKS = {"@@": re.compile(r"@@(?:\s|$)"), "▁": re.compile("▁")}
_DETACHED_STOP = re.compile(r"\s\.\s*$")
_ATTACHED_STOP = re.compile(r"[^\s.]\.\s*$")
_COMPOUND = re.compile(r"(\S)-(\S)")


@dataclass(frozen=True)
class Score:
    name: str
    score: float
    signature: str
    details: str  # BLEU's precisions and brevity penalty

    def __str__(self) -> str:
        return f"{self.name} = {self.score:.2f} {self.details}".rstrip() + f"\n  {self.signature}"


@dataclass(frozen=True)
class Scores:
    bleu: Score
    chrf: Score


def score(
    hypotheses: Sequence[str],
    references: Sequence[str],
    *,
    tokenize: str = "13a",
    lowercase: bool = False,
    compound_split: bool = False,
) -> Scores:
    """Score each hypothesis against its one reference, and warn of what would make the figures mislead.

    `tokenize` names sacrebleu's tokeniser for BLEU. `compound_split` counts "a-b" as three words in BLEU, as
    fairseq's compound_split_bleu.sh does.
    """
    if len(hypotheses) != len(references):
        raise InputError(f"{len(hypotheses):,} hypotheses cannot be scored against {len(references):,} references")
    if not any(line.strip() for line in references):
        raise InputError("the references hold no text")
    return score_pairs(zip(hypotheses, references, strict=True), tokenize, lowercase, compound_split)


def score_pairs(pairs: Iterable[Row], tokenize: str, lowercase: bool, compound_split: bool) -> Scores:
    """`score` for a stream of one or more (hypothesis, reference) pairs. Only the sums of their counts are kept."""
    try:
        bleu_metric = BLEU(tokenize=tokenize, lowercase=lowercase, force=True)
    except RuntimeError as error:  # a tokeniser whose package is not installed
        raise InputError(f"--tokenize {tokenize}: {' '.join(str(error).split())}") from error
    chrf_metric = CHRF(lowercase=lowercase)
    bleu_totals: list[int] = []
    chrf_totals: list[int] = []
    signs = _Signs(), _Signs()
    for pair in pairs:
        for side, line in zip(signs, pair, strict=True):
            side.add(line)
        bleu_totals = _add_counts(bleu_totals, bleu_metric, *(split_compounds(pair) if compound_split else pair))
        chrf_totals = _add_counts(chrf_totals, chrf_metric, *pair)
    _warn_of_mismatches(*signs, tokenize, lowercase)
    bleu, chrf = bleu_metric._compute_score_from_stats(bleu_totals), chrf_metric._compute_score_from_stats(chrf_totals)
    bleu_name = "compound-split BLEU" if compound_split else bleu.name
    return Scores(
        Score(bleu_name, bleu.score, str(bleu_metric.get_signature()), bleu.format().split(" ", 3)[3]),
        Score(chrf.name, chrf.score, str(chrf_metric.get_signature()), ""),
    )


def _add_counts(totals: list[int], metric: BLEU | CHRF, hypothesis: str, reference: str) -> list[int]:
    """Add one pair's counts. sacrebleu's `corpus_score` would keep the n-grams of all references: 21 kB a line."""
    [counts] = metric._extract_corpus_statistics([hypothesis], [[reference]])
    return [total + count for total, count in zip_longest(totals, counts, fillvalue=0)]


def read_test_set(hyp: Path | None, ref: Path, encoding: str | None = None) -> Iterator[Row]:
    """Yield the pairs of lines (None: standard input). The counts must agree, but for blank lines at the end."""
    files = [(str(path or "standard input"), read_lines(path, encoding)) for path in (hyp, ref)]
    has_text = False
    for pair in zip_lines(files, warn=True):
        has_text = has_text or bool(pair[1].strip())
        yield pair
    if not has_text:
        raise InputError(f"{ref}: holds no text")


def split_compounds(lines: Sequence[str]) -> list[str]:
    """Split "a-b" into three words. Moses' "a @-@ b" gives the same three."""
    return [_COMPOUND.sub(r"\1 ##AT##-##AT## \2", line.replace(" @-@ ", "-")) for line in lines]


@dataclass
class _Signs:
    """Counts of the lines, among the hypotheses or the references, that show each sign of a format mismatch."""

    lines: int = 0
    marked: Counter[str] = field(default_factory=Counter)  # by subword mark
    first_marked: dict[str, int] = field(default_factory=dict)
    detached_stops: int = 0
    attached_stops: int = 0
    capitals: int = 0
    lower_case: int = 0
    upper_case: int = 0  # unlike `capitals`, with letters such as ℝ that have no small form
    decomposed: int = 0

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

    @property
    def tokenized(self) -> bool:
        return self.detached_stops > self.attached_stops


def _warn_of_mismatches(hypotheses: _Signs, references: _Signs, tokenize: str, lowercase: bool) -> None:
    for mark in _SUBWORD_MARKS:
        for name, side in (("hypotheses", hypotheses), ("references", references)):
            if side.marked[mark]:
                logger.warning(
                    "Warning: %d of the %s hold %s, the first on line %d. If these are subword pieces, join them "
                    "first: scores on pieces are too high, or too low if only one side has them.",
                    *(side.marked[mark], name, mark, side.first_marked[mark]),
                )
    if references.tokenized:
        if not hypotheses.tokenized and hypotheses.attached_stops:
            logger.warning(
                "Warning: the references look tokenised and the hypotheses do not, which lowers BLEU. "
                "Use `translate --tokenized`, or the untokenised references."
            )
        elif tokenize != "none":
            logger.warning("Warning: the text looks tokenised. For tokenised BLEU, pass --tokenize none.")
    elif hypotheses.tokenized:
        logger.warning("Warning: the hypotheses look tokenised and the references do not. Detokenise them first.")
    uncased = hypotheses.lower_case and not hypotheses.upper_case
    if uncased and not lowercase and references.capitals > references.lines / 2:
        logger.warning("Warning: only the references have capitals. For a lower-cased model, pass --lowercase.")
    if hypotheses.decomposed or references.decomposed:
        logger.warning("Warning: some text is not in Unicode's composed form (NFC), so equal words may not match.")
