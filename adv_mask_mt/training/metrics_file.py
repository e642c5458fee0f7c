"""Writing the figures of fairseq's log to `--metrics-file`, whatever `--log-format` is."""

import json
import math
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fairseq.logging import progress_bar

from adv_mask_mt.compat.patching import wrap
from adv_mask_mt.errors import InputError


@dataclass(frozen=True)
class MetricsFile:
    path: str  # if empty, nothing is written

    def append(self, kind: str, update: int, stats: Mapping[str, Any]) -> None:
        if not self.path:
            return
        entry: dict[str, object] = {"kind": kind, "update": update, "time": round(time.time(), 2)}
        for name, value in stats.items():
            if name != "num_updates" and value is not None:
                entry[name] = float(value) if math.isfinite(value) else None
        try:
            with Path(self.path).open("a") as file:
                print(json.dumps(entry), file=file)
        except OSError as error:
            raise InputError(f"could not write {self.path}: {error.strerror}") from error

    def recording_bar(self, *args: Any, **kwargs: Any) -> Any:
        """fairseq's progress bar, which also records what it logs in an epoch and prints at its end."""

        def record(show: Callable[..., None], stats: Mapping[str, Any], tag: str, step: int) -> None:
            self.append(tag, step, stats)
            show(stats, tag=tag, step=step)

        bar = progress_bar.progress_bar(*args, **kwargs)
        wrap(bar, "log", record)
        wrap(bar, "print", record)
        return bar
