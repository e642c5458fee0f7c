"""Corrections to fairseq's half-precision optimisers. They keep fairseq's class names, which resuming compares."""

from collections.abc import Iterable
from typing import Any

import torch
from fairseq import optim
from torch import Tensor

_SCALER_COUNTERS = ("_iter", "_last_overflow_iter", "_last_rescale_iter", "_overflows_since_rescale")


class AMPOptimizer(optim.AMPOptimizer):
    def step(self) -> None:
        """fairseq unscales torch's optimiser and then steps its wrapper, which the scaler unscales a second time."""
        self.scaler.step(self.optimizer)
        self.scaler.update()


class FP16Optimizer(optim.FP16Optimizer):
    def state_dict(self) -> dict[str, Any]:
        """fairseq saves only the rounded weights, and not how long the loss scale has held."""
        counters = {name: getattr(self.scaler, name) for name in _SCALER_COUNTERS if self.scaler}
        return {**super().state_dict(), "master_weights": _flat(self._master_weights()), "scaler_counters": counters}

    def load_state_dict(self, saved: dict[str, Any], *args: Any) -> None:
        super().load_state_dict(self._in_own_layout(saved), *args)
        for name, count in saved.get("scaler_counters", {}).items():
            if self.scaler and name in _SCALER_COUNTERS:
                setattr(self.scaler, name, count)
        exact, rounded = saved.get("master_weights"), _flat(self.fp16_params)
        if exact is not None and exact.to(rounded).equal(rounded):  # it does not if a tool has averaged the checkpoint
            masters = self._master_weights()
            for master, part in zip(masters, exact.split([master.numel() for master in masters]), strict=True):
                master.copy_(part.view_as(master))

    def _master_weights(self) -> list[Tensor]:
        """The float32 weights, in the model's order: one flat tensor on a GPU, or one for each parameter."""
        masters = self.fp32_params
        return [weight.data for weight in (masters.values() if isinstance(masters, dict) else masters)]

    def _in_own_layout(self, saved: dict[str, Any]) -> dict[str, Any]:
        """On a GPU `--fp16` optimises one flat parameter, and on a CPU each by itself. Convert between the two."""
        group, states = saved["param_groups"][0], saved["state"]
        weights, count = self.fp16_params, len(list(self.params))
        if sum(len(each["params"]) for each in saved["param_groups"]) == count:
            return saved
        converted: dict[int, dict[str, Any]] = {index: {} for index in range(count)}
        for name, first in states.get(0, {}).items():
            if not (torch.is_tensor(first) and first.dim()):  # a counter, which all parameters share
                values = [first.clone() if torch.is_tensor(first) else first for _ in range(count)]
            elif count == 1:
                values = [torch.cat([states[index][name].flatten() for index in group["params"]])]
            else:
                parts = first.split([weight.numel() for weight in weights])
                values = [part.view(weight.shape).clone() for part, weight in zip(parts, weights, strict=True)]
            for state, value in zip(converted.values(), values, strict=True):
                state[name] = value
        return {**saved, "state": converted, "param_groups": [{**group, "params": list(converted)}]}


def _flat(tensors: Iterable[Tensor]) -> Tensor:
    return torch.cat([tensor.detach().flatten() for tensor in tensors])


def correct(optimizer: optim.FairseqOptimizer) -> None:
    if isinstance(optimizer, optim.FairseqBMUF):
        optimizer = optimizer._optimizer
    for corrected in (AMPOptimizer, FP16Optimizer):
        if type(optimizer) is corrected.__base__:
            optimizer.__class__ = corrected
