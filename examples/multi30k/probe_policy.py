"""Compare a trained policy's masks with random ones on the validation set.

Usage: python probe_policy.py CHECKPOINT DATA
"""

import sys
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import torch

from adv_mask_mt.convert.restoring import read_policy_checkpoint, restore_training
from adv_mask_mt.masking.sampling import sample_positions
from adv_mask_mt.training.objectives import BITS


@dataclass(frozen=True)
class Probe:
    """MLM losses are in bits for a hidden token, and `entropy` is 1 for a uniform policy."""

    policy_loss: float
    random_loss: float
    entropy: float
    masks: int


@torch.no_grad()
def probe(checkpoint: Path, data: Path, repeats: int = 5, seed: int = 1) -> Probe:
    """Mask the validation source by the policy, and at random with the same count in each sentence. Dropout is off."""
    task, model, criterion = restore_training(read_policy_checkpoint(checkpoint), checkpoint, data)
    task.load_dataset("valid")
    batches = task.get_batch_iterator(task.dataset("valid"), max_tokens=4096).next_epoch_itr(shuffle=False)
    sources = [batch["net_input"]["src_tokens"] for batch in batches]

    torch.manual_seed(seed)
    sums: Counter[str] = Counter()
    for clean in sources * repeats:
        sentences, _ = criterion.describe(model, {"src_tokens": clean})
        choice = criterion.masker.choose(sentences)
        chance = sample_positions(torch.zeros(clean.shape), sentences.maskable, choice.mask.sum(dim=1))
        for name, mask in (("policy", choice.mask), ("random", chance.mask)):
            encoded = model.encode([criterion.vocabulary.corrupt(clean, mask)], {})
            sums[name] += criterion.mlm_head.losses(model, encoded, clean, mask, clean.size(1)).total.item()
        sums["masks"] += choice.mask.sum().item()
        sums["entropy"] += choice.entropy.sum().item()
        sums["uniform"] += choice.uniform_entropy.sum().item()
    per_mask = BITS / sums["masks"]
    return Probe(sums["policy"] * per_mask, sums["random"] * per_mask, sums["entropy"] / sums["uniform"], sums["masks"])


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    result = probe(Path(sys.argv[1]), Path(sys.argv[2]))
    print(
        f"MLM loss over {result.masks} masks: policy {result.policy_loss:.2f} bits, random {result.random_loss:.2f}; "
        f"normalised entropy {result.entropy:.2f}"
    )
