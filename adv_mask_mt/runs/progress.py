"""Showing a run's progress: a bar, a line for each validation, and fairseq's warnings."""

import math
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tqdm import tqdm

from adv_mask_mt.runs.history import LOG_LINE, Entry, parse_entries, skipped_updates
from adv_mask_mt.training.schedule import SLACK

_SHOWN = ("loss", "mlm_loss", "lm_loss", "divergence", "policy_entropy", "mask_rate")
_QUIET_SECONDS = 20  # between two lines, where there is no terminal to draw a bar on


class Progress:
    """Follows the lines that are added to `metrics`. The rest of fairseq's output stays in the log file."""

    def __init__(
        self, total_updates: int, metrics: Path, later_seconds: float | None = 0.0, update_seconds: float = 0.0
    ) -> None:
        """`later_seconds` is the expected time of the stages after this one, or None if that is unknown."""
        self.total = total_updates or None
        self.later_seconds = later_seconds
        self.update_seconds = update_seconds
        self.first: Entry | None = None
        self.bar: tqdm[Any] | None = None
        self.last_line = -math.inf
        self.metrics = metrics.open("ab+")  # which starts at the end

    def read(self, line: str) -> None:
        """Call this for each line that the trainer prints."""
        for entry in parse_entries(self.metrics.readlines()):
            if entry["kind"] == "train_inner":
                self._show_update(entry)
            elif entry["kind"].startswith("valid"):
                self._say(f"update {entry['update']}: validation {_summary(entry, ('loss', 'ppl', 'bleu'))}")
            elif entry["kind"] == "chrf":
                self._say(f"update {entry['update']}: chrF {entry['chrf']:.1f} on {entry['pairs']:g} validation pairs")
        if (record := LOG_LINE.match(line)) and record["level"] != "INFO":
            self._say(record["message"])

    def close(self) -> None:
        self.metrics.close()
        if self.bar is not None:
            self.bar.close()

    def _show_update(self, entry: Entry) -> None:
        self.first = self.first or entry
        update, summary = entry["update"], _summary(entry, _SHOWN) + self._time_left(self.first, entry)
        total = self.total and self.total - skipped_updates(entry)
        if sys.stderr.isatty():
            if self.bar is None:
                layout = "{percentage:3.0f}%|{bar}| {n}/{total}{postfix}" if self.total else "update {n}{postfix}"
                self.bar = tqdm(total=self.total, initial=update, bar_format=layout, dynamic_ncols=True)
            self.bar.total = total
            self.bar.set_postfix_str(summary, refresh=False)
            self.bar.update(update - self.bar.n)
        elif time.monotonic() - self.last_line >= _QUIET_SECONDS:
            self.last_line = time.monotonic()
            self._say(f"update {update}" + (f" of {total}" if total else "") + f": {summary}")

    def _time_left(self, first: Entry, now: Entry) -> str:
        """At the pace since this start, which includes validating and saving."""
        if not self.total or now["update"] <= first["update"]:
            return ""
        pace = (now["time"] - first["time"]) / (now["update"] - first["update"])
        if self.update_seconds:  # the run ends within SLACK of its planned time, whatever its pace
            pace = min(max(pace, (1 - SLACK) * self.update_seconds), (1 + SLACK) * self.update_seconds)
        seconds = (self.total - skipped_updates(now) - now["update"]) * pace
        scope = " in this stage" if self.later_seconds is None else ""
        return f"; {duration(seconds + (self.later_seconds or 0))} left{scope}"

    def _say(self, text: str) -> None:
        tqdm.write(text, file=sys.stderr)


def duration(seconds: float) -> str:
    """Such as "40 s", "12 min" or "2 h 05 min"."""
    if seconds < 90:
        return f"{seconds:.0f} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"{hours} h {minutes:02} min" if hours else f"{minutes} min"


def _summary(entry: Entry, names: Sequence[str]) -> str:
    return ", ".join(f"{name} {entry[name]:g}" for name in names if entry.get(name) is not None)
