"""The adapter through which training uses an imported model."""

from collections.abc import Iterator, Sequence

import torch
import torch.nn.functional as F
from fairseq.data.data_utils import collate_tokens
from torch import Tensor, nn

from adv_mask_mt.errors import InputError
from adv_mask_mt.training.fused_loss import Columns, Objective, sample_symbols, token_losses
from adv_mask_mt.training.models.adapter import Adapter, Encoded, adapt
from adv_mask_mt.training.models.pretrained.model import ARCH, PretrainedModel


@adapt.register(PretrainedModel)
class PretrainedAdapter(Adapter):
    def __init__(self, model: PretrainedModel) -> None:
        self.model = model

    @property
    def source_embedding(self) -> Tensor:
        """A frozen copy in the dictionary's order, at the scale of fairseq's own. Families differ a hundredfold."""
        self.model.inputs.store()
        table = self.model.inputs.table[self.model.encoder.rows]
        return table.div_(table.norm(dim=1).float().mean())

    def embed(self, source: Tensor) -> Tensor:
        embedded = self.model.inputs(self.model.encoder.rows[source]).detach()
        return F.layer_norm(embedded, embedded.shape[-1:])

    def states(self, encoded: Encoded) -> Tensor:
        return encoded["states"].take_along_dim(encoded["places"].unsqueeze(-1), dim=1)

    def decode(self, views: Sequence[Tensor], encoded: Encoded) -> Tensor:
        return self.model.decoder.extract_features(torch.cat([*views]), encoded)[0].unflatten(0, (len(views), -1))

    def columns(self, targets: Tensor, share: float) -> Columns:
        """The pieces of the training targets are the likely rivals, so `share` samples only from the others."""
        table, bias, targets = self.model.outputs, self.model.decoder.bias, self.model.decoder.rows[targets]
        if not self.model.training:
            return Columns(table.table, bias, targets)
        kept = torch.cat([targets.flatten(), self.model.written])
        rows, stands_for, places = sample_symbols(kept, len(table.table), share)
        places = places[: targets.numel()].view_as(targets)
        return Columns(table(rows), None if bias is None else bias[rows], places, stands_for)

    def idle_parameters(self, decodes: bool) -> Iterator[nn.Parameter]:
        return iter(())

    def freeze_unused(self, objective: str) -> None:
        if objective != "none":
            raise InputError(f"--arch {ARCH} does not support --mono-objective")


@torch.no_grad()
def mean_loss(model: PretrainedModel, sources: Sequence[Tensor], targets: Sequence[Tensor]) -> float:
    """In nats for each token of the targets. The model must be in eval mode."""
    adapter, pad = PretrainedAdapter(model), model.decoder.dictionary.pad()
    source, target = collate_tokens(sources, pad), collate_tokens(targets, pad)
    states = adapter.decode([target.roll(1, dims=1)], adapter.encode([source], {}))
    weight, bias, places, _ = adapter.columns(target, 1.0)
    losses = token_losses(states, weight, places, target != pad, Objective(), at_most=target.numel(), bias=bias)
    return float(losses.total / (target != pad).sum())
