"""Running a stage's command as a process of its own."""

import ctypes
import logging
import os
import re
import signal
import subprocess
import sys
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from adv_mask_mt.errors import InputError
from adv_mask_mt.runs.command import Hardware
from adv_mask_mt.system.hardware import NO_GPUS, return_freed_memory
from adv_mask_mt.system.signals import STOP_SIGNALS, StopRequest
from adv_mask_mt.system.storage import WRITE_ERRORS, WriteError

logger = logging.getLogger(__name__)

_MODULES = {"fairseq-train": "fairseq_cli.train", "adv-mask-mt": "adv_mask_mt"}
_PR_SET_PDEATHSIG = 1  # from prctl.h
# `python -m`, without the working folder on the path: that may be a run from someone else. Python 3.10 has no -P.
_RUN_MODULE = (
    "import sys; sys.path = [each for each in sys.path if each]; import runpy; "
    "runpy.run_module(sys.argv.pop(1), run_name='__main__', alter_sys=True)"
)


def wait_until(is_done: Callable[[], bool]) -> None:
    """Wait for the first worker. If that one fails, the launcher ends the others."""
    while not is_done():
        time.sleep(0.2)


def _stop_with_parent() -> None:
    """If we are killed outright, training should save and stop, not run on unseen."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)


def run_command(command: list[str], hardware: Hardware, log: Path, show: Callable[[str], object]) -> int:
    """Run it in this Python, whatever PATH holds. Each line of its output goes to `log`, and to `show`."""
    log = log.with_suffix(f".{hardware.rank}.log") if hardware.rank else log
    log.parent.mkdir(parents=True, exist_ok=True)
    return_freed_memory()
    last_lines: deque[str] = deque(maxlen=40)
    stop = StopRequest()
    with (
        log.open("ab", buffering=0) as file,
        subprocess.Popen(
            [sys.executable, "-u", "-c", _RUN_MODULE, _MODULES[command[0]], *command[1:]],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=os.environ | ({} if hardware.gpu else NO_GPUS) | {"PYTHONSAFEPATH": "1"},
            preexec_fn=_stop_with_parent,
        ) as process,
        stop.listening(lambda: [process.pid]),
    ):
        for raw in process.stdout or ():
            with suppress(OSError):  # on a full disk, let the trainer be the one to say so
                file.write(raw)
            last_lines.append(raw.decode(errors="replace"))
            with suppress(OSError):  # the terminal has gone, and training goes on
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
