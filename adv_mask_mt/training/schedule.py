"""What each update computes, and how a run keeps to its time. This alone knows what pre-training does."""

import math
from dataclasses import dataclass, replace
from typing import Any

from adv_mask_mt.masking.strategies import LEARNERS


@dataclass(frozen=True)
class Phase:
    losses: dict[str, float]  # names from `objectives.OBJECTIVES`, with their weights
    masks: bool = False
    two_views: bool = False
    reward: str = "mlm"
    sampled: float = 1.0  # the share of the vocabulary in the translation loss's softmax
    compares: bool = False  # whether a policy's masks are also set against random ones, for the log

    @property
    def decodes(self) -> bool:
        return self.losses.keys() != {"mlm"}


PLAIN = Phase({"translation": 1.0})
UNTIMED_UPDATES = 4  # the first are slow, while memory is claimed and kernels are chosen
TIMED = "Seconds for an update: "  # begins the line with which `--timed-seconds` ends
SLACK = 0.05  # the share of the planned time by which a run may be early or late, and still follow its plan exactly
PAUSE_SECONDS, PAUSE_UPDATES = 60.0, 20  # a gap between updates that exceeds both may be a pause, as in sleep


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


def can_translate(cfg: Any, updates: int, lead: int) -> bool:
    """False until an update has trained translation. Such a model is not validated, chosen or averaged."""
    return translation_updates(cfg, updates + lead) > 0 and not is_monolingual(cfg)


def phase_at(cfg: Any, update: int, lead: int = 0) -> Phase:
    """`update` counts the updates already made, and the clock has put the plan `lead` further.

    Phases begin and end by the plan, so that each keeps its share of a slow run. What alternates goes by the count.
    """
    phase = _trained_at(cfg, update, update + lead)
    learns = phase.masks and cfg.mask_strategy in LEARNERS
    return replace(phase, compares=learns and (update + 1) % cfg.policy_compare_interval == 0)


def _trained_at(cfg: Any, update: int, position: int) -> Phase:
    if cfg.mono_objective == "mass":
        return Phase({"mass": 1.0}, masks=True, sampled=cfg.sampled_softmax)
    if cfg.mono_objective == "bert-lm":
        return Phase({"mlm": cfg.mlm_weight, "lm": 1.0}, masks=True, sampled=cfg.sampled_softmax)
    if cfg.mono_objective == "mlm" or translation_updates(cfg, position) < 0:
        return Phase({"mlm": cfg.mlm_weight}, masks=True)
    if cfg.mask_until_update is not None and position >= cfg.mask_until_update:
        return Phase(PLAIN.losses, sampled=cfg.sampled_softmax)
    masks = cfg.mask_strategy != "none"
    mlm = {"mlm": cfg.mlm_weight} if masks and cfg.mlm_weight else {}
    share = cfg.two_view_share if cfg.consistency_weight else 0
    two_views = math.ceil((update + 1) * share) > math.ceil(update * share)  # evenly spaced
    automatic = "divergence" if share == 1 else "mlm" if mlm else "translation"
    reward = automatic if cfg.policy_reward == "auto" else str(cfg.policy_reward)
    return Phase(mlm | PLAIN.losses, masks, two_views, reward, cfg.sampled_softmax)


def is_reversed(cfg: Any, update: int, lead: int = 0) -> bool:
    """True if this update translates from the target language into the source language."""
    since = translation_updates(cfg, update)
    return 0 <= since + lead < cfg.bidirectional_updates and since % 2 == 1 and not is_monolingual(cfg)


def time_spent(gap: float, busy: float, update_seconds: float) -> float:
    """How much of a gap between two updates counts as training, if the process was `busy` for so many seconds of it.

    A long gap may be work, such as making an epoch's text, or a pause, in which the process does none.
    """
    return min(gap, busy) if gap > max(PAUSE_SECONDS, PAUSE_UPDATES * update_seconds) else gap


@dataclass
class Pacer:
    """`--update-seconds`: the run's position in its plan, which sets the learning rate, the phase and the end.

    The position is the number of updates made, held within SLACK of the number that the clock expects. So a slow run
    makes fewer updates and a fast one more, and both pass through the whole schedule of the learning rate.
    """

    planned: int  # updates
    update_seconds: float  # 0 ignores the clock
    first: int = 0  # the update at which the clock started, which is later for a run that was extended
    expected: float = 0.0  # the updates that the time so far should have brought

    @property
    def active(self) -> bool:
        return bool(self.planned and self.update_seconds)

    def add(self, seconds: float) -> None:
        """Count the time of one update. 0 is an unknown time."""
        self.expected += seconds / self.update_seconds if seconds and self.active else 1

    def position(self, updates: int) -> int:
        if not self.active:
            return updates
        slack = SLACK * (self.planned - self.first)
        return round(min(max(updates, self.expected - slack), self.expected + slack))

    def last_update(self, updates: int) -> int:
        """The update that ends the run, if it keeps the planned pace from here."""
        return updates + max(0, self.planned - self.position(updates))
