"""What a run's log says of its training, over any number of stops and restarts."""

import json
import math
import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Curve = list[tuple[int, float]]  # updates and values

_FIGURES = re.compile(r"\| INFO \| (train_inner|train|valid) \| (\{.*\})$")
_START = re.compile(r"\| (?:No existing checkpoint found|Loaded checkpoint .* @ (\d+) updates\))")
_END = re.compile(r"\| done training in ([\d.]+) seconds")


@dataclass(frozen=True)
class History:
    records: dict[str, dict[int, dict[str, Any]]]  # fairseq's figures, by logger and update
    seconds: float  # in the training loop, with validation and saving

    @property
    def updates(self) -> int:
        return max((update for records in self.records.values() for update in records), default=0)

    def curve(self, logger: str, figure: str) -> Curve:
        """`logger` is train_inner, train (once an epoch) or valid."""
        records = sorted(self.records.get(logger, {}).items())
        points = [(update, float(figures[figure])) for update, figures in records if figures.get(figure) is not None]
        return [point for point in points if math.isfinite(point[1])]


def read_history(log: Path) -> History:
    """Figures that a restart has superseded are left out. A log that is missing, or not in JSON, has none."""
    records: dict[str, dict[int, dict[str, Any]]] = defaultdict(dict)
    stretches = [0.0]
    for line in log.read_text(errors="replace").splitlines() if log.exists() else ():
        if match := _START.search(line):
            resumed = int(match[1] or 0)
            for logger, found in records.items():
                records[logger] = {update: found[update] for update in found if update <= resumed}
            stretches.append(0.0)
        elif match := _END.search(line):
            stretches[-1] = float(match[1])
        elif match := _FIGURES.search(line):
            with suppress(ValueError, KeyError):  # a line that a crash cut short
                figures = {key.removeprefix(f"{match[1]}_"): value for key, value in json.loads(match[2]).items()}
                records[match[1]][int(figures["num_updates"])] = figures
                stretches[-1] = float(figures.get("wall", stretches[-1]))  # all that a killed trainer leaves
    return History(dict(records), sum(stretches))
