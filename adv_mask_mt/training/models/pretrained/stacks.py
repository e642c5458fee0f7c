"""transformers' encoder and decoder, as fairseq calls its own. They take dictionary indices, and add the frame."""

import inspect
from typing import Any

import torch
from fairseq.data import Dictionary
from fairseq.models import FairseqEncoder, FairseqIncrementalDecoder
from torch import Tensor, nn

from adv_mask_mt.training.models.adapter import Encoded


class Encoder(FairseqEncoder):
    rows: Tensor  # the embedding's row for each index of the dictionary
    before: Tensor  # rows too
    after: Tensor

    def __init__(self, dictionary: Dictionary, stack: Any, rows: Tensor, before: Tensor, after: Tensor) -> None:
        super().__init__(dictionary)
        self.stack, self.embed_tokens = stack, stack.embed_tokens
        for name, value in {"rows": rows, "before": before, "after": after}.items():
            self.register_buffer(name, value)

    def forward(self, src_tokens: Tensor, src_lengths: Tensor | None = None, **_: Any) -> Encoded:
        """The source may be padded on either side. `places` says where in `states` each of its tokens is."""
        batch, length = src_tokens.shape
        framed = torch.cat([self.before.expand(batch, -1), self.rows[src_tokens], self.after.expand(batch, -1)], dim=1)
        padding = framed == self.rows[self.dictionary.pad()]
        order = padding.to(torch.uint8).argsort(dim=1, stable=True)  # transformers counts positions from the left
        visible = ~padding.gather(1, order)
        states = self.stack(input_ids=framed.gather(1, order), attention_mask=visible).last_hidden_state
        return {
            "states": states,
            "visible": visible,
            "places": order.argsort(dim=1).narrow(1, len(self.before), length),
        }

    def reorder_encoder_out(self, encoder_out: Encoded, new_order: Tensor) -> Encoded:
        return {name: value.index_select(0, new_order) for name, value in encoder_out.items()}


class Decoder(FairseqIncrementalDecoder):
    rows: Tensor
    start: Tensor

    def __init__(self, dictionary: Dictionary, network: Any, rows: Tensor, start: Tensor) -> None:
        super().__init__(dictionary)
        self.network, self.stack = network, network.get_decoder()
        self.scale = network.config.d_model**-0.5 if getattr(network.config, "scale_decoder_outputs", False) else 1.0
        self.cache_name = "cache" if "cache" in inspect.signature(self.stack.forward).parameters else "past_key_values"
        self.register_buffer("rows", rows)
        self.register_buffer("start", start)

    @property
    def bias(self) -> Tensor | None:
        return self.network.final_logits_bias[0] if hasattr(self.network, "final_logits_bias") else None

    def extract_features(
        self, prev_output_tokens: Tensor, encoder_out: Encoded, incremental_state: Any = None, **_: Any
    ) -> tuple[Tensor, None]:
        """The frame's start takes the place of fairseq's first token. While decoding, only the last state is given."""
        inputs = torch.cat(
            [self.start.expand(len(prev_output_tokens), -1), self.rows[prev_output_tokens[:, 1:]]], dim=1
        )
        cache = self.get_incremental_state(incremental_state, "cache")
        output = self.stack(
            input_ids=inputs if cache is None else inputs[:, -1:],
            encoder_hidden_states=encoder_out["states"],
            encoder_attention_mask=encoder_out["visible"],
            use_cache=incremental_state is not None,
            **{self.cache_name: cache},
        )
        self.set_incremental_state(incremental_state, "cache", output.get(self.cache_name))
        return output.last_hidden_state[:, -prev_output_tokens.size(1) :] * self.scale, None

    def output_layer(self, features: Tensor, **_: Any) -> Tensor:
        return nn.functional.linear(features, self.network.lm_head.weight, self.bias)[..., self.rows]

    def forward(self, prev_output_tokens: Tensor, encoder_out: Encoded, **options: Any) -> tuple[Tensor, None]:
        return self.output_layer(self.extract_features(prev_output_tokens, encoder_out, **options)[0]), None

    def reorder_incremental_state(self, incremental_state: Any, new_order: Tensor) -> None:
        if (cache := self.get_incremental_state(incremental_state, "cache")) is not None:
            cache.reorder_cache(new_order)
