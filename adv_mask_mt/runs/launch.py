"""Running a recipe's stages, each as a process of its own."""

import ctypes
import logging
import os
import re
import shlex
import signal
import subprocess
import sys
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import closing, nullcontext, suppress
from pathlib import Path

from adv_mask_mt.errors import InputError
from adv_mask_mt.recipes import Recipe
from adv_mask_mt.recipes.flags import Flags, parse_flags
from adv_mask_mt.runs.choosing import choose_weights
from adv_mask_mt.runs.command import Hardware, worker_rank
from adv_mask_mt.runs.folder import SYNTHETIC_FILE, Run
from adv_mask_mt.runs.origin import find_data, recall, record_command
from adv_mask_mt.runs.progress import Progress
from adv_mask_mt.runs.stages import BackTranslation, Stage, plan
from adv_mask_mt.system.gpus import NO_GPUS
from adv_mask_mt.system.signals import STOP_SIGNALS, StopRequest
from adv_mask_mt.system.storage import WRITE_ERRORS, WriteError, lock_folder

logger = logging.getLogger(__name__)

_PR_SET_PDEATHSIG = 1  # from prctl.h
# `python -m`, without the working folder on the path: that may be a run from someone else. Python 3.10 has no -P.
_RUN_MODULE = (
    "import sys; sys.path = [each for each in sys.path if each]; import runpy; "
    "runpy.run_module(sys.argv.pop(1), run_name='__main__', alter_sys=True)"
)


def train(data: Path, recipe: Recipe, run: Run, further_flags: Sequence[str] = (), dry_run: bool = False) -> int:
    """Run each stage that is left, and print its command first. Return the exit status."""
    return _train(data, recipe, run, parse_flags(further_flags), dry_run)


def resume(run: Run, data: Path | None = None, further_flags: Sequence[str] = (), dry_run: bool = False) -> int:
    """`train` with the recipe, the flags and, unless `data` is given, the data that the run last had."""
    recipe, own = recall(run, parse_flags(further_flags))
    try:
        data = data or find_data(run)
    except InputError as error:
        command = f"adv-mask-mt train DATA --out {shlex.quote(str(run.folder))}"
        raise InputError(f"{error} If it has moved, name its folder: {command}") from error
    return _train(data, recipe, run, own | parse_flags(further_flags), dry_run)


def hardware_for(recipe_flags: Flags, own: Flags) -> Hardware:
    return Hardware.detect(own | ({"cpu": []} if "cpu" in recipe_flags else {}))


def _train(data: Path, recipe: Recipe, run: Run, own: Flags, dry_run: bool) -> int:
    run.check_folder()
    hardware = hardware_for(recipe.flags, own)
    stages = plan(data, recipe, run, own, hardware)
    if dry_run:
        print(*(shlex.join(stage.command) for stage in stages), sep="\n")
        return 0
    rank = worker_rank(own)
    for stage in () if rank else stages:
        stage.rehearse()

    with nullcontext() if rank else lock_folder(run.folder):
        if not rank:
            record_command(run, data, recipe, own)
        for place, stage in enumerate(stages):
            if recipe.stages and not rank:
                number = list(recipe.steps).index(stage.name) + 1
                logger.info(f"Stage {number} of {len(recipe.steps)}" + f": {stage.name}" * bool(stage.name))
            print(shlex.join(stage.command), flush=True)
            if isinstance(stage, BackTranslation):
                status = _back_translate(stage, hardware, rank)
            else:
                later = [recipe.seconds.get(each.name) for each in stages[place + 1 :]]
                later_seconds = None if None in later else sum(filter(None, later))
                stage.run.folder.mkdir(parents=True, exist_ok=True)
                if not rank:
                    stage.run.begin(stage.data, stage.settings)
                pace = getattr(stage.args, "update_seconds", 0.0)
                with closing(Progress(stage.args.max_update, _metrics(stage, rank), later_seconds, pace)) as progress:
                    status = run_stage(stage, hardware, rank, progress.read)
            if status:
                return status
        if recipe.chooses and not rank:
            choose_weights(run, data, cpu=not hardware.gpu)
        elif not rank:
            (run.folder / "choice.json").unlink(missing_ok=True)
    return 0


def run_stage(stage: Stage, hardware: Hardware, rank: int, show: Callable[[str], object]) -> int:
    """Run `fairseq-train`, and pass each line of its output to `show`."""
    log = stage.run.log.with_suffix(f".{rank}.log") if rank else stage.run.log
    return _follow(["fairseq_cli.train", *stage.command[1:]], {} if hardware.gpu else NO_GPUS, log, show)


def wait_for(path: Path) -> None:
    """Wait until the first worker has written `path`. If that one fails, the launcher ends the others."""
    while not path.exists():
        time.sleep(0.2)


def _metrics(stage: Stage, rank: int) -> Path:
    return Path(os.devnull) if rank else stage.run.metrics


def _back_translate(stage: BackTranslation, hardware: Hardware, rank: int) -> int:
    if rank:
        wait_for(stage.folder / SYNTHETIC_FILE)
        return 0
    stage.folder.mkdir(parents=True, exist_ok=True)
    command, environment = ["adv_mask_mt", *stage.command[1:]], {} if hardware.gpu else NO_GPUS
    return _follow(command, environment, stage.folder / "back-translate.log", sys.stderr.write)


def _stop_with_parent() -> None:
    """If we are killed outright, training should save and stop, not run on unseen."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)


def _follow(command: list[str], environment: dict[str, str], log: Path, show: Callable[[str], object]) -> int:
    """Run a module and its arguments in this Python, whatever PATH holds. Keep all its output in `log`."""
    last_lines: deque[str] = deque(maxlen=40)
    stop = StopRequest()
    with (
        log.open("ab", buffering=0) as file,
        subprocess.Popen(
            [sys.executable, "-u", "-c", _RUN_MODULE, *command],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=os.environ | environment | {"PYTHONSAFEPATH": "1"},
            preexec_fn=_stop_with_parent,
        ) as process,
        stop.passed_on(lambda: [process.pid]),
    ):
        for raw in process.stdout or ():
            with suppress(OSError):  # on a full disk, let the trainer be the one to say so
                file.write(raw)
            last_lines.append(raw.decode(errors="replace"))
            show(last_lines[-1])
        status = process.wait()

    if stop.signal or status == 0 or status - 128 in STOP_SIGNALS:
        return 128 + stop.signal if stop.signal else status
    if status == 2 and (found := re.findall(r"(?m)^(?:\S+: |adv-mask-mt \S+: )?error: (.*)", "".join(last_lines))):
        raise InputError(found[-1])
    for code in WRITE_ERRORS:  # from a writer that fairseq owns, such as TensorBoard's
        if f"OSError: [Errno {code}] " in "".join(last_lines):
            raise WriteError(code, os.strerror(code), str(log.parent))
    logger.error(f"{''.join(line[:500] for line in last_lines)}\nTraining failed (status {status}). The log is {log}")
    return status if status > 0 else 128 - status
