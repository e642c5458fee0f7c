"""Running a recipe's stages, each as a `fairseq-train` process."""

import ctypes
import logging
import os
import re
import shlex
import signal
import subprocess
import sys
from collections import deque
from collections.abc import Sequence
from contextlib import closing, nullcontext, suppress
from pathlib import Path

from adv_mask_mt.errors import InputError
from adv_mask_mt.recipes import Recipe
from adv_mask_mt.recipes.flags import Flags, parse_flags
from adv_mask_mt.runs.command import Hardware, whole_number
from adv_mask_mt.runs.folder import Run
from adv_mask_mt.runs.origin import find_data, recall, record_command
from adv_mask_mt.runs.progress import Progress
from adv_mask_mt.runs.stages import plan
from adv_mask_mt.system.gpus import NO_GPUS
from adv_mask_mt.system.signals import StopRequest
from adv_mask_mt.system.storage import WRITE_ERRORS, WriteError, lock_folder

logger = logging.getLogger(__name__)

_PR_SET_PDEATHSIG = 1  # from prctl.h


def train(data: Path, recipe: Recipe, run: Run, further_flags: Sequence[str] = (), dry_run: bool = False) -> int:
    """Run each stage that is left, and print its command first. Return the exit status."""
    return _train(data, recipe, run, parse_flags(further_flags), dry_run)


def resume(run: Run, data: Path | None = None, further_flags: Sequence[str] = (), dry_run: bool = False) -> int:
    """`train` with the recipe, the flags and, unless `data` is given, the data that the run last had."""
    recipe, own = recall(run)
    try:
        data = data or find_data(run)
    except InputError as error:
        command = f"adv-mask-mt train DATA --out {shlex.quote(str(run.folder))}"
        raise InputError(f"{error} If it has moved, name its folder: {command}") from error
    return _train(data, recipe, run, own | parse_flags(further_flags), dry_run)


def _train(data: Path, recipe: Recipe, run: Run, own: Flags, dry_run: bool) -> int:
    hardware = Hardware.detect(own | ({"cpu": []} if "cpu" in recipe.flags else {}))
    stages = plan(data, recipe, run, own, hardware)
    if dry_run:
        print(*(shlex.join(stage.command) for stage in stages), sep="\n")
        return 0
    rank = int(os.getenv("RANK") or whole_number(own, "distributed-rank"))  # a launcher starts us once for each worker
    for stage in () if rank else stages:
        stage.rehearse()

    with nullcontext() if rank else lock_folder(run.folder):
        if not rank:
            record_command(run, data, recipe, own)
        for stage in stages:
            print(shlex.join(stage.command), flush=True)
            stage.run.folder.mkdir(parents=True, exist_ok=True)
            if not rank:
                stage.run.begin(stage.data, stage.settings)
            log = stage.run.log.with_suffix(f".{rank}.log") if rank else stage.run.log
            metrics = Path(os.devnull) if rank else stage.run.metrics
            ours = {"ADV_MASK_MT_METRICS": str(metrics), "ADV_MASK_MT_STAGE": str(len(stage.settings.stages))}
            environment = os.environ | ours | ({} if hardware.gpu else NO_GPUS)
            with closing(Progress(stage.args.max_update, metrics)) as progress:
                if status := _follow(stage.command, environment, log, progress):
                    return status
    return 0


def _stop_with_parent() -> None:
    """If we are killed outright, training should save and stop, not run on unseen."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)


def _follow(command: list[str], environment: dict[str, str], log: Path, progress: Progress) -> int:
    """Run the command in this Python, whatever PATH holds. Keep all its output in `log`."""
    last_lines: deque[str] = deque(maxlen=40)
    stop = StopRequest()
    with (
        log.open("ab", buffering=0) as file,
        subprocess.Popen(
            [sys.executable, "-u", "-m", "fairseq_cli.train", *command[1:]],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=environment,
            preexec_fn=_stop_with_parent,
        ) as process,
        stop.passed_on(lambda: [process.pid]),
    ):
        for raw in process.stdout or ():
            with suppress(OSError):  # on a full disk, let the trainer be the one to say so
                file.write(raw)
            last_lines.append(raw.decode(errors="replace"))
            progress.read(last_lines[-1])
        status = process.wait()

    if stop.signal or status in (0, 128 + signal.SIGINT, 128 + signal.SIGTERM):
        return 128 + stop.signal if stop.signal else status
    if status == 2 and (found := re.findall(r"(?m)^(?:\S+: )?error: (.*)", "".join(last_lines))):
        raise InputError(found[-1])
    for code in WRITE_ERRORS:  # from a writer that fairseq owns, such as TensorBoard's
        if f"OSError: [Errno {code}] " in "".join(last_lines):
            raise WriteError(code, os.strerror(code), str(log.parent))
    logger.error(f"{''.join(line[:500] for line in last_lines)}\nTraining failed (status {status}). The log is {log}")
    return status if status > 0 else 128 - status
