"""Training pairs that repeat a validation or test pair."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from adv_mask_mt.corpus.holdout import drop, pair_hashes
from adv_mask_mt.corpus.shards import Shard

_SPLITS = {"valid": "validation", "test": "test"}


def drop_leaked(train: Sequence[Shard], held_out: Sequence[Shard]) -> None:
    """Drop every training pair whose source and target both equal those of a held-out pair."""
    if held_out:
        held = pair_hashes(np.concatenate([shard.hashes[shard.kept] for shard in held_out]))
        drop(train, np.isin(pair_hashes(np.concatenate([shard.hashes for shard in train])), held), "leaked")


def leak_warning(manifest: Mapping[str, Any]) -> str | None:
    shares = [
        f"{leaked:,} of {split['kept']:,} {_SPLITS[name]} pairs ({leaked / split['kept']:.1%})"
        for name, split in manifest["splits"].items()
        if name in _SPLITS and (leaked := split["in_training"]["pair"])
    ]
    if not shares:
        return None
    return (
        f"WARNING: {' and '.join(shares)} are also in the training text.\n"
        "Scores on them will be too high. Prepare again with --drop-leaked to remove them from training."
    )
