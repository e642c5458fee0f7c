"""`train RUN --hours H`: the finished run goes on from its last checkpoint, as if it had been planned that long."""

import logging
import math
from dataclasses import replace
from typing import Any

import adv_mask_mt
from adv_mask_mt.corpus.databin import DataBin
from adv_mask_mt.recipes import AUTO, Extension, Recipe, present
from adv_mask_mt.recipes.flags import Flags, only, without
from adv_mask_mt.runs.command import Hardware, whole_number
from adv_mask_mt.runs.folder import FREE_FLAGS, INTERVAL_FLAGS, REGULARISATION_FLAGS, STOP_FLAGS, Run
from adv_mask_mt.runs.planning import auto
from adv_mask_mt.runs.planning.budget import Deadline, checks_every, fit
from adv_mask_mt.runs.planning.census import Census, take_census
from adv_mask_mt.runs.planning.timed import stopwatch_for
from adv_mask_mt.runs.progress import duration

logger = logging.getLogger(__name__)


def finished_at(run: Run) -> int:
    """The update at which the run's training ended, or 0 if it is unfinished.

    Further training is unfinished until its result has been compared with its start, unless it has saved nothing.
    """
    if not run.started:
        return 0
    adv_mask_mt.register()
    from fairseq import checkpoint_utils

    from adv_mask_mt.training.safeguards.checkpoints import newest_first

    newest = [*newest_first(run.checkpoints), *run.checkpoints.glob("checkpoint*.pt")][0]
    state = checkpoint_utils.load_checkpoint_to_cpu(str(newest))
    update = int(state["optimizer_history"][-1]["num_updates"])
    if chosen := run.chosen():
        return update if run.has_chosen or chosen == (run.start(update).name,) else 0
    return update if _has_ended(state["cfg"], state["extra_state"], update) else 0


def _has_ended(cfg: Any, saved: dict[str, Any], update: int) -> bool:
    limits = (
        (cfg.optimization.max_update, update),
        (cfg.optimization.max_epoch, saved["train_iterator"]["epoch"] - 1),
        (cfg.optimization.stop_time_hours, saved.get("previous_training_time", 0) / 3600),
        (cfg.checkpoint.patience, saved.get("patience", {}).get("num_runs", 0)),
    )
    return any(0 < limit <= reached for limit, reached in limits)


def extended(
    run: Run, data: DataBin, recipe: Recipe, own: Flags, typed: Flags, hardware: Hardware, done: int, deadline: Deadline
) -> Recipe:
    """`recipe`, going on from update `done` until the deadline. `typed` are today's flags, which win.

    A linear decay now spans all the updates, so the rate returns to where the longer plan would have it at `done`.
    Under a launcher every worker must call this, and only the first one's result is good.
    """
    flags, hours = recipe.flags | own, deadline.total / 3600
    census, history = take_census(data, flags), run.history()
    guess = math.ceil(deadline.total * history.updates / history.seconds) if history.seconds else done
    designed = recipe.name == AUTO and "finetune-from-model" not in flags
    changes: dict[str, list[str] | None] = dict.fromkeys((*STOP_FLAGS, *INTERVAL_FLAGS, "total-num-update"))
    if designed and not only(own, REGULARISATION_FLAGS):
        changes |= dict.fromkeys(REGULARISATION_FLAGS) | _regularisation(recipe, flags, census, done + guess)

    alone = present(recipe.flags | changes) | {"max-update": [str(guess or 1)]}
    stopwatch = stopwatch_for(data, without(own, (*changes,)) | typed, hardware, hours)
    fitted, seconds = fit(
        replace(recipe, flags=alone, stages={}, extension=None), census, stopwatch, deadline, further=True
    )
    more = whole_number(fitted.flags, "max-update")
    changes |= only(fitted.flags, (*checks_every(1), "update-seconds"))
    changes |= {"max-update": [str(done + more)], "extend-from": [str(done)]}
    if designed:
        whole = auto.with_rates(Recipe(AUTO, flags=present(flags | changes)))
        changes |= without(only(whole.flags, ("lr", "weight-decay")), (*own,))
    changes |= without(typed, FREE_FLAGS) | only(typed, (*changes,))  # the other free flags are the run's own
    if "weight-decay" in changes | recipe.steps[""].changes:  # fairseq would take the checkpoint's
        decay = " ".join(present(flags | changes).get("weight-decay", ["0"]))
        changes["optimizer-overrides"] = [f"{{'weight_decay': {decay}}}"]
    if not hardware.rank:
        expected = duration(deadline.total - deadline.left() + seconds[""])
        logger.info(f"Plan: {more:,} more updates, after {done:,}. It will take about {expected}.")
    return replace(recipe, extension=Extension(hours, run.ending(), changes))


def _regularisation(recipe: Recipe, flags: Flags, census: Census, updates: int) -> Flags:
    """That which `auto` gives a run whose last stage has `updates`. It counts an update with two views as two."""
    earlier = sum(whole_number(present(step.changes), "max-update") for step in recipe.stages.values())
    total = (earlier + updates) * auto.views(flags)
    passes = total * auto.BATCH_FILL * auto.batch_tokens(recipe.flags) / census.pairs.tokens
    return only(auto.last_stage(total, passes, census, bool(recipe.stages)), REGULARISATION_FLAGS)
