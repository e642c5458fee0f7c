"""`--optimizer relative_adafactor`: Adafactor (Shazeer and Stern 2018), with steps in proportion to each tensor's size.

So one `--lr` suits every family of pretrained models, and T5's matrices, whose sizes differ tenfold. The state is two
vectors for a matrix, where Adam keeps two copies. fairseq's own `--scale-parameter` multiplies the rate of each tensor
into that of the next, and torch's Adafactor caps the rate by a schedule of its own.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import torch
from fairseq.dataclass import FairseqDataclass
from fairseq.optim import FairseqOptimizer, register_optimizer
from fairseq.trainer import Trainer
from omegaconf import II
from torch import Tensor

from adv_mask_mt.training.safeguards.trainer import TrainerHooks

DECAY, TINY, LEAST_SIZE = -0.8, 1e-30, 1e-3  # the paper's


def _rms(tensor: Tensor) -> Tensor:
    return tensor.norm() / tensor.numel() ** 0.5


class RelativeAdafactor(torch.optim.Optimizer):
    supports_flat_params = supports_memory_efficient_fp16 = False

    @torch.no_grad()
    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        for group in self.param_groups:
            for weight in group["params"]:
                if weight.grad is not None:
                    update = self._normalised(weight.grad, self.state[weight])
                    size = _rms(weight).clamp_min(LEAST_SIZE) / _rms(update).clamp_min(1)
                    weight.addcmul_(update, size, value=-group["lr"])

    @staticmethod
    def _normalised(gradient: Tensor, state: dict[str, Any]) -> Tensor:
        """The gradient over the root of its mean square. For a matrix, that is estimated from its rows and columns."""
        state["step"] = state.get("step", 0) + 1

        def running(name: str, squares: Tensor) -> Tensor:
            return state.setdefault(name, torch.zeros_like(squares)).lerp_(squares + TINY, state["step"] ** DECAY)

        squares = gradient.square()
        if gradient.dim() < 2:
            return gradient * running("all", squares).rsqrt()
        rows, columns = running("rows", squares.mean(-1, True)), running("columns", squares.mean(-2, True))
        return torch.mul(gradient, (rows / rows.mean()).rsqrt(), out=squares).mul_(columns.rsqrt())


@dataclass
class RelativeAdafactorConfig(FairseqDataclass):
    lr: list[float] = II("optimization.lr")  # noqa: RUF009


@register_optimizer("relative_adafactor", dataclass=RelativeAdafactorConfig)
class FairseqRelativeAdafactor(FairseqOptimizer, TrainerHooks):
    @classmethod
    def before_optimizer(cls, trainer: Trainer) -> None:
        trainer.cfg.common.fp16_no_flatten_grads = True  # it needs the shapes

    def __init__(self, cfg: RelativeAdafactorConfig, params: Iterable[Tensor]) -> None:
        super().__init__(cfg)
        self._optimizer = RelativeAdafactor(params, self.optimizer_config)

    @property
    def optimizer_config(self) -> dict[str, float]:
        return {"lr": self.cfg.lr[0]}
