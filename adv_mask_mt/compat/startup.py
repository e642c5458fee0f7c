"""The import hook that lets fairseq 0.12.2 be imported, installed by a .pth file when Python starts.

`fairseq-train` imports fairseq before it reads `--user-dir`, so nothing that the plug-in does comes early enough. The
hook imports nothing until fairseq or hydra is imported, and passes over every other package.
"""

from __future__ import annotations

import sys

TYPE_CHECKING = False  # importing `typing` would slow every start of Python
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType

# hydra imports omegaconf before it defines anything. That is our cue under pytest, whose own finder takes hydra.
_CUES = ("fairseq", "fairseq_cli.train", "hydra", "omegaconf")


class Finder:
    @classmethod
    def find_spec(cls, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name not in _CUES:
            return None
        from adv_mask_mt.compat import importing

        importing.prepare_python()
        if not name.startswith("fairseq"):
            return None
        specs = (finder.find_spec(name, path, target) for finder in sys.meta_path if finder is not cls)
        return importing.with_patches(next(filter(None, specs), None))


def install() -> None:
    if Finder not in sys.meta_path:
        sys.meta_path.insert(0, Finder)
