"""Train translators against learned source masks.

fairseq loads the plug-in through `--user-dir adv_mask_mt`, and `load` translates from Python. Python imports this
package at start-up (see compat/startup.py), so importing it must cost nothing.
"""

from __future__ import annotations

import sys

TYPE_CHECKING = False  # importing `typing` would slow every start of Python
if TYPE_CHECKING:
    from os import PathLike

    from adv_mask_mt.inference.translator import Translator

__all__ = ["load", "register"]


def register() -> None:
    """Register the task, the criterion and the architecture with fairseq, as `--user-dir adv_mask_mt` does."""
    from adv_mask_mt.translation import plugin

    plugin.install()


def load(model: str | PathLike[str], *, beam: int | None = None, cpu: bool = False) -> Translator:
    """Open a run or an export. `beam` overrides the recipe's, and `cpu` keeps the model off the GPU."""
    from adv_mask_mt.inference.loading import load_translator

    return load_translator(model, beam=beam, cpu=cpu)


if "fairseq.tasks" in sys.modules:  # fairseq found the package by its path, with no start-up hook installed
    register()
