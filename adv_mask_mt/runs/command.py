"""Fitting a recipe's flags to the data and the machine."""

import logging
import math
import os
from dataclasses import dataclass

from adv_mask_mt.corpus.databin import DataBin
from adv_mask_mt.errors import InputError
from adv_mask_mt.recipes.flags import Flags, without
from adv_mask_mt.runs.folder import Run
from adv_mask_mt.system.hardware import count_gpus

logger = logging.getLogger(__name__)

BASE_FLAGS: Flags = {
    "user-dir": ["adv_mask_mt"],
    "task": ["adversarial_mask_translation"],
    "num-workers": ["0"],
    "log-format": ["json"],
    "log-interval": ["10"],
}
LANGUAGE_FLAGS = ("source-lang", "target-lang")


@dataclass(frozen=True)
class Hardware:
    gpu: bool
    workers: int
    rank: int = 0  # a launcher such as torchrun starts `train` once for each worker

    @classmethod
    def detect(cls, recipe_flags: Flags, own: Flags) -> "Hardware":
        """Count workers as fairseq does: torchrun's, else `--distributed-world-size`, else all visible GPUs."""
        gpus = 0 if "cpu" in recipe_flags | own else count_gpus()
        launched = os.getenv("WORLD_SIZE") if "RANK" in os.environ else None
        workers = int(launched or whole_number(own, "distributed-world-size") or max(1, gpus))
        return cls(gpus > 0, workers, int(os.getenv("RANK") or whole_number(own, "distributed-rank")))


def whole_number(flags: Flags, name: str) -> int:
    """The flag's value, or 0 if it is not set."""
    text = " ".join(flags.get(name, ["0"]))
    if not text.isdecimal():
        raise InputError(f"--{name} needs a whole number, not {text!r}")
    return int(text)


def share_batch(flags: Flags, workers: int) -> Flags:
    """Return the flags with which `workers` workers together take the batch that `flags` give to one."""
    accumulated = whole_number(flags, "update-freq") or 1
    steps = math.ceil(accumulated / workers)
    shared = {"update-freq": [str(steps)]}
    for name in ("max-tokens", "batch-size"):
        if name in flags:
            size = max(1, round(whole_number(flags, name) * accumulated / (workers * steps)))
            shared[name] = [str(size)]
            if name == "batch-size" and size % 8:  # fairseq would round it down to a multiple of 8
                shared["required-batch-size-multiple"] = ["1"]
    if "max-tokens" in flags:  # a validation sentence longer than a worker's share would stop the run
        shared["max-tokens-valid"] = flags.get("max-tokens-valid", flags["max-tokens"])
    return flags | shared


def languages(data: DataBin, flags: Flags, reverse: bool = False) -> tuple[str, str]:
    """The source and the target that `flags` name or, if they do not name both, that fairseq finds in `data`."""
    source, target = (" ".join(flags.get(name, [])) for name in LANGUAGE_FLAGS)
    if not (source and target):
        source, target = data.direction()
    return (target, source) if reverse else (source, target)


def check_languages(data: DataBin, flags: Flags) -> None:
    """fairseq ignores a language that is given without the other, and trains the data's own direction."""
    direction = languages(data, flags)
    for name, trained in zip(LANGUAGE_FLAGS, direction, strict=True):
        if (given := " ".join(flags.get(name, []))) not in ("", trained):
            raise InputError(
                f"--{name} {given} does not fit {data}, which is {'-'.join(direction)}. "
                "For another direction, give both -s and -t."
            )


def fit_to_data(flags: Flags, data: DataBin) -> Flags:
    """The recipes share one embedding between the languages, which separate dictionaries cannot."""
    if "share-all-embeddings" not in flags or data.vocabulary.shared:
        return flags
    logger.info(f"{data} has a dictionary for each language, so only the decoder's embeddings are shared")
    return without(flags, ("share-all-embeddings",)) | {"share-decoder-input-output-embed": []}


def fit_to_task(flags: Flags) -> Flags:
    """fairseq's own tasks have no --cpu-bf16, which a comparison may give to all of its recipes."""
    if flags["task"] == BASE_FLAGS["task"] or flags.get("cpu-bf16") not in (["auto"], ["never"]):
        return flags
    logger.info(f"--task {' '.join(flags['task'])} has no --cpu-bf16, so a CPU trains it in fp32")
    return without(flags, ("cpu-bf16",))


def command_flags(data: DataBin, run: Run, flags: Flags, gpu_flags: Flags, own: Flags, hardware: Hardware) -> Flags:
    """The user's `own` flags win over the recipe's. They are passed on as typed, so a batch size is for each worker."""
    flags = fit_to_data(flags, data) | run.device_flags(gpu_flags)
    if own.keys() & {"no-fp16", "amp"}:
        flags, own = without(flags, ("fp16",)), without(own, ("no-fp16",))
    if hardware.workers > 1:
        flags = share_batch(flags, hardware.workers)
    if "cpu" in own:  # fairseq would still start a worker for each GPU
        flags["distributed-world-size"] = [str(hardware.workers)]
    outputs = {"save-dir": [str(run.checkpoints)], "tensorboard-logdir": [str(run.folder / "tensorboard")]}
    outputs["metrics-file"] = [str(run.metrics)]
    return fit_to_task(BASE_FLAGS | flags | outputs | own)
