"""How good a run's model is, and whether more time or more pairs would help. docs/evaluating.md gives the rule.

Each answer rests on a difference in chrF and its 95% interval, and is "unknown" where the interval allows both.
"""

import math
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any, Literal

from adv_mask_mt.evaluation.counts import METRICS
from adv_mask_mt.evaluation.significance import (
    CONFIDENCE,
    Difference,
    System,
    bootstrap,
    difference,
    difference_over_seeds,
)
from adv_mask_mt.runs.history import History
from adv_mask_mt.runs.validation import Validation

LEAST_PAIRS = 20  # with fewer, the intervals cannot be trusted
# In points of chrF:
CLEAR_LEAD = 10.0  # over what is no translation at all
WIDE_GAP = 5.0  # from the training pairs down to the validation pairs
SMALL_GAIN = 2.0  # in the second half of training
LEARNT = 80.0  # on the training pairs

Ending = Literal["planned", "patience", "unfinished"]


@dataclass(frozen=True)
class Verdict:
    validation: Validation
    copied: dict[str, float]  # each metric's score of the source, unchanged
    unrelated: dict[str, float]  # and of the model's translation of another line: what it gets without reading
    lead: Difference | None  # over the better of those two
    gap: Difference | None  # the training pairs' chrF, less the validation pairs'
    gain: Difference | None  # from the middle of the last stage's curve to its end
    ending: Ending

    @property
    def quality(self) -> Literal["clear", "slight", "none", "unknown"]:
        if not self.lead:
            return "unknown"
        return "none" if self.lead.low <= 0 else "clear" if self.lead.value >= CLEAR_LEAD else "slight"

    @property
    def more_time(self) -> Literal["unfinished", "stopped", "rising", "underfitted", "level", "unknown"]:
        if self.ending != "planned":
            return "unfinished" if self.ending == "unfinished" else "stopped"
        if self.gain and self.gain.low > 0 and self.gain.high >= SMALL_GAIN:
            return "rising"
        if self._is_underfitted:
            return "underfitted"
        return "level" if self.gain and self.gain.high < SMALL_GAIN else "unknown"

    @property
    def more_pairs(self) -> Literal["yes", "later", "unknown"]:
        if self.gap and self.gap.low > WIDE_GAP:
            return "yes"
        return "later" if self._is_underfitted and self.ending != "patience" else "unknown"

    @property
    def _is_underfitted(self) -> bool:
        return self.gap is not None and self.gap.high < WIDE_GAP and self.validation.chrf + self.gap.value < LEARNT


def judge(validation: Validation, recited: Validation | None, history: History, ending: Ending) -> Verdict:
    """`recited` scores the model on training pairs. `history` and `ending` are those of the run's last stage."""
    translations = [each.translation for each in validation.samples]
    copied = validation.count([each.source for each in validation.samples])
    unrelated = validation.count(translations[1:] + translations[:1])
    scores = [{key: METRICS[key](counts[key].sum(axis=0)) for key in counts} for counts in (copied, unrelated)]
    if len(translations) < LEAST_PAIRS:
        return Verdict(validation, scores[0], scores[1], None, None, None, ending)
    model, *baselines = (_resampled(counts) for counts in (validation.counts, copied, unrelated))
    lead = difference(model, max(baselines, key=lambda each: each.mean))
    gap = _gap(_resampled(recited.counts), model) if recited and len(recited.samples) >= LEAST_PAIRS else None
    return Verdict(validation, scores[0], scores[1], lead, gap, _gain(history), ending)


def _resampled(counts: dict[str, Any]) -> System:
    return bootstrap([counts["chrf"]], METRICS["chrf"])


def _gap(training: System, validation: System) -> Difference:
    """The two are of different sentences, so their variances add up."""
    value, spread = training.mean - validation.mean, math.hypot(training.resampled.std(), validation.resampled.std())
    margin = NormalDist().inv_cdf((1 + CONFIDENCE) / 2) * spread
    return Difference(value, value - margin, value + margin, "")


def _gain(history: History) -> Difference | None:
    """The parts of the curve's sample are the same at each point, so they pair as seeds do."""
    points = {update: entry for (update, kind), entry in history.entries.items() if kind == "chrf"}
    last = max(points, default=0)
    middle = min(points, key=lambda update: abs(update - last / 2), default=0)
    if not (points and last / 3 <= middle <= 2 * last / 3 and points[last]["pairs"] >= LEAST_PAIRS):
        return None
    return difference_over_seeds(points[last]["parts"], points[middle]["parts"], paired=True)
