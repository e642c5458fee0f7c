"""The course of `fairseq-train` and `fairseq-hydra-train`: how workers start, and when they validate and stop."""

import logging
import os
import sys
from argparse import Namespace
from collections.abc import Callable, Iterator
from functools import partial
from multiprocessing import active_children
from typing import Any

import torch
from fairseq import checkpoint_utils
from fairseq.dataclass.utils import _set_legacy_defaults, omegaconf_no_object_check
from fairseq.distributed import utils as distributed_utils
from fairseq.logging import progress_bar
from fairseq.models import ARCH_CONFIG_REGISTRY, ARCH_MODEL_REGISTRY, FairseqEncoderDecoderModel
from fairseq.trainer import Trainer
from omegaconf import DictConfig, OmegaConf

from adv_mask_mt.compat.patching import Overlay, replacing
from adv_mask_mt.errors import InputError
from adv_mask_mt.system.hardware import NO_GPUS
from adv_mask_mt.system.signals import stop_request
from adv_mask_mt.training.safeguards import checkpoints
from adv_mask_mt.training.safeguards.trainer import SafeTrainer, fairseq_loop
from adv_mask_mt.training.schedule import TIMED, UNTIMED_UPDATES, can_translate

logger = logging.getLogger(__name__)

_SECTIONS = ("common", "dataset", "optimization", "checkpoint", "task", "criterion", "optimizer", "lr_scheduler")
Outcome = tuple[list[float | None], bool]  # the validation scores, and whether to stop


def call_main(stock: Callable[..., None], cfg: DictConfig, main: Callable[..., None], **kwargs: Any) -> None:
    if main is not fairseq_loop().main:  # another command, in a process that can also train
        return stock(cfg, main, **kwargs)
    _complete_hydra_config(cfg)
    workers = cfg.distributed_training
    _place_workers(workers, cfg.common.cpu)
    if workers.distributed_init_method is not None and not workers.distributed_no_spawn:
        try:
            with stop_request.listening(lambda: [child.pid for child in active_children() if child.pid]):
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


def _complete_hydra_config(cfg: DictConfig) -> None:
    """Give what hydra has read the form that `fairseq-train` gives its flags.

    A translation model expects all settings in one flat Namespace. In hydra's config a setting that is left out reads
    as None, so the model would get neither its defaults nor its architecture's sizes.
    """
    for section, default in (("criterion", "cross_entropy"), ("lr_scheduler", "fixed")):
        if cfg[section] is None:
            cfg[section] = OmegaConf.create({"_name": default})
    arch = cfg.model.get("_name") if isinstance(cfg.model, DictConfig) else None
    model = ARCH_MODEL_REGISTRY.get(arch, object)
    if not issubclass(model, FairseqEncoderDecoderModel) or getattr(model, "__dataclass", None):
        return
    args = Namespace()
    for section in (*_SECTIONS, "model"):
        settings: Any = OmegaConf.to_container(cfg[section]) if cfg[section] else {}
        for name, value in settings.items():
            nested = value.items() if isinstance(value, dict) else ()  # `encoder: {layers: 2}` is `encoder_layers: 2`
            vars(args).update({f"{name}_{key}": each for key, each in nested} or {name: value})
    args.arch = arch
    _set_legacy_defaults(args, model)
    ARCH_CONFIG_REGISTRY[arch](args)
    with omegaconf_no_object_check():
        cfg.model = args


def _place_workers(workers: DictConfig, cpu: bool) -> None:
    if cpu:
        alone = workers.distributed_init_method is None and workers.distributed_port <= 0
        if alone and workers.distributed_world_size == torch.cuda.device_count():  # fairseq's default, one for each GPU
            workers.distributed_world_size = 1
        os.environ.update(NO_GPUS)
    if workers.distributed_backend == "nccl" and (cpu or not torch.cuda.is_available()):
        workers.distributed_backend = "gloo"  # NCCL needs GPUs
    try:
        distributed_utils.infer_init_method(workers)
    except AssertionError as error:
        raise InputError(f"--distributed-world-size: {error}. Start workers on a CPU with torchrun.") from error
    if workers.distributed_init_method == "env://" and os.getenv("TORCHELASTIC_USE_AGENT_STORE") == "True":
        workers.distributed_init_method = "torchrun://"


def _next_meeting(url: str, **kwargs: Any) -> Iterator[tuple[Any, int, int]]:
    """torchrun's store outlives a training, and still holds the addresses of its workers. Give each its own keys."""
    store, rank, workers = next(torch.distributed.rendezvous("env://", **kwargs))
    attempt = os.getenv("TORCHELASTIC_RESTART_COUNT")
    meeting = store.add(f"meetings/{attempt}/{rank}", 1)
    yield torch.distributed.PrefixStore(f"meeting/{attempt}/{meeting}", store), rank, workers


torch.distributed.register_rendezvous_handler("torchrun", _next_meeting)


def train_epoch(train: Callable[..., Outcome], cfg: DictConfig, trainer: Trainer, task: Any, batches: Any) -> Outcome:
    """Stands for the loop's `train`. A trainer that a program has built for itself gets the stock loop."""
    if not isinstance(trainer, SafeTrainer):
        return train(cfg, trainer, task, batches)
    finished = True
    try:
        if _is_finished(cfg, trainer):
            return [None], True
        bars = Overlay(progress_bar, progress_bar=trainer.recording_bar)
        files, loop = Overlay(checkpoint_utils.PathManager, copy=checkpoints.copy), fairseq_loop()
        with (
            replacing(loop, progress_bar=bars, validate_and_save=partial(_after_update, loop.validate_and_save)),
            replacing(checkpoint_utils, PathManager=files),
        ):
            scores, stop = train(cfg, trainer, task, batches)
        finished = stop or batches.epoch == cfg.optimization.max_epoch
        return scores, stop
    finally:
        if finished:
            trainer.finish()


def _is_finished(cfg: DictConfig, trainer: SafeTrainer) -> bool:
    """Stock fairseq adds an update to a finished run each time that it is started again."""
    out_of_updates = 0 < cfg.optimization.max_update <= trainer.get_num_updates()
    out_of_patience = 0 < cfg.checkpoint.patience <= trainer.patience.get("num_runs", 0)
    if out_of_updates or out_of_patience:
        flag = "--max-update" if out_of_updates else "--patience"
        logger.warning(f"this run finished at update {trainer.get_num_updates()}; raise {flag} to train further")
    return out_of_updates or out_of_patience


def _after_update(
    validate_and_save: Callable[..., Outcome], cfg: Any, trainer: SafeTrainer, task: Any, batches: Any, *args: Any
) -> Outcome:
    updates = trainer.get_num_updates()
    if batches.epoch == cfg.optimization.max_epoch:  # stock fairseq would end here unsaved, between intervals
        cfg.checkpoint.save_interval = cfg.dataset.validate_interval = 1
    if trainer.timed_seconds and updates > UNTIMED_UPDATES and (lap := trainer.update_seconds()):
        _time(cfg, trainer, lap)
    if not can_translate(task.cfg, updates, getattr(task, "lead", 0)):  # no score for the best checkpoint or patience
        cfg = Overlay(cfg, dataset=Overlay(cfg.dataset, disable_validation=True))
    scores, finished = validate_and_save(cfg, trainer, task, batches, *args)
    if finished or not trainer.asked_to_stop():
        return scores, finished
    checkpoint_utils.save_checkpoint(cfg.checkpoint, trainer, batches, None)
    if trainer.is_data_parallel_master:
        logger.warning(f"Stopped after update {updates}. {_how_to_resume(cfg.checkpoint)}")
    return scores, True


def _time(cfg: DictConfig, trainer: SafeTrainer, lap: float) -> None:
    """End the run after `--timed-seconds`. Every worker reports the same figure, so that all make the same plan."""
    trainer.timed_laps.append(lap)
    if (seconds := sum(trainer.timed_laps)) >= trainer.timed_seconds:
        cfg.optimization.max_update = trainer.get_num_updates()
        sys.stderr.write(f"{TIMED}{seconds / len(trainer.timed_laps):.6f}\n")  # fairseq silences `print`


def _how_to_resume(cfg: DictConfig) -> str:
    if cfg.no_save or cfg.no_last_checkpoints:
        return "The flags forbid saving checkpoint_last.pt."
    starts_over = cfg.restore_file != "checkpoint_last.pt" or any(cfg[key] for key in cfg if key.startswith("reset_"))
    without = ", without --restore-file or any --reset flag" if starts_over else ""
    return f"Saved in {cfg.save_dir}. To resume, run the same command again{without}."
