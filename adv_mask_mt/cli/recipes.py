"""`adv-mask-mt recipes`"""

import sys
from argparse import ArgumentParser, Namespace
from dataclasses import asdict
from typing import Any

import yaml

from adv_mask_mt.recipes import AUTO, GROUPS, EarlierStage, load_recipe, shipped
from adv_mask_mt.runs.planning import auto


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", metavar="NAME_OR_FILE", help="show this recipe, with all that it extends")


def run(args: Namespace) -> None:
    text = auto.rule() if args.name == AUTO else _expanded(args.name) if args.name else _listing()
    sys.stdout.buffer.write(f"{text}\n".encode())  # YAML is UTF-8


def _listing() -> str:
    lines = []
    for group, title in GROUPS.items():
        described = {AUTO: auto.DESCRIPTION} if group == "translators" else {}
        described |= {
            name: load_recipe(name).description for name, path in shipped().items() if path.parent.name == group
        }
        lines += [f"{title}:", *(f"  {name:21} {description}" for name, description in described.items()), ""]
    return "\n".join([*lines, "`adv-mask-mt recipes NAME` shows one in full."])


def _expanded(name: str) -> str:
    """The recipe as one YAML file that extends no other."""

    def section(flags: dict[str, Any]) -> dict[str, Any]:
        return {flag: values[0] if values else values is not None for flag, values in flags.items()}

    def stage(step: EarlierStage) -> dict[str, Any]:
        work = {"back-translate" if step.back_translates else "train": section(step.changes)}
        return {"data": step.data and str(step.data)} | ({"reverse": True} if step.reverse else {}) | work

    recipe = load_recipe(name)
    decoding = asdict(recipe.decoding)
    if recipe.chooses:
        del decoding["average_last"]
    document = {
        "description": recipe.description,
        "stages": {key: stage(step) for key, step in recipe.stages.items()},
        "train": section(recipe.flags),
        "on-gpu": section(recipe.gpu_flags),
        "translate": {key.replace("_", "-"): value for key, value in decoding.items()},
    }
    shown = {key: value for key, value in document.items() if value}
    return yaml.safe_dump(shown, sort_keys=False, allow_unicode=True, width=200).rstrip()
