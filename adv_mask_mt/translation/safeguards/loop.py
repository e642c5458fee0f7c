"""The training loop of `fairseq-train`: how it starts, what it resumes from, and when it stops."""

import logging
import os
import sys
from argparse import ArgumentParser
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import torch
from fairseq import checkpoint_utils, options
from fairseq.dataclass.utils import gen_parser_from_dataclass
from fairseq.distributed import utils as distributed_utils
from fairseq.file_io import PathManager
from fairseq.logging import progress_bar
from omegaconf import DictConfig

from adv_mask_mt.compat.patching import wrap
from adv_mask_mt.errors import InputError
from adv_mask_mt.system.gpus import NO_GPUS
from adv_mask_mt.system.signals import spawned_workers, stop_request
from adv_mask_mt.translation import metrics_file
from adv_mask_mt.translation.config import ReportingConfig, reporting
from adv_mask_mt.translation.safeguards.checkpoints import newest_first
from adv_mask_mt.translation.safeguards.trainer import SafeTrainer
from adv_mask_mt.translation.schedule import UNTIMED_UPDATES, can_translate, translation_updates

logger = logging.getLogger(__name__)

Outcome = tuple[list[float | None], bool]  # the validation scores, and whether to stop


class _Globals:
    """A function's global names, as attributes that can be patched."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.__dict__ = function.__globals__


def _loop() -> Any:
    """The names that the running fairseq_cli.train sees.

    Under `python -m` that module is `__main__`, and in a spawned worker `__main__` is only a copy of those names.
    """
    started_with = getattr(getattr(sys.modules["__main__"], "__spec__", None), "name", None)
    return _Globals(sys.modules["__main__" if started_with == "fairseq_cli.train" else "fairseq_cli.train"].main)


def _patience() -> dict[str, Any]:
    """The best score and the validations since, which fairseq keeps as attributes of a function and never saves."""
    return vars(_loop().should_stop_early)


class _LoopTrainer(SafeTrainer):
    def save_checkpoint(self, filename: str, extra_state: dict[str, Any]) -> None:
        ours = {"patience": dict(_patience()), "expected_updates": self.pacer.expected}
        super().save_checkpoint(filename, extra_state | ours)


def _call_main(stock: Callable[..., None], cfg: DictConfig, main: Callable[..., None], **kwargs: Any) -> None:
    workers = cfg.distributed_training
    if cfg.common.cpu:
        alone = workers.distributed_init_method is None and workers.distributed_port <= 0
        if alone and workers.distributed_world_size == torch.cuda.device_count():  # fairseq's default, one for each GPU
            workers.distributed_world_size = 1
        os.environ.update(NO_GPUS)
    if workers.distributed_backend == "nccl" and (cfg.common.cpu or not torch.cuda.is_available()):
        workers.distributed_backend = "gloo"  # NCCL needs GPUs
    try:
        distributed_utils.infer_init_method(workers)
    except AssertionError as error:
        raise InputError(f"--distributed-world-size: {error}. Start workers on a CPU with torchrun.") from error
    if workers.distributed_init_method == "env://" and os.getenv("TORCHELASTIC_USE_AGENT_STORE") == "True":
        workers.distributed_init_method = "torchrun://"
    if workers.distributed_init_method is not None and not workers.distributed_no_spawn:
        try:
            with stop_request.passed_on(spawned_workers):
                stock(cfg, main, **kwargs)
        except torch.multiprocessing.ProcessRaisedException as error:  # it holds the worker's traceback, as text
            _, found, message = str(error).rpartition(f"\n{InputError.__module__}.{InputError.__name__}: ")
            if found:
                raise InputError(message.strip()) from None
            raise
    else:
        stock(cfg, main, **kwargs)
    if stop_request.signal:
        sys.exit(128 + stop_request.signal)


def _next_meeting(url: str, **kwargs: Any) -> Iterator[tuple[Any, int, int]]:
    """torchrun's store outlives a training, and still holds the addresses of its workers. Give each its own keys."""
    store, rank, workers = next(torch.distributed.rendezvous("env://", **kwargs))
    attempt = os.getenv("TORCHELASTIC_RESTART_COUNT")
    meeting = store.add(f"meetings/{attempt}/{rank}", 1)
    yield torch.distributed.PrefixStore(f"meeting/{attempt}/{meeting}", store), rank, workers


torch.distributed.register_rendezvous_handler("torchrun", _next_meeting)


def _with_reporting_flags(stock: Callable[..., Any], parser: ArgumentParser) -> Any:
    gen_parser_from_dataclass(parser, ReportingConfig())
    return stock(parser)


def _restore(stock: Callable[..., Any], cfg: DictConfig, trainer: SafeTrainer, **kwargs: Any) -> Any:
    """Stock fairseq trains from scratch, over the old checkpoints, whenever the file to restore is missing."""
    last = Path(cfg.save_dir, f"checkpoint_last{trainer.checkpoint_suffix}.pt")
    if cfg.restore_file != "checkpoint_last.pt":
        named = cfg.restore_file.replace(".pt", f"{trainer.checkpoint_suffix}.pt")
        if not PathManager.isfile(named):
            raise InputError(f"--restore-file {cfg.restore_file}: no such file (it is not looked for in --save-dir)")
        if last.exists() and last.resolve() != Path(named).resolve():
            logger.warning(f"starting from --restore-file, so the next save will replace {last}")
    elif not last.exists():
        others = [*newest_first(last.parent), *last.parent.glob("checkpoint_best.pt")]
        if others and not trainer.checkpoint_suffix:
            cfg.continue_once = str(others[0])
            logger.warning(f"{last} is missing, so training resumes from the newest checkpoint, {cfg.continue_once}")
        elif cfg.finetune_from_model and not PathManager.isfile(cfg.finetune_from_model):
            raise InputError(f"--finetune-from-model {cfg.finetune_from_model}: no such file")
    if (limit := trainer.cfg.optimization.max_update) > 0 and translation_updates(trainer.task.cfg, limit) <= 0:
        logger.warning("training ends within --pretrain-updates, so this model will not translate until fine-tuned")
    extra_state, epoch_iterator = stock(cfg, trainer, **kwargs)
    if trainer.get_num_updates() > 0 and not cfg.reset_meters:
        _patience().update(extra_state.get("patience", {}))
    if updates := trainer.get_num_updates():
        trainer.resume_pace(extra_state.get("expected_updates", updates))
    metrics_file.start(reporting(trainer.cfg).metrics_file, trainer.get_num_updates())
    return extra_state, epoch_iterator


def _train_epoch(stock: Callable[..., Outcome], cfg: DictConfig, trainer: SafeTrainer, *args: Any) -> Outcome:
    """Stock fairseq adds an update to a finished run each time that it is started again."""
    out_of_updates = 0 < cfg.optimization.max_update <= trainer.get_num_updates()
    out_of_patience = 0 < cfg.checkpoint.patience <= _patience().get("num_runs", 0)
    if out_of_updates or out_of_patience:
        flag = "--max-update" if out_of_updates else "--patience"
        logger.warning(f"this run finished at update {trainer.get_num_updates()}; raise {flag} to train further")
        return [None], True
    return stock(cfg, trainer, *args)


def _validate(stock: Callable[..., list[Any]], cfg: DictConfig, trainer: SafeTrainer, *args: Any) -> list[Any]:
    """A score of the untrained decoder must count neither for the best checkpoint nor for patience."""
    if not can_translate(trainer.task.cfg, trainer.get_num_updates()):
        return [None]
    return stock(cfg, trainer, *args)


def _valid_stats(stock: Callable[..., Any], cfg: DictConfig, trainer: SafeTrainer, stats: Any, *args: Any) -> Any:
    trainer.losses.check_validation(stats)
    return stock(cfg, trainer, stats, *args)


def _how_to_resume(cfg: DictConfig) -> str:
    if cfg.no_save or cfg.no_last_checkpoints:
        return "The flags forbid saving checkpoint_last.pt."
    starts_over = cfg.restore_file != "checkpoint_last.pt" or any(cfg[key] for key in cfg if key.startswith("reset_"))
    without = ", without --restore-file or any --reset flag" if starts_over else ""
    return f"Saved in {cfg.save_dir}. To resume, run the same command again{without}."


def _after_update(
    stock: Callable[..., Outcome], cfg: DictConfig, trainer: SafeTrainer, task: Any, epoch_iterator: Any, *args: Any
) -> Outcome:
    if epoch_iterator.epoch == cfg.optimization.max_epoch:  # stock fairseq would end here unsaved, between intervals
        cfg.checkpoint.save_interval = cfg.dataset.validate_interval = 1
    if trainer.get_num_updates() == UNTIMED_UPDATES and (seconds := reporting(cfg).timed_seconds):
        cfg.optimization.stop_time_hours = (float(trainer.cumulative_training_time()) + seconds) / 3600
    scores, finished = stock(cfg, trainer, task, epoch_iterator, *args)
    if finished or not trainer.asked_to_stop():
        return scores, finished
    checkpoint_utils.save_checkpoint(cfg.checkpoint, trainer, epoch_iterator, None)
    if trainer.is_data_parallel_master:
        logger.warning(f"Stopped after update {trainer.get_num_updates()}. {_how_to_resume(cfg.checkpoint)}")
    return scores, True


def install() -> None:
    wrap(options, "add_optimization_args", _with_reporting_flags)
    try:
        loop = _loop()
    except KeyError:  # this process does not train
        return
    vars(loop)["Trainer"] = _LoopTrainer
    wrap(loop, "train", _train_epoch)
    wrap(loop, "validate", _validate)
    wrap(loop, "get_valid_stats", _valid_stats)
    wrap(loop, "validate_and_save", _after_update)
    wrap(progress_bar, "progress_bar", metrics_file.recording_bar)
    wrap(checkpoint_utils, "load_checkpoint", _restore)
    wrap(distributed_utils, "call_main", _call_main)
