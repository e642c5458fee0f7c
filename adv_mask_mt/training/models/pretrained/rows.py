"""Training a few rows of a large embedding. The others get no gradient, and no state in the optimiser."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn


class TrainedRows(nn.Module):
    """`rows` stands in for the rows `chosen` of the frozen `table`, which holds them too only after `store`."""

    chosen: Tensor
    slots: Tensor  # for each row of the table, its place in `rows`, or -1

    def __init__(self, table: nn.Parameter, chosen: Tensor) -> None:
        super().__init__()
        self.table = table.requires_grad_(False)
        self.rows = nn.Parameter(table.new_zeros(len(chosen), table.size(1)))
        self.register_buffer("chosen", chosen)
        self.register_buffer("slots", torch.full((len(table),), -1).index_copy_(0, chosen, torch.arange(len(chosen))))

    def forward(self, indices: Tensor) -> Tensor:
        slots = self.slots[indices]
        trained = F.embedding(slots.clamp_min(0), self.rows)
        return trained.where(slots.unsqueeze(-1) >= 0, F.embedding(indices, self.table))

    def stand_in(self, embedding: nn.Module, indices: tuple[Tensor], _: Tensor) -> Tensor | None:
        """A forward hook for one of transformers' embeddings, which replaces its output in training."""
        return self(indices[0]) * getattr(embedding, "embed_scale", 1.0) if embedding.training else None

    def fetch(self) -> None:
        self.rows.data.copy_(self.table.data[self.chosen])

    def store(self) -> None:
        self.table.data[self.chosen] = self.rows.data
