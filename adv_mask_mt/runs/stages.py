"""A run as a list of stages. Each is one command: `fairseq-train`, or `adv-mask-mt back-translate`."""

import hashlib
from argparse import Namespace
from dataclasses import dataclass
from pathlib import Path
from typing import cast

from adv_mask_mt.corpus.databin import MONO, DataBin
from adv_mask_mt.errors import InputError
from adv_mask_mt.recipes import EarlierStage, Recipe, present
from adv_mask_mt.recipes.flags import Flags, as_words, without
from adv_mask_mt.runs import checks
from adv_mask_mt.runs.command import Hardware, check_languages, command_flags, languages
from adv_mask_mt.runs.folder import (
    INCIDENTAL_FLAGS,
    LAYOUT_FLAGS,
    RESTART_FLAGS,
    STOP_FLAGS,
    SYNTHETIC_FILE,
    Run,
    Settings,
)
from adv_mask_mt.training.schedule import translation_updates


@dataclass(frozen=True)
class Stage:
    name: str
    run: Run  # its folder
    data: DataBin
    settings: Settings
    command: list[str]
    args: Namespace  # the command, as fairseq parses it

    def rehearse(self) -> None:
        """Refuse now what would fail once the stage has begun."""
        self.run.check(self.data, self.settings)
        if self.run.started:
            return
        check_languages(self.data, self.settings.flags)
        for name in ("restore-file", "finetune-from-model"):
            path = " ".join(self.settings.flags.get(name, []))
            if path not in ("", "checkpoint_last.pt") and not Path(path).is_file():
                raise InputError(f"--{name} {path}: no such file")
        if getattr(self.args, "synthetic_data", None):
            from adv_mask_mt.training import config

            config.check(cast(config.AdversarialMaskConfig, self.args))
        synthetic = " ".join(self.settings.flags.get("synthetic-data", [])) or None  # an earlier stage's is yet to come
        checks.rehearse(Namespace(**vars(self.args) | {"synthetic_data": synthetic}))


@dataclass(frozen=True)
class BackTranslation:
    name: str
    data: DataBin
    languages: tuple[str, str]  # of the pairs that it makes
    flag: str  # the one of `prepare` that gives it its text
    folder: Path
    command: list[str]

    def rehearse(self) -> None:
        if not self.data.holds(MONO, self.languages[1]):
            raise InputError(
                f"back-translation needs monolingual text in {self.languages[1]}, and {self.data} has none. "
                f"Prepare it with {self.flag}."
            )


def stages_left(
    data: DataBin, recipe: Recipe, run: Run, own: Flags, hardware: Hardware
) -> list[Stage | BackTranslation]:
    """Return the stages that are left: the last one that has saved anything, and all after it.

    The recipe's earlier stages work in RUN/stages, and its last stage in RUN itself. A stage that trains starts from
    the weights of the last one that did, and adds the latest synthetic pairs for its direction. The user's `own` flags
    apply to all training, except that an earlier stage keeps its own length and the flags that it sets itself.
    """
    gpu_flags = recipe.gpu_flags if hardware.gpu else {}
    folders = {name: run.stage(name) if name else run for name in recipe.steps}
    begun = [name for name, step in recipe.steps.items() if _has_begun(step, folders[name])]
    left = list(folders)[list(folders).index(begun[-1]) if begun else 0 :]
    stages, earlier = list[Stage | BackTranslation](), dict[str, Flags]()
    trained: str | None = None  # the last stage that trained
    synthetic: dict[bool, Path] = {}  # by `EarlierStage.reverse`
    for name, step in recipe.steps.items():
        folder, source = folders[name], _stage_data(step, data)
        if step.back_translates:
            if trained is None:
                raise InputError(f"the stage `{name}` back-translates, so it must follow one that trains a model")
            reverse = not recipe.stages[trained].reverse
            synthetic[reverse], earlier[name] = folder.folder, present(step.changes) | own_data(step)
            if name in left and not (folder.folder / SYNTHETIC_FILE).exists():
                direction = languages(source, recipe.flags | own, reverse)
                flag = "--mono-target" if direction == languages(source, {}) else "--mono-source"
                paths = map(str, (folders[trained].last_checkpoint, source, "--out", folder.folder))
                command = ["adv-mask-mt", "back-translate", *paths, *as_words(present(step.changes))]
                stages.append(BackTranslation(name, source, direction, flag, folder.folder, command))
            continue

        changes = step.changes
        if step.reverse:
            source_lang, target_lang = languages(source, recipe.flags | own, reverse=True)
            changes = changes | {"source-lang": [source_lang], "target-lang": [target_lang]}
        flags = present(recipe.flags | changes)
        typed = without(own, (*changes, *STOP_FLAGS, *RESTART_FLAGS) if name else (*changes,))
        extends = recipe.extension.ending if recipe.extension and not name else None
        settings = Settings(recipe.name, flags | typed, recipe.decoding, gpu_flags, dict(earlier), extends=extends)
        earlier[name] = without(settings.flags, INCIDENTAL_FLAGS + LAYOUT_FLAGS) | own_data(step)
        if name in left:
            if step.reverse in synthetic:
                flags["synthetic-data"] = [str(synthetic[step.reverse])]
            flags = command_flags(source, folder, flags, gpu_flags, folder.without_spent_restart(typed), hardware)
            if trained and not folder.started and "restore-file" not in flags:  # fine-tuning resets all
                flags = without(flags, RESTART_FLAGS) | {"finetune-from-model": [str(folders[trained].last_checkpoint)]}
            stages.append(Stage(name, folder, source, settings, *_command(source, flags)))
        trained = name
    return stages


def _has_begun(step: EarlierStage, folder: Run) -> bool:
    return folder.folder.is_dir() if step.back_translates else folder.started


def own_data(stage: EarlierStage) -> Flags:
    """If a stage has data of its own, a hash of it, as a setting."""
    if not stage.data:
        return {}
    return {"data": [hashlib.sha256(str(DataBin(stage.data).fingerprint()).encode()).hexdigest()[:12]]}


def _stage_data(step: EarlierStage, main: DataBin) -> DataBin:
    data = DataBin.open(step.data) if step.data else main
    if data.vocabulary.symbols != main.vocabulary.symbols:
        raise InputError(f"{data} has other dictionaries than {main}. Prepare it with --tokenizer-from.")
    return data


def _command(data: DataBin, flags: Flags) -> tuple[list[str], Namespace]:
    """Linear decay must be told its length. Unless it has been, it spans the updates that train translation."""
    args = checks.parse([str(data), *as_words(flags)])
    if args.lr_scheduler == "polynomial_decay" and "total-num-update" not in flags:
        if not args.max_update:
            raise InputError("--lr-scheduler polynomial_decay needs --max-update or --total-num-update")
        length = translation_updates(args, args.max_update)
        args.total_num_update = length if length > 0 else args.max_update
        flags = flags | {"total-num-update": [str(args.total_num_update)]}
    return ["fairseq-train", str(data), *as_words(flags)], args
