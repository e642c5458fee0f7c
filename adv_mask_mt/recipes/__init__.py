"""Named training settings. The YAML files here are the shipped recipes; docs/recipes.md has the format."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from adv_mask_mt.errors import InputError
from adv_mask_mt.recipes.flags import Flags
from adv_mask_mt.recipes.reading import MAX_EXTENDS, read_yaml
from adv_mask_mt.recipes.schema import Decoding, RecipeFile
from adv_mask_mt.system.validation import suggestion, validated

GROUPS = {  # the folders of the shipped recipes
    "translators": "To train a translator",
    "controls": "Methods and controls for studies with `compare`",
    "parts": "Parts to combine with `extends`",
}


@dataclass(frozen=True)
class EarlierStage:
    """Training that comes before a recipe's own."""

    data: Path | None  # None for the run's own data
    changes: dict[str, list[str] | None]  # to the recipe's flags; None takes one away


@dataclass(frozen=True)
class Recipe:
    name: str
    description: str = ""
    flags: Flags = field(default_factory=dict)
    gpu_flags: Flags = field(default_factory=dict)
    decoding: Decoding = field(default_factory=Decoding)
    stages: dict[str, EarlierStage] = field(default_factory=dict)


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
            stages[name] = EarlierStage(data, base.changes | stage.train)
    decoding = validated(Decoding, translate, path)
    return Recipe(name_or_file, layers[-1][1].description, present(train), present(on_gpu), decoding, stages)


def present(flags: dict[str, Any]) -> Flags:
    """Leave out the flags that were taken away."""
    return {name: values for name, values in flags.items() if values is not None}


def _find(name_or_file: str, relative_to: Path) -> Path:
    if (path := shipped().get(name_or_file, relative_to / name_or_file)).is_file():
        return path
    hint = suggestion(name_or_file, shipped())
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
