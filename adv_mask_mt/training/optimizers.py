"""A faster Adam, and `--optimizer muon`: orthogonalised momentum for the hidden matrices, and Adam for the rest.

Muon is by Jordan et al. (2024). Its update is scaled to the size of Adam's, as in Liu et al. (2025), so one `--lr` and
one schedule serve both. torch's own Muon takes one matrix at a time, and in bfloat16, which most CPUs only emulate.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import torch
from fairseq.optim import FairseqOptimizer, register_optimizer
from fairseq.optim.adam import Adam, FairseqAdam, FairseqAdamConfig
from fairseq.trainer import Trainer
from torch import Tensor, nn
from torch.optim.adamw import adamw

from adv_mask_mt.errors import InputError
from adv_mask_mt.training.safeguards.trainer import TrainerHooks

HIDDEN = "hidden matrices"
_QUINTIC, _ITERATIONS = (3.4445, -4.7750, 2.0315), 5  # Jordan's Newton-Schulz iteration
_ADAM_RMS = 0.2  # of a typical update of Adam, at a learning rate of 1


class FusedAdam(Adam):
    """The update and the saved state of fairseq's Adam, in one pass over each tensor where that makes seven."""

    @torch.no_grad()
    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        plain = all(p.dtype == torch.float32 for group in self.param_groups for p in group["params"])
        if closure or not plain or any(group.get("amsgrad") for group in self.param_groups):
            return super().step(closure)  # --memory-efficient-fp16 mixes precisions, which the kernel cannot
        for group in self.param_groups:
            self.step_group(group)
        return None

    def step_group(self, group: dict[str, Any]) -> None:
        by_step: dict[int, list[Any]] = defaultdict(list)
        for parameter in group["params"]:
            if parameter.grad is not None:
                state = self.state[parameter]
                if not state:
                    state.update(step=0, exp_avg=torch.zeros_like(parameter), exp_avg_sq=torch.zeros_like(parameter))
                state["step"] += 1
                by_step[int(state["step"])].append(parameter)
        beta1, beta2 = group["betas"]
        for step, parameters in by_step.items():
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
                eps=group["eps"] / math.sqrt(1 - beta2**step),  # fairseq adds it before the bias correction
            )


def speed_up_optimizer(optimizer: FairseqOptimizer) -> None:
    if type(optimizer.optimizer) is Adam:
        optimizer.optimizer.__class__ = FusedAdam


@contextmanager
def sparing_unused(optimizer: FairseqOptimizer) -> Iterator[None]:
    """A step passes over each parameter whose gradient is all zeros. Weight decay would wear an idle decoder away."""
    groups = optimizer.optimizer.param_groups
    gradients = {each: each.grad for group in groups for each in group["params"] if each.grad is not None}
    norms = torch.stack([each.float() for each in torch._foreach_norm([*gradients.values()], 1)]).tolist()
    unused = [each for each, norm in zip(gradients, norms, strict=True) if norm == 0]
    for each in unused:
        each.grad = None
    try:
        yield
    finally:
        for each in unused:
            each.grad = gradients[each]


def mark_hidden_matrices(model: nn.Module) -> None:
    """Mark the weights of the linear maps inside the model's stacks of layers, which leaves out the embeddings.

    fairseq gives an optimiser no names, but it keeps `param_group` on the float32 copies that `--fp16` makes.
    """
    for stack in (module for module in model.modules() if isinstance(module, nn.ModuleList)):
        for linear in (module for module in stack.modules() if isinstance(module, nn.Linear)):
            vars(linear.weight)["param_group"] = HIDDEN


def orthogonalize(matrices: Tensor) -> Tensor:
    """Move the singular values close to 1, and keep the singular vectors. matrices: (count, rows, columns)."""
    if matrices.size(1) > matrices.size(2):
        return orthogonalize(matrices.mT).mT
    a, b, c = _QUINTIC
    x = matrices / torch.linalg.matrix_norm(matrices, keepdim=True).clamp_min(1e-12)
    x = (x.half() if x.is_cuda else x).contiguous()
    for _ in range(_ITERATIONS):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x.to(matrices.dtype)


class Muon(FusedAdam):
    """The second group of parameters holds the hidden matrices, and every other group is Adam's."""

    supports_flat_params = supports_memory_efficient_fp16 = False

    def __init__(self, parameters: Iterable[Tensor], momentum: float, **adam: Any) -> None:
        parameters = list(parameters)
        hidden = [each for each in parameters if getattr(each, "param_group", None) == HIDDEN]
        others = [each for each in parameters if getattr(each, "param_group", None) != HIDDEN]
        super().__init__([{"params": others}, {"params": hidden, "momentum": momentum}], **adam)

    @torch.no_grad()
    def step(self, closure: Callable[[], Any] | None = None) -> None:
        others, hidden, *added = self.param_groups
        for group in (others, *added):
            self.step_group(group)
        by_shape = defaultdict(list)
        for matrix in hidden["params"]:
            if matrix.grad is not None:
                by_shape[matrix.shape].append(matrix)
        for shape, matrices in by_shape.items():
            updates = orthogonalize(self._nesterov(matrices, hidden["momentum"])).contiguous()
            torch._foreach_mul_(matrices, 1 - hidden["lr"] * hidden["weight_decay"])
            torch._foreach_add_(matrices, updates.unbind(), alpha=-hidden["lr"] * _ADAM_RMS * math.sqrt(max(shape)))

    def _nesterov(self, matrices: list[Any], momentum: float) -> Tensor:
        for matrix in matrices:
            if not self.state[matrix]:
                self.state[matrix]["momentum_buffer"] = torch.zeros_like(matrix)
        gradients = [each.grad for each in matrices]
        buffers = [self.state[each]["momentum_buffer"] for each in matrices]
        torch._foreach_lerp_(buffers, gradients, 1 - momentum)
        return torch.stack(gradients).lerp_(torch.stack(buffers), momentum)


@dataclass
class MuonConfig(FairseqAdamConfig):
    muon_momentum: float = field(default=0.95, metadata={"help": "momentum of the hidden matrices"})


@register_optimizer("muon", dataclass=MuonConfig)
class FairseqMuon(FairseqAdam, TrainerHooks):
    @classmethod
    def before_optimizer(cls, trainer: Trainer) -> None:
        if trainer.cfg.common.memory_efficient_fp16:
            raise InputError("--optimizer muon needs the float32 weights of --fp16, not --memory-efficient-fp16")
        mark_hidden_matrices(trainer.get_model())
        trainer.cfg.common.fp16_no_flatten_grads = True  # Muon needs the shapes

    def __init__(self, cfg: MuonConfig, params: Iterable[Tensor]) -> None:
        FairseqOptimizer.__init__(self, cfg)
        if not 0 <= cfg.muon_momentum < 1:
            raise InputError(f"--muon-momentum must be 0 or more and below 1, not {cfg.muon_momentum}")
        self._optimizer = Muon(params, cfg.muon_momentum, **self.optimizer_config)

    def multiply_grads(self, c: Any) -> None:
        """In one launch, where fairseq makes one for each parameter. So is `clip_grad_norm`."""
        torch._foreach_mul_(self._gradients(), c)

    def clip_grad_norm(self, max_norm: float, aggregate_norm_fn: Any = None) -> Tensor:
        norm = nn.utils.get_total_norm(self._gradients())
        norm = aggregate_norm_fn(norm) if aggregate_norm_fn else norm
        if max_norm > 0:
            nn.utils.clip_grads_with_norm_(self.params, max_norm, norm)
        return norm

    def _gradients(self) -> list[Tensor]:
        return [each.grad for each in self.params if each.grad is not None]
