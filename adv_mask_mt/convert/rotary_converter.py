"""`--arch transformer_rotary` for CTranslate2, whose own converter takes only fairseq's architectures."""

from typing import Any

import torch
from ctranslate2.converters import Converter
from ctranslate2.converters import fairseq as stock
from ctranslate2.specs import common_spec, transformer_spec

from adv_mask_mt.model.dictionary import EOS
from adv_mask_mt.training.models.rotary import BASE, RotaryTransformer


class RotaryConverter(Converter):
    def __init__(self, model: RotaryTransformer) -> None:
        self.model = model

    @torch.no_grad()
    def _load(self) -> transformer_spec.TransformerSpec:
        cfg, encoder, decoder = self.model.cfg, self.model.encoder, self.model.decoder
        if (activation := stock._SUPPORTED_ACTIVATIONS.get(str(cfg.activation_fn))) is None:
            raise ValueError(f"it lacks --activation-fn {cfg.activation_fn}")
        options = {"activation": activation, "rotary_dim": 0, "rotary_base": BASE, "qk_norm": True}  # 0: a whole head
        spec = transformer_spec.TransformerSpec(
            transformer_spec.TransformerEncoderSpec(len(encoder.layers), cfg.encoder.attention_heads, **options),
            transformer_spec.TransformerDecoderSpec(
                len(decoder.layers), cfg.decoder.attention_heads, alignment_heads=0, **options
            ),
        )
        _set_stack(spec.encoder, encoder, spec.encoder.embeddings[0], stock.set_transformer_encoder_layer)
        _set_stack(spec.decoder, decoder, spec.decoder.embeddings, stock.set_transformer_decoder_layer)
        for layer_spec, layer in zip(spec.decoder.layer, decoder.layers, strict=True):
            _set_norms(layer_spec.attention, layer.encoder_attn)
        stock.set_linear(spec.decoder.projection, decoder.output_projection)
        spec.register_source_vocabulary(stock._get_vocab(encoder.dictionary))
        spec.register_target_vocabulary(stock._get_vocab(decoder.dictionary))
        spec.config.decoder_start_token, spec.config.add_source_eos = EOS, True
        return spec


def _set_stack(spec: Any, stack: Any, embeddings: Any, set_layer: Any) -> None:
    stock.set_embeddings(embeddings, stack.embed_tokens)
    spec.scale_embeddings = stack.embed_scale
    stock.set_layer_norm(spec.layer_norm, stack.layer_norm)
    for layer_spec, layer in zip(spec.layer, stack.layers, strict=True):
        set_layer(layer_spec, layer)
        _set_norms(layer_spec.self_attention, layer.self_attn)


def _set_norms(spec: Any, attention: Any) -> None:
    for name in ("q_norm", "k_norm"):
        if isinstance(norm := getattr(attention, name), torch.nn.LayerNorm):
            setattr(spec, name, common_spec.LayerNormSpec())  # the default does not subtract the mean
            stock.set_layer_norm(getattr(spec, name), norm)
        else:
            delattr(spec, name)
