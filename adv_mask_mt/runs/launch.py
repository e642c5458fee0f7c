"""Carrying out a plan: each stage in turn, and then the choice of the weights that translate."""

import logging
import os
import shlex
import sys
from contextlib import closing
from pathlib import Path

from adv_mask_mt.runs.baseline import hold
from adv_mask_mt.runs.choosing import conclude
from adv_mask_mt.runs.folder import SYNTHETIC_FILE, flag_changes
from adv_mask_mt.runs.origin import record_command
from adv_mask_mt.runs.plan import Mode, Plan
from adv_mask_mt.runs.planning.extension import finished_at
from adv_mask_mt.runs.processes import run_command, wait_until
from adv_mask_mt.runs.progress import Progress
from adv_mask_mt.runs.stages import BackTranslation, Stage
from adv_mask_mt.runs.starting import discard_start
from adv_mask_mt.system.messages import announce
from adv_mask_mt.system.storage import lock_folder
from adv_mask_mt.system.workers import apart
from adv_mask_mt.training.schedule import is_monolingual

logger = logging.getLogger(__name__)


def launch(plan: Plan) -> int:
    """Print the command of each stage of a rehearsed plan, and run it. Return the exit status.

    Under a launcher such as torchrun, every worker runs every stage, and only the first writes to the run.
    """
    if plan.hardware.rank:
        return _run_stages(plan)
    with lock_folder(plan.run.folder):
        apart(_hold_start, plan)
        _record(plan)
        if (status := _run_stages(plan)) == 0 and plan.run.started:
            conclude(plan)
    return status


def _run_stages(plan: Plan) -> int:
    steps = list(plan.recipe.steps)
    for stage in plan.stages:
        if plan.recipe.stages and not (plan.hardware.rank or plan.recipe.extension):
            logger.info(f"Stage {steps.index(stage.name) + 1} of {len(steps)}: {stage.name or 'final'}")
        announce(shlex.join(stage.command))
        if status := _train(stage, plan) if isinstance(stage, Stage) else _back_translate(stage, plan):
            return status
    return 0


def _hold_start(plan: Plan) -> None:
    """Before further training changes anything, keep the weights that it has to beat."""
    run, last = plan.run, plan.stages[-1]
    translates = isinstance(last, Stage) and not is_monolingual(last.args)  # no score can judge pre-training
    compares = plan.recipe.extension or run.has_chosen  # or else its recipe names the weights
    if plan.mode is Mode.BEGIN:
        for path in (run.choice, run.baseline):
            path.unlink(missing_ok=True)
        if not (origin := run.origin()):
            return
        if Path(*plan.recipe.flags.get("finetune-from-model", [])).name != run.start(0).name:
            discard_start(run)  # of an earlier command, which saved nothing
        elif origin.translates and translates:
            hold(plan, 0)
    elif plan.mode is Mode.EXTEND and translates and compares and (update := finished_at(run)):
        hold(plan, update)


def _record(plan: Plan) -> None:
    if plan.mode is not Mode.BEGIN:
        before = None if plan.recipe.extension else plan.run.settings()
        changes = flag_changes(before.flags, plan.recipe.flags | plan.flags) if before else []
        logger.info("; ".join([f"{plan.mode.value} the run in {plan.run.folder}", *changes]))
    lapses = plan.recipe.chooses and plan.run.last_checkpoint.exists()  # a change in that file voids a choice
    if not (lapses or plan.run.baseline.exists()):
        plan.run.choice.unlink(missing_ok=True)
    record_command(plan.run, plan.data, plan.pairs, plan.recipe, plan.flags, plan.timing)


def _train(stage: Stage, plan: Plan) -> int:
    later = plan.stages[plan.stages.index(stage) + 1 :]
    expected = plan.timing.seconds if plan.timing else {}
    later_seconds = None if later and not expected else sum(expected.get(each.name, 0) for each in later)
    if not plan.hardware.rank:
        stage.run.begin(stage.data, stage.settings)
    metrics = Path(os.devnull) if plan.hardware.rank else stage.run.metrics
    pace = getattr(stage.args, "update_seconds", 0.0)
    with closing(Progress(stage.args.max_update, metrics, later_seconds, pace)) as progress:
        return run_command(stage.command, plan.hardware, stage.run.log, progress.read)


def _back_translate(stage: BackTranslation, plan: Plan) -> int:
    if plan.hardware.rank:
        wait_until((stage.folder / SYNTHETIC_FILE).exists)
        return 0
    return run_command(stage.command, plan.hardware, stage.folder / "back-translate.log", sys.stderr.write)
