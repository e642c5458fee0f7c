"""The masked language model's loss: recovering the masked source tokens from the encoder's output."""

from typing import Any

import torch
from torch import Tensor, nn

from adv_mask_mt.translation.models.adapter import Adapter, Encoded
from adv_mask_mt.translation.objectives.fused import Objective, TokenLosses, token_losses
from adv_mask_mt.translation.objectives.loss import EncodedBatch, Figure, Loss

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


def compute(criterion: Any, batch: EncodedBatch) -> Loss:
    clean = batch.sample["net_input"]["src_tokens"]
    most_masks = criterion.masker.most_masks(clean.size(1))
    losses = criterion.mlm_head.losses(batch.model, batch.encoded, clean, batch.mask, most_masks)
    guessable = losses.nll * (-losses.nll).exp()  # the loss times the token's probability
    return Loss(losses.total, {"mlm_loss": losses.nll.sum()}, {"mlm": losses.nll, "guessable": guessable})
