"""How fairseq's commands end: bad input gets one message and exit status 2, and a finished worker does not hang."""

import sys
from collections.abc import Callable
from multiprocessing.util import Finalize
from types import TracebackType

from fairseq.logging import progress_bar

from adv_mask_mt.compat.patching import wrap
from adv_mask_mt.errors import InputError


def _report(stock: Callable[..., None], kind: type, error: BaseException, trace: TracebackType | None) -> None:
    if not isinstance(error, InputError) or hasattr(sys, "ps1"):  # never end an interactive session
        return stock(kind, error, trace)
    print(f"error: {error}", file=sys.stderr)
    sys.exit(2)


def _close_tensorboard_first() -> None:
    """A spawned worker closes its queues before `atexit` closes TensorBoard's writers, which read from such queues.

    The last figures would be lost, and closing a writer whose queue is full would wait for ever.
    """
    Finalize(None, progress_bar._close_writers, exitpriority=100)  # the highest runs first, and a queue has 10


def install() -> None:
    _close_tensorboard_first()
    modules = [getattr(getattr(module, "__spec__", None), "name", "") for module in list(sys.modules.values())]
    if any(name.startswith("fairseq_cli.") for name in modules):
        wrap(sys, "excepthook", _report)
