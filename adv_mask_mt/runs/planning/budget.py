"""Stretching or shrinking a recipe so that it takes a given time."""

import math
import time
from dataclasses import dataclass, replace

from adv_mask_mt.corpus.databin import DataBin
from adv_mask_mt.errors import InputError
from adv_mask_mt.recipes import Recipe, present
from adv_mask_mt.recipes.flags import Flags
from adv_mask_mt.runs.command import BASE_FLAGS, Hardware, whole_number
from adv_mask_mt.runs.planning.census import Amount, Census
from adv_mask_mt.runs.planning.timing import Pace, Stopwatch
from adv_mask_mt.runs.validation import MOST_SECONDS
from adv_mask_mt.training.schedule import SLACK

_IN_UPDATES = ("max-update", "total-num-update", "pretrain-updates", "bidirectional-updates", "mask-until-update")
Fitted = tuple[Recipe, dict[str, float]]  # with the seconds that each stage will take
LEAST_TRAINING = 0.25  # the share of the time that goes to updates, even if starting up has used it all
MOST_BACK_TRANSLATION = 0.15  # the share of the time for each such stage
MOST_VALIDATION = 0.02  # the share of a stage's time
SCORING = 8  # the time to translate the validation set at the end, over the time to compute its loss
CANDIDATES = 3  # the weights that are scored then, where the recipe leaves the choice open
# Further training also scores its start, and calibrates anew. Each scoring has at most this share of the time.
FURTHER_SCORINGS, SCORING_SHARE = 5, 0.015
IMPORTED_SCORINGS, IMPORTED_SCORING_SHARE = 2.5, 0.03
KEPT = 3  # the newest checkpoints, whose average is one of those
AVERAGED_SHARE = 1 / 3  # the checkpoints of a recipe's `average-last` lie within this end of its last stage
SAVE_SECONDS, SAVES = 600, 8  # a stage validates and saves this often, or this many times if that is more
LEAST_PACED = 120  # seconds; a shorter stage follows its plan exactly, whatever the clock says
# The time to translate a token with a beam of 1, over the time to train on one, roughly. The GPU's figure is a guess.
CPU_DECODING, GPU_DECODING = 0.55, 8.0


@dataclass(frozen=True)
class Deadline:
    began: float  # by `time.monotonic`
    total: float  # seconds

    def left(self) -> float:
        return self.began + self.total - time.monotonic()


def fit(
    recipe: Recipe,
    census: Census,
    stopwatch: Stopwatch,
    deadline: Deadline,
    stretch: bool = True,
    further: bool = False,
) -> Fitted:
    """Scale the updates of all stages by one factor, so that the last ends at `deadline`.

    Without `stretch` the recipe is only ever shortened, and only then is it held to the clock as it trains.
    A `--max-update` that the user typed sets the factor instead. `further` marks training that has a start to beat.
    """
    training = {
        name: present(recipe.flags | step.changes) for name, step in recipe.steps.items() if not step.back_translates
    }
    if not all(whole_number(flags, "max-update") for flags in training.values()):
        raise InputError(f"--hours scales --max-update, which the recipe {recipe.name} does not set for every stage")
    paces = {name: stopwatch.pace(recipe, name) for name in training}
    lengths = {name: whole_number(flags, "max-update") * paces[name].update for name, flags in training.items()}
    planned = sum(lengths.values())
    typed = whole_number(stopwatch.own, "max-update") / whole_number(recipe.flags, "max-update")
    total = typed * planned if typed else deadline.total if stretch else min(deadline.total, planned)
    most = MOST_BACK_TRANSLATION * total
    recipe, seconds = _fit_back_translations(recipe, census, paces, most, stopwatch.hardware)

    if further:
        scoring = _further_scoring(stopwatch.data, census, paces[""], deadline.total)
    else:
        scoring = SCORING * (CANDIDATES if recipe.chooses else 1) * paces[""].validation
    fixed = sum(seconds.values()) + scoring
    averaged = {name: 0 if name else recipe.decoding.average_last for name in training}
    for name, pace in paces.items():
        fixed += pace.start_up + _checks(total * lengths[name] / planned, pace, averaged[name]) * pace.validation
    factor = max(deadline.left() - fixed, LEAST_TRAINING * deadline.total) / planned
    factor = typed or (factor if stretch else min(1.0, factor))

    stages, flags = dict(recipe.stages), recipe.flags
    for name, before in training.items():
        changes, seconds[name] = _scaled(before, factor, paces[name], averaged[name])
        task = (before | stopwatch.own).get("task", BASE_FLAGS["task"])
        if (stretch or factor < 1) and not typed and task == BASE_FLAGS["task"]:
            each = (seconds[name] - paces[name].start_up) / whole_number(changes, "max-update")
            changes["update-seconds"] = [f"{each:.3g}" if seconds[name] >= LEAST_PACED else "0"]
        if name:
            stages[name] = replace(stages[name], changes=stages[name].changes | changes)
        else:
            flags = flags | changes
    for name in stages.keys() - training.keys() if stretch and not typed else ():
        limit = math.ceil(seconds[name] + SLACK * deadline.total)
        stages[name] = replace(stages[name], changes={"seconds": [str(limit)], **stages[name].changes})
    seconds[""] = round(seconds[""] + scoring, 1)
    return replace(recipe, flags=flags, stages=stages), seconds


def checks_every(updates: int, kept: int = KEPT) -> dict[str, int]:
    """The flags that validate and save at this interval, and not after each epoch."""
    by_updates = dict.fromkeys(("validate-interval-updates", "save-interval-updates"), updates)
    return by_updates | dict.fromkeys(("validate-interval", "save-interval"), 10**6) | {"keep-interval-updates": kept}


def _further_scoring(data: DataBin, census: Census, pace: Pace, total: float) -> float:
    """The seconds that it takes to compare the result with the start."""
    if not data.vocabulary.pretrained:
        return FURTHER_SCORINGS * min(SCORING_SHARE * total, SCORING * pace.validation)
    tokens = data.count_pairs().get("valid", 0) * census.pairs.tokens / census.pairs.lines
    whole = tokens * pace.update / pace.tokens  # its validation loss is of a few batches only
    converting = 2 * pace.start_up  # the start and the result
    return converting + IMPORTED_SCORINGS * min(IMPORTED_SCORING_SHARE * total, whole, MOST_SECONDS)


def _checks(seconds: float, pace: Pace, averaged: int) -> int:
    """How many times a stage of this length validates and saves."""
    affordable = MOST_VALIDATION * seconds / max(pace.validation, 0.2)
    needed = max(seconds / SAVE_SECONDS, (averaged - 1) / AVERAGED_SHARE)
    return max(1, int(min(SAVES, affordable)), math.ceil(needed))


def _scaled(flags: Flags, factor: float, pace: Pace, averaged: int) -> tuple[Flags, float]:
    """Return the flags that change in a stage, and the seconds that it will then take."""
    counts = {name: round(factor * count) for name in _IN_UPDATES if (count := whole_number(flags, name))}
    updates = counts["max-update"] = max(1, counts["max-update"])
    if warm_up := whole_number(flags, "warmup-updates"):  # its length is the optimiser's need, and not the run's
        counts["warmup-updates"] = max(1, min(warm_up, updates // 4))
    checks = 0
    if "save-interval-updates" not in flags or averaged > 1:  # by updates, since an epoch may take a second or a day
        checks = _checks(updates * pace.update, pace, averaged)
        counts |= checks_every(math.ceil(updates / checks), max(KEPT, averaged))
    checks = checks or math.ceil(updates / max(1, whole_number(flags, "save-interval-updates")))
    seconds = pace.start_up + updates * pace.update + checks * pace.validation
    return {name: [str(count)] for name, count in counts.items()}, round(seconds, 1)


def _fit_back_translations(
    recipe: Recipe, census: Census, paces: dict[str, Pace], most: float, hardware: Hardware
) -> Fitted:
    """Limit the lines of each back-translation to what takes `most` seconds, and note its time."""
    stages, seconds, trained = dict(recipe.stages), {}, ""
    for name, step in recipe.stages.items():
        if not step.back_translates:
            trained = name
            continue
        text: Amount = census.monolingual[recipe.steps[trained].reverse]
        flags, pace = present(step.changes), paces[trained]
        token = pace.update / pace.tokens * hardware.workers  # one worker translates, while the others wait
        token *= (GPU_DECODING if hardware.gpu else CPU_DECODING) * (whole_number(flags, "beam") or 1)
        line = token * text.tokens / max(1, text.lines)
        lines = max(1, min(whole_number(flags, "lines") or text.lines, text.lines, int(most / max(line, 1e-9))))
        stages[name] = replace(step, changes=step.changes | {"lines": [str(lines)]})
        seconds[name] = round(pace.start_up + lines * line, 1)
    return replace(recipe, stages=stages), seconds
