"""What the architectures with layers of their own have in common, and one more size of fairseq's Transformer."""

from argparse import Namespace
from collections.abc import Callable
from functools import partial
from typing import Any

from fairseq.models import register_model_architecture
from fairseq.models.transformer import (
    TransformerDecoderBase,
    TransformerEncoderBase,
    TransformerModel,
    base_architecture,
)
from fairseq.modules import MultiheadAttention
from fairseq.modules.checkpoint_activations import checkpoint_wrapper
from torch import Tensor, nn

from adv_mask_mt.errors import InputError

Options = dict[str, Any]  # of an attention

_STOCK_LAYER_FLAGS = (
    *("no_cross_attention", "cross_self_attention", "quant_noise_pq"),
    *("encoder_xformers_att_config", "decoder_xformers_att_config"),
)


def refuse_flags(args: Namespace, *names: str) -> None:
    """Refuse the flags that only fairseq's own layers act on, and those in `names`."""
    for name in (*_STOCK_LAYER_FLAGS, *names):
        if getattr(args, name, None):
            raise InputError(f"--arch {args.arch} does not support --{name.replace('_', '-')}")


def _build_layer(kind: type[nn.Module], cfg: Any, _no_encoder_attn: bool = False) -> nn.Module:
    """Apply --checkpoint-activations, and make each attention call its projections as modules.

    fairseq otherwise hands their weights to torch's attention, which needs biases and a plain output projection.
    """
    layer = kind(cfg)
    for module in layer.modules():
        if isinstance(module, MultiheadAttention):
            module.skip_embed_dim_check = module.out_proj.bias is None or type(module.out_proj) is not nn.Linear
    return checkpoint_wrapper(layer, offload_to_cpu=cfg.offload_activations) if cfg.checkpoint_activations else layer


class _Encoder(TransformerEncoderBase):
    def __init__(self, layer: type[nn.Module], *args: Any) -> None:
        self.build_encoder_layer = partial(_build_layer, layer)
        super().__init__(*args)


class _Decoder(TransformerDecoderBase):
    def __init__(self, layer: type[nn.Module], *args: Any) -> None:
        self.build_decoder_layer = partial(_build_layer, layer)
        super().__init__(*args)


class OwnLayersTransformer(TransformerModel):
    """fairseq's Transformer, with layers of other classes."""

    encoder_layer: type[nn.Module]
    decoder_layer: type[nn.Module]

    @classmethod
    def build_encoder(cls, *args: Any) -> TransformerEncoderBase:
        return _Encoder(cls.encoder_layer, *args)

    @classmethod
    def build_decoder(cls, *args: Any) -> TransformerDecoderBase:
        return _Decoder(cls.decoder_layer, *args)


class DecoderLayer:
    """Sorts what fairseq's decoder passes into the options of a self-attention, and of an attention to the encoder."""

    steps: Callable[[Tensor, Tensor, Options, Options], tuple[Tensor, Tensor | None]]  # gives states and weights

    def forward(self, x: Tensor, encoded: Tensor, padding: Tensor | None, state: Any, **given: Any) -> Any:
        to_self = {"incremental_state": state, "need_weights": False}
        to_self.update(attn_mask=given["self_attn_mask"], key_padding_mask=given["self_attn_padding_mask"])
        to_encoder = {"incremental_state": state, "key_padding_mask": padding, "static_kv": True}
        to_encoder.update(need_weights=given["need_attn"], need_head_weights=given["need_head_weights"])
        return *self.steps(x, encoded, to_self, to_encoder), None


@register_model_architecture("transformer", "transformer_multi30k_tiny")
def multi30k_tiny(args: Namespace) -> None:
    """The Multi30k literature's Tiny model. fairseq's `transformer_tiny` is a different, smaller one."""
    sizes = {"encoder_layers": 4, "decoder_layers": 4, "encoder_attention_heads": 4, "decoder_attention_heads": 4}
    sizes.update(encoder_embed_dim=128, encoder_ffn_embed_dim=256)  # the decoder's widths follow the encoder's
    vars(args).update(sizes | vars(args))
    base_architecture(args)
