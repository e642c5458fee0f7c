"""Fitting a model to `--mono-objective`, which trains only a part of it."""

from fairseq.modules.transformer_layer import TransformerDecoderLayerBase
from torch import nn

from adv_mask_mt.errors import InputError
from adv_mask_mt.training.models.adapter import Adapter


def freeze_unused(adapter: Adapter, objective: str) -> None:
    """Keep what the objective does not train out of the optimiser, whose weight decay would wear it away."""
    encoder, decoder = adapter.model.encoder, adapter.model.decoder
    unused: list[nn.Module] = []
    if objective == "mlm":
        unused = [decoder]
    elif objective == "mass" and decoder.embed_positions is None:
        raise InputError("--mono-objective mass needs positional embeddings")
    elif objective == "bert-lm":
        if any(type(layer).forward is not TransformerDecoderLayerBase.forward for layer in decoder.layers):
            raise InputError("--mono-objective bert-lm needs the decoder of a standard Transformer")
        unused = [part for layer in decoder.layers for part in (layer.encoder_attn, layer.encoder_attn_layer_norm)]
    for parameter in set(nn.ModuleList(unused).parameters()) - set(encoder.parameters()):
        parameter.requires_grad_(False)
