"""Which of a run's checkpoints translate, and their average."""

import logging
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

from fairseq import checkpoint_utils
from omegaconf import DictConfig
from torch import Tensor

import adv_mask_mt
from adv_mask_mt.errors import InputError
from adv_mask_mt.model.folder import ModelFolder
from adv_mask_mt.model.run_folder import START
from adv_mask_mt.training.safeguards.checkpoints import STAMP_KEY, newest_first
from adv_mask_mt.training.schedule import can_translate

logger = logging.getLogger(__name__)

MOST_AVERAGED = 5  # where the recipe does not say how many


@dataclass(frozen=True)
class Weights:
    cfg: DictConfig
    model: dict[str, Tensor]
    stamp: dict[str, Any]
    update: int
    description: str
    translates: bool = True  # False if it was saved during pre-training


def read_weights(path: Path) -> Weights:
    state: dict[str, Any] = checkpoint_utils.load_checkpoint_to_cpu(str(path))
    update = state["optimizer_history"][-1]["num_updates"]
    translates = can_translate(state["cfg"].task, update, (state.get("extra_state") or {}).get("lead", 0))
    description = f"{path} (update {update})"
    return Weights(state["cfg"], state["model"], state.get(STAMP_KEY, {}), update, description, translates)


def _usable(paths: list[Path]) -> Iterator[tuple[Path, Weights]]:
    """Leave out copies of one update, and whatever was saved during pre-training."""
    seen = set()
    for path in paths:
        weights = read_weights(path)
        if path.name.startswith(START):  # it may count another run's updates
            yield path, weights
        elif weights.translates and weights.update not in seen:
            seen.add(weights.update)
            yield path, weights


def candidates(folder: Path, averaged: int = MOST_AVERAGED) -> dict[str, tuple[str, ...]]:
    """The checkpoint with the best validation loss, the last one, and the newest few to average, where they differ."""
    adv_mask_mt.register()
    best, newest = list(folder.glob("checkpoint_best.pt")), newest_first(folder)
    recent = {weights.update: path.name for path, weights in islice(_usable(newest), averaged)}
    lowest = {weights.update: path.name for path, weights in _usable(best)}
    if len(recent) < min(2, averaged):  # otherwise the best, which may be far older, would only spoil the average
        recent |= {update: name for update, name in lowest.items() if update not in recent}
    last = dict(islice(recent.items(), 1))
    found: dict[frozenset[int], tuple[str, tuple[str, ...]]] = {}  # by their updates
    for name, checkpoints in (("best", lowest), ("last", last), ("average", recent)):
        if checkpoints:
            found.setdefault(frozenset(checkpoints), (name, tuple(checkpoints.values())))
    return dict(found.values())


def by_preference(model: ModelFolder) -> list[Path]:
    """A model's checkpoints, with the ones that translate first."""
    if (folder := model.checkpoints).is_file():
        return [folder]
    best, newest = list(folder.glob("checkpoint_best.pt")), newest_first(folder)
    usual = newest or best if model.decoding.average_last else best + newest
    return [folder / name for name in model.chosen] or usual


def translating_weights(model: ModelFolder) -> Weights:
    """The weights that training chose or else, by `average_last`, the mean of the newest checkpoints or the best."""
    if (folder := model.checkpoints).is_file():
        return read_weights(folder)
    shares = Counter(by_preference(model))  # a choice may name a checkpoint several times, to weigh it more
    wanted = len(shares) if model.chosen else model.averaged
    chosen = islice(_usable(list(shares)), wanted)
    path, first = next(chosen, (None, None))
    if path is None or first is None:
        raise InputError(f"{folder} holds no checkpoint from after pre-training, so the model cannot translate yet")

    mean, total, names = first.model, shares[path], [f"{path.name} (update {first.update})"]
    types = {key: weight.dtype for key, weight in mean.items()}
    for path, weights in chosen:
        total += shares[path]
        for key in mean:  # one at a time, so that a large model is in memory only twice
            mean[key] = mean[key].float().lerp(weights.model.pop(key).float(), shares[path] / total)
        names.append(f"{path.name} (update {weights.update})")
    if len(names) < wanted:
        logger.warning(f"warning: the recipe averages {wanted} checkpoints, and there are only {len(names)}")
    if len(names) == 1:
        return first
    mean = {key: weight.to(types[key]) for key, weight in mean.items()}
    return replace(first, model=mean, description=f"the average of {', '.join(names)} in {folder}")
