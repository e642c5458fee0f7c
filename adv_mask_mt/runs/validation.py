"""Translating and scoring a run's validation set, in bounded time. The test set is never opened."""

import math
import random
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from tqdm import tqdm

from adv_mask_mt.corpus.databin import DataBin, joined
from adv_mask_mt.evaluation.counts import METRICS, Scorer
from adv_mask_mt.evaluation.kept import Kept, names_kept, numbers_kept
from adv_mask_mt.runs.held_out import HeldOut, read_held_out
from adv_mask_mt.system.messages import quietly
from adv_mask_mt.translate.segments import Hypothesis
from adv_mask_mt.translate.translator import Translator

MOST_PAIRS, MOST_SECONDS = 2000, 120
TRAINING_PAIRS = 500  # that `recite` translates
FIRST_STEP, STEP = 32, 250  # pairs between two looks at the clock. A step doubles, so that a slow model stops on time
_NAMES = {"bleu": "BLEU", "chrf": "chrF"}


@dataclass(frozen=True)
class Sample:
    line: int  # in the validation set, from 1
    source: str
    translation: str
    reference: str
    hypothesis: Hypothesis  # with its confidence and doubts


@dataclass(frozen=True)
class Validation:
    samples: list[Sample]  # all that were scored, in a random order that is the same each time
    total: int
    tokenized: bool
    scorer: Scorer

    def count(self, hypotheses: Sequence[str]) -> dict[str, Any]:
        """Each metric's counts for other translations of the samples."""
        return self.scorer.count(hypotheses, [each.reference for each in self.samples])

    @cached_property
    def counts(self) -> dict[str, Any]:
        return self.count([each.translation for each in self.samples])

    @property
    def scores(self) -> list[tuple[str, float, str]]:
        """Each metric's name, score and signature."""
        signatures = self.scorer.signatures()
        return [(name, METRICS[key](self.counts[key].sum(axis=0)), signatures[key]) for key, name in _NAMES.items()]

    @property
    def names(self) -> Kept:
        return sum((names_kept(each.source, each.translation, [each.reference]) for each in self.samples), Kept())

    @property
    def numbers(self) -> Kept:
        return sum((numbers_kept(each.source, each.translation, [each.reference]) for each in self.samples), Kept())

    @property
    def chrf(self) -> float:
        return next(score for name, score, _ in self.scores if name == _NAMES["chrf"])

    @property
    def extent(self) -> str:
        """Which text was scored, as the object of a sentence."""
        share = "all" if len(self.samples) == self.total else f"a random {len(self.samples):,} of the"
        how = "as tokenised text" if self.tokenized else "with no splitting into sentences"
        return f"{share} {self.total:,} validation pairs, {how}"


def validate(
    translator: Translator, data: DataBin, pairs: int | None = None, seconds: float = MOST_SECONDS, least: int = 0
) -> Validation:
    """`pairs` replaces the limit of `seconds` with the number that an earlier call scored, and gives the same pairs.

    The clock stops nothing before `least` pairs.
    """
    if (data.folder / "text").is_dir():
        return _translate(translator, read_held_out(data, "valid", *translator.languages), pairs, seconds, least)
    return _translate(
        translator, _spelt_out(data, "valid", translator.languages), pairs, seconds, least, in_pieces=True
    )


def recite(translator: Translator, data: DataBin, tokenized: bool) -> Validation:
    """Score the model on a sample of the pairs that it was trained on. `tokenized` is that of its validation."""
    text = _spelt_out(data, "train", translator.languages, TRAINING_PAIRS)
    source, target = translator.languages
    back, forth = data.vocabulary.codec_for(target, source), data.vocabulary.codec_for(source, target)
    if not (back and forth):
        return _translate(translator, text, in_pieces=True)
    sources = [back.decode_target(line.split(" "), tokenized) for line in text.sources["clean"]]
    references = [forth.decode_target(line.split(" "), tokenized) for line in text.references]
    return _translate(translator, HeldOut(text.split, {"clean": sources}, references, tokenized, text.scorer))


def _translate(
    translator: Translator,
    text: HeldOut,
    pairs: int | None = None,
    seconds: float = MOST_SECONDS,
    least: int = 0,
    in_pieces: bool = False,
) -> Validation:
    sources = text.sources["clean"]
    order = _drawn(len(sources), MOST_PAIRS)[:pairs]
    samples: list[Sample] = []
    began, seconds = time.monotonic(), math.inf if pairs else seconds
    with tqdm(total=len(order), desc="scoring", unit=" pairs", leave=False, disable=None) as bar:
        while (done := len(samples)) < len(order):
            spent = max(time.monotonic() - began, 1e-9)
            affordable = done * (seconds - spent) / spent if done else FIRST_STEP
            if affordable <= 0 and done >= least:
                break
            step = order[done : done + int(min(STEP, max(FIRST_STEP, min(done, affordable))))]
            with quietly():  # a warning would number the lines in our shuffled order
                found = translator.search([sources[index] for index in step], tokenized=text.tokenized, split=False)
            for index, [best] in zip(step, found, strict=True):
                row = [sources[index], best.text, text.references[index]]
                source, translation, reference = map(joined, row) if in_pieces else row  # pieces would score too high
                samples.append(Sample(index + 1, source, translation, reference, best))
            bar.update(len(step))
    return Validation(samples, len(sources), text.tokenized, text.scorer)


def _drawn(total: int, most: int) -> list[int]:
    return random.Random(1).sample(range(total), min(total, most))


def _spelt_out(data: DataBin, split: str, languages: tuple[str, str], most: int | None = None) -> HeldOut:
    """The pieces in the binary files: all, or of `most` pairs. A word that the dictionary lacks is `<unk>`.

    `fairseq-preprocess` keeps no text, and `prepare` keeps none of the training pairs.
    """
    sides = []
    for language, text in zip(languages, data.pairs(split, languages), strict=True):
        dictionary, rows = data.vocabulary.dictionary(language), _drawn(len(text), most) if most else range(len(text))
        sides.append([" ".join(dictionary.pieces(text[row].tolist()[:-1])) for row in rows])
    return HeldOut(split, {"clean": sides[0]}, sides[1], True, Scorer("none"))
