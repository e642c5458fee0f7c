"""Two corrections to fairseq's half-precision optimisers."""

from collections.abc import Callable
from typing import Any

import torch
from fairseq.optim import AMPOptimizer, FP16Optimizer

from adv_mask_mt.compat.patching import wrap


def _amp_step(_stock: Callable[..., None], optimizer: AMPOptimizer) -> None:
    """Stock fairseq unscales torch's optimiser and then steps its wrapper, which the scaler unscales a second time."""
    optimizer.scaler.step(optimizer.optimizer)
    optimizer.scaler.update()


def _load_either_layout(stock: Callable[..., None], optimizer: FP16Optimizer, saved: Any, *args: Any) -> None:
    """On a GPU `--fp16` optimises one flat parameter, and on a CPU each by itself. Convert the state between them."""
    group, states = saved["param_groups"][0], saved["state"]
    weights, count = optimizer.fp16_params, len(list(optimizer.params))
    if len(group["params"]) != count:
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


def install() -> None:
    wrap(AMPOptimizer, "step", _amp_step)
    wrap(FP16Optimizer, "load_state_dict", _load_either_layout)
