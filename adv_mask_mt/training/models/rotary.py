"""`--arch transformer_rotary`: fairseq's Transformer, with two changes to attention that make it learn faster.

Rotary positions (Su et al. 2021) replace those that are added to the embeddings, so self-attention sees how far apart
two tokens are. Queries and keys are normalised (Henry et al. 2020), which keeps attention soft at a high learning rate.
"""

from argparse import Namespace
from typing import Any

import torch
from fairseq.models import register_model, register_model_architecture
from fairseq.models.transformer import base_architecture
from fairseq.modules.transformer_layer import TransformerDecoderLayerBase, TransformerEncoderLayerBase
from torch import Tensor, nn

from adv_mask_mt.errors import InputError
from adv_mask_mt.training.fast_layers import FastAttention
from adv_mask_mt.training.models.adapter import Adapter, adapt
from adv_mask_mt.training.models.architectures import OwnLayersTransformer, refuse_flags

ARCH = "transformer_rotary"
BASE = 1000.0  # the slowest pair of features turns once in about 2π times as many positions


def rotated(heads: Tensor, start: int) -> Tensor:
    """Turn each pair of features by an angle that grows with the position. heads: (length, batch, heads, width)."""
    length, width = len(heads), heads.size(-1)
    speeds = BASE ** (torch.arange(0, width, 2, device=heads.device) / -width)
    angles = torch.arange(start, start + length, device=heads.device)[:, None, None, None] * speeds
    pairs = torch.view_as_complex(heads.float().unflatten(-1, (-1, 2)))
    return torch.view_as_real(pairs * torch.complex(angles.cos(), angles.sin())).flatten(-2).to(heads.dtype)


class NormedAttention(FastAttention):
    """It keeps its keys and values where fairseq's own attention does, which then reorders them with the beam."""

    def __init__(self, width: int, heads: int, dropout: float, **kind: Any) -> None:
        super().__init__(width, heads, dropout=dropout, **kind)
        self.k_norm = nn.LayerNorm(self.head_dim)
        # CTranslate2 cannot normalise each head of a query to the encoder.
        self.q_norm = nn.LayerNorm(self.head_dim) if self.self_attention else nn.Identity()

    def forward(self, query: Tensor, key: Tensor, value: Tensor, **options: Any) -> tuple[Tensor, Tensor | None]:
        state, padding = options.get("incremental_state"), options.get("key_padding_mask")
        earlier = {} if state is None else self._get_input_buffer(state)
        start = earlier["prev_key"].size(2) if earlier and self.self_attention else 0
        q = self._normed(self.q_proj(query), self.q_norm, start)
        if earlier and not self.self_attention:
            k, v = earlier["prev_key"], earlier["prev_value"]
        else:
            k, v = self._normed(self.k_proj(key), self.k_norm, start), self._heads(self.v_proj(value))
        if start:
            k, v = torch.cat([earlier["prev_key"], k], dim=2), torch.cat([earlier["prev_value"], v], dim=2)
        if state is not None:
            padding = None if self.self_attention else padding  # a search writes none before it ends
            self._set_input_buffer(state, {"prev_key": k, "prev_value": v})

        by_head = options.get("need_head_weights", False)
        wanted = by_head or options.get("need_weights", True)
        output, weights = self._attend(q, k, v, options.get("attn_mask"), padding, wanted)
        return output, None if weights is None else weights.transpose(0, 1) if by_head else weights.mean(dim=1)

    def _normed(self, states: Tensor, norm: nn.Module, start: int) -> Tensor:
        heads = norm(states.unflatten(2, (self.num_heads, -1))).to(states.dtype)
        return self._heads((rotated(heads, start) if self.self_attention else heads).flatten(2))


class EncoderLayer(TransformerEncoderLayerBase):
    def build_self_attention(self, width: int, cfg: Any) -> NormedAttention:
        return NormedAttention(width, cfg.encoder.attention_heads, cfg.attention_dropout, self_attention=True)


class DecoderLayer(TransformerDecoderLayerBase):
    def build_self_attention(self, width: int, cfg: Any, **_: Any) -> NormedAttention:
        return NormedAttention(width, cfg.decoder.attention_heads, cfg.attention_dropout, self_attention=True)

    def build_encoder_attention(self, width: int, cfg: Any) -> NormedAttention:
        kind = {"kdim": cfg.encoder.embed_dim, "vdim": cfg.encoder.embed_dim, "encoder_decoder_attention": True}
        return NormedAttention(width, cfg.decoder.attention_heads, cfg.attention_dropout, **kind)


@register_model(ARCH)
class RotaryTransformer(OwnLayersTransformer):
    encoder_layer, decoder_layer = EncoderLayer, DecoderLayer


@adapt.register(RotaryTransformer)
class RotaryAdapter(Adapter):
    plain = RotaryTransformer


@register_model_architecture(ARCH, ARCH)
def rotary(args: Namespace) -> None:
    refuse_flags(args, "encoder_learned_pos", "decoder_learned_pos")
    vars(args).update(no_token_positional_embeddings=True, encoder_normalize_before=True, decoder_normalize_before=True)
    base_architecture(args)
    for side in ("encoder", "decoder"):
        if getattr(args, f"{side}_embed_dim") % (2 * getattr(args, f"{side}_attention_heads")):
            raise InputError(f"--arch {ARCH} needs a --{side}-embed-dim that gives each head an even width")
