"""Training and scoring every recipe with every seed, in a folder that can be resumed, extended and merged."""

import logging
from collections import ChainMap
from collections.abc import Callable, Sequence
from contextlib import closing
from copy import deepcopy
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from adv_mask_mt.comparison.earlier import changed_settings, chosen_as_before, scored_as_before
from adv_mask_mt.comparison.jobs import Slot, make_slots, run_jobs
from adv_mask_mt.comparison.results import RESULTS_FILE, Results, unequal_budgets
from adv_mask_mt.comparison.trial import RUNS_FOLDER, Trial
from adv_mask_mt.corpus.databin import DataBin
from adv_mask_mt.errors import InputError
from adv_mask_mt.recipes import Recipe, load_recipe, shipped
from adv_mask_mt.recipes.flags import Flags, parse_flags, without
from adv_mask_mt.runs.command import Hardware, languages
from adv_mask_mt.runs.folder import INCIDENTAL_FLAGS
from adv_mask_mt.runs.held_out import read_held_out
from adv_mask_mt.runs.stages import Stage, own_data, stages_left
from adv_mask_mt.system.hardware import count_gpus
from adv_mask_mt.system.signals import StopRequest
from adv_mask_mt.system.storage import lock_folder

logger = logging.getLogger(__name__)

Report = Callable[[Results, Path], str]  # writes the reports into a folder, and returns the tables in Markdown

_REFUSED = {
    "seed": "use --seeds",
    "distributed-world-size": "each run takes one core or one GPU",
    "restore-file": "each run resumes from its own checkpoints",
}


def compare(
    data: Path,
    names_or_files: Sequence[str],
    seeds: Sequence[int],
    out: Path,
    report: Report,
    split: str = "test",
    further_flags: Sequence[str] = (),
    jobs: int | None = None,
    threads: int = 1,
) -> tuple[int, str]:
    """Do whatever `out` still lacks. Return an exit status, and the tables in Markdown."""
    own = parse_flags(further_flags)
    for name in own.keys() & _REFUSED:
        raise InputError(f"--{name} cannot be set in a comparison: {_REFUSED[name]}")
    begun = [Results.read(path) for path in _results_in(out)]
    stored, scored = ChainMap(*(each.recipes for each in begun)), ChainMap(*(each.splits for each in begun))
    recipes = [chosen_as_before(recipe, stored) for recipe in _load_recipes(names_or_files)]
    prepared = DataBin(data)
    direction = _direction(prepared, recipes, own)
    held_out = scored_as_before(read_held_out(prepared, split, *direction), scored, out)
    setting = Results(
        data={"languages": list(direction), "sha256": prepared.fingerprint()},
        flags=_essential(own),
        recipes={recipe.name: _settings(recipe, own) for recipe in recipes},
        splits={split: held_out.identity()},
    )
    # Seed by seed, so that a comparison which is cut short has every recipe in it.
    trials = [
        Trial(data, out, recipe, seed, own, held_out, setting) for seed in dict.fromkeys(seeds) for recipe in recipes
    ]
    gpus = 0 if "cpu" in own else count_gpus()
    for trial in trials[: len(recipes)]:
        _rehearse(trial, Hardware(gpus > 0, 1))
    with lock_folder(out):
        results = deepcopy(setting)
        for path in _results_in(out):
            results.merge(Results.read(path), path)
        pending = [trial for trial in trials if _is_pending(trial, results)]
        if warning := unequal_budgets(results.recipes):
            logger.warning(f"warning: {warning}")
        if len(pending) < len(trials):
            logger.info(f"{len(trials) - len(pending)} of {len(trials)} runs are already scored")
        status = _run_trials(pending, results, out, make_slots(gpus, jobs, threads)) if pending else 0
        return status, _publish(results, out, report)


def merge(paths: Sequence[Path], out: Path, report: Report, first: Sequence[str] = ()) -> str:
    """Add results files, or the folders that hold them, to `out`. Return the tables in Markdown."""
    files = [path / RESULTS_FILE if path.is_dir() else path for path in paths]
    given = [(file, Results.read(file)) for file in files]
    with lock_folder(out):
        (_, results), *others = [(file, Results.read(file)) for file in _results_in(out)] + given
        for file, other in others:
            results.merge(other, file)
        names = [name if name in results.recipes else Path(name).stem for name in first]
        if unknown := [name for name in names if name not in results.recipes]:
            raise InputError(f"no results for {', '.join(unknown)}. The recipes are: {', '.join(results.recipes)}")
        results.recipes = {name: results.recipes[name] for name in (*names, *results.recipes)}
        return _publish(results, out, report)


def _results_in(out: Path) -> list[Path]:
    """Each run keeps its own file, so one that ended just before a crash is not lost."""
    return [*out.glob(RESULTS_FILE), *sorted(out.glob(f"{RUNS_FOLDER}/*/{RESULTS_FILE}"))]


def _load_recipes(names_or_files: Sequence[str]) -> list[Recipe]:
    """A file goes by its name alone, which is the same on every machine."""
    recipes: dict[str, Recipe] = {}
    for given in names_or_files:
        name = given if given in shipped() else Path(given).stem
        if name in recipes:
            raise InputError(f"two of the recipes are called {name}. Give each a name of its own.")
        recipes[name] = replace(load_recipe(given), name=name)
    return list(recipes.values())


def _direction(data: DataBin, recipes: Sequence[Recipe], own: Flags) -> tuple[str, str]:
    if data.manifest() is None:
        raise InputError(f"{data} is not from `adv-mask-mt prepare`, which keeps the text that a comparison scores")
    directions = {languages(data, recipe.flags | own) for recipe in recipes}
    if len(directions) > 1:
        listed = " and ".join(sorted(map("-".join, directions)))
        raise InputError(f"the recipes translate in different directions, {listed}, so their scores do not compare")
    return directions.pop()


def _rehearse(trial: Trial, hardware: Hardware) -> None:
    try:
        for stage in stages_left(DataBin.open(trial.data), trial.recipe, trial.run, trial.flags, hardware):
            if not (isinstance(stage, Stage) and stage.run.started):
                stage.rehearse()
    except InputError as error:
        raise InputError(f"in the recipe {trial.recipe.name}: {error}") from error


def _essential(flags: Flags) -> Flags:
    return without(flags, (*INCIDENTAL_FLAGS, "seed"))


def _settings(recipe: Recipe, own: Flags) -> dict[str, Any]:
    on_gpu = {name: values for name, values in recipe.gpu_flags.items() if name not in own}
    settings: dict[str, Any] = {"train": _essential(recipe.flags | own), "on-gpu": on_gpu}
    settings["translate"] = asdict(recipe.decoding)
    if recipe.chooses is not None:
        settings["chooses"] = recipe.chooses
    for name, stage in recipe.stages.items():
        settings[f"stage {name}"] = stage.changes | own_data(stage) | ({"reverse": []} if stage.reverse else {})
    return settings


def _is_pending(trial: Trial, results: Results) -> bool:
    """Refuse now what could not be resumed or scored, and not hours later."""
    run = trial.run
    run.check_folder()
    if outcome := results.runs.get(trial.key):
        if trial.held_out.split in outcome.scores:
            return False
        here = Results.read(trial.results).runs.get(trial.key) if trial.results.exists() else None
        if not (run.started and here == outcome):
            raise InputError(
                f"{trial} was trained, but {run.folder} does not hold its model. Score it on the "
                f"{trial.held_out.split} set where it was trained, and merge the results."
            )
    elif run.started and (settings := run.settings()):  # `train` alone would let the budget change half-way
        before, now = _essential(settings.flags), _essential(trial.recipe.flags | trial.flags)
        if changes := changed_settings(before, now, "--"):
            raise InputError(
                f"{run.folder} was begun with other settings: {'; '.join(changes)}. "
                "Repeat the first command, or delete that folder to train it afresh."
            )
    return True


def _run_trials(trials: Sequence[Trial], results: Results, out: Path, slots: Sequence[Slot]) -> int:
    logger.info(f"{len(trials)} run(s) to do, {min(len(slots), len(trials))} at a time")
    stop, failures, done = StopRequest(), {}, 0
    with closing(run_jobs(trials, slots, stop)) as endings:
        for trial, failure in endings:
            if trial.results.exists():
                results.merge(Results.read(trial.results), trial.results)
                results.write(out / RESULTS_FILE)
            if failure is None:
                done += 1
                bleu = results.runs[trial.key].scores[trial.held_out.split]["clean"]["bleu"]["score"]
                logger.info(f"Scored {trial}: {trial.held_out.split} BLEU {bleu:.2f} ({done} of {len(trials)})")
            elif not stop.signal:
                failures[str(trial)] = failure
                logger.error(f"error: {trial} failed: {failure}")
    if stop.signal:
        logger.warning("Stopped. To resume, run the same command again.")
        return 128 + stop.signal
    if not failures:
        return 0
    logger.error(f"error: {len(failures)} run(s) failed: {'; '.join(failures)}. The same command tries them again.")
    return 2 if all(isinstance(failure, InputError) for failure in failures.values()) else 1


def _publish(results: Results, out: Path, report: Report) -> str:
    if not any(outcome.scores for outcome in results.runs.values()):
        return ""
    results.write(out / RESULTS_FILE)
    return report(Results.read(out / RESULTS_FILE), out)  # so that the file alone gives the same reports
