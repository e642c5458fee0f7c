"""Measuring whether a trained policy masks harder tokens than random masks do."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from fairseq import checkpoint_utils, tasks

import adv_mask_mt
from adv_mask_mt.errors import InputError
from adv_mask_mt.masking.learner import Learner
from adv_mask_mt.masking.sampling import sample_positions
from adv_mask_mt.masking.strategies import STRATEGIES, strategy_class
from adv_mask_mt.translation.models.adapter import Adapter, adapt
from adv_mask_mt.translation.objectives.loss import BITS
from adv_mask_mt.translation.safeguards.checkpoints import STAMP_KEY, check_dictionaries


@dataclass(frozen=True)
class Probe:
    """MLM losses are in bits for a hidden token, and `entropy` is 1 for a uniform policy."""

    policy_loss: float
    random_loss: float
    entropy: float
    masks: int


def read_policy_checkpoint(checkpoint: Path) -> dict[str, Any]:
    """Read a checkpoint, and refuse one whose masks were not learned."""
    adv_mask_mt.register()
    state = checkpoint_utils.load_checkpoint_to_cpu(str(checkpoint))
    strategy = getattr(state["cfg"].task, "mask_strategy", None)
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
