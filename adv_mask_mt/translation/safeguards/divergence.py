"""Stopping a run that has diverged, before it saves. Stock fairseq trains on for as long as the gradient is finite."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from fairseq.trainer import Trainer

from adv_mask_mt.errors import InputError

# Bits for a token. A blind guess among 32,000 symbols costs 15, and an untrained or overfitted model under 40.
LOSS_LIMIT = 100


def diverged(symptom: str, trainer: Trainer) -> InputError:
    """The error for a diverged run: what was seen, what to change, and what is kept."""
    best = Path(trainer.cfg.checkpoint.save_dir, "checkpoint_best.pt")
    kept = f" and start again in a new folder. The best earlier checkpoint is kept: {best}" if best.exists() else "."
    return InputError(
        f"training diverged at update {trainer.get_num_updates()}: {symptom}. "
        f"Lower --lr (it is {trainer.cfg.optimization.lr[0]:g}), or raise --warmup-updates{kept}"
    )


def check_loss(figures: Mapping[str, Any], split: str, trainer: Trainer) -> None:
    """`figures` are those of fairseq's log. They are the same on every worker, so all workers stop together."""
    loss = next((float(figures[name]) for name in ("nll_loss", "mlm_loss", "loss") if name in figures), 0.0)
    if not loss <= LOSS_LIMIT:
        raise diverged(f"the {split} loss is {loss:,.0f} bits a token", trainer)
