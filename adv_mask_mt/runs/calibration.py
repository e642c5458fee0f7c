"""Fitting a model's confidence to the chrF that it gets, on validation pairs and on disturbed copies of them.

The validation text is like the training text. The copies stand for the text of other domains, with words that the
model does not know and in an order that it does not expect.
"""

import random
import time
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from adv_mask_mt.corpus.databin import DataBin
from adv_mask_mt.model.profile import Profile
from adv_mask_mt.model.run_folder import RunFolder
from adv_mask_mt.runs.held_out import read_held_out
from adv_mask_mt.system.messages import quietly
from adv_mask_mt.translate.doubts import USUAL_CALIBRATION, Evidence
from adv_mask_mt.translate.segments import Segment
from adv_mask_mt.translate.translator import Translator

MOST_PAIRS, MOST_SECONDS = 256, 8.0
STEP = 16  # pairs between two looks at the clock
MOST_GARBLED = 0.8  # of a copy's words
PRIOR = 0.3  # how firmly the usual weights are held, so that a few pairs cannot lead far from them


def is_calibrated(run: RunFolder) -> bool:
    """Whether nothing is left to do: the run has no profile, or has not trained since it was calibrated."""
    profile = Profile.load(run.folder)
    return not profile or (profile.calibration is not None and profile.calibrated_at == run.ending())


def calibrate(translator: Translator, run: RunFolder, data: DataBin, seconds: float = MOST_SECONDS) -> None:
    """Store the calibration of the run's translator in its profile."""
    from sacrebleu.metrics import CHRF

    if not (profile := Profile.load(run.folder)) or not (data.folder / "text").is_dir():
        return
    text, draw = read_held_out(data, "valid", *translator.languages), random.Random(1)
    pairs = list(zip(text.sources["clean"], text.references, strict=True))
    pairs = draw.sample(pairs, min(len(pairs), MOST_PAIRS))
    evidence, scores, chrf, deadline = [], [], CHRF(), time.monotonic() + seconds
    for start in range(0, len(pairs), STEP):
        step = pairs[start : start + STEP]
        step += [(disturbed(source, draw), reference) for source, reference in step]
        with quietly():
            [results] = translator.results([[Segment(source) for source, _ in step]], 1, text.tokenized, split=False)
        for [result], (_, reference) in zip(results, step, strict=True):
            if len(result.sentences) == 1 and result.sentences[0].evidence:
                evidence.append(result.sentences[0].evidence)
                scores.append(chrf.sentence_score(result.text, [reference]).score / 100)
        if time.monotonic() > deadline:
            break
    replace(profile, calibration=fit(evidence, scores), calibrated_at=run.ending()).save(run.folder)


def disturbed(line: str, draw: random.Random) -> str:
    """Shuffle the letters in a random share of the words. A line with no spaces is taken in stretches of three."""
    spaced = len(line.split()) > len(line) / 20
    words = line.split() if spaced else [line[start : start + 3] for start in range(0, len(line), 3)]
    share = draw.uniform(0, MOST_GARBLED)
    return (" " * spaced).join(_garbled(word, draw) if draw.random() < share else word for word in words)


def _garbled(word: str, draw: random.Random) -> str:
    movable = [char for char in word if char.isalpha() and not char.istitle()] or list(filter(str.isalpha, word))
    shuffled = iter(draw.sample(movable, len(movable)))
    return "".join(next(shuffled) if char in movable else char for char in word)


def fit(evidence: Sequence[Evidence], scores: Sequence[float]) -> tuple[float, ...]:
    """The weights of a logistic regression of the scores, from 0 to 1, that is drawn towards the usual weights."""
    weights = usual = np.array(USUAL_CALIBRATION)
    rows = np.array([(1, *each) for each in evidence]).reshape(-1, len(usual))
    bound = rows.T @ rows / 4 + PRIOR * np.eye(len(usual))  # on the curvature, with which no step can overshoot
    for _ in range(200):
        errors = (1 + np.tanh(rows @ weights / 2)) / 2 - scores
        weights = weights - np.linalg.solve(bound, rows.T @ errors + PRIOR * (weights - usual))
    return tuple(weights.round(3).tolist())
