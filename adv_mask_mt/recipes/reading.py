"""Reading a recipe's YAML in bounded time and memory. docs/reference.md states the limits."""

import io
from collections import Counter
from pathlib import Path
from typing import Any

import yaml

from adv_mask_mt.errors import InputError

MAX_BYTES = 1 << 18
MAX_DEPTH = 20
MAX_EXPANDED = {"values": 5_000, "characters": MAX_BYTES}  # an alias counts as all that it stands for
MAX_NUMBER_LENGTH = 100
MAX_EXTENDS = 32


def read_yaml(path: Path) -> Any:
    """Return what `yaml.safe_load` would, or raise InputError."""
    with path.open("rb") as file:
        stream = io.BytesIO(file.read(MAX_BYTES + 1))
    if len(stream.getvalue()) > MAX_BYTES:
        raise InputError(f"{path}: larger than the limit of {MAX_BYTES:,} bytes for a recipe")
    stream.name = str(path)  # for PyYAML's messages
    try:
        _check_limits(stream)
        stream.seek(0)
        return yaml.load(stream, _Loader)
    except (yaml.YAMLError, ValueError, OverflowError) as error:  # the last two for an escape such as "\UFFFFFFFF"
        raise InputError(f"{path}: not valid YAML: {' '.join(str(error).split())}") from error


def _check_limits(stream: io.BytesIO) -> None:
    """Measure the document from the parser's events, before anything is built from it."""
    total = Counter[str]()
    sizes: dict[str | None, Counter[str]] = {}  # by anchor
    opened: list[tuple[str | None, Counter[str]]] = []  # each open list or mapping's anchor, and the total before it
    for event in yaml.parse(stream, yaml.SafeLoader):
        if isinstance(event, yaml.ScalarEvent):
            sizes[event.anchor] = Counter(values=1, characters=len(event.value))
            total += sizes[event.anchor]
        elif isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, total.copy()))
            sizes[event.anchor] = Counter(MAX_EXPANDED)  # an alias inside its own anchor has no end
            total["values"] += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = opened.pop()
            sizes[anchor] = total - before
        elif isinstance(event, yaml.AliasEvent):
            total.update(sizes.get(event.anchor))
        if len(opened) > MAX_DEPTH:
            raise _refusal(event.start_mark, f"nested deeper than the limit of {MAX_DEPTH} levels")
        for unit, limit in MAX_EXPANDED.items():
            if total[unit] > limit:
                raise _refusal(event.start_mark, f"more than the limit of {limit:,} {unit}, with aliases expanded")


class _Loader(yaml.SafeLoader):
    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        kind = node.tag.rpartition(":")[2]
        if kind in ("int", "float") and len(node.value) > MAX_NUMBER_LENGTH:
            raise _refusal(node.start_mark, f"a number is longer than the limit of {MAX_NUMBER_LENGTH} characters")
        try:
            return super().construct_object(node, deep)
        except (ValueError, LookupError, AttributeError, TypeError) as error:  # PyYAML's constructors check little
            cause = f"{node.value!r:.50} is not a valid {kind}. If it is text, put it in quotes."
            raise _refusal(node.start_mark, cause) from error


def _refusal(mark: Any, cause: str) -> InputError:
    return InputError(f"{mark.name}, line {mark.line + 1}: {cause}")
