"""The recipe of a new run that is fitted to the machine: `auto`, fine-tuning, or any recipe with `--hours`."""

import logging
import math
from dataclasses import replace

from tabulate import tabulate

from adv_mask_mt.corpus.databin import DataBin
from adv_mask_mt.model.folder import ModelFolder
from adv_mask_mt.recipes import Recipe, present
from adv_mask_mt.recipes.flags import Flags, shown, without
from adv_mask_mt.runs.command import Hardware
from adv_mask_mt.runs.folder import STOP_FLAGS, Run
from adv_mask_mt.runs.origin import Timing
from adv_mask_mt.runs.planning import auto
from adv_mask_mt.runs.planning.budget import Deadline, fit
from adv_mask_mt.runs.planning.census import Census, take_census
from adv_mask_mt.runs.planning.fine_tuning import starting_from
from adv_mask_mt.runs.planning.timing import Stopwatch
from adv_mask_mt.runs.progress import duration
from adv_mask_mt.runs.stages import BackTranslation, stages_left

logger = logging.getLogger(__name__)

TIMING_SHARE, LEAST_TIMING, MOST_TIMING = 0.015, 3.0, 15.0  # of the run; seconds; seconds


def timed_recipe(
    run: Run,
    data: DataBin,
    given: Recipe | None,
    own: Flags,
    hardware: Hardware,
    hours: float | None,
    start: ModelFolder | None,
    began: float,
) -> tuple[Recipe, Timing]:
    """`given` is None for `auto`. `start` is a model to fine-tune. `began` is when the clock started.

    Under a launcher every worker must call this, and only the first one's result is good.
    """
    import torch

    census, designed = take_census(data, (given.flags if given else {}) | own), not (given or start)
    stretch = bool(hours and (given or designed))  # more fine-tuning would overfit, so it is only shortened
    stopwatch = stopwatch_for(data, own, hardware, hours)

    def timer(recipe: Recipe) -> float:
        return stopwatch.pace(_yielding(recipe, own), "").update

    if start:
        recipe = starting_from(start, run, given, data, own)
    else:
        recipe = given or auto.design(census, hardware, torch.get_num_threads(), hours, timer)
    if not given:
        recipe = _yielding(recipe, own)
    for stage in stages_left(data, recipe, run, own, hardware) if recipe.stages else ():
        if isinstance(stage, BackTranslation):  # the others say what they lack as they are timed
            stage.rehearse()

    deadline = Deadline(began, 3600 * (hours or auto.LONGEST_HOURS))
    recipe, seconds = fit(recipe, census, stopwatch, deadline, stretch, further=start is not None)
    if designed:
        recipe = _yielding(auto.with_rates(recipe), own)
    if recipe.chooses and (designed or stretch):  # it validates seldom, so until it ends its newest weights translate
        recipe = replace(recipe, decoding=replace(recipe.decoding, average_last=1))
    if not hardware.rank:
        logger.info(describe(recipe, Timing(hours, seconds), census, own, deadline))
    return recipe, Timing(hours, seconds)


def stopwatch_for(data: DataBin, own: Flags, hardware: Hardware, hours: float | None) -> Stopwatch:
    if not hardware.rank:
        logger.info("Timing a few updates on this machine")
    return Stopwatch(data, own, hardware, min(max(TIMING_SHARE * 3600 * (hours or 0), LEAST_TIMING), MOST_TIMING))


def _yielding(recipe: Recipe, own: Flags) -> Recipe:
    """The user wrote no part of this recipe, so a typed flag wins in every stage, and drops what it rules out."""
    dropped = {"decoder-mask-rate"} if own.get("mask-strategy") == ["none"] else set()
    dropped |= {"muon-momentum"} if own.get("optimizer", ["muon"]) != ["muon"] else set()
    overridden = dropped | own.keys() - {*STOP_FLAGS, "bidirectional-updates"}
    stages = {
        name: replace(step, changes={flag: words for flag, words in step.changes.items() if flag not in overridden})
        for name, step in recipe.stages.items()
    }
    return replace(recipe, flags=without(recipe.flags, (*dropped,)), stages=stages)


def describe(recipe: Recipe, timing: Timing, census: Census, own: Flags, deadline: Deadline) -> str:
    rows, source = [], ""  # the source language of the model that was trained last
    for name, step in recipe.steps.items():
        flags = present(step.changes if step.back_translates else recipe.flags | own | step.changes)
        if not step.back_translates:
            source, target = census.languages[:: -1 if step.reverse else 1]
        if step.back_translates:
            work = f"back-translate {int(flags['lines'][0]):,} lines of {source}"
        elif "mono-objective" in flags:
            work = f"pre-train with {shown(flags['mono-objective'])}"
        else:
            both_ways = flags.get("bidirectional-updates")
            work = f"train {source} to {target}" + ", at first in both directions" * bool(both_ways)
            work = "train both directions" if both_ways == flags["max-update"] else work
        updates = f"{int(flags['max-update'][0]):,} updates" if "max-update" in flags else ""
        rows.append([" ", name or "final", work, updates, duration(timing.seconds[name])])
    flags = recipe.flags | own
    settings = ", ".join(f"{name} {shown(flags[name])}" for name in _DESCRIBED if name in flags)
    texts = [f"{census.pairs.lines:,} pairs"]
    monolingual = zip(census.languages, census.monolingual, strict=True)
    texts += [f"{each.lines:,} lines in {name}" for name, each in monolingual if each.lines]
    expected = deadline.total - deadline.left() + math.fsum(timing.seconds.values())
    lines = [f"Plan for {', '.join(texts)}:", tabulate(rows, tablefmt="plain"), f"Settings: {settings}"]
    may_stop_early = flags.keys() & STOP_FLAGS != {"max-update"}
    lines.append(f"It will take {'at most' if may_stop_early else 'about'} {duration(expected)}.")
    if timing.hours and expected > 1.15 * deadline.total:
        lines.append(f"warning: that is more than --hours {timing.hours:g}, because starting up takes so much of it")
    return "\n".join(lines)


_DESCRIBED = (
    *("encoder-layers", "decoder-layers", "encoder-embed-dim", "lr", "dropout", "subword-dropout", "mask-strategy"),
    *("consistency-weight", "synthetic-ratio", "patience"),
)
