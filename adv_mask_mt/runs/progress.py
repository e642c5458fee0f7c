"""A progress bar and a line for each validation, made from fairseq's JSON log."""

import json
import math
import re
import sys
import time
from typing import Any

from tqdm import tqdm

_RECORD = re.compile(r"\d{4}-\d\d-\d\d [\d:]+ \| (?P<level>\w+) \| (?P<source>[\w.]+) \| (?P<message>.*)")
_SHOWN = ("loss", "mlm_loss", "divergence", "policy_entropy", "mask_rate")
_QUIET_SECONDS = 20  # between two lines, where there is no terminal to draw a bar on


class Progress:
    """Shows figures and fairseq's warnings. Everything else stays in the log file."""

    def __init__(self, total_updates: int) -> None:
        self.total = total_updates or None
        self.bar: tqdm[Any] | None = None
        self.last_line = -math.inf

    def read(self, line: str) -> None:
        record = _RECORD.match(line)
        if record is None:
            return
        message = record["message"]
        if record["level"] != "INFO":
            self._say(message)
        elif record["source"] == "train_inner":
            self._show_update(message)
        elif record["source"].startswith("valid") and message.startswith("{"):
            figures = {key.removeprefix(f"{record['source']}_"): value for key, value in json.loads(message).items()}
            scores = ", ".join(f"{key} {figures[key]}" for key in ("loss", "ppl", "bleu") if key in figures)
            self._say(f"epoch {figures['epoch']}, update {figures['num_updates']}: validation {scores}")

    def close(self) -> None:
        if self.bar is not None:
            self.bar.close()

    def _show_update(self, message: str) -> None:
        if not message.startswith("{"):  # the user chose another --log-format
            return self._say(message)
        figures = json.loads(message)
        update = int(float(figures["num_updates"]))  # fairseq writes a million as 1e+06
        summary = ", ".join(f"{key} {figures[key]}" for key in _SHOWN if key in figures)
        if sys.stderr.isatty():
            if self.bar is None:
                self.bar = tqdm(total=self.total, initial=update, unit="update", dynamic_ncols=True)
            self.bar.set_postfix_str(summary, refresh=False)
            self.bar.update(update - self.bar.n)
        elif time.monotonic() - self.last_line >= _QUIET_SECONDS:
            self.last_line = time.monotonic()
            self._say(f"update {update}" + (f" of {self.total}" if self.total else "") + f": {summary}")

    def _say(self, text: str) -> None:
        tqdm.write(text, file=sys.stderr)
