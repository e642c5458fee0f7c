"""Importing fairseq and hydra 1.0 on Python 3.11, which refuses a dataclass default that cannot be hashed.

Both packages use instances of their own dataclasses as defaults, and read them back through `field.default`, so turning
those into factories would break them. Making the classes hashable does not.
"""

import dataclasses
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.machinery import ModuleSpec, SourceFileLoader
from types import ModuleType
from typing import Any

from adv_mask_mt.compat.startup import PACKAGES


@contextmanager
def hashable_dataclasses() -> Iterator[None]:
    """While this is open, dataclasses that the two packages define hash by identity. All others are left alone."""
    stock: Callable[..., type] = dataclasses._process_class  # type: ignore[attr-defined]

    def process_class(cls: type, *args: Any, **kwargs: Any) -> type:
        cls = stock(cls, *args, **kwargs)
        if cls.__hash__ is None and cls.__module__.partition(".")[0] in PACKAGES:
            cls.__hash__ = object.__hash__
        return cls

    vars(dataclasses)["_process_class"] = process_class
    try:
        yield
    finally:
        vars(dataclasses)["_process_class"] = stock


class _Loader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        with hashable_dataclasses():  # importing either package defines all of its configs
            super().exec_module(module)
        if module.__name__ == "fairseq":
            from adv_mask_mt.compat import stack

            stack.install()


def with_patches(spec: ModuleSpec) -> ModuleSpec:
    if isinstance(spec.loader, SourceFileLoader):
        spec.loader = _Loader(spec.loader.name, spec.loader.path)
    return spec
