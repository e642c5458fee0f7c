"""`--arch evolved_transformer` (So, Liang and Le 2019), with the cells of tensor2tensor. See docs/method.md.

A cell is a list of steps, and each step adds its output to the states, which are (length, batch, width).
"""

import functools
from argparse import Namespace
from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from fairseq.incremental_decoding_utils import FairseqIncrementalState
from fairseq.models import register_model, register_model_architecture
from fairseq.models.transformer import Linear, base_architecture
from fairseq.modules import FairseqDropout, LayerNorm, MultiheadAttention
from torch import Tensor, nn

from adv_mask_mt.errors import InputError
from adv_mask_mt.training.models.architectures import DecoderLayer, Options, OwnLayersTransformer, refuse_flags

IncrementalState = dict[str, dict[str, Tensor | None]]  # what fairseq keeps between the steps of decoding


def _pad_time(x: Tensor, before: int, after: int) -> Tensor:
    return F.pad(x, (0, 0, 0, 0, before, after))


class Convolution(nn.Module):
    """A centred convolution, as one linear map of the neighbours side by side. Muon then has a matrix to update."""

    def __init__(self, size: int, inputs: int, outputs: int) -> None:
        super().__init__()
        self.size = size
        self.linear = Linear(size * inputs, outputs)

    def forward(self, x: Tensor) -> Tensor:
        padded = _pad_time(x, self.size // 2, self.size // 2)
        return self.linear(torch.cat([padded[start : start + len(x)] for start in range(self.size)], dim=2))


class SeparableConvolution(nn.Module):
    """A centred convolution of each channel by itself, with no bias, and then a linear map."""

    def __init__(self, size: int, inputs: int, outputs: int) -> None:
        super().__init__()
        self.size = size
        self.kernel = nn.Parameter(torch.randn(inputs, size) * size**-0.5)
        self.linear = Linear(inputs, outputs)

    def forward(self, x: Tensor) -> Tensor:
        return self._convolve(_pad_time(x, self.size // 2, self.size // 2))

    def _convolve(self, padded: Tensor) -> Tensor:
        """Viewed as one channels-last image, the states need no copy, and a CPU is far faster than with `conv1d`."""
        image = padded.contiguous()[None].permute(0, 3, 1, 2)
        image = F.conv2d(image, self.kernel[:, None, :, None], groups=len(self.kernel))
        return self.linear(image.permute(0, 2, 3, 1).squeeze(0))


class CausalSeparableConvolution(FairseqIncrementalState, SeparableConvolution):
    """Reads no later position. While decoding, it keeps its last `size - 1` inputs, which are zeros at first."""

    get_incremental_state: Callable[..., Any]
    set_incremental_state: Callable[..., Any]

    def forward(self, x: Tensor, incremental_state: IncrementalState | None = None) -> Tensor:
        kept = self.get_incremental_state(incremental_state, "window")
        padded = torch.cat([kept["inputs"], x]) if kept else _pad_time(x, self.size - 1, 0)
        self.set_incremental_state(incremental_state, "window", {"inputs": padded[len(x) :]})
        return self._convolve(padded)

    def reorder_incremental_state(self, incremental_state: IncrementalState, new_order: Tensor) -> None:
        if kept := self.get_incremental_state(incremental_state, "window"):
            kept["inputs"] = kept["inputs"].index_select(1, new_order)


def _add_narrow(wide: Tensor, narrow: Tensor) -> Tensor:
    """Add `narrow` to the first channels of `wide`."""
    return wide + F.pad(narrow, (0, wide.size(2) - narrow.size(2)))


def _without_padding(x: Tensor, padding: Tensor | None) -> Tensor:
    """Zero the padding, which a convolution would read. padding: (batch, length)."""
    return x if padding is None else x * (~padding).T[:, :, None].to(x.dtype)


class _Cell(nn.Module):
    def __init__(self, cfg: Any, width: int, steps: int) -> None:
        super().__init__()
        self.norms = nn.ModuleList(LayerNorm(width) for _ in range(steps))
        self.drop = FairseqDropout(cfg.dropout, module_name=type(self).__name__)
        self.drop_activation = FairseqDropout(cfg.activation_dropout, module_name=type(self).__name__)


class EvolvedEncoderCell(_Cell):
    load_to_BT = False  # fairseq's encoder asks this, to choose a fast path that only its own layers have

    def __init__(self, cfg: Any) -> None:
        width, hidden = cfg.encoder.embed_dim, cfg.encoder.ffn_embed_dim
        super().__init__(cfg, width, steps=4)
        self.value, self.gate = Linear(width, width), Linear(width, width)
        self.wide, self.narrow = Linear(width, 4 * width), Convolution(3, width, width // 2)
        self.joined_norm, self.joined = LayerNorm(4 * width), SeparableConvolution(9, 4 * width, width // 2)
        self.self_attn = MultiheadAttention(
            width, cfg.encoder.attention_heads, dropout=cfg.attention_dropout, bias=False, self_attention=True
        )
        self.fc1, self.fc2 = Linear(width, hidden), Linear(hidden, width)

    def forward(self, x: Tensor, encoder_padding_mask: Tensor | None) -> Tensor:
        x = x.contiguous()
        z = self.norms[0](x)
        x = x + self.drop(self.value(z) * self.gate(z).sigmoid())

        z = _without_padding(self.norms[1](x), encoder_padding_mask)
        joined = _add_narrow(self.drop(self.wide(z).relu()), self.drop(self.narrow(z).relu()))
        x = _add_narrow(x, self.drop(self.joined(_without_padding(self.joined_norm(joined), encoder_padding_mask))))

        z = self.norms[2](x)
        x = x + self.drop(self.self_attn(z, z, z, key_padding_mask=encoder_padding_mask, need_weights=False)[0])

        return x + self.drop(self.fc2(self.drop_activation(self.fc1(self.norms[3](x)).relu())))

    def upgrade_state_dict_named(self, state_dict: dict[str, Any], name: str) -> None:
        """fairseq's encoder calls this on each layer. These weights have had no other names."""


class EvolvedDecoderCell(DecoderLayer, _Cell):
    def __init__(self, cfg: Any) -> None:
        width, hidden, heads = cfg.decoder.embed_dim, cfg.decoder.ffn_embed_dim, cfg.decoder.attention_heads
        super().__init__(cfg, width, steps=5)
        attention = functools.partial(MultiheadAttention, width, dropout=cfg.attention_dropout, bias=False)
        over_encoder = {"kdim": cfg.encoder.embed_dim, "vdim": cfg.encoder.embed_dim, "encoder_decoder_attention": True}
        self.first_self_attn = attention(2 * heads, self_attention=True)
        self.first_encoder_attn = attention(heads, **over_encoder)
        self.wide = CausalSeparableConvolution(11, width, 2 * width)
        self.narrow = CausalSeparableConvolution(7, width, width // 2)
        self.joined_norm, self.joined = LayerNorm(2 * width), CausalSeparableConvolution(7, 2 * width, width)
        self.self_attn = attention(heads, self_attention=True)
        self.encoder_attn = attention(heads, **over_encoder)
        self.fc1, self.hidden_norm, self.fc2 = Linear(width, hidden), LayerNorm(hidden), Linear(hidden, width)

    def steps(self, x: Tensor, encoded: Tensor, to_self: Options, to_encoder: Options) -> tuple[Tensor, Tensor | None]:
        padding, incremental_state = to_self["key_padding_mask"], to_self["incremental_state"]
        no_weights = {"need_weights": False, "need_head_weights": False}

        x = x.contiguous()
        z = self.norms[0](x)
        x = x + self.drop(self.first_self_attn(z, z, z, **to_self)[0])
        x = x + self.drop(self.first_encoder_attn(z, encoded, encoded, **to_encoder | no_weights)[0])

        z = _without_padding(self.norms[1](x), padding)
        wide, narrow = self.wide(z, incremental_state).relu(), self.narrow(z, incremental_state)
        joined = self.joined_norm(_add_narrow(self.drop(wide), self.drop(narrow)))
        x = x + self.drop(self.joined(_without_padding(joined, padding), incremental_state))

        z = self.norms[2](x)
        x = x + self.drop(self.self_attn(z, z, z, **to_self)[0])

        attended, weights = self.encoder_attn(self.norms[3](x), encoded, encoded, **to_encoder)
        x = x + self.drop(attended)

        hidden = self.hidden_norm(self.drop_activation(F.silu(self.fc1(self.norms[4](x)))))
        return x + self.drop(self.fc2(hidden)), weights


@register_model("evolved_transformer")
class EvolvedTransformer(OwnLayersTransformer):
    encoder_layer, decoder_layer = EvolvedEncoderCell, EvolvedDecoderCell

    @classmethod
    def build_model(cls, args: Namespace, task: Any) -> "EvolvedTransformer":
        refuse_flags(args, "left_pad_target")
        if args.activation_fn != "relu":
            raise InputError(f"--arch {args.arch} has fixed activations. Leave out --activation-fn.")
        if args.decoder_embed_dim % (2 * args.decoder_attention_heads):
            raise InputError(
                f"--arch {args.arch} has an attention with twice --decoder-attention-heads, and "
                f"{2 * args.decoder_attention_heads} does not divide the decoder's width, {args.decoder_embed_dim}"
            )
        return super().build_model(args, task)


@register_model_architecture("evolved_transformer", "evolved_transformer")
def evolved_transformer(args: Namespace) -> None:
    """The paper's base size: 3 encoder cells and 4 decoder cells, of width 512."""
    settings = vars(args)
    settings.setdefault("encoder_layers", 3)
    settings.setdefault("decoder_layers", 4)
    settings.setdefault("encoder_ffn_embed_dim", 4 * settings.setdefault("encoder_embed_dim", 512))
    settings.update(encoder_normalize_before=True, decoder_normalize_before=True)  # so each stack ends with a norm
    base_architecture(args)
