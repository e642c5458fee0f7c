"""Flags of `fairseq-train` as data, and the one definition of "the same settings"."""

import ast
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from adv_mask_mt.errors import InputError

Flags = dict[str, list[str]]  # each flag, without its dashes, and the words that follow it

_ALIASES = {"s": "source-lang", "t": "target-lang", "a": "arch", "max-sentences": "batch-size"}
_INPUT_FILES = ("restore-file", "finetune-from-model", "continue-once", "encoder-embed-path", "decoder-embed-path")


def parse_flags(words: Sequence[str]) -> Flags:
    """Group a command line by flag. fairseq's parser checks the names and the values later."""
    flags: Flags = {}
    values = None
    for word in words:
        if match := re.fullmatch(r"--?([a-zA-Z][\w-]*)(?:=(.*))?", word, re.DOTALL):
            if match[1] in _INPUT_FILES and match[1] in flags:
                raise InputError(f"--{match[1]} is given twice, and it takes one file")
            values = flags[_ALIASES.get(match[1], match[1])] = [] if match[2] is None else [match[2]]
        elif values is not None:
            values.append(word)
        elif word != "--":
            raise InputError(f"{word!r} follows no flag")
    for name in only(flags, ("save-dir", "metrics-file")):
        raise InputError(f"--{name} cannot be set: `checkpoints` and metrics.jsonl always lie inside --out")
    return flags


def as_words(flags: Flags) -> list[str]:
    return [word for name, values in flags.items() for word in (f"--{name}", *values)]


def without(flags: Flags, names: tuple[str, ...]) -> Flags:
    """Leave out the flags in `names`. A name that ends in a dash stands for all that begin with it."""
    prefixes = tuple(name for name in names if name.endswith("-"))
    return {name: values for name, values in flags.items() if name not in names and not name.startswith(prefixes)}


def only(flags: Flags, names: tuple[str, ...]) -> Flags:
    """The flags that `without` leaves out."""
    others = without(flags, names)
    return {name: values for name, values in flags.items() if name not in others}


def same(first: Any, second: Any) -> bool:
    """Compare two settings by value, so that 1e-3 is 0.001, and (0.9,0.98) is (0.9, .98)."""
    return first == second or value_of(first) == value_of(second)


def value_of(setting: Any) -> Any:
    """A flag's words as the number or tuple that they spell, or else as text."""
    if not isinstance(setting, list):
        return setting
    text = " ".join(setting)
    for read in (int, ast.literal_eval):
        with suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
            return read(text)
    return text


def differences(old: Mapping[str, Any], new: Mapping[str, Any]) -> Iterator[tuple[str, str, str]]:
    """Yield the name of each setting that differs, with both values as text. It looks inside nested mappings."""
    for name in sorted({*old, *new}):
        before, after = old.get(name), new.get(name)
        if isinstance(before, Mapping) and isinstance(after, Mapping):
            yield from differences(before, after)
        elif not same(before, after):
            yield name, shown(before), shown(after)


def describe_changes(old: Mapping[str, Any], new: Mapping[str, Any], prefix: str) -> list[str]:
    return [f"{prefix}{name} is {after} against {before}" for name, before, after in differences(old, new)]


def shown(value: Any) -> str:
    if isinstance(value, list):
        return " ".join(value) or "set"
    return "not set" if value is None else "set" if isinstance(value, Mapping) else str(value)
