"""The decoder as a left-to-right language model, with its attention to the encoder skipped."""

from typing import Any

from adv_mask_mt.training.objectives.fused import Objective
from adv_mask_mt.training.objectives.loss import Criterion, EncodedBatch, Figure, Loss
from adv_mask_mt.training.objectives.translation import decoder_losses

FIGURES = {"lm_loss": Figure("lm_loss", "ntokens")}


def compute(criterion: Criterion, batch: EncodedBatch) -> Loss:
    previous, targets = batch.sample["net_input"]["prev_output_tokens"], batch.sample["target"]
    counted = targets != criterion.padding_idx
    objective = Objective(criterion.label_smoothing, sampled=batch.phase.sampled)
    no_encoder: dict[str, Any] = {"encoder_out": [], "encoder_padding_mask": []}
    losses = decoder_losses(batch.model, [previous], no_encoder, targets, counted, objective, batch.sample["ntokens"])
    return Loss(losses.total, {"lm_loss": losses.nll.sum()}, {})
