"""The training loop of `fairseq-train`: what it records, and when it validates and stops."""

import json
import logging
import math
import sys
import time
from collections.abc import Callable, Mapping
from functools import partial
from multiprocessing.util import Finalize
from pathlib import Path
from typing import Any

from fairseq import checkpoint_utils
from fairseq.logging import progress_bar
from fairseq.trainer import Trainer
from omegaconf import DictConfig

from adv_mask_mt.compat.patching import Overlay, replacing, wrap
from adv_mask_mt.errors import InputError
from adv_mask_mt.training.config import TASK
from adv_mask_mt.training.safeguards import checkpoints
from adv_mask_mt.training.safeguards.trainer import SafeTrainer
from adv_mask_mt.training.schedule import UNTIMED_UPDATES, can_translate

logger = logging.getLogger(__name__)

MODULE = "fairseq_cli.train"

Outcome = tuple[list[float | None], bool]  # the validation scores, and whether to stop


class _Globals:
    """A function's global names, as attributes that can be patched."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.__dict__ = function.__globals__


def stock() -> Any:
    """The names that the running fairseq_cli.train sees.

    Under `python -m` that module is `__main__`, and in a spawned worker `__main__` is only a copy of those names.
    """
    started_with = getattr(getattr(sys.modules["__main__"], "__spec__", None), "name", None)
    return _Globals(sys.modules["__main__" if started_with == MODULE else MODULE].main)


class LoopTrainer(SafeTrainer):
    """Also keeps the loop's own state, which would be lost at a restart and pass to the process's next training."""

    def __init__(self, cfg: DictConfig, *args: Any, **kwargs: Any) -> None:
        super().__init__(cfg, *args, **kwargs)
        # A stock task keeps no flags but its own. The model's settings hold all that were typed.
        flags = self.cfg.task if getattr(self.cfg.task, "_name", None) == TASK else self.cfg.model
        self.timed_seconds = getattr(flags, "timed_seconds", 0.0)
        self.metrics_file = getattr(flags, "metrics_file", "") if self.is_data_parallel_master else ""
        self.patience = vars(stock().should_stop_early)  # the best score, and the validations since
        self.patience.clear()
        vars(checkpoint_utils.save_checkpoint).pop("best", None)
        # A spawned worker closes its queues, at priority 10, before `atexit` closes TensorBoard's writers, which read
        # from such queues. The last figures would be lost, and closing a writer whose queue is full would never end.
        Finalize(None, progress_bar._close_writers, exitpriority=100)

    def save_checkpoint(self, filename: str, extra_state: dict[str, Any]) -> None:
        super().save_checkpoint(filename, extra_state | {"patience": dict(self.patience)})

    def load_checkpoint(self, *args: Any, **kwargs: Any) -> dict[str, Any] | None:
        extra_state = super().load_checkpoint(*args, **kwargs)
        if extra_state and self.get_num_updates() > 0 and not self.cfg.checkpoint.reset_meters:
            self.patience.update(extra_state.get("patience", {}))
        self.record("start", self.get_num_updates(), {})
        return extra_state

    def record(self, kind: str, update: int, stats: Mapping[str, Any]) -> None:
        """Add a line to `--metrics-file`, whatever `--log-format` is."""
        if not self.metrics_file:
            return
        entry: dict[str, object] = {"kind": kind, "update": update, "time": round(time.time(), 2)}
        for name, value in stats.items():
            if name != "num_updates" and value is not None:
                entry[name] = float(value) if math.isfinite(value) else None
        try:
            with Path(self.metrics_file).open("a") as file:
                print(json.dumps(entry), file=file)
        except OSError as error:
            raise InputError(f"could not write {self.metrics_file}: {error.strerror}") from error

    def recording_bar(self, *args: Any, **kwargs: Any) -> Any:
        """fairseq's progress bar, which also records what it logs in an epoch and prints at its end."""

        def record(show: Callable[..., None], stats: Mapping[str, Any], tag: str, step: int) -> None:
            self.record(tag, step, stats)
            show(stats, tag=tag, step=step)

        bar = progress_bar.progress_bar(*args, **kwargs)
        wrap(bar, "log", record)
        wrap(bar, "print", record)
        return bar


def train_epoch(train: Callable[..., Outcome], cfg: DictConfig, trainer: Trainer, task: Any, batches: Any) -> Outcome:
    """Stands for the loop's `train`. A trainer that a program has built for itself gets the stock loop."""
    if not isinstance(trainer, LoopTrainer):
        return train(cfg, trainer, task, batches)
    finished = True
    try:
        if _is_finished(cfg, trainer):
            return [None], True
        bars = Overlay(progress_bar, progress_bar=trainer.recording_bar)
        with (
            replacing(stock(), progress_bar=bars, validate_and_save=partial(_after_update, stock().validate_and_save)),
            replacing(checkpoint_utils, PathManager=Overlay(checkpoint_utils.PathManager, copy=checkpoints.copy)),
        ):
            scores, stop = train(cfg, trainer, task, batches)
        finished = stop or batches.epoch == cfg.optimization.max_epoch
        return scores, stop
    finally:
        if finished:
            trainer.finish()


def _is_finished(cfg: DictConfig, trainer: LoopTrainer) -> bool:
    """Stock fairseq adds an update to a finished run each time that it is started again."""
    out_of_updates = 0 < cfg.optimization.max_update <= trainer.get_num_updates()
    out_of_patience = 0 < cfg.checkpoint.patience <= trainer.patience.get("num_runs", 0)
    if out_of_updates or out_of_patience:
        flag = "--max-update" if out_of_updates else "--patience"
        logger.warning(f"this run finished at update {trainer.get_num_updates()}; raise {flag} to train further")
    return out_of_updates or out_of_patience


def _after_update(
    validate_and_save: Callable[..., Outcome], cfg: Any, trainer: LoopTrainer, task: Any, batches: Any, *args: Any
) -> Outcome:
    updates = trainer.get_num_updates()
    if batches.epoch == cfg.optimization.max_epoch:  # stock fairseq would end here unsaved, between intervals
        cfg.checkpoint.save_interval = cfg.dataset.validate_interval = 1
    if updates == UNTIMED_UPDATES and (seconds := trainer.timed_seconds):
        cfg.optimization.stop_time_hours = (float(trainer.cumulative_training_time()) + seconds) / 3600
    if not can_translate(task.cfg, updates):  # such a score must count neither for the best checkpoint nor for patience
        cfg = Overlay(cfg, dataset=Overlay(cfg.dataset, disable_validation=True))
    scores, finished = validate_and_save(cfg, trainer, task, batches, *args)
    if finished or not trainer.asked_to_stop():
        return scores, finished
    checkpoint_utils.save_checkpoint(cfg.checkpoint, trainer, batches, None)
    if trainer.is_data_parallel_master:
        logger.warning(f"Stopped after update {updates}. {_how_to_resume(cfg.checkpoint)}")
    return scores, True


def _how_to_resume(cfg: DictConfig) -> str:
    if cfg.no_save or cfg.no_last_checkpoints:
        return "The flags forbid saving checkpoint_last.pt."
    starts_over = cfg.restore_file != "checkpoint_last.pt" or any(cfg[key] for key in cfg if key.startswith("reset_"))
    without = ", without --restore-file or any --reset flag" if starts_over else ""
    return f"Saved in {cfg.save_dir}. To resume, run the same command again{without}."
