"""The network that scores each token for hiding."""

import torch
from torch import Tensor, nn


def full_precision(tensor: Tensor) -> torch.autocast:
    """A context in which autocast is off for the device of `tensor`."""
    return torch.autocast("cuda" if tensor.is_cuda else "cpu", enabled=False)


def sinusoids(positions: Tensor, width: int) -> Tensor:
    """Return the Transformer's position signal. positions: (length,). Result: (length, width)."""
    frequencies = 10_000 ** (-torch.arange(0, width, 2, device=positions.device) / width)
    angles = positions[:, None] * frequencies
    return torch.cat([angles.sin(), angles.cos()], dim=1)[:, :width]


class MaskPolicy(nn.Module):
    """A small Transformer encoder with one score for each token. It starts uniform: every score is 0."""

    def __init__(self, width: int, layers: int = 2, heads: int = 8) -> None:
        super().__init__()
        self.layers = nn.ModuleList(
            nn.TransformerEncoderLayer(width, heads, dim_feedforward=width, dropout=0.0, norm_first=True)
            for _ in range(layers)
        )
        self.norm = nn.LayerNorm(width, bias=False)  # a shift of all scores would change no probability
        self.score = nn.Linear(width, 1, bias=False)
        nn.init.zeros_(self.score.weight)

    def forward(self, features: Tensor, padding: Tensor) -> Tensor:
        """features: (batch, length, width), which gets no gradient. padding and the result: (batch, length)."""
        _, length, width = features.shape
        positions = ((~padding).cumsum(dim=1) - 1).clamp_min(0)
        signal = sinusoids(torch.arange(length, device=features.device), width)[positions]
        states = (features.detach().float() + signal).transpose(0, 1).contiguous()
        for layer in self.layers:
            states = layer(states, src_key_padding_mask=padding)
        return self.score(self.norm(states)).squeeze(-1).t()
