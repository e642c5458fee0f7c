"""Named training settings. The YAML files here are the shipped recipes; docs/recipes.md has the format."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from adv_mask_mt.errors import InputError
from adv_mask_mt.model.decoding import Decoding
from adv_mask_mt.recipes.flags import Flags
from adv_mask_mt.recipes.reading import MAX_EXTENDS, read_yaml
from adv_mask_mt.recipes.schema import RecipeFile, StageName
from adv_mask_mt.system.formats import validated
from adv_mask_mt.system.messages import suggestion

AUTO = "auto"  # has no file: `planning.auto` writes it for each run
GROUPS = {  # the folders of the shipped recipes
    "translators": "To train a translator",
    "controls": "Methods and controls for studies with `compare`",
    "parts": "Parts to combine with `extends`",
}


@dataclass(frozen=True)
class EarlierStage:
    """Training, or back-translation, that comes before a recipe's own training."""

    data: Path | None  # None for the run's own data
    changes: dict[str, list[str] | None]  # to the recipe's flags; None takes one away
    reverse: bool = False  # trains from the target language into the source language
    back_translates: bool = False  # then `changes` are the flags of `adv-mask-mt back-translate`


@dataclass(frozen=True)
class Extension:
    """How the last stage of a finished run goes on, for `train RUN --hours H`."""

    hours: float
    ending: str  # `RunFolder.ending`, when it was planned
    changes: dict[str, list[str] | None]  # to the recipe's flags, and to those that were typed before


@dataclass(frozen=True)
class Recipe:
    name: str
    description: str = ""
    flags: Flags = field(default_factory=dict)
    gpu_flags: Flags = field(default_factory=dict)
    decoding: Decoding = field(default_factory=Decoding)
    stages: dict[StageName, EarlierStage] = field(default_factory=dict)
    chooses: bool | None = None  # its weights by validation chrF, as it names no `average-last`. None in older runs
    extension: Extension | None = None  # the latest

    @property
    def steps(self) -> dict[str, EarlierStage]:
        """All the stages, by name. The last has an empty name, and only an extension changes it."""
        return {**self.stages, "": EarlierStage(None, self.extension.changes if self.extension else {})}


def shipped() -> dict[str, Path]:
    """The file of each shipped recipe, by name."""
    return {path.stem: path for group in GROUPS for path in sorted((Path(__file__).parent / group).glob("*.yaml"))}


def load_recipe(name_or_file: str) -> Recipe:
    path = _find(name_or_file, Path())
    layers = _layers(path, (), [])
    train, on_gpu, translate = (
        {key: value for _, layer in layers for key, value in getattr(layer, section).items()}
        for section in ("train", "on_gpu", "translate")
    )
    stages: dict[str, EarlierStage] = {}
    for file, layer in layers:
        for name, stage in layer.stages.items():
            base = stages.get(name, EarlierStage(None, {}))
            data = (file.parent / stage.data).absolute() if stage.data else base.data
            reverse = base.reverse if stage.reverse is None else stage.reverse
            back_translates = base.back_translates or stage.back_translate is not None
            if name in stages and (stage.train if base.back_translates else back_translates):
                raise InputError(f"{file}: the stage `{name}` cannot both train and back-translate")
            changes = base.changes | (stage.back_translate or stage.train)
            stages[name] = EarlierStage(data, changes, reverse, back_translates)
    decoding = validated(Decoding, translate, path)
    description, chooses = layers[-1][1].description, "average_last" not in translate
    return Recipe(name_or_file, description, present(train), present(on_gpu), decoding, stages, chooses)


def present(flags: dict[str, Any]) -> Flags:
    """Leave out the flags that were taken away."""
    return {name: values for name, values in flags.items() if values is not None}


def _find(name_or_file: str, relative_to: Path) -> Path:
    if (path := shipped().get(name_or_file, relative_to / name_or_file)).is_file():
        return path
    if name_or_file == AUTO:
        raise InputError(
            f"`{AUTO}` is planned anew for each run of `train`, so it can be neither extended nor compared"
        )
    hint = suggestion(name_or_file, [*shipped(), AUTO])
    raise InputError(f"{name_or_file} is neither a file nor a recipe.{hint} `adv-mask-mt recipes` lists them.")


def _layers(path: Path, extended_by: tuple[Path, ...], read: list[Path]) -> list[tuple[Path, RecipeFile]]:
    """The files that make up a recipe, in the order in which they apply. `read` collects every file that was opened."""
    if path.resolve() in extended_by:
        raise InputError(f"{path}: the recipe extends itself")
    if len(read) > MAX_EXTENDS:
        raise InputError(f"{read[0]}: it extends more than the limit of {MAX_EXTENDS} recipes in all")
    read.append(path)
    layer = validated(RecipeFile, read_yaml(path), path)
    parents = (_layers(_find(name, path.parent), (*extended_by, path.resolve()), read) for name in layer.extends)
    return [*(each for parent in parents for each in parent), (path, layer)]
