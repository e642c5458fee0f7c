"""Writing the figures of fairseq's log to `--metrics-file`, whatever `--log-format` is."""

import json
import math
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import torch

from adv_mask_mt.compat.patching import wrap
from adv_mask_mt.errors import InputError

_path = ""


def start(path: str, update: int) -> None:
    """Mark that training begins, or resumes, from `update`."""
    global _path
    _path = path
    _append("start", update, {})


def recording_bar(stock: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """fairseq's progress bar, which now also records what it logs in an epoch and prints at its end."""

    def record(show: Callable[..., None], stats: Mapping[str, Any], tag: str, step: int) -> None:
        figures = {name: float(value) for name, value in stats.items() if name != "num_updates" and value is not None}
        _append(tag, step, {name: value if math.isfinite(value) else None for name, value in figures.items()})
        show(stats, tag=tag, step=step)

    bar = stock(*args, **kwargs)
    wrap(bar, "log", record)
    wrap(bar, "print", record)
    return bar


def _append(kind: str, update: int, figures: Mapping[str, float | None]) -> None:
    path = _path
    if not path or (torch.distributed.is_initialized() and torch.distributed.get_rank()):
        return
    try:
        with Path(path).open("a") as file:
            print(json.dumps({"kind": kind, "update": update, "time": round(time.time(), 2), **figures}), file=file)
    except OSError as error:
        raise InputError(f"could not write {path}: {error.strerror}") from error
