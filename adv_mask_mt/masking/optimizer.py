"""The optimiser of a learner, which lives outside the main model's optimiser, DDP wrapper and half precision."""

from collections.abc import Iterable
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor, nn

MAX_GRAD_NORM = 1.0


def sum_over_workers(tensors: list[Tensor]) -> None:
    """Replace each tensor by its sum over all workers, in one exchange."""
    if dist.is_available() and dist.is_initialized() and dist.get_world_size() > 1:
        flat = torch.cat([tensor.flatten() for tensor in tensors])
        dist.all_reduce(flat)
        for tensor, total in zip(tensors, flat.split([tensor.numel() for tensor in tensors]), strict=True):
            tensor.copy_(total.view_as(tensor))


class GuardedAdam:
    """Adam with clipping, whose step leaves the weights and its own state untouched if the gradient is not finite."""

    def __init__(self, parameters: Iterable[nn.Parameter], lr: float) -> None:
        self.parameters = list(parameters)
        self.adam = torch.optim.Adam(self.parameters, lr=lr, betas=(0.9, 0.98), fused=True)
        for parameter in self.parameters:
            parameter.grad = torch.zeros_like(parameter)

    def gradients(self) -> list[Tensor]:
        """The pending gradients, which are zeros on a worker that had no batch. They are always the same tensors."""
        return [parameter.grad for parameter in self.parameters if parameter.grad is not None]

    def step(self, divisor: Tensor, skip: Tensor) -> Tensor:
        """Step on the gradients over `divisor`, unless `skip`. Return whether it stepped. All three are scalars."""
        norm = nn.utils.get_total_norm(self.gradients()) / divisor
        skip = skip | ~norm.isfinite()
        # The fused kernel reads these two attributes on the device, as it does for torch's GradScaler.
        vars(self.adam).update(grad_scale=divisor * (norm / MAX_GRAD_NORM).clamp_min(1.0), found_inf=skip.float())
        self.adam.step()
        return ~skip

    def zero_grad(self) -> None:
        self.adam.zero_grad(set_to_none=False)

    def set_lr(self, lr: float) -> None:
        self.adam.param_groups[0]["lr"] = lr

    def reset(self) -> None:
        self.adam.state.clear()

    def state_dict(self) -> dict[str, Any]:
        return self.adam.state_dict()["state"]

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Take the moments, on the parameters' device. The settings stay the ones given now."""
        self.adam.load_state_dict({**self.adam.state_dict(), "state": state})
