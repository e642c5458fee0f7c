"""Named training settings. The YAML files beside this one are the shipped recipes; docs/training.md has the format."""

import math
import re
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from adv_mask_mt.errors import InputError
from adv_mask_mt.recipes.reading import MAX_EXTENDS, read_yaml

Flags = dict[str, list[str]]  # each flag, without its dashes, and the words that follow it

_FOLDER = Path(__file__).parent
_SECTIONS = ("train", "on-gpu", "translate")


@dataclass(frozen=True)
class Decoding:
    """How a run translates."""

    average_last: int = 0  # 0 means the best checkpoint
    beam: int = 5
    length_penalty: float = 1.0


@dataclass(frozen=True)
class Recipe:
    name: str
    description: str = ""
    flags: Flags = field(default_factory=dict)
    gpu_flags: Flags = field(default_factory=dict)
    decoding: Decoding = field(default_factory=Decoding)


def shipped_names() -> list[str]:
    return sorted(path.stem for path in _FOLDER.glob("*.yaml"))


def load_recipe(name_or_file: str) -> Recipe:
    path = _find(name_or_file, Path())
    document = _read(path, ())
    return Recipe(
        name=name_or_file,
        description=str(document.get("description", "")),
        flags=_as_flags(document["train"], path),
        gpu_flags=_as_flags(document["on-gpu"], path),
        decoding=_as_decoding(document["translate"], path),
    )


def _find(name_or_file: str, relative_to: Path) -> Path:
    if name_or_file in shipped_names():
        return _FOLDER / f"{name_or_file}.yaml"
    if (relative_to / name_or_file).is_file():
        return relative_to / name_or_file
    raise InputError(f"{name_or_file} is neither a file nor a recipe. The recipes are: {', '.join(shipped_names())}")


def _read(path: Path, extended_by: tuple[Path, ...]) -> dict[str, Any]:
    """Return the file's content, with each section laid over that of the recipe which it extends."""
    if path.resolve() in extended_by:
        raise InputError(f"{path}: the recipe extends itself")
    if len(extended_by) > MAX_EXTENDS:
        raise InputError(f"{extended_by[0]}: its chain of `extends` is longer than the limit of {MAX_EXTENDS}")
    document = read_yaml(path)
    _check_keys(document, ("description", "extends", *_SECTIONS), path)
    parent: dict[str, Any] = {section: {} for section in _SECTIONS}
    if "extends" in document:
        parent = _read(_find(str(document["extends"]), path.parent), (*extended_by, path.resolve()))
    for section in _SECTIONS:
        own = document.get(section) or {}
        if not isinstance(own, dict):
            raise InputError(f"{path}: `{section}` must hold `name: value` lines")
        document[section] = parent[section] | {str(key).lstrip("-").replace("_", "-"): own[key] for key in own}
    return document


def _check_keys(mapping: object, known: tuple[str, ...], path: Path) -> None:
    if not isinstance(mapping, dict):
        raise InputError(f"{path}: a recipe must hold `name: value` lines, with the keys {', '.join(known)}")
    for key in mapping:
        if key not in known:
            raise InputError(f"{path}: unknown key `{key}`. The keys are: {', '.join(known)}")


def _as_flags(section: dict[str, Any], path: Path) -> Flags:
    """`true` is a bare flag. `false` and `null` leave one out, which undoes it in an extended recipe."""
    for name, value in section.items():
        if isinstance(value, (dict, list)):
            raise InputError(f"{path}: `{name}` needs a single value; put it in quotes")
        if re.search(r"[\0\ud800-\udc7f\udd00-\udfff]", f"{name}{value}"):
            raise InputError(f"{path}: {name!a} holds a character that a command line cannot take")
    kept = {name: value for name, value in section.items() if value is not False and value is not None}
    return {name: [] if value is True else [str(value)] for name, value in kept.items()}


def _as_decoding(section: dict[str, Any], path: Path) -> Decoding:
    _check_keys(section, tuple(each.name.replace("_", "-") for each in fields(Decoding)), path)
    decoding = Decoding(**{key.replace("-", "_"): value for key, value in section.items()})
    whole = isinstance(decoding.beam, int) and isinstance(decoding.average_last, int)
    if not (whole and decoding.beam >= 1 and decoding.average_last >= 0):
        raise InputError(f"{path}: `beam` must be a whole number from 1, and `average-last` one from 0")
    if not (isinstance(decoding.length_penalty, (int, float)) and math.isfinite(decoding.length_penalty)):
        raise InputError(f"{path}: `length-penalty` must be a number, not {decoding.length_penalty!r}")
    return decoding
