"""Model sizes. They are architectures of fairseq's own Transformer, so the weights are ordinary fairseq weights."""

from argparse import Namespace

from fairseq.models import register_model_architecture
from fairseq.models.transformer import base_architecture


@register_model_architecture("transformer", "transformer_multi30k_tiny")
def multi30k_tiny(args: Namespace) -> None:
    """The Multi30k literature's Tiny model. fairseq's `transformer_tiny` is a different, smaller one."""
    for side in ("encoder", "decoder"):
        vars(args).setdefault(f"{side}_layers", 4)
        vars(args).setdefault(f"{side}_attention_heads", 4)
    vars(args).setdefault("encoder_embed_dim", 128)  # the decoder's widths follow the encoder's
    vars(args).setdefault("encoder_ffn_embed_dim", 256)
    base_architecture(args)
