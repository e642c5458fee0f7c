"""command.json: how a run was started, so that its folder alone is enough to resume it and to find its data."""

import os
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import adv_mask_mt
from adv_mask_mt.errors import InputError
from adv_mask_mt.recipes import AUTO, Recipe
from adv_mask_mt.recipes.flags import Flags, same, without
from adv_mask_mt.runs.command import dictionaries
from adv_mask_mt.runs.folder import FREE_FLAGS, Run, fingerprint
from adv_mask_mt.runs.guards import vetted
from adv_mask_mt.system.storage import Format

COMMAND_FILE, COMMAND_FORMAT = "command.json", Format("command", 1)


@dataclass(frozen=True)
class Command:
    """The content of command.json. Its paths are absolute."""

    folder: Path  # where the run was then
    data: Path
    recipe: Recipe  # in full, since its files may change
    flags: Flags  # the further flags
    pairs: dict[str, int]  # in the training and the validation set


def record_command(run: Run, data: Path, recipe: Recipe, flags: Flags) -> None:
    command = Command(run.folder.resolve(), data.resolve(), recipe, flags, count_pairs(data))
    fields = asdict(command, dict_factory=lambda items: {k: str(v) if isinstance(v, Path) else v for k, v in items})
    COMMAND_FORMAT.write(run.folder / COMMAND_FILE, fields)


def read_command(run: Run) -> Command | None:
    """None for a run from before command.json existed, or one that `train` did not make."""
    path = run.folder / COMMAND_FILE
    return COMMAND_FORMAT.read(path, Command) if path.exists() else None


def count_pairs(data: Path) -> dict[str, int]:
    """The sizes of the training and the validation set."""
    from fairseq.data.indexed_dataset import infer_dataset_impl, make_dataset

    sides = {split: str(path.with_suffix("")) for split in ("train", "valid") for path in data.glob(f"{split}.*.idx")}
    return {split: len(make_dataset(prefix, infer_dataset_impl(prefix))) for split, prefix in sides.items()}


def recall(run: Run, typed: Flags) -> tuple[Recipe, Flags]:
    """Return the recipe and the further flags with which `train` last ran in this folder. `typed` are today's."""
    command, origin = read_command(run), run.folder / COMMAND_FILE
    if command is None:
        return _recall_from_settings(run, typed)
    recipe, stages = command.recipe, {}
    for name, stage in recipe.stages.items():
        places = _places(run, command, stage.data) if stage.data else [None]
        data = next((place for place in places if place and dictionaries(place)), places[0])
        stages[name] = replace(stage, data=data, changes=vetted(stage.changes, origin, typed))
    flags, gpu_flags, own = (vetted(each, origin, typed) for each in (recipe.flags, recipe.gpu_flags, command.flags))
    if (chooses := recipe.chooses) is None:
        chooses = recipe.name == AUTO or not recipe.decoding.average_last
    return replace(recipe, flags=flags, gpu_flags=gpu_flags, stages=stages, chooses=chooses), own


def _recall_from_settings(run: Run, typed: Flags) -> tuple[Recipe, Flags]:
    settings = run.settings()
    if settings is None or settings.stages:
        raise InputError(f"{run.folder} does not record how it was started. To resume it, repeat its command.")
    flags, gpu_flags = (vetted(each, run.record, typed) for each in (settings.flags, settings.device_flags))
    # run.json does not say which flags were typed. That matters only for these.
    names = flags.keys() - without(flags, FREE_FLAGS).keys() | _undivided(run, flags)
    own = {name: values for name, values in flags.items() if name in names}
    recipe = Recipe(settings.recipe, "", without(flags, (*own,)), gpu_flags, settings.decoding)
    return replace(recipe, chooses=not settings.decoding.average_last), own


def find_data(run: Run, given: Path | None = None) -> Path:
    """Return the folder with the data that the run trained on, which must be `given` if that is set."""
    settings, tried = run.settings(), {}
    for place in [given] if given else _data_places(run):
        if place not in tried and dictionaries(place):
            if settings is None or settings.data in ({}, fingerprint(place)):
                return place
            tried[place] = f"{place}, which holds other data"
        tried.setdefault(place, str(place))
    raise InputError(f"the data of {run.folder} is not in {' or '.join(tried.values())}.")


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
    """Where `path` is if it has moved with the run, and where it was."""
    return [(run.folder / os.path.relpath(path, command.folder)).resolve(), path]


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
