"""BLEU and chrF, computed by sacrebleu a line at a time, on text that is checked and never changed."""

import logging
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice, starmap
from operator import add
from pathlib import Path
from typing import Any

from adv_mask_mt.errors import InputError
from adv_mask_mt.evaluation.counts import Scorer
from adv_mask_mt.evaluation.kept import Kept, names_kept, numbers_kept
from adv_mask_mt.evaluation.signs import checked
from adv_mask_mt.text.languages import base_language
from adv_mask_mt.text.parallel_text import zip_lines
from adv_mask_mt.text.reader import read_lines
from adv_mask_mt.text.spacing import bleu_tokenizer

logger = logging.getLogger(__name__)

# sacrebleu's others fetch a model from the network.
TOKENIZERS = ("13a", "none", "intl", "char", "zh", "ja-mecab", "ko-mecab")
BLOCK = 500  # lines that are counted in one job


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
    """One system's scores. The last three need the source."""

    bleu: Score
    chrf: Score
    names: Kept | None = None
    numbers: Kept | None = None
    copied: "Scores | None" = None  # what the source scores, copied unchanged

    def __str__(self) -> str:
        kept = f"\nNames kept = {self.names}\nNumbers kept = {self.numbers}" if self.names else ""
        return f"{self.bleu}\n{self.chrf}{kept}"


def score(
    hypotheses: Sequence[str],
    references: Sequence[str] | Sequence[Sequence[str]],
    *,
    sources: Sequence[str] | None = None,
    tokenize: str | None = None,
    lowercase: bool = False,
    compound_split: bool = False,
    language: str | None = None,
    chrf_word_order: int = 0,
) -> Scores:
    """Score the hypotheses, and warn of what would make the figures mislead.

    `references` is a list of lines or, as in sacrebleu, a list of such lists. `tokenize` names sacrebleu's tokeniser
    for BLEU; the default is the one for `language`, or else 13a. `compound_split` counts "a-b" as three words in BLEU,
    as fairseq's compound_split_bleu.sh does. A `chrf_word_order` of 2 gives chrF++. With `sources`, the lines that
    were translated, the result also has the names and numbers kept, and the scores of copying.
    """
    sets: Any = [references] if all(isinstance(line, str) for line in references) else references
    for lines in sets:
        if len(hypotheses) != len(lines):
            raise InputError(f"{len(hypotheses):,} hypotheses cannot be scored against {len(lines):,} references")
        if not any(line.strip() for line in lines):
            raise InputError("the references hold no text")
    if sources is not None and len(sources) != len(hypotheses):
        raise InputError(f"{len(hypotheses):,} hypotheses cannot be those of {len(sources):,} sources")
    scorer = Scorer(tokenize or tokenizer_for(language), lowercase, compound_split, chrf_word_order)
    rows = zip(hypotheses, *sets, *([] if sources is None else [sources]), strict=True)
    return score_systems(scorer, rows, ["hypotheses"], range(1, len(sets) + 1))[0]


def score_systems(
    scorer: Scorer,
    rows: Iterable[Sequence[str]],
    systems: Sequence[object],
    references: Sequence[object],
    run_jobs: Callable[..., Iterator[Any]] = starmap,
) -> list[Scores]:
    """Score each system. The scores of all but the first are `ComparedScore`.

    A row holds a line of each of `systems` and then of each of `references`, which name them in the warnings. The
    source's line may follow. `run_jobs` may be `Workers.starmap`.
    """
    rows = checked(rows, systems, references, scorer.tokenize, scorer.lowercase)
    jobs = ((scorer, block, len(systems), len(references)) for block in iter(lambda: [*islice(rows, BLOCK)], []))
    *tallies, copy = totals = _count(scorer, [], len(systems), len(references))
    for counted in run_jobs(_count, jobs):
        for total, tally in zip(totals, counted, strict=True):
            total.include(tally)
    for metric in scorer.metrics.values():
        metric.num_refs = len(references)  # for the signature
    if any(tally.lacks_four_words for tally in tallies):
        logger.warning(
            f"Warning: BLEU is 0, because the tokeniser {scorer.tokenize} finds no hypothesis of four words or more. "
            "Go by chrF, or pass --tokenize char."
        )
    found = [tally.scores(tallies[0]) for tally in tallies]
    if not copy.sums:
        return found
    return [
        replace(scores, names=tally.names, numbers=tally.numbers, copied=copy.scores(copy))
        for scores, tally in zip(found, tallies, strict=True)
    ]


def _count(scorer: Scorer, rows: list[Sequence[str]], systems: int, references: int) -> list["_Tally"]:
    """A tally for each system, and a last one for the source."""
    tallies = [*(_Tally(scorer, tested=systems > 1) for _ in range(systems)), _Tally(scorer)]
    for row in rows:
        hypotheses, right, sources = row[:systems], row[systems : systems + references], row[systems + references :]
        for key in scorer.metrics:
            for tally, counts in zip(tallies, scorer.count_line(key, [*hypotheses, *sources], right), strict=False):
                tally.add(key, counts, counts)
        for source in sources:
            for tally, hypothesis in zip(tallies, hypotheses, strict=False):
                tally.names += names_kept(source, hypothesis, right, scorer.lowercase)
                tally.numbers += numbers_kept(source, hypothesis, right)
    return tallies


class _Tally:
    """One system's counts. Those of each line are kept only if it is to be `tested`."""

    def __init__(self, scorer: Scorer, tested: bool = False) -> None:
        self.scorer, self.names, self.numbers = scorer, Kept(), Kept()
        self.sums: dict[str, list[int]] = {}
        self.lines = {key: array("i") for key in scorer.metrics if tested}  # one line's counts after another's

    def add(self, key: str, sums: list[int], lines: Iterable[int]) -> None:
        self.sums[key] = list(map(add, self.sums[key], sums)) if key in self.sums else sums
        if self.lines:
            self.lines[key].extend(lines)

    def include(self, later: "_Tally") -> None:
        for key, sums in later.sums.items():
            self.add(key, sums, later.lines.get(key, ()))
        self.names += later.names
        self.numbers += later.numbers

    @property
    def lacks_four_words(self) -> bool:
        return bool(self._found("chrf").score) and not self._found("bleu").totals[-1]

    def scores(self, baseline: "_Tally") -> Scores:
        bleu = self._score("bleu", self._found("bleu").format().split(" ", 3)[3], baseline)
        return Scores(bleu, self._score("chrf", "", baseline))

    def _found(self, key: str) -> Any:
        return self.scorer.metrics[key]._compute_score_from_stats(list(self.sums[key]))

    def _score(self, key: str, details: str, baseline: "_Tally") -> Score:
        fields = self.scorer.names[key], self._found(key).score, str(self.scorer.metrics[key].get_signature()), details
        if baseline is self:
            return Score(*fields)
        import numpy as np

        pair = (np.reshape(tally.lines[key], (-1, len(self.sums[key]))) for tally in (self, baseline))
        return ComparedScore(*fields, p_value=self.scorer.paired_test(key, *pair))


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
    hyps: Sequence[Path | None], refs: Sequence[Path], source: Path | None = None, encoding: str | None = None
) -> Iterator[Sequence[str]]:
    """Yield a line of each file (None: standard input). The counts must agree, but for blank lines at the end."""
    given = [*refs, source] if source else refs
    files = [(str(path or "standard input"), read_lines(path, encoding)) for path in (*hyps, *given)]
    blank = dict(enumerate(given, len(hyps)))
    for row in zip_lines(files, warn=True):
        blank = {index: path for index, path in blank.items() if not row[index].strip()}
        yield row
    for path in blank.values():
        raise InputError(f"{path}: holds no text")
