"""The masked language model's loss: recovering the masked source tokens from the encoder's output."""

import math
from typing import Any

import torch
from torch import Tensor, nn

from adv_mask_mt.training.models.adapter import Adapter, Encoded
from adv_mask_mt.training.objectives.fused import Objective, TokenLosses, token_losses
from adv_mask_mt.training.objectives.loss import Criterion, EncodedBatch, Figure, Loss

FIGURES = {"mlm_loss": Figure("mlm_loss", "masked")}


class MlmHead(nn.Sequential):
    """BERT's head. The projection itself is the source embedding, which must stay registered with the model alone."""

    def __init__(self, width: int, vocabulary_size: int) -> None:
        super().__init__(nn.Linear(width, width), nn.GELU(), nn.LayerNorm(width))
        self.bias = nn.Parameter(torch.zeros(vocabulary_size))

    def losses(self, model: Adapter, encoded: Encoded, clean: Tensor, mask: Any, most_masks: int) -> TokenLosses:
        """The loss at each masked position of the first view in `encoded`. No row has more than `most_masks`."""
        states = self(model.states(encoded)[: len(clean)]).unsqueeze(0)
        at_most = len(clean) * most_masks
        return token_losses(states, model.source_embedding, clean, mask, Objective(), at_most=at_most, bias=self.bias)


def sentence_losses(
    criterion: Criterion, model: Adapter, encoded: Encoded, clean: Tensor, mask: Tensor | None
) -> Tensor:
    """Each sentence's mean loss for a hidden token. With no mask it is that of a blind guess. Result: (batch,)."""
    if mask is None:
        return torch.full((len(clean),), math.log(len(criterion.vocabulary.dictionary)), device=clean.device)
    assert criterion.masker
    losses = criterion.mlm_head.losses(model, encoded, clean, mask, criterion.masker.most_masks(clean.size(1)))
    return losses.nll.sum(dim=1) / mask.sum(dim=1).clamp_min(1)


def compute(criterion: Criterion, batch: EncodedBatch) -> Loss:
    assert criterion.masker
    clean = batch.sample["net_input"]["src_tokens"]
    most_masks = criterion.masker.most_masks(clean.size(1))
    losses = criterion.mlm_head.losses(batch.model, batch.encoded, clean, batch.mask, most_masks)
    guessable = losses.nll * (-losses.nll).exp()  # the loss times the token's probability
    return Loss(losses.total, {"mlm_loss": losses.nll.sum()}, {"mlm": losses.nll, "guessable": guessable})
