"""From what the user asked of `train`, to a plan: every decision is made here, before anything is launched."""

import math
import shlex
import time
from dataclasses import dataclass, field, replace
from enum import Enum
from pathlib import Path

from adv_mask_mt.corpus.databin import DataBin
from adv_mask_mt.errors import InputError
from adv_mask_mt.model.folder import ModelFolder
from adv_mask_mt.recipes import AUTO, Recipe, load_recipe, present
from adv_mask_mt.recipes.flags import Flags, differences, only, same
from adv_mask_mt.runs.command import Hardware
from adv_mask_mt.runs.folder import FREE_FLAGS, STOP_FLAGS, Run
from adv_mask_mt.runs.origin import Timing, find_data, read_command, recall
from adv_mask_mt.runs.planning.budget import Deadline
from adv_mask_mt.runs.planning.extension import extended, finished_at
from adv_mask_mt.runs.planning.fine_tuning import needs_of, starting_from
from adv_mask_mt.runs.planning.timed import timed_recipe
from adv_mask_mt.runs.processes import wait_until
from adv_mask_mt.runs.stages import BackTranslation, Stage, stages_left
from adv_mask_mt.runs.starting import starting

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
    """It can be pickled, and carried out by a process that has not imported torch."""

    mode: Mode
    run: Run
    data: DataBin
    pairs: dict[str, int]  # by the split
    recipe: Recipe
    flags: Flags  # those that the user typed, now or earlier
    timing: Timing | None  # if the recipe was fitted to a machine
    hardware: Hardware
    stages: list[Stage | BackTranslation]  # those that are left

    @property
    def seconds(self) -> float:
        """The time that was asked for this training, which is infinite if none was."""
        hours = self.recipe.extension.hours if self.recipe.extension else self.timing and self.timing.hours
        return 3600 * (hours or math.inf)

    @classmethod
    def of(cls, run: Run, data: Path, recipe: Recipe, flags: Flags, timing: Timing | None = None) -> "Plan":
        """The plan that follows `recipe` from wherever `run` has got to. Call `run.check_folder` first."""
        prepared, hardware = DataBin.open(data), Hardware.detect(recipe.flags, flags)
        mode = Mode.RESUME if run.has_saved else Mode.BEGIN
        if run.started and (before := run.settings()):
            now = present(recipe.flags | flags | recipe.steps[""].changes)
            ends = (only(each, STOP_FLAGS) for each in (before.flags, now))
            mode = Mode.EXTEND if any(differences(*ends)) else mode
        stages = stages_left(prepared, recipe, run, flags, hardware)
        return cls(mode, run, prepared, prepared.count_pairs(), recipe, flags, timing, hardware, stages)

    def rehearsed(self) -> "Plan":
        """Refuse now what would fail once the run has begun."""
        for stage in () if self.hardware.rank else self.stages:
            stage.rehearse()
        return self


def make_plan(request: Request) -> Plan | None:
    """Under a launcher, every worker must call this. In a dry run that is timed, only the first gets a plan."""
    plan = _plan_for(request)
    return plan.rehearsed() if plan and not request.dry_run else plan


def _plan_for(request: Request) -> Plan | None:
    run, command = request.run, read_command(request.run)
    run.check_folder()
    timed = command is not None and (command.timing is not None or command.recipe.extension is not None)
    if request.data and not run.has_saved and (request.recipe or request.hours or timed or not run.exists):
        return _new_plan(request, request.data)
    if not (run.exists or timed):
        raise InputError(f"{run.folder} holds no run to resume. A new run needs DATA and --out.")
    if request.hours and not request.data and (done := finished_at(run)):
        return _extension(request, request.hours, done)
    if not timed and (request.hours or request.recipe == AUTO):
        raise InputError(f"{run.folder} holds a run whose length is already set. {_ways_on(run)}")
    if timed or not request.recipe:
        return _recorded_plan(request)
    if not request.data:
        raise InputError(f"{run.folder} resumes with the recipe that it began with. Leave out --recipe.")
    return _new_plan(request, request.data)  # the first command again; `Run.check` refuses any other


def _ways_on(run: Run) -> str:
    again = f"adv-mask-mt train {shlex.quote(str(run.folder))}"
    return f"`{again}` resumes it, and once it is finished, `{again} --hours H` extends it. Or choose another --out."


def _new_plan(request: Request, folder: Path) -> Plan | None:
    run, data = request.run, DataBin.open(folder)
    given = load_recipe(request.recipe) if request.recipe and request.recipe != AUTO else None
    hardware = Hardware.detect(given.flags if given else {}, request.flags)
    if not request.start:
        return _fitted(request, data, given, hardware)
    model = ModelFolder.open(request.start)
    if run.has_saved:
        _check_origin(run, request.start)
        return _fitted(request, run.trains_on(data), given, hardware, model)
    with starting(run, model, data, needs_of(model, data, given, request.flags, request.hours), hardware):
        return _fitted(request, run.trains_on(data), given, hardware, model)


def _fitted(
    request: Request, data: DataBin, given: Recipe | None, hardware: Hardware, start: ModelFolder | None = None
) -> Plan | None:
    run, flags = request.run, request.flags
    if given and not request.hours:
        return Plan.of(run, data.folder, starting_from(start, run, given, data, flags) if start else given, flags)
    written = _written(run.command)
    recipe, timing = timed_recipe(run, data, given, flags, hardware, request.hours, start, request.began)
    if not hardware.rank:
        return Plan.of(run, data.folder, recipe, flags, timing)
    return _first_workers_plan(request, written)


def _extension(request: Request, hours: float, done: int) -> Plan | None:
    run, typed = request.run, request.flags
    if request.recipe or request.start:
        raise InputError(f"{run.folder} goes on with its own recipe and weights. Leave out --recipe and --from.")
    recipe, flags, timing = recall(run, typed)
    data, flags = _recorded_data(request), flags | only(typed, FREE_FLAGS)
    hardware, written = Hardware.detect(recipe.flags, flags), _written(run.command)
    recipe = extended(run, data, recipe, flags, typed, hardware, done, Deadline(request.began, 3600 * hours))
    if not hardware.rank:
        return replace(Plan.of(run, data.folder, recipe, flags, timing), mode=Mode.EXTEND)
    return _first_workers_plan(request, written)


def _first_workers_plan(request: Request, written: int) -> Plan | None:
    """It holds for all. `written` is the time of any older plan, from before the workers timed updates together."""
    if request.dry_run:
        return None
    wait_until(lambda: _written(request.run.command) != written)
    return _recorded_plan(request)


def _written(path: Path) -> int:
    return path.stat().st_mtime_ns if path.exists() else 0


def _recorded_plan(request: Request) -> Plan:
    """The recipe, the flags and, unless the request names it, the data that the run last had."""
    run = request.run
    recipe, flags, timing = recall(run, request.flags)
    extension, typed = recipe.extension, request.flags
    hours = extension.hours if extension and not request.data else timing and timing.hours
    if (timing or extension) and (request.recipe not in (None, recipe.name) or request.hours not in (None, hours)):
        length = f"--hours {hours:g}" if hours else "no --hours"
        raise InputError(f"{run.folder} was planned with the recipe {recipe.name} and {length}. {_ways_on(run)}")
    if request.start:
        _check_origin(run, request.start)
    if extension:  # it wins over the flags of a command that is repeated, and yields to new ones
        typed = {k: v for k, v in typed.items() if not (same(v, flags.get(k)) or same(v, extension.changes.get(k)))}
        changes = {name: words for name, words in extension.changes.items() if name not in typed}
        recipe = replace(recipe, extension=replace(extension, changes=changes))
    return Plan.of(run, _recorded_data(request).folder, recipe, flags | typed, timing)


def _check_origin(run: Run, model: Path) -> None:
    settings, origin = run.settings(), run.origin()
    used = Path(origin.model) if origin else Path(*(settings.flags.get("finetune-from-model", []) if settings else ()))
    if not used.is_relative_to(model.resolve()):
        raise InputError(f"{run.folder} holds a run that did not start from {model}. Choose another --out.")


def _recorded_data(request: Request) -> DataBin:
    try:
        return request.run.trains_on(DataBin(request.data)) if request.data else find_data(request.run)
    except InputError as error:
        again = f"adv-mask-mt train DATA --out {shlex.quote(str(request.run.folder))}"
        raise InputError(f"{error} If it has moved, name its folder: {again}") from error
