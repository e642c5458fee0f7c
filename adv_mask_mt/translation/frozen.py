"""The translator as the actor-critic masker sees it: with dropout off, and with no gradient."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from fairseq.models.transformer import TransformerModelBase
from torch import Tensor

from adv_mask_mt.masking.masker import Response
from adv_mask_mt.translation.batches import Sample
from adv_mask_mt.translation.objectives.fused import Objective, token_losses


@contextmanager
def _frozen(model: TransformerModelBase) -> Iterator[None]:
    was_training = model.training
    model.eval()
    try:
        with torch.no_grad():
            yield
    finally:
        model.train(was_training)
        torch.clear_autocast_cache()  # weights that were cast here would pass no gradient in the training step


def frozen_states(model: TransformerModelBase, source: Tensor) -> Tensor:
    """The encoder's output. source: (batch, length). Result: (batch, length, width)."""
    with _frozen(model):
        return model.encoder(source)["encoder_out"][0].transpose(0, 1)


def frozen_response(model: TransformerModelBase, source: Tensor, sample: Sample) -> Response:
    """Each sentence's loss, with no label smoothing, when `source` stands in for the sample's own."""
    target, projection = sample["target"], model.decoder.output_projection
    with _frozen(model):
        encoded = model.encoder(source)
        previous = sample["net_input"]["prev_output_tokens"]
        features, _ = model.decoder(previous, encoded, features_only=True, alignment_layer=-1)
        counted = target != model.decoder.padding_idx
        losses = token_losses(
            features[None],
            projection.weight,
            target,
            counted,
            Objective(),
            at_most=sample["ntokens"],
            bias=projection.bias,
        )
    return Response(losses.nll.sum(dim=1), encoded["encoder_out"][0].transpose(0, 1))
