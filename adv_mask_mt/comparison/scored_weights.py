"""What a comparison records about the checkpoint that it scores."""

import hashlib
from dataclasses import replace
from typing import TYPE_CHECKING

import adv_mask_mt
from adv_mask_mt.errors import InputError
from adv_mask_mt.model.folder import ModelFolder
from adv_mask_mt.runs.folder import Run
from adv_mask_mt.runs.history import History

if TYPE_CHECKING:  # it imports torch
    from adv_mask_mt.convert.weights import Weights

# These criteria log the left-to-right negative log-likelihood of the target. Any other's loss does not compare.
_LIKELIHOODS = ("adversarial_mask", "label_smoothed_cross_entropy", "cross_entropy")


def scored_weights(run: Run) -> "Weights | None":
    """The checkpoint that translates or, of an average, the newest. None if there is none; translating says why."""
    adv_mask_mt.register()
    from adv_mask_mt.convert.weights import translating_weights

    try:
        model = ModelFolder.open(run.folder)
        newest = replace(model.decoding, average_last=min(1, model.decoding.average_last))
        return translating_weights(replace(model, decoding=newest, chosen=model.chosen[:1]))
    except InputError:
        return None


def validation_loss(weights: "Weights", history: History) -> float | None:
    """The loss that training logged for these weights, in bits per target token of the whole validation set."""
    criterion = weights.cfg.criterion
    partial = weights.cfg.dataset.max_valid_steps is not None or getattr(criterion, "ignore_prefix_size", 0) > 0
    if criterion._name not in _LIKELIHOODS or partial:
        return None
    entry = history.entries.get((weights.update, "valid"), {})
    return entry.get("nll_loss", entry.get("loss"))  # with no label smoothing, fairseq logs only the second


def shape_digest(weights: "Weights") -> str:
    """A hash of the names and shapes of the model's tensors. Models that differ in it start from other weights."""
    shapes = sorted((name, tuple(tensor.shape)) for name, tensor in weights.model.items())
    return hashlib.sha256(repr(shapes).encode()).hexdigest()[:12]
