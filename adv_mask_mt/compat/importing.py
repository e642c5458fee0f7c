"""Importing fairseq and hydra 1.0 on Python 3.11 and later.

Python 3.11 refuses a dataclass default that cannot be hashed. Both packages use instances of their own dataclasses as
defaults, and read them back through `field.default`, so turning those into factories would break them. Making the
classes hashable does not. Python 3.13 removed `typing.io`, from which hydra's parser imports `TextIO`.
"""

import dataclasses
import importlib
import sys
import typing
import warnings
from collections.abc import Callable
from importlib.machinery import ModuleSpec, SourceFileLoader
from types import ModuleType
from typing import Any

from adv_mask_mt.compat.patching import wrap

# What patches a module, by its name. Importing `stack` applies it, even if `stack` led to fairseq's import.
AFTER_IMPORT: dict[str, Callable[[], object]] = {"fairseq": lambda: importlib.import_module("adv_mask_mt.compat.stack")}


def _process_class(stock: Callable[..., type], cls: type, *args: Any, **kwargs: Any) -> type:
    cls = stock(cls, *args, **kwargs)
    if vars(cls).get("__hash__", True) is None and cls.__module__.partition(".")[0] in ("fairseq", "hydra"):
        type.__setattr__(cls, "__hash__", object.__hash__)
    return cls


def prepare_python() -> None:
    """Call this before either package is imported. Dataclasses of other packages are left alone."""
    wrap(dataclasses, "_process_class", _process_class)
    sys.modules.setdefault("typing.io", typing)
    warnings.filterwarnings("ignore", category=SyntaxWarning, module=".*/fairseq/")  # old escapes in its patterns


class _PatchingLoader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        if patch := AFTER_IMPORT.get(self.name):
            patch()


def with_patches(spec: ModuleSpec | None) -> ModuleSpec | None:
    """Have the module patched as soon as it has been imported."""
    if spec is not None and isinstance(spec.loader, SourceFileLoader):
        spec.loader = _PatchingLoader(spec.loader.name, spec.loader.path)
    return spec
