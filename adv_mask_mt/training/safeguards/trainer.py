"""fairseq's Trainer, extended so that a run survives overflows, signals, a second launch and being resumed."""

import json
import logging
import math
import signal
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from multiprocessing.util import Finalize
from pathlib import Path
from typing import Any

from fairseq import checkpoint_utils, metrics, utils
from fairseq.logging import progress_bar
from fairseq.optim import OPTIMIZER_REGISTRY
from fairseq.tasks.translation import TranslationTask
from fairseq.trainer import Trainer
from omegaconf import DictConfig
from torch import Tensor

from adv_mask_mt.compat.patching import holding, wrap
from adv_mask_mt.errors import InputError
from adv_mask_mt.system.precision import avoid_cudnn_attention
from adv_mask_mt.system.signals import stop_request
from adv_mask_mt.system.storage import lock_folder
from adv_mask_mt.training.config import TASK
from adv_mask_mt.training.safeguards import checkpoints, divergence, half_precision
from adv_mask_mt.training.schedule import time_spent

logger = logging.getLogger(__name__)

LOOP = "fairseq_cli.train"
_claims = ExitStack()  # the folder's lock and the signal handlers of this process's latest training


class _Globals:
    """A function's global names, as attributes that can be patched."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.__dict__ = function.__globals__


def fairseq_loop() -> Any:
    """The names that the running fairseq_cli.train sees.

    Under `python -m` that module is `__main__`, and in a spawned worker `__main__` is only a copy of those names.
    """
    started_with = getattr(getattr(sys.modules["__main__"], "__spec__", None), "name", None)
    return _Globals(sys.modules["__main__" if started_with == LOOP else LOOP].main)


class TrainerHooks:
    """Lets a task, a model or an optimiser take part in training. Inherit from it beside fairseq's own class."""

    @classmethod
    def before_optimizer(cls, trainer: Trainer) -> None:
        """The optimiser is about to be built, so this is the one hook that an optimiser's class gets."""

    def after_optimizer(self, trainer: Trainer) -> None:
        """The optimiser and its scheduler have been built."""

    def after_restore(self, trainer: Trainer, extra_state: dict[str, Any]) -> None:
        """Training is about to begin or resume. `extra_state` is the checkpoint's, and empty if there is none."""

    def before_update(self, trainer: Trainer, samples: list[Any]) -> None:
        """The task is about to get these batches, one by one."""

    def after_update(self, trainer: Trainer) -> None:
        """An update has been made, with no overflow."""

    def is_warming_up(self) -> bool:
        """True if the last update's time says nothing of later ones'."""
        return False

    def before_save(self, extra_state: dict[str, Any]) -> None:
        """Add what `after_restore` will need."""

    def after_training(self) -> None:
        """Training has ended, in any way."""


class _CpuOverflow(Exception):
    """An fp16 overflow, renamed to get it past fairseq's handler, which calls `.cuda()`."""


class SafeTrainer(Trainer):
    """It also calls the `TrainerHooks` of the task, the model and the optimiser."""

    def __init__(self, cfg: DictConfig, *args: Any, **kwargs: Any) -> None:
        super().__init__(cfg, *args, **kwargs)
        if not self.cuda:
            self.cfg.common.fp16_no_flatten_grads = True  # flattening asks for the current CUDA device
        avoid_cudnn_attention()
        for name in ("source_lang", "target_lang"):  # the task infers them in a copy, which no checkpoint records
            if language := getattr(self.task.cfg, name, None):
                setattr(self.cfg.task, name, language)
        self._hooks = [part for part in (self.task, self.get_model()) if isinstance(part, TrainerHooks)]
        # A person who types one of fairseq's commands is guarded from slips. A program relies on fairseq's own rules.
        typed = hasattr(sys.modules["__main__"], "cli_main")
        watched = isinstance(self.task, TranslationTask) and (typed or self.task in self._hooks)
        self._losses = divergence.LossWatch(self) if watched else None
        if self._losses and not hasattr(self.task, "post_validate"):
            self.task.post_validate = lambda _model, figures, _meters: self._losses.check_validation(figures)
        self._stop_votes: float | Tensor = 0
        self._update_began: tuple[float, float] | None = None  # by the clock, and in the process's own time
        self._waited = 0.0  # seconds since then, for epochs that other processes make
        self._lap: float | Tensor = 0  # seconds between the starts of the last two updates, summed over the workers

        _claims.close()
        saves = self.is_data_parallel_master and not cfg.checkpoint.no_save
        if saves:
            _claims.enter_context(lock_folder(Path(cfg.checkpoint.save_dir)))
        if typed:
            checkpoints.choose_restore_file(self.cfg.checkpoint, self.checkpoint_suffix)
        elif saves:
            checkpoints.make_way(self.cfg.checkpoint, self.checkpoint_suffix)
        _claims.enter_context(stop_request.listening())

        # A stock task keeps no flags but its own. The model's settings hold all that were typed.
        flags = self.cfg.task if getattr(self.cfg.task, "_name", None) == TASK else self.cfg.model
        self.timed_seconds = getattr(flags, "timed_seconds", 0.0)
        self.timed_laps: list[float] = []
        self._extend_from = getattr(flags, "extend_from", 0)
        self.metrics_file = getattr(flags, "metrics_file", "") if self.is_data_parallel_master else ""
        # The loop's own state would be lost at a restart, and would pass to the process's next training.
        self.patience = vars(fairseq_loop().should_stop_early)  # the best score, and the validations since
        self.patience.clear()
        vars(checkpoint_utils.save_checkpoint).pop("best", None)
        # A spawned worker closes its queues, at priority 10, before `atexit` closes TensorBoard's writers, which read
        # from such queues. The last figures would be lost, and closing a writer whose queue is full would never end.
        Finalize(None, progress_bar._close_writers, exitpriority=100)

    def finish(self) -> None:
        """Give the folder and the signals back to the program. One of several workers must wait for the others."""
        for part in self._hooks:
            part.after_training()
        if self.data_parallel_world_size == 1:
            _claims.close()

    def _build_optimizer(self) -> None:
        optimizer = OPTIMIZER_REGISTRY.get(getattr(self.cfg.optimizer, "_name", ""), object)
        if issubclass(optimizer, TrainerHooks):
            optimizer.before_optimizer(self)
        for part in self._hooks:
            part.before_optimizer(self)
        super()._build_optimizer()
        half_precision.correct(self._optimizer)
        for part in self._hooks:
            part.after_optimizer(self)

    def clip_grad_norm(self, clip_norm: float) -> Tensor:
        try:
            norm = super().clip_grad_norm(clip_norm)
        except OverflowError as error:
            if self.cuda:
                raise
            raise _CpuOverflow(error) from error
        except FloatingPointError as error:
            raise divergence.diverged("the gradient overflows half precision at every loss scale", self) from error
        if not self.cfg.common.amp and not norm.isfinite():  # --amp lowers its loss scale and tries again
            raise divergence.diverged("the gradient is not finite", self)
        return norm

    def get_train_iterator(self, *args: Any, **kwargs: Any) -> Any:
        """Beside a GPU, this process is idle while others make an epoch, and that is no pause."""
        began, batches = time.monotonic(), super().get_train_iterator(*args, **kwargs)
        self._waited += (time.monotonic() - began) * self.cuda
        return batches

    def train_step(self, samples: list[Any], raise_oom: bool = False) -> dict[str, Any] | None:
        before, self._update_began = self._update_began, (time.monotonic(), time.process_time())
        gap, busy = (now - then for now, then in zip(self._update_began, before or self._update_began, strict=True))
        self._lap = time_spent(gap, busy + self._waited, getattr(self.task.cfg, "update_seconds", 0.0))
        self._waited = 0.0
        self._lap *= not any(part.is_warming_up() for part in self._hooks)
        for part in self._hooks:
            part.before_update(self, samples)
        try:
            figures = super().train_step(samples, raise_oom)
        except _CpuOverflow as error:
            logger.info(f"NOTE: gradient overflow detected, ignoring gradient, {error}")
            self.zero_grad()
            metrics.log_stop_time("train_wall")
            return None
        if figures:
            if self._losses:
                self._losses.check_update(figures)
            for part in self._hooks:
                part.after_update(self)
        return figures

    def update_seconds(self) -> float:
        """The time from the start of the update before to that of the last, or 0. All workers give the same answer."""
        return float(self._lap) / self.data_parallel_world_size

    def _aggregate_logging_outputs(self, logging_outputs: list[Any], *sums: Any, ignore: bool = False) -> Any:
        """Let a stop request and the time travel with the statistics, so that all workers keep to one schedule."""
        logs, totals = super()._aggregate_logging_outputs(
            logging_outputs, *sums, float(bool(stop_request.signal)), self._lap, ignore=ignore
        )
        *totals, self._stop_votes, self._lap = totals
        return logs, totals

    def asked_to_stop(self) -> bool:
        """Whether any worker has had a signal. All workers give the same answer."""
        if self.data_parallel_world_size == 1:
            return bool(stop_request.signal)
        if asked := bool(self._stop_votes):
            stop_request.signal = stop_request.signal or signal.SIGTERM
        return asked

    def state_dict(self) -> dict[str, Any]:
        return {**super().state_dict(), checkpoints.STAMP_KEY: checkpoints.stamp(self.task)}

    def save_checkpoint(self, filename: str, extra_state: dict[str, Any]) -> None:
        extra_state = extra_state | {"patience": dict(self.patience)}
        for part in self._hooks:
            part.before_save(extra_state)
        if self.cfg.checkpoint.write_checkpoints_asynchronously or "://" in filename:
            return super().save_checkpoint(filename, extra_state)
        state = utils.move_to_cpu(self.state_dict())
        state["extra_state"].update(extra_state)
        checkpoints.save(state, filename)

    def load_checkpoint(self, filename: str, *args: Any, **kwargs: Any) -> dict[str, Any] | None:
        try:
            with holding(checkpoints.reading_for, self.task):
                extra_state = super().load_checkpoint(filename, *args, **kwargs)
        except AssertionError as error:  # fairseq's way to say that the criterion or the optimiser differs
            raise InputError(f"{filename}: {error}") from error
        except Exception as error:
            if not str(error).startswith("Cannot load model parameters"):
                raise
            details = " ".join(" ".join(str(error.__context__).splitlines()[:2]).split())
            raise InputError(f"{filename} does not fit the model that these flags describe: {details:.400}") from error
        if extra_state and self._extend_from and self.get_num_updates() <= self._extend_from:
            extra_state = self._extended(extra_state)
        for part in self._hooks:
            part.after_restore(self, extra_state or {})
        if extra_state and self.get_num_updates() > 0 and not self.cfg.checkpoint.reset_meters:
            self.patience.update(extra_state.get("patience", {}))
        self.record("start", self.get_num_updates(), {})
        return extra_state

    def _extended(self, extra_state: dict[str, Any]) -> dict[str, Any]:
        """A new epoch, since other flags or workers may give the last one fewer batches than were already taken."""
        self.set_num_updates(self._extend_from)  # fairseq leaves it at 0 if no optimiser was saved
        place = extra_state["train_iterator"]
        place = place | {"epoch": place["epoch"] + bool(place["iterations_in_epoch"]), "iterations_in_epoch": 0}
        clock = {"expected_updates": self._extend_from, "earlier_lead": extra_state.get("lead", 0)}
        return extra_state | clock | {"train_iterator": place, "patience": {}}

    def record(self, kind: str, update: int, stats: Mapping[str, Any]) -> None:
        """Add a line to `--metrics-file`, whatever `--log-format` is."""
        if not self.metrics_file:
            return
        entry: dict[str, object] = {"kind": kind, "update": update, "time": round(time.time(), 2)}
        for name, value in stats.items():
            if isinstance(value, list):
                entry[name] = value
            elif name != "num_updates" and value is not None:
                entry[name] = float(value) if math.isfinite(value) else None
        try:
            with Path(self.metrics_file).open("a") as file:
                print(json.dumps(entry), file=file)
        except OSError as error:
            raise InputError(f"could not write {self.metrics_file}: {error.strerror}") from error

    def recording_bar(self, *args: Any, **kwargs: Any) -> Any:
        """fairseq's progress bar, which also records what it logs in an epoch and prints at its end."""
        bar = progress_bar.progress_bar(*args, **kwargs)
        wrap(bar, "log", self._record_and_show)
        wrap(bar, "print", self._record_and_show)
        return bar

    def _record_and_show(self, show: Callable[..., None], stats: Mapping[str, Any], tag: str, step: int) -> None:
        self.record(tag, step, stats)
        show(stats, tag=tag, step=step)
