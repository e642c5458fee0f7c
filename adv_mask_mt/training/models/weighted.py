"""`--arch weighted_transformer` (Ahmed, Keskar and Socher 2017). docs/method.md gives the wiring.

Each attention head is a branch. kappa scales a head's output, the feed-forward network reads each branch apart, and
alpha weighs the results. States are (length, batch, width), and branches are (heads, length, batch, width).
"""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Sequence
from typing import Any

import torch
from fairseq.models import register_model, register_model_architecture
from fairseq.models.transformer import base_architecture
from fairseq.modules import MultiheadAttention
from fairseq.modules.transformer_layer import TransformerDecoderLayerBase, TransformerEncoderLayerBase
from fairseq.optim import FairseqOptimizer, FP16Optimizer
from fairseq.trainer import Trainer
from torch import Tensor, nn

from adv_mask_mt.compat.patching import wrap
from adv_mask_mt.errors import InputError
from adv_mask_mt.training.config import check_range
from adv_mask_mt.training.models.architectures import DecoderLayer, Options, OwnLayersTransformer, refuse_flags
from adv_mask_mt.training.safeguards.trainer import TrainerHooks
from adv_mask_mt.training.schedule import Pacer

# The paper's base model trains for 60,000 updates. Its branch weights warm up for 400, and rest for the last 10,000.
_PAPER_UPDATES, _PAPER_WARMUP, _PAPER_FREEZE = 60_000, 400, 10_000
_SCHEDULE_FLAGS = ("branch_lr", "branch_warmup_updates", "branch_freeze_updates")


class Branches(nn.Linear):
    """An attention's output projection that keeps the heads apart. It holds the layer's kappa and alpha.

    With M heads, kappa and alpha each shrink a head by about M, which slows learning. So the matrix is used times M²,
    and even weights give an ordinary attention's output.
    """

    def __init__(self, attention: MultiheadAttention) -> None:
        super().__init__(attention.embed_dim, attention.embed_dim)
        self.load_state_dict(attention.out_proj.state_dict())
        self.kappa, self.alpha = (nn.Parameter(torch.rand(attention.num_heads).softmax(dim=0)) for _ in range(2))

    def forward(self, heads: Tensor) -> Tensor:
        """Return the branches. `heads` are the heads' outputs, side by side."""
        count = len(self.kappa)
        slices = self.weight.T.unflatten(0, (count, -1)) * (count**2 * self.kappa)[:, None, None]
        rows = heads.flatten(0, 1).unflatten(1, (count, -1)).transpose(0, 1)
        return torch.baddbmm(self.bias, rows, slices).unflatten(1, heads.shape[:2])

    def mix(self, branches: Tensor) -> Tensor:
        return (self.alpha[None] @ branches.flatten(1)).view(branches.shape[1:])


def _join_branches(layer: Any, x: Tensor, branches: Tensor, output: Branches, attention_norm: nn.Module) -> Tensor:
    """The rest of a layer after its attention, whose input was `x`.

    alpha sums to 1 and the branches share the last dropout mask, so `fc2` can be applied once, to the weighted sum.
    """
    branches = layer.dropout_module(branches)
    if layer.normalize_before:
        residual, inputs = x + output.mix(branches), layer.final_layer_norm(branches + x)
    else:
        inputs = attention_norm(branches + x)
        residual = output.mix(inputs)
    hidden = layer.activation_dropout_module(layer.activation_fn(layer.fc1(inputs)))
    x = residual + layer.dropout_module(layer.fc2(output.mix(hidden)))
    return x if layer.normalize_before else layer.final_layer_norm(x)


class WeightedEncoderLayer(TransformerEncoderLayerBase):
    def __init__(self, cfg: Any) -> None:
        super().__init__(cfg)
        self.self_attn.out_proj = Branches(self.self_attn)

    def forward(self, x: Tensor, encoder_padding_mask: Tensor | None) -> Tensor:
        z = self.self_attn_layer_norm(x) if self.normalize_before else x
        branches, _ = self.self_attn(z, z, z, key_padding_mask=encoder_padding_mask, need_weights=False)
        return _join_branches(self, x, branches, self.self_attn.out_proj, self.self_attn_layer_norm)


class WeightedDecoderLayer(DecoderLayer, TransformerDecoderLayerBase):
    """Plain self-attention, and then branches over the encoder."""

    def __init__(self, cfg: Any) -> None:
        super().__init__(cfg)
        self.encoder_attn.out_proj = Branches(self.encoder_attn)

    def steps(self, x: Tensor, encoded: Tensor, to_self: Options, to_encoder: Options) -> tuple[Tensor, Tensor | None]:
        z = self.self_attn_layer_norm(x) if self.normalize_before else x
        x = x + self.dropout_module(self.self_attn(z, z, z, **to_self)[0])
        x = x if self.normalize_before else self.self_attn_layer_norm(x)
        z = self.encoder_attn_layer_norm(x) if self.normalize_before else x
        branches, weights = self.encoder_attn(z, encoded, encoded, **to_encoder)
        return _join_branches(self, x, branches, self.encoder_attn.out_proj, self.encoder_attn_layer_norm), weights


def project(vector: Tensor) -> Tensor:
    """The nearest vector that is non-negative and sums to 1."""
    ordered = vector.sort(descending=True).values
    thresholds = (ordered.cumsum(dim=0) - 1) / torch.arange(1, len(vector) + 1, device=vector.device)
    # The thresholds rise for as long as the next entry lies above them, so the last one that counts is the largest.
    return (vector - thresholds.max()).clamp_min(0)


def keep_on_simplex(optimizer: FairseqOptimizer, weights: Sequence[Tensor], rate: Callable[[], float]) -> None:
    """Make each step move `weights` at `rate()`, with no weight decay, and then project them. A rate of 0 freezes them.

    With --fp16 the optimiser steps float32 copies, which must not be flattened. Those are projected, or the next step
    would undo the projection.
    """
    masters = list(weights)
    if isinstance(optimizer, FP16Optimizer):
        copies = dict(zip(optimizer.fp16_params, optimizer.fp32_params, strict=True))
        masters = [copies[weight] for weight in weights]
    moved = set(masters)
    for group in optimizer.param_groups:
        group["params"] = [parameter for parameter in group["params"] if parameter not in moved]
    optimizer.optimizer.add_param_group({"params": masters})

    def step(stock: Callable[..., None], *args: Any, **kwargs: Any) -> None:
        own_rate = rate()
        optimizer.param_groups[-1].update(lr=own_rate, weight_decay=0.0)  # the scheduler has set every group's rate
        stock(*args, **kwargs)
        if own_rate:
            with torch.no_grad():
                for weight, master in zip(weights, masters, strict=True):
                    weight.copy_(master.copy_(project(master.float())))

    wrap(optimizer, "step", step)


@register_model("weighted_transformer")
class WeightedTransformer(OwnLayersTransformer, TrainerHooks):
    encoder_layer, decoder_layer = WeightedEncoderLayer, WeightedDecoderLayer

    @classmethod
    def add_args(cls, parser: ArgumentParser) -> None:
        super().add_args(parser)
        parser.add_argument("--branch-lr", type=float, help="peak rate of kappa and alpha (default: the paper's)")
        parser.add_argument("--branch-warmup-updates", type=int, help="their warm-up (default: 1/150 of the run)")
        parser.add_argument("--branch-freeze-updates", type=int, help="last updates without them (default: 1/6)")

    @classmethod
    def build_model(cls, args: Namespace, task: Any) -> "WeightedTransformer":
        refuse_flags(args)
        for name in _SCHEDULE_FLAGS:
            check_range(args, name)
        if args.branch_freeze_updates and not getattr(args, "max_update", 0):
            raise InputError("--branch-freeze-updates counts back from --max-update, which is not set")
        return super().build_model(args, task)

    @classmethod
    def before_optimizer(cls, trainer: Trainer) -> None:
        trainer.cfg.common.fp16_no_flatten_grads = True  # the branch weights need a group of their own

    def after_optimizer(self, trainer: Trainer) -> None:
        pacer = getattr(trainer.task, "pacer", None) or Pacer(trainer.cfg.optimization.max_update, 0)
        keep_on_simplex(
            trainer.optimizer,
            [weight for weight in self.branch_weights() if weight.requires_grad],
            lambda: self.branch_rate(pacer.position(trainer.get_num_updates()), pacer.planned),
        )

    def branch_weights(self) -> list[nn.Parameter]:
        """Each layer's kappa and alpha."""
        return [weight for name, weight in self.named_parameters() if name.endswith((".kappa", ".alpha"))]

    def branch_rate(self, update: int, length: int) -> float:
        """The branch weights' learning rate after `update` of a run's `length` updates. 0 is an unknown length."""
        cfg, scale = self.cfg, length / _PAPER_UPDATES
        peak, warmup, freeze = cfg.branch_lr, cfg.branch_warmup_updates, cfg.branch_freeze_updates
        if peak is None:
            peak = (cfg.encoder.embed_dim / cfg.encoder.layers * _PAPER_WARMUP) ** -0.5
        if warmup is None:
            warmup = _PAPER_WARMUP * (scale or 1)
        if freeze is None:
            freeze = round(_PAPER_FREEZE * scale)
        if length and update >= length - freeze:
            return 0.0
        progress = (update + 1) / max(warmup, 1)
        return peak * min(progress, progress**-0.5)


@register_model_architecture("weighted_transformer", "weighted_transformer")
def weighted_transformer(args: Namespace) -> None:
    """The sizes are those of the base Transformer."""
    vars(args).update(dict.fromkeys(_SCHEDULE_FLAGS) | vars(args))
    base_architecture(args)
