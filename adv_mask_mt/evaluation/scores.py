"""BLEU and chrF, computed by sacrebleu a line at a time, on text that is checked and never changed."""

import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import product, zip_longest
from pathlib import Path
from typing import Any

from sacrebleu.metrics import BLEU, CHRF

from adv_mask_mt.errors import InputError
from adv_mask_mt.evaluation.signs import Signs, mismatches
from adv_mask_mt.text.languages import base_language
from adv_mask_mt.text.parallel_text import Row, zip_lines
from adv_mask_mt.text.reader import read_lines
from adv_mask_mt.text.spacing import bleu_tokenizer

logger = logging.getLogger(__name__)

# sacrebleu's others fetch a model from the network.
TOKENIZERS = ("13a", "none", "intl", "char", "zh", "ja-mecab", "ko-mecab")
MAX_WORD_ORDER = 6  # of chrF, as many as its orders of characters

_COMPOUND = re.compile(r"(\S)-(\S)")

LineCounts = tuple[list[int], list[int]]  # BLEU's and chrF's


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
    references: Sequence[str] | Sequence[Sequence[str]],
    *,
    tokenize: str | None = None,
    lowercase: bool = False,
    compound_split: bool = False,
    language: str | None = None,
    chrf_word_order: int = 0,
) -> Scores:
    """Score the hypotheses, and warn of what would make the figures mislead.

    `references` is a list of lines or, as in sacrebleu, a list of such lists. `tokenize` names sacrebleu's tokeniser
    for BLEU; the default is the one for `language`, or else 13a. `compound_split` counts "a-b" as three words in BLEU,
    as fairseq's compound_split_bleu.sh does. A `chrf_word_order` of 2 gives chrF++.
    """
    sets: Any = [references] if all(isinstance(line, str) for line in references) else references
    for lines in sets:
        if len(hypotheses) != len(lines):
            raise InputError(f"{len(hypotheses):,} hypotheses cannot be scored against {len(lines):,} references")
        if not any(line.strip() for line in lines):
            raise InputError("the references hold no text")
    metrics = Metrics(tokenize, lowercase, compound_split, language, chrf_word_order)
    rows = zip(hypotheses, *sets, strict=True)
    return metrics.score(line for [line] in metrics.count(rows, ["hypotheses"], range(1, len(sets) + 1)))


class Metrics:
    """sacrebleu's BLEU and chrF, with the options of `score`.

    They count one line at a time, since sacrebleu's `corpus_score` would keep the n-grams of all references: 21 kB a
    line.
    """

    def __init__(
        self, tokenize: str | None, lowercase: bool, compound_split: bool, language: str | None, word_order: int
    ) -> None:
        if not 0 <= word_order <= MAX_WORD_ORDER:
            raise InputError(f"--chrf-word-order must be from 0 to {MAX_WORD_ORDER}, not {word_order}")
        self.tokenize = tokenize or (_tokenizer_for(language) if language else "13a")
        self.lowercase, self.compound_split = lowercase, compound_split
        try:
            self.bleu = BLEU(tokenize=self.tokenize, lowercase=lowercase, force=True)
        except RuntimeError as error:  # a tokeniser whose package is not installed
            raise InputError(f"--tokenize {tokenize}: {' '.join(str(error).split())}") from error
        self.chrf = CHRF(lowercase=lowercase, word_order=word_order)

    def count(
        self, rows: Iterable[Row], systems: Sequence[object], references: Sequence[object]
    ) -> Iterator[list[LineCounts]]:
        """Yield each system's counts for each row, and warn at the end of what would make the scores mislead.

        A row holds a line of each of `systems` and then of each of `references`, which name them in the warnings.
        """
        signs, first = (_signs("hypotheses", systems), _signs("references", references)), len(systems)
        for row in rows:
            for side, line in zip([*signs[0], *signs[1]], row, strict=True):
                side.add(line)
            words = split_compounds(row) if self.compound_split else row
            yield list(zip(_count(self.bleu, words, first), _count(self.chrf, row, first), strict=True))
        found = (each for pair in product(*signs) for each in mismatches(*pair, self.tokenize, self.lowercase))
        for message in dict.fromkeys(found):
            logger.warning(f"Warning: {message}")

    def score(self, counts: Iterable[LineCounts]) -> Scores:
        """The scores of one system, from the counts of one or more lines. Only their sums are kept."""
        totals: LineCounts = [], []
        for line in counts:
            for sums, more in zip(totals, line, strict=True):
                sums[:] = map(sum, zip_longest(sums, more, fillvalue=0))
        bleu, chrf = self.bleu._compute_score_from_stats(totals[0]), self.chrf._compute_score_from_stats(totals[1])
        if chrf.score and not bleu.totals[-1]:
            logger.warning(
                f"Warning: BLEU is 0, because the tokeniser {self.tokenize} finds no hypothesis of four words or more. "
                "Go by chrF, or pass --tokenize char."
            )
        bleu_name = "compound-split BLEU" if self.compound_split else bleu.name
        return Scores(
            Score(bleu_name, bleu.score, str(self.bleu.get_signature()), bleu.format().split(" ", 3)[3]),
            Score(chrf.name, chrf.score, str(self.chrf.get_signature()), ""),
        )


def _tokenizer_for(language: str) -> str:
    """sacrebleu's choice. Where that needs MeCab and it is not installed, `char`."""
    if (base := base_language(language)) not in ("ja", "ko"):
        return bleu_tokenizer(language)
    with suppress(RuntimeError):
        BLEU(tokenize=f"{base}-mecab")
        return f"{base}-mecab"
    return "char"


def _signs(kind: str, names: Sequence[object]) -> list[Signs]:
    return [Signs(f"the {kind}" if len(names) == 1 else f"the {kind} ({name})") for name in names]


def _count(metric: BLEU | CHRF, row: Sequence[str], systems: int) -> list[list[int]]:
    references = [[line] for line in row[systems:]]
    return [metric._extract_corpus_statistics([line], references)[0] for line in row[:systems]]


def read_test_set(hyps: Sequence[Path | None], refs: Sequence[Path], encoding: str | None = None) -> Iterator[Row]:
    """Yield a line of each file (None: standard input). The counts must agree, but for blank lines at the end."""
    files = [(str(path or "standard input"), read_lines(path, encoding)) for path in (*hyps, *refs)]
    blank = dict(enumerate(refs, len(hyps)))
    for row in zip_lines(files, warn=True):
        blank = {index: ref for index, ref in blank.items() if not row[index].strip()}
        yield row
    for ref in blank.values():
        raise InputError(f"{ref}: holds no text")


def split_compounds(lines: Sequence[str]) -> list[str]:
    """Split "a-b" into three words. Moses' "a @-@ b" gives the same three."""
    return [_COMPOUND.sub(r"\1 ##AT##-##AT## \2", line.replace(" @-@ ", "-")) for line in lines]
