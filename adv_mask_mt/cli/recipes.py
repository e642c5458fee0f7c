"""`adv-mask-mt recipes`"""

import sys
from argparse import ArgumentParser, Namespace
from dataclasses import asdict
from typing import Any

import yaml

from adv_mask_mt.recipes import GROUPS, load_recipe, shipped


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", metavar="NAME_OR_FILE", help="show this recipe, with all that it extends")


def run(args: Namespace) -> None:
    sys.stdout.buffer.write(f"{_expanded(args.name) if args.name else _listing()}\n".encode())  # YAML is UTF-8


def _listing() -> str:
    lines = []
    for group, title in GROUPS.items():
        names = [name for name, path in shipped().items() if path.parent.name == group]
        lines += [f"{title}:", *(f"  {name:21} {load_recipe(name).description}" for name in names), ""]
    return "\n".join([*lines, "`adv-mask-mt recipes NAME` shows one in full."])


def _expanded(name: str) -> str:
    """The recipe as one YAML file that extends no other."""

    def section(flags: dict[str, Any]) -> dict[str, Any]:
        return {flag: values[0] if values else values is not None for flag, values in flags.items()}

    recipe = load_recipe(name)
    document = {
        "description": recipe.description,
        "stages": {
            key: {"data": stage.data and str(stage.data), "train": section(stage.changes)}
            for key, stage in recipe.stages.items()
        },
        "train": section(recipe.flags),
        "on-gpu": section(recipe.gpu_flags),
        "translate": {key.replace("_", "-"): value for key, value in asdict(recipe.decoding).items()},
    }
    shown = {key: value for key, value in document.items() if value}
    return yaml.safe_dump(shown, sort_keys=False, allow_unicode=True, width=200).rstrip()
