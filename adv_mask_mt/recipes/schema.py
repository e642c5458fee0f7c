"""The keys and values that a recipe's file may hold. docs/recipes.md describes them."""

import re
from dataclasses import fields
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, StringConstraints, field_validator, model_validator

from adv_mask_mt.model.decoding import Decoding
from adv_mask_mt.system.messages import suggestion


def _named_values(section: Any, known: list[str] | None = None) -> dict[str, Any]:
    """Spell a mapping's keys as flags are spelt, and refuse any that is not `known`."""
    if not isinstance(section, dict):
        raise ValueError("must hold `name: value` lines")
    section = {str(key).lstrip("-").replace("_", "-"): value for key, value in section.items()}
    for key in section if known else ():
        if key not in (names := [name.replace("_", "-") for name in known or ()]):
            raise ValueError(f"unknown key `{key}`.{suggestion(key, names)} The keys are: {', '.join(names)}")
    return section


def _flags(section: Any) -> dict[str, list[str] | None]:
    """`true` is a bare flag. `false` and `null` become None, which takes away the flag of an extended recipe."""
    flags: dict[str, list[str] | None] = {}
    for name, value in _named_values(section or {}).items():
        if isinstance(value, (dict, list)):
            raise ValueError(f"`{name}` needs a single value; put it in quotes")
        if re.search(r"[\0\ud800-\udc7f\udd00-\udfff]", f"{name}{value}"):
            raise ValueError(f"{name!a} holds a character that a command line cannot take")
        flags[name] = None if value is False or value is None else [] if value is True else [str(value)]
    return flags


StageName = Annotated[str, StringConstraints(pattern=r"^[\w-]{1,100}$")]  # it names a folder
FlagSection = Annotated[Any, BeforeValidator(_flags)]


class _Strict(BaseModel, defer_build=True):  # most commands that import this module read no recipe
    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> dict[str, Any]:
        return {key.replace("-", "_"): value for key, value in _named_values(data, list(cls.model_fields)).items()}


class StageFile(_Strict):
    data: str | None = None
    reverse: bool | None = None
    train: FlagSection = {}
    back_translate: dict[str, Any] | None = None

    @field_validator("back_translate", mode="before")
    @classmethod
    def _counts(cls, section: Any) -> dict[str, Any]:
        flags = _flags(_named_values(section or {}, ["lines", "beam"]))
        for name, words in flags.items():
            if words is not None and not re.fullmatch(r"[1-9]\d*", "".join(words)):
                raise ValueError(f"`{name}` needs a whole number above 0")
        return flags

    @model_validator(mode="after")
    def _one_kind(self) -> "StageFile":
        if self.back_translate is not None and self.model_fields_set & {"train", "reverse"}:
            raise ValueError("a stage with `back-translate` takes neither `train` nor `reverse`")
        return self


class RecipeFile(_Strict):
    description: Annotated[str, BeforeValidator(lambda value: str(value or ""))] = ""
    extends: list[Annotated[str, BeforeValidator(str)]] = []
    stages: dict[StageName, StageFile] = {}
    train: FlagSection = {}
    on_gpu: FlagSection = {}
    translate: dict[str, Any] = {}

    @field_validator("extends", mode="before")
    @classmethod
    def _one_or_several(cls, value: Any) -> list[Any]:
        return value if isinstance(value, list) else [value]

    @field_validator("translate", mode="before")
    @classmethod
    def _decoding_keys(cls, section: Any) -> dict[str, Any]:
        section = _named_values(section or {}, [each.name for each in fields(Decoding)])
        return {key.replace("-", "_"): value for key, value in section.items()}
