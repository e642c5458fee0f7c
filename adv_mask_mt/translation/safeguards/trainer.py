"""fairseq's Trainer, extended so that a run survives overflows, signals, a second launch and being resumed."""

import logging
import signal
import time
from pathlib import Path
from typing import Any

from fairseq import metrics
from fairseq.trainer import Trainer
from omegaconf import DictConfig
from torch import Tensor

from adv_mask_mt.compat.patching import wrap
from adv_mask_mt.errors import InputError
from adv_mask_mt.system.precision import avoid_cudnn_attention
from adv_mask_mt.system.signals import stop_request
from adv_mask_mt.system.storage import lock_folder
from adv_mask_mt.translation.models.weighted import WeightedTransformer
from adv_mask_mt.translation.optim.muon import mark_hidden_matrices
from adv_mask_mt.translation.optim.simplex import keep_on_simplex
from adv_mask_mt.translation.pacing import Pacer
from adv_mask_mt.translation.safeguards import checkpoints, divergence
from adv_mask_mt.translation.schedule import learning_rate_step

logger = logging.getLogger(__name__)


class _CpuOverflow(Exception):
    """An fp16 overflow, renamed to get it past fairseq's handler, which calls `.cuda()`."""


class SafeTrainer(Trainer):
    def __init__(self, cfg: DictConfig, *args: Any, **kwargs: Any) -> None:
        super().__init__(cfg, *args, **kwargs)
        if not self.cuda:
            self.cfg.common.fp16_no_flatten_grads = True  # flattening asks for the current CUDA device
        avoid_cudnn_attention()
        if self.is_data_parallel_master and not cfg.checkpoint.no_save:
            self._lock = lock_folder(Path(cfg.checkpoint.save_dir))
        for name in ("source_lang", "target_lang"):  # the task infers them in a copy, which no checkpoint records
            if language := getattr(self.task.cfg, name, None):
                setattr(self.cfg.task, name, language)
        self.losses = divergence.LossWatch(self)
        self._stop_votes: float | Tensor = 0
        self.pacer = Pacer(cfg.optimization.max_update, getattr(self.task.cfg, "update_seconds", 0.0))
        self._update_began: float | None = None
        self._lap: float | Tensor = 0  # seconds between the starts of the last two updates, summed over the workers
        stop_request.listen()

    def position(self, updates: int | None = None) -> int:
        """The update that the schedules are at."""
        return self.pacer.position(self.get_num_updates() if updates is None else updates)

    def _build_optimizer(self) -> None:
        if self.cfg.optimizer._name == "muon":
            if self.cfg.common.memory_efficient_fp16:
                raise InputError("--optimizer muon needs the float32 weights of --fp16, not --memory-efficient-fp16")
            mark_hidden_matrices(self.model)
            self.cfg.common.fp16_no_flatten_grads = True  # Muon needs the shapes
        model, task, length = self.get_model(), self.task.cfg, self.pacer.planned
        if isinstance(model, WeightedTransformer):
            self.cfg.common.fp16_no_flatten_grads = True  # the branch weights need a group of their own
        super()._build_optimizer()
        if isinstance(model, WeightedTransformer):
            weights = [weight for weight in model.branch_weights() if weight.requires_grad]
            keep_on_simplex(self._optimizer, weights, lambda: model.branch_rate(self.position(), length))
        wrap(self._lr_scheduler, "step_update", lambda stock, n: stock(learning_rate_step(task, self.position(n))))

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

    def train_step(self, samples: list[Any], raise_oom: bool = False) -> dict[str, Any] | None:
        before, self._update_began = self._update_began, time.monotonic()
        self._lap = self.pacer.update_seconds if before is None else self._update_began - before
        try:
            figures = super().train_step(samples, raise_oom)
        except _CpuOverflow as error:
            logger.info(f"NOTE: gradient overflow detected, ignoring gradient, {error}")
            self.zero_grad()
            metrics.log_stop_time("train_wall")
            return None
        if figures:
            self.losses.check_update(figures)
            self.pacer.add(float(self._lap) / self.data_parallel_world_size if self.pacer.active else 0)
            self._keep_pace()
        return figures

    def resume_pace(self, expected_updates: float) -> None:
        self.pacer.expected = expected_updates
        self._keep_pace()

    def _keep_pace(self) -> None:
        if self.pacer.active:
            self.cfg.optimization.max_update = self.pacer.last_update(self.get_num_updates())
            self.lr_step_update()
            metrics.log_scalar("planned_update", self.position(), weight=0, priority=201)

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

    def load_checkpoint(self, filename: str, *args: Any, **kwargs: Any) -> dict[str, Any] | None:
        try:
            with checkpoints.reading_for(self.task):
                return super().load_checkpoint(filename, *args, **kwargs)
        except AssertionError as error:  # fairseq's way to say that the criterion or the optimiser differs
            raise InputError(f"{filename}: {error}") from error
        except Exception as error:
            if not str(error).startswith("Cannot load model parameters"):
                raise
            details = " ".join(" ".join(str(error.__context__).splitlines()[:2]).split())
            raise InputError(f"{filename} does not fit the model that these flags describe: {details:.400}") from error
