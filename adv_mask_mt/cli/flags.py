"""The argparse action for flags that name input files."""

from argparse import Action, ArgumentParser, Namespace
from collections.abc import Callable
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
