"""How a task, a model or an optimiser takes part in training, where fairseq gives it no say."""

from typing import Any

from fairseq.trainer import Trainer


class TrainerHooks:
    """Inherit from this beside fairseq's own class, and override what you need. `SafeTrainer` makes the calls."""

    @classmethod
    def before_optimizer(cls, trainer: Trainer) -> None:
        """The optimiser is about to be built, so this is the one hook that an optimiser's class gets."""

    def after_optimizer(self, trainer: Trainer) -> None:
        """The optimiser and its scheduler have been built."""

    def after_restore(self, trainer: Trainer, extra_state: dict[str, Any]) -> None:
        """Training is about to begin or resume. `extra_state` is the checkpoint's, and empty if there is none."""

    def after_update(self, trainer: Trainer) -> None:
        """An update has been made, with no overflow."""

    def before_save(self, extra_state: dict[str, Any]) -> None:
        """Add what `after_restore` will need."""
