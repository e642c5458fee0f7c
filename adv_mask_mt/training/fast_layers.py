"""Faster dropout and attention for training. Outside training, and for any unusual option, fairseq's own code runs."""

from typing import Any

import torch
import torch.nn.functional as F
from fairseq.models.transformer import TransformerDecoderBase, TransformerEncoderBase
from fairseq.modules import FairseqDropout, MultiheadAttention
from torch import Tensor, nn

from adv_mask_mt.masking.policy import full_precision

_LEVELS = 2**16
SHORT_SENTENCE = 96  # up to this length, plain batched products beat torch's fused attention on a CPU


class _Dropout(torch.autograd.Function):
    """Cuts each 64-bit random number into four decisions, and keeps a byte for each where torch keeps a float."""

    @staticmethod
    def forward(ctx: Any, values: Tensor, dropped_levels: int) -> Tensor:
        words = torch.empty((values.numel() + 3) // 4, dtype=torch.int64, device=values.device).random_(-(2**63), None)
        draws = words.view(torch.int16)[: values.numel()].view(values.shape)
        keep = draws.ge_(dropped_levels - _LEVELS // 2).to(torch.uint8)
        ctx.save_for_backward(keep)
        ctx.scale = _LEVELS / (_LEVELS - dropped_levels)
        return keep.to(values.dtype).mul_(values).mul_(ctx.scale)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return ctx.saved_tensors[0].to(gradient.dtype).mul_(gradient).mul_(ctx.scale), None


class FastDropout(FairseqDropout):
    """The rate is rounded to a multiple of 1/65,536. On a GPU torch's own kernel is already fused."""

    def forward(self, x: Tensor, inplace: bool = False) -> Tensor:
        dropped_levels = round(self.p * _LEVELS)
        if self.training and x.is_cpu and 0 < dropped_levels < _LEVELS:
            return _Dropout.apply(x, dropped_levels)
        return super().forward(x, inplace)


class FastAttention(MultiheadAttention):
    """fairseq's cross-attention never reaches torch's fused kernel, and neither kind suits short sentences on a CPU."""

    def forward(self, query: Tensor, key: Tensor, value: Tensor, **options: Any) -> tuple[Tensor, Tensor | None]:
        """query, key, value and the result: (length, batch, width)."""
        wants_more = options.get("need_weights", True) or options.get("need_head_weights")
        if not self.training or wants_more or options.get("incremental_state") is not None:
            return super().forward(query, key, value, **options)
        q, k, v = self._heads(self.q_proj(query)), self._heads(self.k_proj(key)), self._heads(self.v_proj(value))
        return self._attend(q, k, v, options.get("attn_mask"), options.get("key_padding_mask"))

    def _heads(self, states: Tensor) -> Tensor:
        """From (length, batch, width) to (batch, heads, length, a head's width)."""
        return states.unflatten(2, (self.num_heads, -1)).permute(1, 2, 0, 3)

    def _attend(
        self, q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None, padding: Tensor | None, need_weights: bool = False
    ) -> tuple[Tensor, Tensor | None]:
        """Return the output and, if they are needed, the weights: (batch, heads, length, keys)."""
        if padding is not None:
            # Not minus infinity: with padding on the left, a causal row can have nothing else to attend to.
            penalty = padding[:, None, None, :].to(q.dtype) * -3e4
            mask = penalty if mask is None else mask + penalty
        weights, dtype = None, v.dtype
        by_products = need_weights or (q.is_cpu and k.size(2) <= SHORT_SENTENCE)
        if q.is_cpu and by_products and dtype == torch.bfloat16:
            q, k, v = (each.to(dtype, memory_format=torch.contiguous_format, copy=True) for each in (q, k, v))
        elif q.is_cpu or by_products:  # on a CPU, the fused kernel is several times slower in half precision
            q, k, v = q.float(), k.float(), v.float()
        with full_precision(q):
            if by_products:
                scores = (q @ k.transpose(2, 3)).mul_(self.scaling)
                weights = (scores if mask is None else scores.add_(mask)).softmax(dim=-1)
                heads = self.dropout_module(weights) @ v
            else:
                dropout = self.dropout_module.p * self.training
                heads = F.scaled_dot_product_attention(q, k, v, None if mask is None else mask.to(q), dropout)
        return self.out_proj(heads.to(dtype).permute(2, 0, 1, 3).flatten(2)), weights if need_weights else None


class _AssumedPadded(Tensor):
    """Tokens that answer fairseq's `tokens.eq(pad).any()` with True, where the true answer would stall a GPU.

    A padding mask that hides nothing changes no result. Every other operation returns a plain tensor.
    """

    __torch_function__: Any = torch._C._disabled_torch_function_impl

    def eq(self, other: Any) -> Any:
        return super().eq(other).as_subclass(_AssumedPadded)

    def any(self, *args: Any, **kwargs: Any) -> Any:
        return super().any(*args, **kwargs) if args or kwargs else True


def _assume_padding(_module: nn.Module, inputs: tuple[Any, ...]) -> tuple[Any, ...]:
    return inputs if not inputs or inputs[0].is_cpu else (inputs[0].as_subclass(_AssumedPadded), *inputs[1:])


def _lay_out(_layer: nn.Module, inputs: tuple[Any, ...]) -> tuple[Any, ...]:
    """fairseq passes a transposed view, which every residual sum would inherit, and every norm then copy."""
    return (inputs[0].contiguous(), *inputs[1:]) if inputs else inputs


def _is_ordinary(attention: MultiheadAttention) -> bool:
    quant_noise = attention.q_proj._forward_pre_hooks
    return not (attention.bias_k is not None or attention.add_zero_attn or attention.use_xformers or quant_noise)


def speed_up_model(model: nn.Module) -> None:
    for module in model.modules():
        if type(module) is FairseqDropout:
            module.__class__ = FastDropout
        elif type(module) is MultiheadAttention and _is_ordinary(module):
            module.__class__ = FastAttention
        elif isinstance(module, (TransformerEncoderBase, TransformerDecoderBase)):
            module.register_forward_pre_hook(_assume_padding)
            for layer in module.layers[:1]:
                layer.register_forward_pre_hook(_lay_out)
