"""fairseq's Adam makes seven passes over each tensor, from a Python loop. torch's fused kernel makes one."""

import math
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import torch
from fairseq.optim import FairseqOptimizer
from fairseq.optim.adam import Adam
from torch import Tensor
from torch.optim.adamw import adamw


class FusedAdam(Adam):
    """The same update and the same saved state as its parent."""

    @torch.no_grad()
    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        plain = all(p.dtype == torch.float32 for group in self.param_groups for p in group["params"])
        if closure or not plain or any(group.get("amsgrad") for group in self.param_groups):
            return super().step(closure)  # --memory-efficient-fp16 mixes precisions, which the kernel cannot
        for group in self.param_groups:
            self.step_group(group)
        return None

    def step_group(self, group: dict[str, Any]) -> None:
        by_step: dict[int, list[Tensor]] = defaultdict(list)
        for parameter in group["params"]:
            if parameter.grad is not None:
                state = self.state[parameter]
                if not state:
                    state.update(step=0, exp_avg=torch.zeros_like(parameter), exp_avg_sq=torch.zeros_like(parameter))
                state["step"] += 1
                by_step[int(state["step"])].append(parameter)
        for step, parameters in by_step.items():
            self._update(parameters, step, group)

    def _update(self, parameters: list[Any], step: int, group: dict[str, Any]) -> None:
        beta1, beta2 = group["betas"]
        adamw(
            parameters,
            [parameter.grad.contiguous() for parameter in parameters],
            [self.state[parameter]["exp_avg"] for parameter in parameters],
            [self.state[parameter]["exp_avg_sq"] for parameter in parameters],
            [],
            list(torch.full((len(parameters),), step - 1.0, device=parameters[0].device)),  # the kernel adds the 1
            fused=True,
            amsgrad=False,
            maximize=False,
            beta1=beta1,
            beta2=beta2,
            lr=group["lr"],
            weight_decay=group["weight_decay"],
            eps=group["eps"] / math.sqrt(1 - beta2**step),  # fairseq adds it before the bias correction, torch after
        )


def speed_up_optimizer(optimizer: FairseqOptimizer) -> None:
    if type(optimizer.optimizer) is Adam:
        optimizer.optimizer.__class__ = FusedAdam
