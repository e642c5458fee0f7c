"""Corrections to fairseq's half-precision optimisers."""

from collections.abc import Callable, Iterable
from typing import Any

import torch
from fairseq.optim import AMPOptimizer, FP16Optimizer
from torch import Tensor

from adv_mask_mt.compat.patching import wrap

_SCALER_COUNTERS = ("_iter", "_last_overflow_iter", "_last_rescale_iter", "_overflows_since_rescale")


def _amp_step(_stock: Callable[..., None], optimizer: AMPOptimizer) -> None:
    """Stock fairseq unscales torch's optimiser and then steps its wrapper, which the scaler unscales a second time."""
    optimizer.scaler.step(optimizer.optimizer)
    optimizer.scaler.update()


def _load_either_layout(stock: Callable[..., None], optimizer: FP16Optimizer, saved: Any, *args: Any) -> None:
    """On a GPU `--fp16` optimises one flat parameter, and on a CPU each by itself. Convert the state between them."""
    group, states = saved["param_groups"][0], saved["state"]
    weights, count = optimizer.fp16_params, len(list(optimizer.params))
    if sum(len(each["params"]) for each in saved["param_groups"]) != count:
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
        saved = {**saved, "state": converted, "param_groups": [{**group, "params": list(converted)}]}
    stock(optimizer, saved, *args)


def _master_weights(optimizer: FP16Optimizer) -> list[Tensor]:
    """The float32 weights, in the model's order: one flat tensor on a GPU, or one for each parameter."""
    masters = optimizer.fp32_params
    return [weight.data for weight in (masters.values() if isinstance(masters, dict) else masters)]


def _flat(tensors: Iterable[Tensor]) -> Tensor:
    return torch.cat([tensor.detach().flatten() for tensor in tensors])


def _save_exactly(stock: Callable[..., dict[str, Any]], optimizer: FP16Optimizer) -> dict[str, Any]:
    """Stock fairseq saves only the rounded weights, and not how long the loss scale has held."""
    counters = {name: getattr(optimizer.scaler, name) for name in _SCALER_COUNTERS if optimizer.scaler}
    return {**stock(optimizer), "master_weights": _flat(_master_weights(optimizer)), "scaler_counters": counters}


def _load_exactly(stock: Callable[..., None], optimizer: FP16Optimizer, saved: Any, *args: Any) -> None:
    _load_either_layout(stock, optimizer, saved, *args)
    if optimizer.scaler:
        vars(optimizer.scaler).update(saved.get("scaler_counters", {}))
    exact, rounded = saved.get("master_weights"), _flat(optimizer.fp16_params)
    if exact is not None and exact.to(rounded).equal(rounded):  # it does not if a tool has averaged the checkpoint
        masters = _master_weights(optimizer)
        for master, part in zip(masters, exact.split([master.numel() for master in masters]), strict=True):
            master.copy_(part.view_as(master))


def install() -> None:
    wrap(AMPOptimizer, "step", _amp_step)
    wrap(FP16Optimizer, "state_dict", _save_exactly)
    wrap(FP16Optimizer, "load_state_dict", _load_exactly)
