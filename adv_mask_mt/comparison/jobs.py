"""Running trials side by side, each in a fresh process with its own cores or GPU."""

from __future__ import annotations

import multiprocessing
import os
import signal
import sys
from collections import deque
from collections.abc import Generator, Sequence
from contextlib import closing, suppress
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from typing import TYPE_CHECKING, Any

from adv_mask_mt.errors import InputError
from adv_mask_mt.system.hardware import NO_GPUS, count_cores
from adv_mask_mt.system.signals import StopRequest, exit_status, interruptible
from adv_mask_mt.system.storage import writing
from adv_mask_mt.system.workers import follow_parent

if TYPE_CHECKING:
    from adv_mask_mt.comparison.trial import Trial

Slot = dict[str, str]  # the environment that confines a job to its share of the machine


def make_slots(gpus: int, jobs: int | None = None, threads: int = 1) -> list[Slot]:
    """Return `jobs` slots. The default is one for each GPU or, with no GPU, one for every `threads` cores."""
    limits = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS"), str(threads))
    if not gpus:
        return [limits | NO_GPUS for _ in range(jobs or max(1, count_cores() // threads))]
    visible = os.getenv("CUDA_VISIBLE_DEVICES")
    names = visible.split(",") if visible else [str(number) for number in range(gpus)]
    return [limits | {"CUDA_VISIBLE_DEVICES": names[number % gpus].strip()} for number in range(jobs or gpus)]


def run_jobs(
    jobs: Sequence[Trial], slots: Sequence[Slot], stop: StopRequest
) -> Generator[tuple[Trial, Exception | None], None, None]:
    """Yield each job as it ends, with the reason if it failed: an InputError, if that was its input or a write.

    Stop signals are noted in `stop` and passed on. No more jobs start, and the running ones are waited for.
    """
    context = multiprocessing.get_context("spawn")
    waiting, free = deque(jobs), deque(slots)
    running: dict[Any, tuple[Trial, Slot, BaseProcess]] = {}  # by the pipe, which is ready when its job ends
    with stop.listening(lambda: [process.pid for _, _, process in running.values() if process.pid]):
        try:
            while running or (waiting and not stop.signal):
                while waiting and free and not stop.signal:
                    job, slot = waiting.popleft(), free.popleft()
                    job.announce()
                    pipe, child_end = context.Pipe(duplex=False)
                    with closing(child_end):
                        process: BaseProcess = context.Process(target=_work, args=(job, slot, child_end))
                        process.start()
                    running[pipe] = job, slot, process
                    if stop.signal:  # it came too early to be passed on to this one
                        process.terminate()
                for ready in wait(list(running)) if running else ():
                    job, slot, process = running[ready]
                    failure = _failure(ready, process, job)
                    del running[ready]
                    free.append(slot)
                    yield job, failure
        finally:
            for _, _, process in running.values():
                process.terminate()
            for _, _, process in running.values():
                process.join()


def _failure(pipe: Any, process: BaseProcess, job: Trial) -> Exception | None:
    message = None
    with closing(pipe), suppress(EOFError):
        message = pipe.recv()
    process.join()
    if message is not None:
        return InputError(message)
    return RuntimeError(f"exit status {process.exitcode}; see {job.log}") if process.exitcode else None


def _work(job: Trial, slot: Slot, pipe: Connection) -> None:
    """Run a job in the child process. The slot's environment must be set before torch is imported."""
    follow_parent(lambda: os.kill(os.getpid(), signal.SIGTERM))
    os.environ.update(slot)
    try:
        job.log.parent.mkdir(parents=True, exist_ok=True)
        with job.log.open("ab") as file:
            for stream in (sys.stdout, sys.stderr):
                os.dup2(file.fileno(), stream.fileno())
        with interruptible(), writing(job.log):
            sys.exit(job.execute())
    except KeyboardInterrupt as interrupt:
        sys.exit(exit_status(interrupt))
    except (InputError, OSError) as error:
        pipe.send(str(error))
        sys.exit(2)
