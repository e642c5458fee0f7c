"""The part of the task that steers the learning rate and the phases, by `--pretrain-updates` and `--update-seconds`."""

import logging
from typing import Any

from fairseq import metrics
from fairseq.trainer import Trainer

from adv_mask_mt.compat.patching import wrap
from adv_mask_mt.training import schedule
from adv_mask_mt.training.config import AdversarialMaskConfig
from adv_mask_mt.training.curve import ChrfCurve
from adv_mask_mt.training.safeguards.trainer import TrainerHooks

logger = logging.getLogger(__name__)


class Paced(TrainerHooks):
    cfg: AdversarialMaskConfig
    pacer: schedule.Pacer
    curve: ChrfCurve
    lead = 0  # how far the plan was ahead of the count when the latest update began
    _earlier_lead = 0  # that with which the run had ended, if it was extended

    def after_optimizer(self, trainer: Trainer) -> None:
        self.pacer = schedule.Pacer(trainer.cfg.optimization.max_update, self.cfg.update_seconds, self.cfg.extend_from)
        self.curve = ChrfCurve(trainer, self.pacer.planned)
        if self.pacer.planned > 0 and schedule.translation_updates(self.cfg, self.pacer.planned) <= 0:
            logger.warning("training ends within --pretrain-updates, so this model will not translate until fine-tuned")

        def step_update(stock: Any, updates: int) -> float:
            return stock(schedule.learning_rate_step(self.cfg, self.pacer.position(updates)))

        wrap(trainer.lr_scheduler, "step_update", step_update)

    def after_restore(self, trainer: Trainer, extra_state: dict[str, Any]) -> None:
        if updates := trainer.get_num_updates():
            self.pacer.expected = extra_state.get("expected_updates", updates)
            self.lead, self._earlier_lead = extra_state.get("lead", 0), extra_state.get("earlier_lead", 0)
            self._keep_pace(trainer)

    def before_update(self, trainer: Trainer, samples: list[Any]) -> None:
        updates = trainer.get_num_updates()
        self.lead = self._earlier_lead + self.pacer.position(updates) - updates

    def after_update(self, trainer: Trainer) -> None:
        self.pacer.add(trainer.update_seconds() if self.pacer.active else 0)
        self._keep_pace(trainer)
        self.curve.after_update()

    def before_save(self, extra_state: dict[str, Any]) -> None:
        extra_state.update(expected_updates=self.pacer.expected, lead=self.lead, earlier_lead=self._earlier_lead)

    def _keep_pace(self, trainer: Trainer) -> None:
        if self.pacer.active:
            updates = trainer.get_num_updates()
            trainer.cfg.optimization.max_update = self.pacer.last_update(updates)
            trainer.lr_step_update()
            metrics.log_scalar("planned_update", self.pacer.position(updates), weight=0, priority=201)
