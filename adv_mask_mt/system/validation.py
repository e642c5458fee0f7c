"""Checking data from a file against a typed class, with pydantic."""

import difflib
from collections.abc import Iterable
from typing import TypeVar

from adv_mask_mt.errors import InputError

T = TypeVar("T")


def validated(kind: type[T], data: object, origin: object) -> T:
    """Return `data` as a `kind`, or raise InputError with the first fault and its place. `origin` names the file."""
    from pydantic import TypeAdapter, ValidationError  # takes 0.1 s, which commands that read no such file are spared

    try:
        return TypeAdapter(kind).validate_python(data)
    except ValidationError as error:
        fault = error.errors()[0]
        place = f"`{'.'.join(map(str, fault['loc'])):.200}`: " if fault["loc"] else ""
        raise InputError(f"{origin}: {place}{fault['msg'].removeprefix('Value error, ')}") from error


def suggestion(wrong: str, valid: Iterable[str]) -> str:
    """A sentence, with a space before it, that names the nearest valid name. It is empty if none is near."""
    return "".join(f" Did you mean {name}?" for name in difflib.get_close_matches(wrong.lower(), list(valid), n=1))
