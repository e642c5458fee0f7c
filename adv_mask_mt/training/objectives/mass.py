"""MASS (Song et al. 2019): the encoder reads a sentence with one span hidden, and the decoder writes that span."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn

from adv_mask_mt.masking.masker import Choice, Masker, Sentences
from adv_mask_mt.training.objectives.fused import Objective
from adv_mask_mt.training.objectives.loss import Criterion, EncodedBatch, Figure, Loss
from adv_mask_mt.training.objectives.translation import decoder_losses

FIGURES = {"mass_loss": Figure("mass_loss", "masked")}
AT_EACH_END = 0.2  # the share of spans that start the sentence, and the share that end it


class HalfMasker(Masker):
    """One span of half the tokens, rounded up. Sentences must be padded on the right."""

    def choose(self, sentences: Sentences) -> Choice:
        lengths = sentences.maskable.sum(dim=1, keepdim=True)
        size = (lengths + 1) // 2
        last_start = lengths - size
        kind, place = torch.rand(2, *lengths.shape, device=lengths.device)
        anywhere = (place * (last_start + 1)).long()
        start = torch.where(kind < AT_EACH_END, 0, torch.where(kind < 2 * AT_EACH_END, last_start, anywhere))
        positions = torch.arange(sentences.maskable.size(1), device=lengths.device)
        return Choice((positions >= start) & (positions < start + size))


def compute(criterion: Criterion, batch: EncodedBatch) -> Loss:
    """The decoder reads the clean token before each of the span's, at its own position, and nothing else."""
    mask, pad = batch.mask, criterion.padding_idx
    assert mask is not None
    previous, clean = batch.sample["net_input"]["prev_output_tokens"], batch.sample["target"]
    places = (~mask).to(torch.uint8).argsort(dim=1, stable=True)[:, : max(1, mask.size(1) // 2)]  # the span comes first
    counted = mask.gather(1, places)
    inputs, targets = (tokens.gather(1, places).masked_fill(~counted, pad) for tokens in (previous, clean))

    unread = (batch.source == pad) | (batch.source == criterion.vocabulary.dictionary.bos())
    encoded = {**batch.encoded, "encoder_padding_mask": [unread]}
    objective = Objective(criterion.label_smoothing, sampled=batch.phase.sampled)
    with _at_places(batch.model.model.decoder.embed_positions, previous, places):
        losses = decoder_losses(batch.model, [inputs], encoded, targets, counted, objective, places.numel())
    return Loss(losses.total, {"mass_loss": losses.nll.sum()}, {})


@contextmanager
def _at_places(embed_positions: nn.Module, whole: Tensor, places: Tensor) -> Iterator[None]:
    """Make the decoder use the positions that `places` have in `whole`. fairseq would count from the first input."""
    embedded = embed_positions(whole).take_along_dim(places.unsqueeze(-1), dim=1)
    with embed_positions.register_forward_hook(lambda *_: embedded):
        yield
