"""Which models can be masked, and the little that training adds to one."""

import functools
from collections.abc import Callable
from typing import Any

import torch
from fairseq.models.nat import FairseqNATModel
from fairseq.models.transformer import TransformerDecoderBase, TransformerModelBase
from fairseq.models.transformer_align import TransformerAlignModel
from torch import Tensor, nn

from adv_mask_mt.errors import InputError


def check_maskable(model: nn.Module, arch: str) -> None:
    if not isinstance(model, TransformerModelBase):
        reason = "it is not an encoder-decoder Transformer"
    elif isinstance(model, FairseqNATModel):
        reason = "it is not autoregressive"
    elif isinstance(model, TransformerAlignModel):
        reason = "it needs an alignment loss of its own"
    elif model.decoder.adaptive_softmax is not None:
        reason = "it uses an adaptive softmax"
    elif type(model.decoder).output_layer is not TransformerDecoderBase.output_layer:
        reason = "its output layer is not a plain projection"
    else:
        return
    raise InputError(f"--arch {arch} cannot be trained with masks: {reason}. Use one such as --arch transformer.")


def _forward(model: nn.Module, *args: Any, callback: Callable[[nn.Module], Any] | None = None, **kwargs: Any) -> Any:
    return type(model).forward(model, *args, **kwargs) if callback is None else callback(model)


def accept_callback(model: nn.Module) -> None:
    """Let `model(callback=f)` return `f(model)`.

    The loss needs the encoder's output, which `forward` does not return. Calling `model.encoder` from outside would
    pass by the DDP wrapper, and the workers would silently stop sharing gradients.
    """
    model.forward = functools.partial(_forward, model)


def embed_source(model: TransformerModelBase, tokens: Tensor) -> Tensor:
    """The policy's input: the translator's embeddings, detached. Result: (batch, length, width)."""
    return model.encoder.embed_tokens.weight.detach()[tokens] * model.encoder.embed_scale


class MlmHead(nn.Sequential):
    """BERT's head. The projection itself is the source embedding, which must stay registered with the model alone."""

    def __init__(self, width: int, vocabulary_size: int) -> None:
        super().__init__(nn.Linear(width, width), nn.GELU(), nn.LayerNorm(width))
        self.bias = nn.Parameter(torch.zeros(vocabulary_size))
