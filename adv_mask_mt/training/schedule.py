"""What each update computes. This is the one place that knows what pre-training does."""

import math
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Phase:
    losses: dict[str, float]  # names from `objectives.OBJECTIVES`, with their weights
    masks: bool = False
    two_views: bool = False
    reward: str = "mlm"
    sampled: float = 1.0  # the share of the vocabulary in the translation loss's softmax


PLAIN = Phase({"translation": 1.0})
UNTIMED_UPDATES = 4  # the first are slow, while memory is claimed and kernels are chosen


def is_monolingual(cfg: Any) -> bool:
    """True if all updates pre-train on monolingual text. `cfg` may be any task's."""
    return getattr(cfg, "mono_objective", "none") != "none"


def translation_updates(cfg: Any, updates: int) -> int:
    """How many of the first `updates` come after pre-training. It is negative during it. `cfg` may be any task's."""
    return updates - getattr(cfg, "pretrain_updates", 0)


def learning_rate_step(cfg: Any, updates: int) -> int:
    """The learning-rate schedule starts again after pre-training, or the decoder would get no warm-up."""
    since = translation_updates(cfg, updates)
    return updates if since < 0 else since


def can_translate(cfg: Any, updates: int) -> bool:
    """False until an update has trained translation. Such a model is not validated, chosen or averaged."""
    return translation_updates(cfg, updates) > 0 and not is_monolingual(cfg)


def phase_at(cfg: Any, update: int) -> Phase:
    """`update` counts the updates already made."""
    if cfg.mono_objective == "mass":
        return Phase({"mass": 1.0}, masks=True, sampled=cfg.sampled_softmax)
    if cfg.mono_objective == "bert-lm":
        return Phase({"mlm": cfg.mlm_weight, "lm": 1.0}, masks=True, sampled=cfg.sampled_softmax)
    if cfg.mono_objective == "mlm" or translation_updates(cfg, update) < 0:
        return Phase({"mlm": cfg.mlm_weight}, masks=True)
    if cfg.mask_until_update is not None and update >= cfg.mask_until_update:
        return Phase(PLAIN.losses, sampled=cfg.sampled_softmax)
    masks = cfg.mask_strategy != "none"
    mlm = {"mlm": cfg.mlm_weight} if masks and cfg.mlm_weight else {}
    share = cfg.two_view_share if cfg.consistency_weight else 0
    two_views = math.ceil((update + 1) * share) > math.ceil(update * share)  # evenly spaced
    automatic = "divergence" if share == 1 else "mlm" if mlm else "translation"
    reward = automatic if cfg.policy_reward == "auto" else str(cfg.policy_reward)
    return Phase(mlm | PLAIN.losses, masks, two_views, reward, cfg.sampled_softmax)


def is_reversed(cfg: Any, update: int) -> bool:
    """True if this update translates from the target language into the source language."""
    since = translation_updates(cfg, update)
    return 0 <= since < cfg.bidirectional_updates and since % 2 == 1 and not is_monolingual(cfg)
