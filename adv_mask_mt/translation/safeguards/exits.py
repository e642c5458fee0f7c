"""fairseq's commands end every error with a traceback. Bad input should get one message and exit status 2."""

import sys
from collections.abc import Callable
from types import TracebackType

from adv_mask_mt.compat.patching import wrap
from adv_mask_mt.errors import InputError


def _report(stock: Callable[..., None], kind: type, error: BaseException, trace: TracebackType | None) -> None:
    if not isinstance(error, InputError) or hasattr(sys, "ps1"):  # never end an interactive session
        return stock(kind, error, trace)
    print(f"error: {error}", file=sys.stderr)
    sys.exit(2)


def install() -> None:
    modules = [getattr(getattr(module, "__spec__", None), "name", "") for module in list(sys.modules.values())]
    if any(name.startswith("fairseq_cli.") for name in modules):
        wrap(sys, "excepthook", _report)
