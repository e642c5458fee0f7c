"""Computing half of an update's batches in a second process, on a CPU.

A small model's operations are too short to share among threads, so two processes with half of the threads each are
faster than one with all. fairseq's own workers lose that gain again: they exchange gradients through a socket, and
each repeats the optimiser's step. Here the weights and the gradients pass through shared memory.
"""

import gc
import logging
import mmap
import multiprocessing
import os
import pickle
import signal
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from multiprocessing.util import Finalize

import numpy as np
import torch
from torch import Tensor, nn

from adv_mask_mt.system.signals import STOP_SIGNALS
from adv_mask_mt.system.workers import follow_parent
from adv_mask_mt.training.batches import Sample
from adv_mask_mt.training.criterion import Log

logger = logging.getLogger(__name__)

MOST_WEIGHTS = 20_000_000  # a larger model's threads share its work well, and a second batch would cost gigabytes

Step = Callable[[Sample, int, int], Log]  # given a batch, the update and the plan's lead, it only adds gradients


def _shared_like(tensors: Sequence[Tensor]) -> list[Tensor]:
    """Tensors that a fork shares. torch's own would be in /dev/shm, which is small in a container."""
    sizes = [each.numel() for each in tensors]
    flat = torch.frombuffer(mmap.mmap(-1, 4 * sum(sizes)), dtype=torch.float32)
    return [part.view_as(each) for part, each in zip(flat.split(sizes), tensors, strict=True)]


def _end(process: BaseProcess) -> None:
    process.kill()
    process.join()


class Halves:
    """Call `begin` with an update's batches, and then `take` before each."""

    def __init__(self, modules: nn.Module, step: Step) -> None:
        self._modules, self._step, self._threads = modules, step, torch.get_num_threads()
        self._parameters = [each for each in modules.parameters() if each.requires_grad]
        self._pipe: Connection | None = None
        self._end_process: Callable[[], object] = lambda: None
        self._own = 0  # batches of this process's half that are left
        self._waiting = False  # for the other half
        self._logs: list[Log] = []
        self._failed = False

    @staticmethod
    def suit(modules: nn.Module) -> bool:
        """Whether a second process can train these modules, to any gain. A fork is safe on Linux with no CUDA."""
        if sys.platform != "linux" or torch.cuda.is_available() or multiprocessing.current_process().daemon:
            return False
        weights = [*modules.parameters()]
        is_small = sum(each.numel() for each in weights) <= MOST_WEIGHTS
        return is_small and all(each.dtype == torch.float32 for each in weights) and torch.get_num_threads() > 1

    def begin(self, samples: Sequence[Sample], update: int, lead: int, seed: int) -> None:
        """Send off the later half. It draws its random numbers from `seed` and `update` alone."""
        if self._waiting:  # the last update was given up
            self.close()
        self._own, self._logs = (len(samples) + 1) // 2, []
        if len(samples) < 2 or self._failed:
            return
        pipe = self._pipe = self._pipe or self._start()
        torch._foreach_copy_(self._weights, [each.data for each in self._parameters])
        with suppress(OSError):  # `_collect` will find that the process is gone
            pipe.send_bytes(pickle.dumps((samples[self._own :], update, lead, seed)))
        self._waiting = True
        torch.set_num_threads((self._threads + 1) // 2)

    def take(self) -> Log | None:
        """The next batch's log, with its gradients added to the parameters'. None if this process must compute it."""
        self._own -= 1
        if self._own < 0 and self._waiting:
            self._collect()
        return self._logs.pop(0) if self._logs else None

    def close(self) -> None:
        self._end_process()
        self._pipe, self._waiting = None, False
        torch.set_num_threads(self._threads)

    def _collect(self) -> None:
        assert self._pipe
        try:
            self._logs, used = pickle.loads(self._pipe.recv_bytes())
        except (EOFError, OSError):  # it was killed, or met an error that this process will now meet too
            logger.warning("the second process of training has ended, so the first goes on alone")
            self._failed = True
            return self.close()
        self._waiting = False
        torch.set_num_threads(self._threads)
        for index in used:
            parameter, gradient = self._parameters[index], self._gradients[index]
            parameter.grad = gradient.clone() if parameter.grad is None else parameter.grad.add_(gradient)

    def _start(self) -> Connection:
        self._weights, self._gradients = _shared_like(self._parameters), _shared_like(self._parameters)
        own, other = multiprocessing.Pipe()
        process = multiprocessing.get_context("fork").Process(target=self._work, args=(other,), daemon=True)
        with other:
            process.start()
        self._end_process = Finalize(self, _end, [process], exitpriority=0)  # at exit too, as it ignores SIGTERM
        return own

    def _work(self, pipe: Connection) -> None:
        gc.freeze()  # so that the parent's objects stay shared
        for number in STOP_SIGNALS:  # the parent finishes its update before it stops
            signal.signal(number, signal.SIG_IGN)
        follow_parent(lambda: os._exit(1))
        for parameter, weight in zip(self._parameters, self._weights, strict=True):
            parameter.data = weight
        self._modules.train()
        thread = threading.Thread(target=self._serve, args=(pipe,))  # the forking thread's OpenMP team is gone
        thread.start()
        thread.join()

    def _serve(self, pipe: Connection) -> None:
        torch.set_num_threads(self._threads // 2)
        with suppress(Exception):
            while True:
                samples, update, lead, seed = pickle.loads(pipe.recv_bytes())
                torch.manual_seed(int(np.random.SeedSequence([seed, update, 1]).generate_state(1, np.uint64)[0]))
                self._modules.zero_grad()
                logs = [self._step(sample, update, lead) for sample in samples]
                found = {index: each.grad for index, each in enumerate(self._parameters) if each.grad is not None}
                torch._foreach_copy_([self._gradients[index] for index in found], [*found.values()])
                pipe.send_bytes(pickle.dumps((logs, [*found])))
