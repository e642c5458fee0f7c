"""The part of the task that steers fairseq's schedules: `--pretrain-updates` and `--update-seconds`."""

import logging
from typing import Any

from fairseq import metrics
from fairseq.tasks.translation import TranslationTask
from fairseq.trainer import Trainer

from adv_mask_mt.compat.patching import wrap
from adv_mask_mt.training.hooks import TrainerHooks
from adv_mask_mt.training.pacing import Pacer
from adv_mask_mt.training.schedule import learning_rate_step, translation_updates

logger = logging.getLogger(__name__)


class ScheduledTask(TranslationTask, TrainerHooks):
    pacer: Pacer

    def after_optimizer(self, trainer: Trainer) -> None:
        self.pacer = Pacer(trainer.cfg.optimization.max_update, self.cfg.update_seconds)
        if self.pacer.planned > 0 and translation_updates(self.cfg, self.pacer.planned) <= 0:
            logger.warning("training ends within --pretrain-updates, so this model will not translate until fine-tuned")

        def step_update(stock: Any, updates: int) -> float:
            return stock(learning_rate_step(self.cfg, self.pacer.position(updates)))

        wrap(trainer.lr_scheduler, "step_update", step_update)

    def after_restore(self, trainer: Trainer, extra_state: dict[str, Any]) -> None:
        if updates := trainer.get_num_updates():
            self.pacer.expected = extra_state.get("expected_updates", updates)
            self._keep_pace(trainer)

    def after_update(self, trainer: Trainer) -> None:
        self.pacer.add(trainer.update_seconds() if self.pacer.active else 0)
        self._keep_pace(trainer)

    def before_save(self, extra_state: dict[str, Any]) -> None:
        extra_state["expected_updates"] = self.pacer.expected

    def _keep_pace(self, trainer: Trainer) -> None:
        if self.pacer.active:
            updates = trainer.get_num_updates()
            trainer.cfg.optimization.max_update = self.pacer.last_update(updates)
            trainer.lr_step_update()
            metrics.log_scalar("planned_update", self.pacer.position(updates), weight=0, priority=201)
