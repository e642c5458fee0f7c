"""Stopping a run that has diverged, before it saves. Stock fairseq trains on for as long as the gradient is finite."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from fairseq.trainer import Trainer

from adv_mask_mt.errors import InputError

# Bits for a token. A blind guess among 32,000 symbols costs 15, and an untrained or overfitted model under 40.
LOSS_LIMIT = 100
_SMOOTHING = 0.9  # of the training loss, so that one odd batch ends no run


def diverged(symptom: str, trainer: Trainer) -> InputError:
    """The error for a diverged run: what was seen, what to change, and what is kept."""
    best = Path(trainer.cfg.checkpoint.save_dir, "checkpoint_best.pt")
    kept = f" and start again in a new folder. The best earlier checkpoint is kept: {best}" if best.exists() else "."
    return InputError(
        f"training diverged at update {trainer.get_num_updates()}: {symptom}. "
        f"Lower --lr (it is {trainer.cfg.optimization.lr[0]:g}), or raise --warmup-updates{kept}"
    )


class LossWatch:
    """Raises for a loss above LOSS_LIMIT, or one that stays above twice the baseline.

    The baseline is the cost of a blind guess, or the first training loss if that is higher. `figures` are those of
    fairseq's log. They are the same on every worker, so all workers stop together.
    """

    def __init__(self, trainer: Trainer) -> None:
        self.trainer = trainer
        self.baseline: dict[str, float] = {}  # by the loss's name, which changes when pre-training ends
        self.recent: dict[str, float] = {}

    def check_update(self, figures: Mapping[str, Any]) -> None:
        name, loss = _token_loss(figures)
        blind_guess = math.log2(len(self.trainer.task.target_dictionary))
        baseline = self.baseline.setdefault(name, max(blind_guess, loss))
        self.recent[name] = _SMOOTHING * self.recent.get(name, loss) + (1 - _SMOOTHING) * loss
        if not loss <= LOSS_LIMIT or self.recent[name] > 2 * baseline:
            raise diverged(f"the training loss is {loss:,.0f} bits a token", self.trainer)

    def check_validation(self, figures: Mapping[str, Any]) -> None:
        """A high validation loss beside a low training loss is overfitting, which is no error."""
        name, loss = _token_loss(figures)
        baseline = self.baseline.get(name, math.inf)
        if not loss <= LOSS_LIMIT or (loss > 2 * baseline and self.recent[name] > baseline):
            raise diverged(f"the validation loss is {loss:,.0f} bits a token", self.trainer)


def _token_loss(figures: Mapping[str, Any]) -> tuple[str, float]:
    name = next((name for name in ("nll_loss", "mlm_loss") if name in figures), "loss")
    return name, float(figures.get(name, 0.0))
