"""A run as a list of stages. Each is one `fairseq-train`, and starts from the weights of the one before it."""

import hashlib
from argparse import Namespace
from dataclasses import dataclass
from pathlib import Path

from adv_mask_mt.corpus.manifest import read_manifest
from adv_mask_mt.errors import InputError
from adv_mask_mt.recipes import EarlierStage, Recipe, present
from adv_mask_mt.recipes.flags import Flags, as_words, without
from adv_mask_mt.runs import checks
from adv_mask_mt.runs.command import Hardware, command_flags, dictionaries
from adv_mask_mt.runs.folder import (
    INCIDENTAL_FLAGS,
    LAYOUT_FLAGS,
    RESTART_FLAGS,
    STOP_FLAGS,
    Run,
    Settings,
    fingerprint,
)
from adv_mask_mt.translation.schedule import translation_updates


@dataclass(frozen=True)
class Stage:
    run: Run  # its folder
    data: Path
    settings: Settings
    command: list[str]
    args: Namespace  # the command, as fairseq parses it

    def rehearse(self) -> None:
        """Refuse now what would fail once the stage has begun."""
        self.run.check(self.data, self.settings)
        if self.run.started:
            return
        for name in ("restore-file", "finetune-from-model"):
            path = " ".join(self.settings.flags.get(name, []))
            if path not in ("", "checkpoint_last.pt") and not Path(path).is_file():
                raise InputError(f"--{name} {path}: no such file")
        checks.rehearse(self.args)


def plan(data: Path, recipe: Recipe, run: Run, own: Flags, hardware: Hardware) -> list[Stage]:
    """Return the stages that are left: the last one that has saved a checkpoint, and all after it.

    The recipe's earlier stages train in RUN/stages, and its last stage in RUN itself. The user's `own` flags apply to
    every stage, except that an earlier stage keeps its own length and the flags that it sets itself.
    """
    gpu_flags = recipe.gpu_flags if hardware.gpu else {}
    steps = {**recipe.stages, "": EarlierStage(None, {})}
    folders = [*map(run.stage, recipe.stages), run]
    first = max((place for place, folder in enumerate(folders) if folder.started), default=0)
    stages, earlier = [], dict[str, Flags]()
    for place, ((name, step), folder) in enumerate(zip(steps.items(), folders, strict=True)):
        flags, source = present(recipe.flags | step.changes), _checked_data(step.data or data, data)
        typed = without(own, (*step.changes, *STOP_FLAGS, *RESTART_FLAGS)) if name else own
        settings = Settings(recipe.name, flags | typed, recipe.decoding, gpu_flags, dict(earlier))
        earlier[name] = without(settings.flags, INCIDENTAL_FLAGS + LAYOUT_FLAGS) | own_data(step)
        if place < first:
            continue
        flags = command_flags(source, folder, flags, gpu_flags, folder.without_spent_restart(typed), hardware)
        if place and not folder.started and "restore-file" not in flags:  # fine-tuning resets all that --reset-* would
            start = folders[place - 1].checkpoints / "checkpoint_last.pt"
            flags = without(flags, RESTART_FLAGS) | {"finetune-from-model": [str(start)]}
        stages.append(Stage(folder, source, settings, *_command(source, flags)))
    return stages


def own_data(stage: EarlierStage) -> Flags:
    """If a stage has data of its own, a hash of it, as a setting."""
    return {"data": [hashlib.sha256(str(fingerprint(stage.data)).encode()).hexdigest()[:12]]} if stage.data else {}


def _checked_data(data: Path, main_data: Path) -> Path:
    if not dictionaries(data):
        raise InputError(f"{data} holds no prepared data. Make it with `adv-mask-mt prepare` or `fairseq-preprocess`.")
    if dictionaries(data) != dictionaries(main_data):
        raise InputError(f"{data} has other dictionaries than {main_data}. Prepare it with --tokenizer-from.")
    read_manifest(data)  # refuses a newer format
    return data


def _command(data: Path, flags: Flags) -> tuple[list[str], Namespace]:
    """Linear decay must be told its length. Unless it has been, it spans the updates that train translation."""
    args = checks.parse([str(data), *as_words(flags)])
    if args.lr_scheduler == "polynomial_decay" and "total-num-update" not in flags:
        if not args.max_update:
            raise InputError("--lr-scheduler polynomial_decay needs --max-update or --total-num-update")
        length = translation_updates(args, args.max_update)
        args.total_num_update = length if length > 0 else args.max_update
        flags = flags | {"total-num-update": [str(args.total_num_update)]}
    return ["fairseq-train", str(data), *as_words(flags)], args
