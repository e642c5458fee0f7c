"""Corrections to fairseq's half-precision optimisers. They keep fairseq's class names, which resuming compares."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

import torch
from fairseq import optim
from torch import Tensor

from adv_mask_mt.compat.patching import replacing

_SCALER_COUNTERS = ("_iter", "_last_overflow_iter", "_last_rescale_iter", "_overflows_since_rescale")


class AMPOptimizer(optim.AMPOptimizer):
    def step(self) -> None:
        """fairseq unscales torch's optimiser and then steps its wrapper, which the scaler unscales a second time."""
        self.scaler.step(self.optimizer)
        self.scaler.update()


class FP16Optimizer(optim.FP16Optimizer):
    """It also copies between the two precisions in one launch, where fairseq makes one for each parameter."""

    _needs_sync: bool

    def _sync_fp16_grads_to_fp32(self) -> None:
        if self._needs_sync:
            gradients = [torch.zeros_like(each) if each.grad is None else each.grad for each in self.fp16_params]
            torch._foreach_copy_(self._masters[1], gradients)
            self._needs_sync = False

    @torch.no_grad()
    def _sync_fp32_params_to_fp16(self) -> None:
        torch._foreach_copy_(self.fp16_params, self._masters[0])

    def zero_grad(self) -> None:
        torch._foreach_zero_(self._masters[1])
        with replacing(self, fp32_params=[]):
            super().zero_grad()

    @cached_property
    def _masters(self) -> list[list[Tensor]]:
        """The float32 weights, and their gradients, shaped like the model's. Each kind may lie in one flat tensor."""
        masters = list(self.fp32_params.values() if self.has_flat_params else self.fp32_params)
        kinds = [each.data for each in masters], [each.grad for each in masters]
        return [_shaped(kind[0], self.fp16_params) if len(kind) == 1 else kind for kind in kinds]

    def state_dict(self) -> dict[str, Any]:
        """fairseq saves only the rounded weights, and not how long the loss scale has held."""
        counters = {name: getattr(self.scaler, name) for name in _SCALER_COUNTERS if self.scaler}
        return {**super().state_dict(), "master_weights": _flat(self._masters[0]), "scaler_counters": counters}

    def load_state_dict(self, saved: dict[str, Any], *args: Any) -> None:
        super().load_state_dict(self._in_own_layout(saved), *args)
        for name, count in saved.get("scaler_counters", {}).items():
            if self.scaler and name in _SCALER_COUNTERS:
                setattr(self.scaler, name, count)
        exact, rounded = saved.get("master_weights"), _flat(self.fp16_params)
        if exact is not None and exact.to(rounded).equal(rounded):  # it does not if a tool has averaged the checkpoint
            torch._foreach_copy_(self._masters[0], _shaped(exact.to(rounded.device), self.fp16_params))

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
                unused = (first.new_zeros(each.numel()) for each in weights)  # as a decoder is in pre-training
                parts = (
                    states.get(index, {}).get(name, zeros) for index, zeros in zip(group["params"], unused, strict=True)
                )
                values = [_flat(parts)]
            else:
                values = [part.clone() for part in _shaped(first, weights)]
            for state, value in zip(converted.values(), values, strict=True):
                state[name] = value
        return {**saved, "state": converted, "param_groups": [{**group, "params": list(converted)}]}


def _flat(tensors: Iterable[Tensor]) -> Tensor:
    return torch.cat([tensor.detach().flatten() for tensor in tensors])


def _shaped(flat: Tensor, like: list[Tensor]) -> list[Tensor]:
    """The inverse of `_flat`, as views."""
    return [part.view_as(each) for part, each in zip(flat.split([each.numel() for each in like]), like, strict=True)]


def correct(optimizer: optim.FairseqOptimizer) -> None:
    if isinstance(optimizer, optim.FairseqBMUF):
        optimizer = optimizer._optimizer
    for corrected in (AMPOptimizer, FP16Optimizer):
        if type(optimizer) is corrected.__base__:
            optimizer.__class__ = corrected
