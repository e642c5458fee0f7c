"""Train translators against learned source masks.

fairseq loads the plug-in through `--user-dir adv_mask_mt`, and `load` translates from Python. Python imports this
package at start-up (see compat/startup.py), so importing it must cost nothing.
"""

from __future__ import annotations

import sys

from adv_mask_mt.compat import startup

TYPE_CHECKING = False  # importing `typing` would slow every start of Python
if TYPE_CHECKING:
    from collections.abc import Sequence
    from os import PathLike
    from typing import Literal

    from adv_mask_mt.translate.segments import Hypothesis
    from adv_mask_mt.translate.team import Tables
    from adv_mask_mt.translate.translator import Translator

__all__ = ["Hypothesis", "load", "register"]
__version__ = "0.1.0"


def register() -> None:
    """Register the task, the criterion and the architecture with fairseq, as `--user-dir adv_mask_mt` does."""
    from adv_mask_mt.system.distribution import naming_the_full_package

    with naming_the_full_package():
        from adv_mask_mt.training import plugin

        plugin.install()


def load(
    model: str | PathLike[str] | Sequence[str | PathLike[str]],
    *,
    beam: int | None = None,
    length_penalty: float | None = None,
    cpu: bool = False,
    engine: Literal["fairseq", "ctranslate2"] | None = None,
    memory: Tables = None,
    glossary: Tables = None,
) -> Translator:
    """Open a run or an export, or a list of them as an ensemble.

    `beam` and `length_penalty` override the recipe's, and `cpu` keeps the model off the GPU. `engine` overrides the
    choice of what runs the model. `memory` and `glossary` each name a table, or a list of them, of approved
    translations and of terms.
    """
    from adv_mask_mt.system.distribution import naming_the_full_package

    with naming_the_full_package():
        from adv_mask_mt.convert.loading import load_translator

        return load_translator(
            model, beam=beam, length_penalty=length_penalty, cpu=cpu, engine=engine, memory=memory, glossary=glossary
        )


def __getattr__(name: str) -> object:
    if name != "Hypothesis":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from adv_mask_mt.translate.segments import Hypothesis

    return Hypothesis


startup.install()  # a Python that started before the package was installed has not run its .pth file
if "fairseq.tasks" in sys.modules:  # fairseq found the package by its path, with no start-up hook installed
    register()
