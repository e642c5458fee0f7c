"""Taking a validation or test set out of the training pairs."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from adv_mask_mt.corpus.shards import Pair, Shard, pair_hashes
from adv_mask_mt.errors import InputError


def hold_out_every(shards: Sequence[Shard], step: int) -> list[Pair]:
    """Take every `step`th pair, whatever it shares with the rest, as fairseq's IWSLT14 script does."""
    total = sum(len(shard.kept) for shard in shards)
    return _take(shards, np.arange(1, total + 1) % step == 0)


def hold_out_unseen(shards: Sequence[Shard], size: int, origin: str, flag: str) -> list[Pair]:
    """Take `size` pairs that share no sentence with each other, and drop every other pair that shares one with them.

    Pairs are taken in the order of their hashes: a random sample that needs no seed and ignores the file's order.
    """
    hashes = np.concatenate([shard.hashes for shard in shards])
    keys = np.concatenate([shard.keys for shard in shards])
    kept = np.concatenate([shard.kept for shard in shards])
    chosen = np.zeros(len(hashes), bool)
    sentences: set[int] = set()
    taken = 0
    for index in np.argsort(pair_hashes(hashes), kind="stable"):
        if taken == size:
            break
        if kept[index] and sentences.isdisjoint(pair := keys[index].tolist()):
            sentences.update(pair)
            chosen[index] = True
            taken += 1
    shares = has_any(keys, np.fromiter(sentences, np.uint64))
    if shares[kept].all():
        raise InputError(f"{origin}: {flag} {size} leaves none of its {kept.sum():,} usable pairs for training")
    pairs = _take(shards, chosen)
    drop(shards, shares, "shares_held_out")
    return pairs


def drop(shards: Sequence[Shard], chosen: NDArray[np.bool_], reason: str) -> None:
    """Drop the chosen pairs. `chosen` runs through all of the shards."""
    for shard, part in zip(shards, _by_shard(shards, chosen), strict=True):
        shard.drop(part, reason)


def has_any(keys: NDArray[np.uint64], sentences: NDArray[np.uint64]) -> NDArray[np.bool_]:
    """Which rows have one of the sentences, on any side."""
    return np.asarray(np.isin(keys, sentences).any(axis=1))


def _take(shards: Sequence[Shard], chosen: NDArray[np.bool_]) -> list[Pair]:
    pairs = []
    for shard, part in zip(shards, _by_shard(shards, chosen), strict=True):
        if part.any():
            pairs += shard.pairs(part)
            shard.drop(part, "held_out")
    return pairs


def _by_shard(shards: Sequence[Shard], values: NDArray[np.bool_]) -> list[NDArray[np.bool_]]:
    return np.split(values, np.cumsum([len(shard.kept) for shard in shards])[:-1])
