"""Timing a recipe's updates on this machine, with a few seconds of the real `fairseq-train`."""

import io
import re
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
from adv_mask_mt.training.schedule import TIMED

# These change neither what an update costs nor whether it can be made.
_NO_COST = (
    *(*STOP_FLAGS, *RESTART_FLAGS, "finetune-from-model", "total-num-update", "warmup-updates", "lr", "weight-decay"),
    *("bidirectional-updates", "pretrain-updates", "mask-until-update", "synthetic-ratio", "update-seconds"),
    *("extend-from", "optimizer-overrides"),
    *("save-interval", "save-interval-", "validate-interval", "validate-interval-", "keep-", "log-interval"),
)
_LITTLE_COST = ("dropout", "copy-rate", "subword-dropout")  # too little to repay timing a stage again
_NEVER = str(10**9)
SHORTEST_UPDATE = 0.002  # seconds
CELL_SECONDS = 7e-7  # to align a source subword with a target one for `--copy-rate`, roughly. A timed run skips that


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
        """A worker other than the first gets only the time of an update, and ones for the rest."""
        step = recipe.steps[name]
        flags = without(present(recipe.flags | step.changes), _NO_COST)
        own = without(self.own, (*step.changes, *_NO_COST))
        if (key := repr((step.data, sorted(without(flags | own, _LITTLE_COST).items())))) not in self._known:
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
            began, output = time.monotonic(), io.StringIO()
            if status := run_command(stage.command, self.hardware, run.log, output.write):
                raise SystemExit(status)  # it was stopped, or has failed and said why
            whole, entries = time.monotonic() - began, read_entries(run.metrics, run.log)
        if not (timed := re.search(rf"{TIMED}(\d+\.\d+)", output.getvalue())):
            raise InputError("training ended before it could be timed")
        update = max(SHORTEST_UPDATE, float(timed[1]))
        if self.hardware.rank:
            return Pace(1, update, 1, 1)
        updates = [entry for entry in entries if entry["kind"] == "train_inner"]
        validation = max((entry["time"] for entry in entries if entry["kind"] == "valid"), default=updates[-1]["time"])
        validation -= updates[-1]["time"]
        tokens = sum(entry["wpb"] for entry in updates) / len(updates)
        start_up = max(0.0, whole - update * len(updates) - validation)
        if getattr(stage.args, "copy_rate", 0):
            start_up += _aligning(data)
        return Pace(start_up, update, validation, tokens)


def _aligning(data: DataBin) -> float:
    from adv_mask_mt.training.datasets.copies import MOST_CELLS

    source, target = data.pairs("train", data.direction())
    return CELL_SECONDS * min(MOST_CELLS, float(source.sizes.astype(float) @ target.sizes))
