"""Translating and scoring a run's validation set, in bounded time. The test set is never opened."""

import math
import random
import time
from dataclasses import dataclass

from tqdm import tqdm

from adv_mask_mt.corpus.databin import DataBin
from adv_mask_mt.evaluation.counts import METRICS, Scorer
from adv_mask_mt.runs.held_out import HeldOut, read_held_out
from adv_mask_mt.system.messages import quietly
from adv_mask_mt.translate.translator import Translator

MOST_PAIRS, MOST_SECONDS = 2000, 120
STEP = 250  # pairs between two looks at the clock
_NAMES = {"bleu": "BLEU", "chrf": "chrF"}


@dataclass(frozen=True)
class Sample:
    line: int  # in the validation set, from 1
    source: str
    translation: str
    reference: str


@dataclass(frozen=True)
class Validation:
    scores: list[tuple[str, float, str]]  # each metric's name, score and signature
    samples: list[Sample]  # all that were scored, in a random order that is the same each time
    total: int
    tokenized: bool

    @property
    def chrf(self) -> float:
        return next(score for name, score, _ in self.scores if name == _NAMES["chrf"])

    @property
    def extent(self) -> str:
        """Which text was scored, as the object of a sentence."""
        share = "all" if len(self.samples) == self.total else f"a random {len(self.samples):,} of the"
        how = "as tokenised text" if self.tokenized else "with no splitting into sentences"
        return f"{share} {self.total:,} validation pairs, {how}"


def validate(translator: Translator, data: DataBin, pairs: int | None = None) -> Validation:
    """`pairs` replaces the limit of time with the number that an earlier call scored, and gives the same pairs."""
    prepared = (data.folder / "text").is_dir()
    text = read_held_out(data, "valid", *translator.languages) if prepared else _spelt_out(data, translator.languages)
    sources = text.sources["clean"]
    order = random.Random(1).sample(range(len(sources)), min(len(sources), MOST_PAIRS))[:pairs]
    samples: list[Sample] = []
    deadline = time.monotonic() + (math.inf if pairs else MOST_SECONDS)
    with tqdm(total=len(order), desc="validating", unit=" pairs", leave=False, disable=None) as bar:
        while (step := order[len(samples) : len(samples) + STEP]) and not (samples and time.monotonic() > deadline):
            with quietly():  # a warning would number the lines in our shuffled order
                lines = translator.translate([sources[index] for index in step], tokenized=text.tokenized, split=False)
            for index, line in zip(step, lines, strict=True):
                row = [sources[index], line, text.references[index]]
                samples.append(Sample(index + 1, *(row if prepared else map(_words, row))))
            bar.update(len(step))
    counts = text.scorer.count([each.translation for each in samples], [each.reference for each in samples])
    signatures = text.scorer.signatures()
    scores = [(name, METRICS[key](counts[key].sum(axis=0)), signatures[key]) for key, name in _NAMES.items()]
    return Validation(scores, samples, len(sources), text.tokenized)


def _spelt_out(data: DataBin, languages: tuple[str, str]) -> HeldOut:
    """`fairseq-preprocess` keeps no text, so spell out its binary files. A word that they lack becomes `<unk>`."""
    sides = []
    for language, text in zip(languages, data.pairs("valid", languages), strict=True):
        dictionary = data.vocabulary.dictionary(language)
        sides.append([" ".join(dictionary.pieces(text[row].tolist()[:-1])) for row in range(len(text))])
    return HeldOut("valid", {"clean": sides[0]}, sides[1], True, Scorer("none"))


def _words(pieces: str) -> str:
    """Join the pieces of sentencepiece or of subword-nmt, since scores on pieces are too high."""
    from fairseq.data.data_utils import post_process

    return post_process(pieces, "sentencepiece" if "▁" in pieces else "subword_nmt")
