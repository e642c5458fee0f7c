"""From what the user asked of `train`, to a plan: every decision is made here, before anything is launched."""

import shlex
import time
from dataclasses import dataclass, field
from enum import Enum
from pathlib import Path

from adv_mask_mt.corpus.databin import DataBin
from adv_mask_mt.errors import InputError
from adv_mask_mt.recipes import AUTO, Recipe, load_recipe
from adv_mask_mt.recipes.flags import Flags, differences, only
from adv_mask_mt.runs.command import Hardware
from adv_mask_mt.runs.folder import STOP_FLAGS, Run
from adv_mask_mt.runs.origin import Timing, find_data, read_command, recall
from adv_mask_mt.runs.planning.fine_tuning import starting_from
from adv_mask_mt.runs.planning.timed import timed_recipe
from adv_mask_mt.runs.processes import wait_for
from adv_mask_mt.runs.stages import BackTranslation, Stage, stages_left
from adv_mask_mt.system.storage import lock_folder

MOST_HOURS = 10_000


@dataclass(frozen=True)
class Request:
    """The command line of `train`."""

    run: Run
    data: Path | None = None  # None for `train RUN`
    recipe: str | None = None  # a name or a file
    hours: float | None = None
    start: Path | None = None  # a model to fine-tune
    flags: Flags = field(default_factory=dict)  # for `fairseq-train`
    dry_run: bool = False
    began: float = field(default_factory=time.monotonic)

    def __post_init__(self) -> None:
        if self.hours is not None and not 0 < self.hours <= MOST_HOURS:
            raise InputError(f"--hours must be above 0 and at most {MOST_HOURS:,}, not {self.hours:g}")
        for flag in only(self.flags, ("max-update", "max-epoch", "stop-time-hours")) if self.hours else ():
            raise InputError(f"--hours and --{flag} both set the length of the run. Give one of them.")


class Mode(Enum):
    BEGIN = "Beginning"  # nothing is saved yet
    RESUME = "Resuming"  # on to the end that the run had
    EXTEND = "Extending"  # on to another end


@dataclass(frozen=True)
class Plan:
    mode: Mode
    run: Run
    data: DataBin
    recipe: Recipe
    flags: Flags  # those that the user typed, now or earlier
    timing: Timing | None  # if the recipe was fitted to a machine
    hardware: Hardware
    stages: list[Stage | BackTranslation]  # those that are left

    @classmethod
    def of(cls, run: Run, data: Path, recipe: Recipe, flags: Flags, timing: Timing | None = None) -> "Plan":
        """The plan that follows `recipe` from wherever `run` has got to. Call `run.check_folder` first."""
        prepared, hardware = DataBin.open(data), Hardware.detect(recipe.flags, flags)
        mode = Mode.RESUME if run.has_saved else Mode.BEGIN
        if run.started and (before := run.settings()):
            ends = (only(each, STOP_FLAGS) for each in (before.flags, recipe.flags | flags))
            mode = Mode.EXTEND if any(differences(*ends)) else mode
        stages = stages_left(prepared, recipe, run, flags, hardware)
        return cls(mode, run, prepared, recipe, flags, timing, hardware, stages)


def make_plan(request: Request) -> Plan | None:
    """Under a launcher, every worker must call this. In a dry run that is timed, only the first gets a plan."""
    run, command = request.run, read_command(request.run)
    run.check_folder()
    timed = command is not None and command.timing is not None
    if request.data and not run.has_saved and (request.recipe or request.hours or timed or not run.exists):
        return _new_plan(request, request.data)
    if not (run.exists or timed):
        raise InputError(f"{run.folder} holds no run to resume. A new run needs DATA and --out.")
    if not timed and (request.hours or request.recipe == AUTO):
        raise InputError(f"{run.folder} holds a run whose length is already set. Choose another --out.")
    if timed or not request.recipe:
        return _recorded_plan(request)
    if not request.data:
        raise InputError(f"{run.folder} resumes with the recipe that it began with. Leave out --recipe.")
    return _new_plan(request, request.data)  # the first command again; `Run.check` refuses any other


def _new_plan(request: Request, data: Path) -> Plan | None:
    run, flags = request.run, request.flags
    recipe = load_recipe(request.recipe) if request.recipe and request.recipe != AUTO else None
    if recipe and not request.hours:
        recipe = starting_from(request.start, recipe, DataBin.open(data), flags) if request.start else recipe
        return Plan.of(run, data, recipe, flags)
    hardware = Hardware.detect(recipe.flags if recipe else {}, flags)
    if run.command.exists() and not (request.dry_run or hardware.rank):
        with lock_folder(run.folder):
            run.command.unlink()  # or the other workers would take it for the new plan
    recipe, timing = timed_recipe(
        run, DataBin.open(data), recipe, flags, hardware, request.hours, request.start, request.began
    )
    if not hardware.rank:
        return Plan.of(run, data, recipe, flags, timing)
    if request.dry_run:
        return None
    wait_for(run.command)  # the first worker's plan holds for all
    return _recorded_plan(request)


def _recorded_plan(request: Request) -> Plan:
    """The recipe, the flags and, unless the request names it, the data that the run last had."""
    run, folder = request.run, shlex.quote(str(request.run.folder))
    recipe, flags, timing = recall(run, request.flags)
    if timing and (request.recipe not in (None, recipe.name) or request.hours not in (None, timing.hours)):
        length = f"--hours {timing.hours:g}" if timing.hours else "no --hours"
        raise InputError(
            f"{run.folder} was planned with the recipe {recipe.name} and {length}. Leave those flags "
            f"out to resume it, or train it further in another --out, with --from {folder}"
        )
    if request.start and not Path(*recipe.flags.get("finetune-from-model", [])).is_relative_to(request.start.resolve()):
        raise InputError(f"{run.folder} holds a run that did not start from {request.start}. Choose another --out.")
    try:
        data = request.data or find_data(run).folder
    except InputError as error:
        raise InputError(f"{error} If it has moved, name its folder: adv-mask-mt train DATA --out {folder}") from error
    return Plan.of(run, data, recipe, flags | request.flags, timing)
