"""Files of tensors. They are safetensors, so opening one runs no code."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import safetensors.torch
from safetensors import SafetensorError, safe_open
from torch import Tensor

from adv_mask_mt.errors import InputError
from adv_mask_mt.system.formats import MAX_JSON_DEPTH, Format, parse_json
from adv_mask_mt.system.storage import atomic_file

WEIGHTS_FORMAT = Format("tagger_weights", 1)
_METADATA_KEY = "adv_mask_mt"


def save_tensors(path: Path, tree: Mapping[Any, Any], fields: Mapping[str, Any]) -> None:
    """Write nested dictionaries of tensors, with `fields` as JSON in the file's header."""

    def leaves(branch: Mapping[Any, Any], prefix: str) -> Iterator[tuple[str, Tensor]]:
        for key, value in branch.items():
            if isinstance(value, Tensor):  # a copy, since safetensors refuses tensors that share memory
                yield f"{prefix}{key}", value.detach().to("cpu", copy=True).contiguous()
            else:
                yield from leaves(value, f"{prefix}{key}/")

    header = {_METADATA_KEY: json.dumps({**WEIGHTS_FORMAT.stamp(), **fields})}
    with atomic_file(path) as file:
        file.write(safetensors.torch.save(dict(leaves(tree, "")), header))


def load_tensors(path: Path) -> tuple[dict[Any, Any], dict[str, Any]]:
    """Return the `tree` and the `fields` that `save_tensors` was given, less any empty branch."""
    tree: dict[Any, Any] = {}
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    try:
        with safe_open(path, "pt") as file:
            fields = parse_json((file.metadata() or {}).get(_METADATA_KEY, "{}"), path)
            WEIGHTS_FORMAT.check(fields, path)
            for name in file.keys():  # noqa: SIM118  (not a dictionary)
                *branches, leaf = (int(key) if key.isdigit() else key for key in name.split("/", MAX_JSON_DEPTH))
                branch = tree
                for key in branches:
                    branch = branch.setdefault(key, {})
                branch[leaf] = file.get_tensor(name).clone()
    except (SafetensorError, ValueError) as error:
        raise InputError(f"{path}: damaged ({error})") from error
    return tree, fields
