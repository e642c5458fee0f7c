"""BLEU and chrF, computed by sacrebleu a line at a time, on text that is checked and never changed."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from adv_mask_mt.errors import InputError
from adv_mask_mt.evaluation.counts import Scorer
from adv_mask_mt.evaluation.signs import checked
from adv_mask_mt.text.languages import base_language
from adv_mask_mt.text.parallel_text import zip_lines
from adv_mask_mt.text.reader import read_lines
from adv_mask_mt.text.spacing import bleu_tokenizer

logger = logging.getLogger(__name__)

# sacrebleu's others fetch a model from the network.
TOKENIZERS = ("13a", "none", "intl", "char", "zh", "ja-mecab", "ko-mecab")
MAX_TESTED_LINES = 20_000  # sacrebleu's bootstrap holds all of its 1,000 resamples at once: about 100 kB a line


@dataclass(frozen=True)
class Score:
    name: str
    score: float
    signature: str
    details: str  # BLEU's precisions and brevity penalty

    def __str__(self) -> str:
        return f"{self.name} = {self.score:.2f} {self.details}".rstrip() + f"\n  {self.signature}"


@dataclass(frozen=True)
class ComparedScore(Score):
    p_value: float  # of the paired bootstrap against the first system

    def __str__(self) -> str:
        return super().__str__().replace("\n", f" p = {self.p_value:.4f}\n")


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
    scorer = Scorer(tokenize or tokenizer_for(language), lowercase, compound_split, chrf_word_order)
    return score_systems(scorer, zip(hypotheses, *sets, strict=True), ["hypotheses"], range(1, len(sets) + 1))[0]


def score_systems(
    scorer: Scorer, rows: Iterable[Sequence[str]], systems: Sequence[object], references: Sequence[object]
) -> list[Scores]:
    """Score each system. The scores of all but the first are `ComparedScore`.

    A row holds a line of each of `systems` and then of each of `references`, which name them in the warnings.
    """
    counts: list[dict[str, list[list[int]]]] = [{key: [] for key in scorer.metrics} for _ in systems]
    for row in checked(rows, systems, references, scorer.tokenize, scorer.lowercase):
        for system, hypothesis in zip(counts, row, strict=False):
            for key, lines in system.items():
                lines.append(scorer.count_line(key, hypothesis, row[len(systems) :]))
                if len(systems) == 1:  # with nothing to test, only the sum is needed
                    lines[:] = [list(map(sum, zip(*lines, strict=True)))]
    return [_scores(scorer, system, counts[0]) for system in counts]


def _scores(scorer: Scorer, counts: dict[str, list[list[int]]], first: dict[str, list[list[int]]]) -> Scores:
    found = {key: metric._aggregate_and_compute(counts[key]) for key, metric in scorer.metrics.items()}
    if found["chrf"].score and not found["bleu"].totals[-1]:
        logger.warning(
            f"Warning: BLEU is 0, because the tokeniser {scorer.tokenize} finds no hypothesis of four words or more. "
            "Go by chrF, or pass --tokenize char."
        )
    scores = {}
    for key, details in (("bleu", found["bleu"].format().split(" ", 3)[3]), ("chrf", "")):
        scores[key] = Score(scorer.names[key], found[key].score, str(scorer.metrics[key].get_signature()), details)
        if counts is not first:
            scores[key] = ComparedScore(**vars(scores[key]), p_value=scorer.paired_test(key, counts[key], first[key]))
    return Scores(**scores)


def tokenizer_for(language: str | None) -> str:
    """sacrebleu's choice. Where that needs MeCab and it is not installed, `char`."""
    if not language:
        return "13a"
    if (base := base_language(language)) not in ("ja", "ko"):
        return bleu_tokenizer(language)
    with suppress(InputError):
        return Scorer(f"{base}-mecab").tokenize
    return "char"


def read_test_set(
    hyps: Sequence[Path | None], refs: Sequence[Path], encoding: str | None = None
) -> Iterator[Sequence[str]]:
    """Yield a line of each file (None: standard input). The counts must agree, but for blank lines at the end."""
    files = [(str(path or "standard input"), read_lines(path, encoding)) for path in (*hyps, *refs)]
    blank = dict(enumerate(refs, len(hyps)))
    for number, row in enumerate(zip_lines(files, warn=True), 1):
        if len(hyps) > 1 and number > MAX_TESTED_LINES:
            raise InputError(f"the paired test takes at most {MAX_TESTED_LINES:,} lines. Score one --hyp at a time.")
        blank = {index: ref for index, ref in blank.items() if not row[index].strip()}
        yield row
    for ref in blank.values():
        raise InputError(f"{ref}: holds no text")
