"""What a run's log says of its training, over any number of stops and restarts."""

import json
import math
import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from statistics import fmean
from typing import Any

Curve = list[tuple[int, float]]  # updates and values

_INFO = r"(?P<time>\d{4}-\d\d-\d\d \d\d:\d\d:\d\d) \| INFO \| (?P<logger>[\w.]+) \| "
_FIGURES = re.compile(_INFO + r"(?P<figures>\{\".*\})$")
_START = re.compile(_INFO + r"(?:No existing checkpoint found|Loaded checkpoint .* @ (?P<update>\d+) updates\))")
_END = re.compile(_INFO + r"done training in (?P<seconds>[\d.]+) seconds")


@dataclass(frozen=True)
class History:
    records: dict[str, dict[int, dict[str, Any]]]  # fairseq's figures, by logger and update
    seconds: float  # in the training loop, with validation and saving

    @property
    def updates(self) -> int:
        return max((update for records in self.records.values() for update in records), default=0)

    def curve(self, logger: str, figure: str, most_points: int = 200) -> Curve:
        """`logger` is train_inner or valid. A longer curve is averaged in equal stretches."""
        records = sorted(self.records.get(logger, {}).items())
        points = [(update, float(figures[figure])) for update, figures in records if figures.get(figure) is not None]
        points = [point for point in points if math.isfinite(point[1])]
        step = max(1, math.ceil(len(points) / most_points))
        stretches = (points[start : start + step] for start in range(0, len(points), step))
        return [(part[-1][0], round(fmean(value for _, value in part), 4)) for part in stretches]


def read_history(log: Path) -> History:
    """Figures that a restart has superseded are left out. A log that is missing, or not in JSON, has none."""
    records: dict[str, dict[int, dict[str, Any]]] = defaultdict(dict)
    stretches, began = [0.0], None
    for line in log.read_text(errors="replace").splitlines() if log.exists() else ():
        if match := _START.match(line):
            resumed = int(match["update"] or 0)
            for logger, found in records.items():
                records[logger] = {update: found[update] for update in found if update <= resumed}
            stretches.append(0.0)
            began = datetime.fromisoformat(match["time"])
        elif match := _END.match(line):
            stretches[-1] = float(match["seconds"])
        elif match := _FIGURES.match(line):
            with suppress(ValueError, KeyError, RecursionError):  # a line that a crash cut short, or a damaged one
                logger, logged = match["logger"], json.loads(match["figures"])
                figures = {key.removeprefix(f"{logger}_"): value for key, value in logged.items()}
                records[logger][int(float(figures["num_updates"]))] = figures
                if began:  # a killed trainer reports no total, and fairseq's `wall` stays 0 once a run has resumed
                    stretches[-1] = max(0.0, (datetime.fromisoformat(match["time"]) - began).total_seconds())
    return History(dict(records), sum(stretches))
