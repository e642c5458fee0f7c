"""Timing a recipe's updates on this machine, with a few seconds of the real `fairseq-train`."""

import time
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from adv_mask_mt.corpus.databin import DataBin
from adv_mask_mt.errors import InputError
from adv_mask_mt.recipes import Recipe, present
from adv_mask_mt.recipes.flags import Flags, without
from adv_mask_mt.runs.command import Hardware
from adv_mask_mt.runs.folder import RESTART_FLAGS, STOP_FLAGS, Run
from adv_mask_mt.runs.history import read_entries
from adv_mask_mt.runs.processes import run_command
from adv_mask_mt.runs.stages import Stage, stages_left
from adv_mask_mt.training.schedule import UNTIMED_UPDATES

# These change neither what an update costs nor whether it can be made.
_NO_COST = (
    *(*STOP_FLAGS, *RESTART_FLAGS, "finetune-from-model", "total-num-update", "warmup-updates", "lr", "weight-decay"),
    *("bidirectional-updates", "pretrain-updates", "mask-until-update", "synthetic-ratio", "update-seconds"),
    *("extend-from", "optimizer-overrides"),
    *("save-interval", "save-interval-", "validate-interval", "validate-interval-", "keep-", "log-interval"),
)
_NEVER = str(10**9)


@dataclass(frozen=True)
class Pace:
    start_up: float  # seconds, with closing down
    update: float  # seconds
    validation: float  # seconds
    tokens: float  # of the target, in an update


class Stopwatch:
    """Times each distinct stage once. Under a launcher, every worker must make the same calls."""

    def __init__(self, data: DataBin, own: Flags, hardware: Hardware, seconds: float) -> None:
        self.data, self.own, self.hardware, self.seconds = data, own, hardware, seconds
        self._known: dict[str, Pace] = {}

    def pace(self, recipe: Recipe, name: str) -> Pace:
        """A worker other than the first gets no figures, and a pace of ones."""
        step = recipe.steps[name]
        flags = without(present(recipe.flags | step.changes), _NO_COST)
        own = without(self.own, (*step.changes, *_NO_COST))
        if (key := repr((step.data, sorted((flags | own).items())))) not in self._known:
            data = DataBin.open(step.data) if step.data else self.data
            self._known[key] = self._measure(data, replace(recipe, flags=flags, stages={}), own)
        return self._known[key]

    def _measure(self, data: DataBin, recipe: Recipe, own: Flags) -> Pace:
        settings = {"lr": "1e-4", "max-update": _NEVER, "validate-interval": _NEVER, "log-interval": "1"}
        settings |= {"save-interval": _NEVER, "timed-seconds": str(self.seconds)}
        flags: Flags = recipe.flags | {name: [value] for name, value in settings.items()} | {"no-save": []}
        with TemporaryDirectory() as folder:
            run = Run(Path(folder))
            (stage,) = stages_left(data, replace(recipe, flags=flags), run, own, self.hardware)
            assert isinstance(stage, Stage)
            began = time.monotonic()
            if status := run_command(stage.command, self.hardware, run.log, lambda line: None):
                raise SystemExit(status)  # it was stopped, or has failed and said why
            whole, entries = time.monotonic() - began, read_entries(run.metrics, run.log)
        if self.hardware.rank:
            return Pace(1, 1, 1, 1)
        updates = [entry for entry in entries if entry["kind"] == "train_inner"]
        settled = updates[UNTIMED_UPDATES - 1 :]
        if len(settled) < 2:
            raise InputError("training ended before it could be timed")
        update = max(0.01, settled[-1]["time"] - settled[0]["time"]) / (len(settled) - 1)
        validation = max((entry["time"] for entry in entries if entry["kind"] == "valid"), default=updates[-1]["time"])
        validation -= updates[-1]["time"]
        tokens = sum(entry["wpb"] for entry in updates) / len(updates)
        return Pace(max(0.0, whole - update * len(updates) - validation), update, validation, tokens)
