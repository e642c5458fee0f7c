"""Training text that repeats a validation or test sentence."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from adv_mask_mt.corpus.holdout import drop, has_any
from adv_mask_mt.corpus.shards import Shard

_SPLITS = {"valid": "validation", "test": "test"}


def drop_leaked(shards: Sequence[Shard], held_out: Sequence[Shard]) -> None:
    """Drop every pair or line with a held-out sentence of either language, ignoring case, spacing and punctuation."""
    if shards and held_out:
        held = np.concatenate([shard.keys[shard.kept] for shard in held_out])
        drop(shards, has_any(np.concatenate([shard.keys for shard in shards]), held), "leaked")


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
