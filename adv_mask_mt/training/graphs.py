"""Replaying the forward and backward passes as CUDA graphs.

At the sizes that we train, a GPU spends most of a step waiting for Python to launch kernels. A graph launches them all
at once, but serves one shape, so batches are padded to a few shapes. A shape's first batches run as they are, and
give the same result as a replay would. So it does not matter when a run is resumed.
"""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

import torch
import torch.nn.functional as F
from fairseq.data import Dictionary
from fairseq.optim import FairseqOptimizer
from torch import Tensor, nn

from adv_mask_mt.system.randomness import SideStream
from adv_mask_mt.training.batches import Sample

SIZE_BITS = 3  # sizes are rounded up to so many binary digits: 8, 10, 12, 14, 16, 20 and so on
PLAIN_RUNS = 2  # of a shape before it is recorded. The first also makes what the model builds lazily

Sums = dict[str, Tensor]
Forward = Callable[[Sample], tuple[Tensor, Sums]]  # gives the loss, and the sums to log


def rounded_up(size: int) -> int:
    step = 1 << max(0, size.bit_length() - SIZE_BITS)
    return -(-size // step) * step


def padded(sample: Sample, dictionary: Dictionary) -> Tensor:
    """The source, the decoder's input and the target: (3, rows, length). An added row is `</s>`, with no target."""
    parts = sample["net_input"]["src_tokens"], sample["net_input"]["prev_output_tokens"], sample["target"]
    real, length = len(parts[0]), rounded_up(max(part.size(1) for part in parts))
    added = rounded_up(real) - real
    tokens = torch.stack([F.pad(part, (0, length - part.size(1), 0, added), value=dictionary.pad()) for part in parts])
    tokens[:2, real:, 0] = dictionary.eos()
    return tokens


class _Outcome(NamedTuple):
    names: list[str]
    sums: Tensor  # one for each name
    used: list[tuple[nn.Parameter, Tensor]]  # the parameters that got a gradient, and where it was added


@dataclass(frozen=True)
class _Recording:
    graph: torch.cuda.CUDAGraph
    tokens: Tensor  # its input
    outcome: _Outcome
    caches: list[Tensor]  # that it reads, and that the model would free when it replaces them with longer ones


class Graphs:
    """Stands in for the criterion's call and `optimizer.backward`, on one worker."""

    def __init__(self, modules: Sequence[nn.Module], dictionary: Dictionary, masks: SideStream) -> None:
        self._modules, self._dictionary, self._masks = nn.ModuleList(modules), dictionary, masks
        self._parameters = [each for each in self._modules.parameters() if each.requires_grad]
        self._gradients = [torch.zeros_like(each) for each in self._parameters]
        self._scale = self._parameters[0].new_ones((), dtype=torch.float32)  # of the loss, in half precision
        self._stream = torch.cuda.Stream() if self._scale.is_cuda else None
        self._runs: Counter[Hashable] = Counter()
        self.recordings: dict[Hashable, _Recording] = {}
        self.warming_up = False  # true if the last batch was among the first of its shape, which are slow

    def step(self, forward: Forward, kind: Hashable, sample: Sample, optimizer: FairseqOptimizer) -> Sums:
        """Add the batch's gradients to the parameters'. Calls of one `kind` must do the same work."""
        if all(parameter.grad is None for parameter in self._parameters):
            torch._foreach_zero_(self._gradients)
        one = torch.ones_like(self._scale, requires_grad=True)
        optimizer.backward(one)  # which gives the scale, and tells the optimiser that there are new gradients
        self._scale.copy_(one.grad)  # type: ignore[arg-type]

        tokens = padded(sample, self._dictionary)
        self._runs[key := (kind, tokens.shape)] += 1
        self.warming_up = self._runs[key] <= PLAIN_RUNS + 1
        if key not in self.recordings and self._runs[key] > PLAIN_RUNS and self._has_room():
            self.recordings[key] = self._record(forward, tokens)
        if recording := self.recordings.get(key):
            self._masks.generator(tokens.device)  # seeds it for this update
            recording.tokens.copy_(tokens)
            recording.graph.replay()
            outcome = recording.outcome
        else:
            with self._on_own_stream():
                outcome = self._run(forward, tokens)
        for parameter, gradient in outcome.used:
            parameter.grad = gradient
        return dict(zip(outcome.names, outcome.sums.clone(), strict=True))

    def _run(self, forward: Forward, tokens: Tensor) -> _Outcome:
        source, previous, target = tokens
        lengths = (source != self._dictionary.pad()).sum(dim=1)
        inputs = {"src_tokens": source, "src_lengths": lengths, "prev_output_tokens": previous}
        loss, sums = forward({"net_input": inputs, "target": target, "ntokens": target.numel()})
        found = torch.autograd.grad(loss * self._scale, self._parameters, allow_unused=True)
        used = [index for index, gradient in enumerate(found) if gradient is not None]
        torch._foreach_add_([self._gradients[index] for index in used], [found[index].contiguous() for index in used])
        stacked = torch.stack([each.detach().float() for each in sums.values()])
        return _Outcome(list(sums), stacked, [(self._parameters[index], self._gradients[index]) for index in used])

    def _record(self, forward: Forward, tokens: Tensor) -> _Recording:
        """All graphs work in the same memory, since each one's results are copied before the next runs."""
        graph, first = torch.cuda.CUDAGraph(), next(iter(self.recordings.values()), None)
        graph.register_generator_state(self._masks.generator(tokens.device))
        with self._on_own_stream():
            graph.capture_begin(first.graph.pool() if first else None, capture_error_mode="thread_local")
            try:
                outcome = self._run(forward, tokens)
            finally:
                graph.capture_end()
        caches = [each for module in self._modules.modules() for each in vars(module).values() if torch.is_tensor(each)]
        return _Recording(graph, tokens, outcome, caches)

    def _has_room(self) -> bool:
        """Graphs keep their memory, so a new shape and validation need as much again. Large batches need no graph."""
        return bool(self._stream) and torch.cuda.mem_get_info()[0] > 2 * torch.cuda.memory_reserved()

    @contextmanager
    def _on_own_stream(self) -> Iterator[None]:
        """The default stream cannot be recorded, and plain runs must prepare the one that is."""
        if not self._stream:
            yield
            return
        self._stream.wait_stream(torch.cuda.current_stream())
        try:
            with torch.cuda.stream(self._stream):
                yield
        finally:
            torch.cuda.current_stream().wait_stream(self._stream)
