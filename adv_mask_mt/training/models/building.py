"""What the architectures that bring layers of their own have in common."""

from argparse import Namespace
from typing import Any

from fairseq.modules import MultiheadAttention
from fairseq.modules.checkpoint_activations import checkpoint_wrapper
from torch import Tensor, nn

from adv_mask_mt.errors import InputError

IncrementalState = dict[str, dict[str, Tensor | None]]  # what fairseq keeps between the steps of decoding

_STOCK_LAYER_FLAGS = (
    *("no_cross_attention", "cross_self_attention", "quant_noise_pq"),
    *("encoder_xformers_att_config", "decoder_xformers_att_config"),
)


def refuse_flags(args: Namespace, *names: str) -> None:
    """Refuse the flags that only fairseq's own layers act on, and those in `names`."""
    for name in (*_STOCK_LAYER_FLAGS, *names):
        if getattr(args, name, None):
            raise InputError(f"--arch {args.arch} does not support --{name.replace('_', '-')}")


def finish_layer(layer: nn.Module, cfg: Any) -> nn.Module:
    """Apply --checkpoint-activations, and make each attention call its projections as modules.

    fairseq otherwise hands their weights to torch's attention, which needs biases and a plain output projection.
    """
    for module in layer.modules():
        if isinstance(module, MultiheadAttention):
            module.skip_embed_dim_check = module.out_proj.bias is None or type(module.out_proj) is not nn.Linear
    return checkpoint_wrapper(layer, offload_to_cpu=cfg.offload_activations) if cfg.checkpoint_activations else layer
