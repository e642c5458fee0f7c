"""command.json: how a run was started, so that its folder alone is enough to resume it and to find its data."""

import os
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, fields, replace
from pathlib import Path
from typing import Any

import adv_mask_mt
from adv_mask_mt.corpus.databin import DataBin
from adv_mask_mt.errors import InputError
from adv_mask_mt.recipes import AUTO, Recipe
from adv_mask_mt.recipes.flags import Flags, only, same, without
from adv_mask_mt.runs.folder import FREE_FLAGS, Run
from adv_mask_mt.runs.guards import vetted
from adv_mask_mt.system.formats import Format

COMMAND_FORMAT = Format("command", 1)


@dataclass(frozen=True)
class Timing:
    """How a recipe was fitted to a machine."""

    hours: float | None = None  # the time that was asked for
    seconds: dict[str, float] = field(default_factory=dict)  # expected for each stage; the last one's name is ""


@dataclass(frozen=True)
class _StoredRecipe(Timing, Recipe):
    """The file keeps both under one key."""


@dataclass(frozen=True)
class Command:
    """The content of command.json. Its paths are absolute."""

    folder: Path  # where the run was then
    data: Path
    recipe: _StoredRecipe  # in full, since its files may change
    flags: Flags  # the further flags
    pairs: dict[str, int]  # in the training and the validation set

    @property
    def timing(self) -> Timing | None:
        return Timing(self.recipe.hours, self.recipe.seconds) if self.recipe.seconds else None


def record_command(
    run: Run, data: DataBin, pairs: dict[str, int], recipe: Recipe, flags: Flags, timing: Timing | None = None
) -> None:
    stored = _StoredRecipe(**vars(recipe), **vars(timing or Timing()))
    command = Command(run.folder.resolve(), data.folder.resolve(), stored, flags, pairs)
    record = asdict(command, dict_factory=lambda items: {k: str(v) if isinstance(v, Path) else v for k, v in items})
    COMMAND_FORMAT.write(run.command, record)


def read_command(run: Run) -> Command | None:
    """None for a run from before command.json existed, or one that `train` did not make."""
    return COMMAND_FORMAT.read(run.command, Command) if run.command.exists() else None


def recall(run: Run, typed: Flags) -> tuple[Recipe, Flags, Timing | None]:
    """The recipe, the further flags and the timing with which `train` last ran here. `typed` are today's flags."""
    if (command := read_command(run)) is None:
        return *_recall_from_settings(run, typed), None
    recipe, stages = Recipe(*(getattr(command.recipe, each.name) for each in fields(Recipe))), {}
    for name, stage in recipe.stages.items():
        if places := stage.data and _places(run, command, stage.data):
            stage = replace(stage, data=next((each for each in places if _holds_data(each)), places[0]))
        stages[name] = replace(stage, changes=vetted(stage.changes, run.command, typed))
    flags, on_gpu, own = (vetted(each, run.command, typed) for each in (recipe.flags, recipe.gpu_flags, command.flags))
    if extension := recipe.extension:
        recipe = replace(recipe, extension=replace(extension, changes=vetted(extension.changes, run.command, typed)))
    flags |= only(run.old_pairs(), (*flags,))  # they move with the run
    if Path(*flags.get("finetune-from-model", [])).name == run.start(0).name and not run.has_saved:
        flags["finetune-from-model"] = [str(run.start(0).resolve())]  # and so does this
    if (chooses := recipe.chooses) is None:
        chooses = recipe.name == AUTO or not recipe.decoding.average_last
    return replace(recipe, flags=flags, gpu_flags=on_gpu, stages=stages, chooses=chooses), own, command.timing


def _recall_from_settings(run: Run, typed: Flags) -> tuple[Recipe, Flags]:
    settings = run.settings()
    if settings is None or settings.stages:
        raise InputError(f"{run.folder} does not record how it was started. To resume it, repeat its command.")
    flags, on_gpu = (vetted(each, run.record, typed) for each in (settings.flags, settings.device_flags))
    own = only(flags, (*FREE_FLAGS, *_undivided(run, flags)))  # only for these does it matter that they were typed
    chooses = not settings.decoding.average_last
    return Recipe(settings.recipe, "", without(flags, (*own,)), on_gpu, settings.decoding, chooses=chooses), own


def find_data(run: Run, given: Path | None = None) -> DataBin:
    """Return the data that the run trained on, which must be in `given` if that is set."""
    settings, tried = run.settings(), {}
    for place in [run.trains_on(DataBin(given)).folder] if given else _data_places(run):
        if place not in tried and _holds_data(place):
            if settings is None or settings.data in ({}, DataBin(place).fingerprint()):
                return DataBin(place)
            tried[place] = f"{place}, which holds other data"
        tried.setdefault(place, str(place))
    raise InputError(f"the data of {run.folder} is not in {' or '.join(tried.values())}.")


def _holds_data(folder: Path) -> bool:
    return bool(DataBin(folder).vocabulary.languages)


def saved_config(run: Run) -> Any:
    """fairseq's configuration, from one of the run's checkpoints. None if there is none."""
    if not run.started:
        return None
    adv_mask_mt.register()
    from fairseq import checkpoint_utils

    return checkpoint_utils.load_checkpoint_to_cpu(str(max(run.checkpoints.glob("checkpoint*.pt"))))["cfg"]


def _data_places(run: Run) -> Iterator[Path]:
    command = read_command(run)
    if command:
        yield from _places(run, command, command.data)
    yield run.folder.resolve() / "data"
    if not command and (cfg := saved_config(run)):  # its path is relative to an unknown working folder
        for start in (Path.cwd(), *run.folder.resolve().parents[:2]):
            yield (start / cfg.task.data).resolve()


def _places(run: Run, command: Command, path: Path) -> list[Path]:
    """Where `path` is if it has moved with the run, and where it was. Both are absolute, so neither reads as a flag."""
    return [(run.folder / os.path.relpath(path, command.folder)).resolve(), path.absolute()]


def _undivided(run: Run, flags: Flags) -> set[str]:
    """The flags of the batch that several workers each took whole, as they take those that the user types."""
    cfg = saved_config(run)
    if cfg is None or cfg.distributed_training.distributed_world_size == 1:
        return set()
    used = {
        "max-tokens": cfg.dataset.max_tokens,
        "batch-size": cfg.dataset.batch_size,
        "update-freq": cfg.optimization.update_freq[0],
    }
    return {name for name, value in used.items() if name in flags and same(flags[name], value)}
