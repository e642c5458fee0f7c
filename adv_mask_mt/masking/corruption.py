"""Replacing the tokens at masked positions."""

import torch
from torch import Tensor

MASK_SHARE = 0.8
RANDOM_SHARE = 0.1


def corrupt(tokens: Tensor, mask: Tensor, mask_symbol: int, replacements: range) -> Tensor:
    """Apply BERT's corruption where `mask` is true: 80% the mask symbol, 10% one of `replacements`, 10% unchanged.

    tokens, mask: (batch, length). `tokens` itself is left as it is.
    """
    choice = torch.rand(tokens.shape, device=tokens.device)
    random_tokens = torch.randint_like(tokens, replacements.start, replacements.stop)
    hidden = random_tokens.masked_fill(choice < MASK_SHARE, mask_symbol)
    return torch.where(mask & (choice < MASK_SHARE + RANDOM_SHARE), hidden, tokens)
