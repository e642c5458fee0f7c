"""Restoring a checkpoint with its policy and MLM head, in order to inspect them."""

from pathlib import Path
from typing import Any

from fairseq import checkpoint_utils, tasks
from omegaconf import DictConfig

import adv_mask_mt
from adv_mask_mt.errors import InputError
from adv_mask_mt.masking.learner import Learner
from adv_mask_mt.masking.strategies import STRATEGIES, strategy_class
from adv_mask_mt.training.models.adapter import Adapter, adapt
from adv_mask_mt.training.safeguards.checkpoints import STAMP_KEY, check_dictionaries, refuse_nested_task


def read_policy_checkpoint(checkpoint: Path) -> dict[str, Any]:
    """Read a checkpoint, and refuse one whose masks were not learned."""
    adv_mask_mt.register()
    state = checkpoint_utils.load_checkpoint_to_cpu(str(checkpoint))
    refuse_nested_task(state["cfg"].model, checkpoint)
    # Another task would build any criterion that the checkpoint names, and one of fairseq's writes to any path.
    task = state["cfg"].task
    ours = isinstance(task, DictConfig) and task.get("task", task._name) == task._name == "adversarial_mask_translation"
    strategy = getattr(task, "mask_strategy", None) if ours else None
    if str(strategy) not in STRATEGIES or not issubclass(strategy_class(str(strategy)), Learner):
        how = f"with --mask-strategy {strategy}" if strategy else "by another task than adversarial_mask_translation"
        raise InputError(f"{checkpoint} holds no policy: it was trained {how}. Only learned masks can be shown.")
    if not state.get("criterion"):
        raise InputError(f"{checkpoint} holds no policy: an export keeps only the translator. Use the run itself.")
    return state


def restore_training(state: dict[str, Any], checkpoint: Path, data: Path) -> tuple[Any, Adapter, Any]:
    """Return the task, the model and the criterion in a checkpoint's `state`, with dropout off."""
    state["cfg"].task.data = str(data.absolute())
    task = tasks.setup_task(state["cfg"].task)
    check_dictionaries(state.get(STAMP_KEY, {}), state["model"], task, str(checkpoint))
    (model,), cfg, _ = checkpoint_utils.load_model_ensemble_and_task([str(checkpoint)], task=task, state=dict(state))
    criterion = task.build_criterion(cfg.criterion)
    criterion.load_state_dict(state["criterion"])
    return task, adapt(model.float().eval()), criterion.eval()
