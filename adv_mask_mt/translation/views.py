"""`--translate-from`: a source for translation that differs from the one that MLM reads."""

from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from adv_mask_mt.masking.masker import Sentences
from adv_mask_mt.masking.random_masks import TokenMasker
from adv_mask_mt.translation.objectives.loss import EncodedBatch


def for_translation(criterion: Any, batch: EncodedBatch, sentences: Sentences) -> EncodedBatch:
    inputs = batch.sample["net_input"]
    with criterion.mask_stream.drawing(batch.source.device):
        if criterion.cfg.translate_from == "refilled":
            source = _refilled(criterion, batch)
        else:
            mask = TokenMasker(criterion.masker.settings).choose(sentences).mask
            source = criterion.vocabulary.corrupt(inputs["src_tokens"], mask)
    return replace(batch, source=source, encoded=batch.model.encode([source], inputs))


@torch.no_grad()
def _refilled(criterion: Any, batch: EncodedBatch) -> Tensor:
    """Each masked position gets a real subword, drawn from the MLM head (Ng, Cho and Ghassemi 2020)."""
    assert batch.mask is not None
    head, real = criterion.mlm_head, criterion.vocabulary.replacements
    logits = head(batch.model.states(batch.encoded)[batch.mask]) @ batch.model.source_embedding.T + head.bias
    drawn = logits[:, real.start : real.stop].float().softmax(dim=-1).multinomial(1).squeeze(1) + real.start
    return batch.source.masked_scatter(batch.mask, drawn)
