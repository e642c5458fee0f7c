"""A softmax over a sample of the vocabulary, for training (after Jean et al. 2015).

The batch's own targets are always kept. Each other symbol is equally likely to be, and then stands for those left out.
So the softmax's denominator, and the sum that label smoothing takes, are right on average.
"""

import math

import torch
from torch import Tensor


def sample_symbols(targets: Tensor, vocabulary: int, share: float) -> tuple[Tensor, Tensor, Tensor]:
    """Return the symbols that are kept, how many symbols each stands for, and the place of each target among them.

    targets: (rows,). `share` of the symbols that are no target are kept. Counting the targets makes a GPU wait.
    """
    present, places = targets.unique(return_inverse=True)
    absent = vocabulary - len(present)
    keys = torch.rand(vocabulary, device=targets.device).index_fill_(0, present, -1.0)
    drawn = keys.topk(math.ceil(share * absent), sorted=False).indices
    stands_for = torch.cat([keys.new_ones(len(present)), keys.new_full(drawn.shape, absent / max(1, len(drawn)))])
    return torch.cat([present, drawn]), stands_for, places
