"""The translation loss: label-smoothed cross-entropy and, with two views, the divergence between them."""

from collections.abc import Sequence

from torch import Tensor

from adv_mask_mt.training.batches import Sample, blank_decoder_input
from adv_mask_mt.training.models.adapter import Adapter, Encoded
from adv_mask_mt.training.objectives.fused import Objective, TokenLosses, token_losses
from adv_mask_mt.training.objectives.loss import Criterion, EncodedBatch, Figure, Loss

FIGURES = {
    "nll_loss": Figure("nll_loss", "ntokens"),
    "translation_loss": Figure("translation_loss", "ntokens"),
    "divergence": Figure("divergence", "ntokens"),
    "accuracy": Figure("n_correct", "total", 100.0),
}
_VIEW_SHARES = {"symmetric": (0.5, 0.5), "clean": (0.0, 1.0)}  # of the masked view and the clean one in the loss


def compute(criterion: Criterion, batch: EncodedBatch) -> Loss:
    cfg, phase, inputs, targets = criterion.cfg, batch.phase, batch.sample["net_input"], batch.sample["target"]
    counted = targets != criterion.padding_idx
    counted[:, : criterion.ignore_prefix_size] = False
    clean = previous = inputs["prev_output_tokens"]
    if phase.masks and cfg.decoder_mask_rate:
        with criterion.mask_stream.drawing(clean.device):
            previous = blank_decoder_input(clean, cfg.decoder_mask_rate, criterion.task.target_dictionary)
    views, shares = (
        ([previous, clean], _VIEW_SHARES[str(cfg.consistency_loss)]) if phase.two_views else ([previous], (1.0,))
    )
    objective = Objective(criterion.label_smoothing, shares, cfg.consistency_weight, phase.sampled)
    losses = decoder_losses(batch.model, views, batch.encoded, targets, counted, objective, batch.sample["ntokens"])

    sums = {"nll_loss": losses.nll.sum()}
    if criterion.training:
        sums.update(translation_loss=losses.cross_entropy.sum())
    if phase.two_views:
        sums.update(divergence=losses.divergence.sum())
    if criterion.report_accuracy:
        sums.update(n_correct=losses.correct.sum(), total=counted.sum())
    # These rewards belong to no source position, so each pick gets the mean over its sentence's target.
    rewards = {
        name: (values.sum(dim=1) / counted.sum(dim=1).clamp_min(1))[:, None].expand_as(inputs["src_tokens"])
        for name, values in (("translation", losses.nll), ("divergence", losses.divergence))
    }
    return Loss(losses.total, sums, rewards)


def sentence_losses(model: Adapter, encoded: Encoded, sample: Sample, pad: int) -> Tensor:
    """Each sentence's translation loss, with no label smoothing. Result: (batch,)."""
    views, targets = [sample["net_input"]["prev_output_tokens"]], sample["target"]
    return decoder_losses(model, views, encoded, targets, targets != pad, Objective(), sample["ntokens"]).nll.sum(dim=1)


def decoder_losses(
    model: Adapter,
    views: Sequence[Tensor],
    encoded: Encoded,
    targets: Tensor,
    counted: Tensor,
    objective: Objective,
    at_most: int,
) -> TokenLosses:
    """Decode `views` of the decoder's input. `counted` is true at no more than `at_most` of the targets."""
    states, weight, bias = model.decode(views, encoded), model.projection.weight, model.projection.bias
    return token_losses(states, weight, targets, counted, objective, at_most=at_most, bias=bias)
