"""How `fairseq-train` and `fairseq-hydra-train` start their workers, and the status with which they end."""

import os
import sys
from argparse import Namespace
from collections.abc import Callable, Iterator
from multiprocessing import active_children
from typing import Any

import torch
from fairseq.dataclass.utils import _set_legacy_defaults, omegaconf_no_object_check
from fairseq.distributed import utils as distributed_utils
from fairseq.models import ARCH_CONFIG_REGISTRY, ARCH_MODEL_REGISTRY, FairseqEncoderDecoderModel
from omegaconf import DictConfig, OmegaConf

from adv_mask_mt.errors import InputError
from adv_mask_mt.system.hardware import NO_GPUS
from adv_mask_mt.system.signals import stop_request
from adv_mask_mt.training.safeguards import loop

_SECTIONS = ("common", "dataset", "optimization", "checkpoint", "task", "criterion", "optimizer", "lr_scheduler")


def call_main(stock: Callable[..., None], cfg: DictConfig, main: Callable[..., None], **kwargs: Any) -> None:
    if main is not loop.stock().main:  # another command, in a process that can also train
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
