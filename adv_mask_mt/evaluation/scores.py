"""BLEU and chrF, computed by sacrebleu on text that is checked first and never changed."""

import logging
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from sacrebleu.metrics import BLEU, CHRF

from adv_mask_mt.corpus.reader import read_lines
from adv_mask_mt.errors import InputError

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
    _warn_of_mismatches(hypotheses, references, tokenize, lowercase)
    try:
        bleu_metric = BLEU(tokenize=tokenize, lowercase=lowercase, force=True)
    except RuntimeError as error:  # a tokeniser whose package is not installed
        raise InputError(f"--tokenize {tokenize}: {' '.join(str(error).split())}") from error
    chrf_metric = CHRF(lowercase=lowercase)
    chrf = chrf_metric.corpus_score(hypotheses, [references])
    if compound_split:
        hypotheses, references = split_compounds(hypotheses), split_compounds(references)
    bleu = bleu_metric.corpus_score(hypotheses, [references])
    bleu_name = "compound-split BLEU" if compound_split else bleu.name
    return Scores(
        Score(bleu_name, bleu.score, str(bleu_metric.get_signature()), bleu.format().split(" ", 3)[3]),
        Score(chrf.name, chrf.score, str(chrf_metric.get_signature()), ""),
    )


def read_test_set(hyp: Path | None, ref: Path, encoding: str | None = None) -> tuple[list[str], list[str]]:
    """Every line of both files (None: standard input). The counts must agree, but for blank lines at the end."""
    hypotheses, references = list(read_lines(hyp, encoding)), list(read_lines(ref, encoding))
    common = min(len(hypotheses), len(references))
    surplus = hypotheses[common:] + references[common:]
    counts = f"{hyp or 'standard input'} has {len(hypotheses):,}, {ref} has {len(references):,}"
    if any(line.strip() for line in surplus):
        raise InputError(f"the files must have the same number of lines: {counts}")
    if not any(line.strip() for line in references):
        raise InputError(f"{ref}: holds no text")
    if surplus:
        logger.warning("Ignoring %d blank line(s) at the end of the longer file: %s.", len(surplus), counts)
    return hypotheses[:common], references[:common]


def split_compounds(lines: Sequence[str]) -> list[str]:
    """Moses' aggressive tokenisation writes " @-@ " for a hyphen, and that is the same three words."""
    return [_COMPOUND.sub(r"\1 ##AT##-##AT## \2", line.replace(" @-@ ", "-")) for line in lines]


def _warn_of_mismatches(hypotheses: Sequence[str], references: Sequence[str], tokenize: str, lowercase: bool) -> None:
    for mark, pattern in _SUBWORD_MARKS.items():
        for name, lines in (("hypotheses", hypotheses), ("references", references)):
            if marked := [number for number, line in enumerate(lines, 1) if pattern.search(line)]:
                logger.warning(
                    "Warning: %d of the %s hold %s, the first on line %d. If these are subword pieces, join them "
                    "first: scores on pieces are too high, or too low if only one side has them.",
                    *(len(marked), name, mark, marked[0]),
                )
    if _looks_tokenized(references):
        if not _looks_tokenized(hypotheses) and any(map(_ATTACHED_STOP.search, hypotheses)):
            logger.warning(
                "Warning: the references look tokenised and the hypotheses do not, which lowers BLEU. "
                "Use `translate --tokenized`, or the untokenised references."
            )
        elif tokenize != "none":
            logger.warning("Warning: the text looks tokenised. For tokenised BLEU, pass --tokenize none.")
    elif _looks_tokenized(hypotheses):
        logger.warning("Warning: the hypotheses look tokenised and the references do not. Detokenise them first.")
    if not lowercase and "".join(hypotheses).islower() and sum(map(_has_capital, references)) > len(references) / 2:
        logger.warning("Warning: only the references have capitals. For a lower-cased model, pass --lowercase.")
    if not all(unicodedata.is_normalized("NFC", line) for line in [*hypotheses, *references]):
        logger.warning("Warning: some text is not in Unicode's composed form (NFC), so equal words may not match.")


def _looks_tokenized(lines: Sequence[str]) -> bool:
    detached = sum(bool(_DETACHED_STOP.search(line)) for line in lines)
    return detached > sum(bool(_ATTACHED_STOP.search(line)) for line in lines)


def _has_capital(line: str) -> bool:
    return line != line.lower()
