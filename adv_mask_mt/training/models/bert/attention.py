"""An attention that is mixed with a second one, over BERT's states.

fairseq's layers have no argument for those states. They travel in a context variable, which each thread has to itself.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import torch
from fairseq.modules import MultiheadAttention
from torch import Tensor

from adv_mask_mt.training.fast.layers import FastAttention
from adv_mask_mt.training.models.bert.reader import BertStates

_current: ContextVar[BertStates | None] = ContextVar("bert_states")


@contextmanager
def attending_to(states: BertStates | None) -> Iterator[None]:
    """Every `FusedAttention` must be called inside this. With None, it is the plain attention."""
    token = _current.set(states)
    try:
        yield
    finally:
        _current.reset(token)


class FusedAttention(FastAttention):
    """The plain attention's weights keep their names, so that those of a plain model can be loaded."""

    bert_attn: MultiheadAttention
    drop_net: float

    def bert_share(self) -> float:
        """Drop-net: in training, each of the two attentions is used alone with probability `drop_net`."""
        if not self.training:
            return 0.5
        draw = torch.rand((), device="cpu").item()
        return 0.0 if draw < self.drop_net else 1.0 if draw >= 1 - self.drop_net else 0.5

    def forward(self, query: Tensor, key: Tensor, value: Tensor, **options: Any) -> tuple[Tensor, Tensor | None]:
        """An attention with no share is not computed. Any weights that are returned are the plain attention's."""
        bert, share = _current.get(), self.bert_share()
        if bert is not None and bert.rows is None and share == 1:
            return self._attend_to_bert(query, bert, options), None
        plain, weights = super().forward(query, key, value, **options)
        if bert is None or share == 0:
            return plain, weights
        if bert.rows is None:
            return plain.lerp(self._attend_to_bert(query, bert, options), share), weights
        mixed = plain[:, bert.rows].lerp(self._attend_to_bert(query[:, bert.rows], bert, options), share)
        return plain.index_copy(1, bert.rows, mixed), weights

    def _attend_to_bert(self, query: Tensor, bert: BertStates, options: dict[str, Any]) -> Tensor:
        """While decoding, the keys and values are projected once and kept."""
        attended, _ = self.bert_attn(
            query,
            bert.states,
            bert.states,
            key_padding_mask=bert.padding,
            incremental_state=options.get("incremental_state"),
            static_kv=True,
            need_weights=False,
        )
        return attended


def fuse(attention: MultiheadAttention, bert_width: int, drop_net: float) -> None:
    """Make `attention` a `FusedAttention`."""
    attention.__class__ = FusedAttention
    attention.drop_net = drop_net
    attention.bert_attn = MultiheadAttention(
        attention.embed_dim,
        attention.num_heads,
        kdim=bert_width,
        vdim=bert_width,
        dropout=attention.dropout_module.p,
        encoder_decoder_attention=True,
    )
