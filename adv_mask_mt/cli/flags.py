"""The argparse actions for flags that name input files."""

from argparse import Action, ArgumentParser, Namespace
from collections.abc import Callable
from dataclasses import dataclass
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
            advice = f"List them all after one {flag}." if self.nargs else f"It takes one, and {earlier} would be lost."
            parser.exit(2, f"{parser.prog}: error: {flag} is given twice. {advice}\n")
        setattr(namespace, self.dest, value)


@dataclass(frozen=True)
class TextNames:
    """The names after each use of a flag for parallel text: a prefix, a table, or two files."""

    uses: tuple[list[Path], ...]

    def __str__(self) -> str:
        return ", ".join(" and ".join(map(str, names)) for names in self.uses)


class ParallelText(Action):
    """Collects TextNames. Unless the flag is `repeatable`, a second use is refused."""

    def __init__(self, *, repeatable: bool = False, **options: Any) -> None:
        super().__init__(nargs="+", type=Path, metavar=("TEXT", "TARGET_FILE"), **options)
        self.repeatable = repeatable

    def __call__(self, parser: ArgumentParser, namespace: Namespace, names: Any, flag: str | None = None) -> None:
        earlier = getattr(namespace, self.dest, None)
        if earlier and not self.repeatable:
            parser.exit(2, f"{parser.prog}: error: {flag} is given twice. It takes one, and {earlier} would be lost.\n")
        if len(names) > 2:
            advice = f" For several corpora, repeat {flag}." if self.repeatable else ""
            parser.exit(2, f"{parser.prog}: error: {flag} takes a prefix, a table, or two aligned files.{advice}\n")
        setattr(namespace, self.dest, TextNames((*earlier.uses, names) if earlier else (names,)))
