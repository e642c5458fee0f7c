"""Measure the noise in the actor's gradient under each --policy-advantage, on the same masks and with no bonus.

Usage: python advantage.py CHECKPOINT DATA    # of a run with --mask-strategy actor_critic
"""

import sys
from itertools import islice
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from adv_mask_mt.convert.restoring import read_policy_checkpoint, restore_training
from adv_mask_mt.masking.actor_critic import ADVANTAGES
from adv_mask_mt.training.models.adapter import accept_callback

BATCHES, MAX_TOKENS = 50, 1024


@torch.no_grad()
def actor_gradient(model: Any, criterion: Any, batch: Any, seed: int) -> Tensor:
    """For one batch, per mask tried."""
    learner = criterion.learner
    learner.zero_grad()
    torch.manual_seed(seed)
    criterion.train()(model, batch)
    actor = (*learner.policy.for_actor.parameters(), *learner.policy.score.parameters())
    return torch.cat([parameter.grad.flatten() for parameter in actor]) / learner.pending[0]


def main(checkpoint: Path, data: Path) -> None:
    task, adapter, criterion = restore_training(read_policy_checkpoint(checkpoint), checkpoint, data)
    model = adapter.model
    accept_callback(model)
    task.load_dataset("train")
    batches = [*islice(task.get_batch_iterator(task.dataset("train"), MAX_TOKENS).next_epoch_itr(), BATCHES)]
    print("advantage  variance  squared mean")
    for advantage in ADVANTAGES:
        criterion.learner.configure(advantage=advantage, entropy_weight=0.0)
        gradients = torch.stack([actor_gradient(model, criterion, batch, seed) for seed, batch in enumerate(batches)])
        variance = gradients.var(dim=0).sum()
        print(f"{advantage:9}  {variance:8.3g}  {gradients.mean(dim=0).square().sum() - variance / len(batches):12.3g}")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), Path(sys.argv[2]))
