"""The one way in which this package replaces a function of fairseq's."""

import functools
from collections.abc import Callable
from typing import Any


def wrap(owner: object, name: str, wrapper: Callable[..., Any]) -> None:
    """Make `owner.name(...)` call `wrapper(stock, ...)`, where `stock` is what stood there. A repeat does nothing."""
    stock = getattr(owner, name)
    applied = getattr(stock, "_wrappers", ())
    if wrapper in applied:
        return

    @functools.wraps(stock)
    def patched(*args: Any, **kwargs: Any) -> Any:
        return wrapper(stock, *args, **kwargs)

    vars(patched)["_wrappers"] = (*applied, wrapper)
    setattr(owner, name, patched)


class Overlay:
    """Stands for a module inside one of fairseq's modules, with some names replaced. Nobody else sees the change."""

    def __init__(self, module: object, **replaced: object) -> None:
        vars(self).update(replaced, _module=module)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._module, name)
