"""Reading metrics.jsonl: a run's figures over any number of stops and restarts. docs/reference.md has the format."""

import json
import math
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from statistics import fmean
from typing import Any

Curve = list[tuple[int, float]]  # updates and values
Entry = dict[str, Any]  # a line of the file: `kind`, `update`, `time` and fairseq's figures

LOG_LINE = re.compile(r"(?P<time>\d{4}-\d\d-\d\d [\d:]+) \| (?P<level>\w+) \| (?P<source>[\w.]+) \| (?P<message>.*)")
_START = re.compile(r"No existing checkpoint found|Loaded checkpoint .* @ (\d+) updates\)")


class History:
    """Figures that a restart has superseded are left out."""

    def __init__(self, entries: Iterable[Entry]) -> None:
        self.entries: dict[tuple[int, str], Entry] = {}  # by update and kind
        self.seconds = 0.0  # in the training loop, with validation and saving
        self.elapsed: dict[int, float] = {}  # those seconds, by update
        latest = math.inf
        for entry in entries:
            if entry["kind"] == "start":
                self.entries = {key: kept for key, kept in self.entries.items() if key[0] <= entry["update"]}
            else:
                self.entries[entry["update"], entry["kind"]] = entry
                self.seconds += max(0.0, entry["time"] - latest)
                self.elapsed[entry["update"]] = self.seconds
            latest = entry["time"]
        self.updates = max((update for update, _ in self.entries), default=0)
        paced = (entry for _, entry in sorted(self.entries.items(), reverse=True) if "planned_update" in entry)
        self.skipped = next(map(skipped_updates, paced), 0)

    def curve(self, kind: str, figure: str, most_points: int = 200) -> Curve:
        """`kind` is train_inner, valid or chrf. A longer curve is averaged in equal stretches."""
        entries = (entry for (_, each), entry in sorted(self.entries.items()) if each == kind)
        points = [(entry["update"], entry[figure]) for entry in entries if entry.get(figure) is not None]
        step = max(1, math.ceil(len(points) / most_points))
        stretches = (points[start : start + step] for start in range(0, len(points), step))
        return [(part[-1][0], _rounded(fmean(value for _, value in part))) for part in stretches]


def skipped_updates(entry: Entry) -> int:
    """How many planned updates the run has left out to keep to its time. Below 0, it has added some."""
    return round(entry.get("planned_update") or entry["update"]) - entry["update"]


def _rounded(value: float) -> float:
    """Four decimals, or four significant digits of a small value such as a learning rate."""
    return round(value, 4) if abs(value) >= 0.1 else float(f"{value:.4g}")


def parse_entries(lines: Iterable[bytes]) -> Iterator[Entry]:
    """A line that a crash cut short is left out."""
    for line in lines:
        with suppress(ValueError, KeyError, TypeError, RecursionError):
            entry = json.loads(line)
            yield {**entry, "kind": str(entry["kind"]), "update": int(entry["update"]), "time": float(entry["time"])}


def read_entries(metrics: Path, log: Path) -> list[Entry]:
    """A run from before metrics.jsonl existed has the same figures in its log."""
    if metrics.exists():
        return list(parse_entries(metrics.read_bytes().splitlines()))
    return list(_entries_in_log(log)) if log.exists() else []


def _entries_in_log(log: Path) -> Iterator[Entry]:
    for line in filter(None, map(LOG_LINE.match, log.read_text(errors="replace").splitlines())):
        with suppress(ValueError, KeyError):
            kind, time = line["source"], datetime.fromisoformat(line["time"]).timestamp()
            if start := _START.match(line["message"]):
                yield {"kind": "start", "update": int(start[1] or 0), "time": time}
            elif line["message"].startswith('{"'):
                logged = json.loads(line["message"]).items()
                figures = {
                    key.removeprefix(f"{kind}_"): float(value)
                    for key, value in logged
                    if key != "update" and value is not None
                }
                finite = {key: value for key, value in figures.items() if math.isfinite(value)}
                yield {"kind": kind, "update": int(finite.pop("num_updates")), "time": time, **finite}
