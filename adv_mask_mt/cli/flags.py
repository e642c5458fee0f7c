"""What the flags of several commands share."""

from argparse import Action, ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from pathlib import Path
from typing import Any


class Once(Action):
    """Refuses a second use of the flag, which would drop the first file in silence.

    For a flag that also takes names, `is_file` tells the two apart. A name may be overridden.
    """

    def __init__(self, *args: Any, is_file: Callable[[Any], bool] = lambda value: True, **options: Any) -> None:
        super().__init__(*args, **options)
        self.is_file = is_file

    def __call__(self, parser: ArgumentParser, namespace: Namespace, value: Any, flag: str | None = None) -> None:
        earlier = getattr(namespace, self.dest, None)
        if earlier is not None and self.is_file(earlier):
            parser.exit(2, f"{parser.prog}: error: {flag} is given twice, so the first would be lost\n")
        setattr(namespace, self.dest, value)


def positive(value: str) -> int:
    if not value.isdecimal() or not int(value):
        raise ArgumentTypeError(f"{value!r} is not a positive whole number")
    return int(value)


def add_engine_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--beam", type=int, metavar="N", help="beam size (default: the recipe's)")
    add("--engine", choices=["fairseq", "ctranslate2"], help="default: for a run on a CPU, ctranslate2 where it can")
    add("--cpu", action="store_true", help="do not use a GPU")


def add_team_arguments(parser: ArgumentParser, use: str = "use") -> None:
    """`use` is what the command does with the tables."""
    for flag, content in (("--memory", "approved translations"), ("--glossary", "terms and their translations")):
        purpose = f"{use} this table of {content}; may be repeated, and a later row wins"
        parser.add_argument(flag, action="append", default=[], type=Path, metavar="FILE", help=purpose)
