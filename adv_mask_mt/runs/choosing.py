"""Choosing the weights that translate, by validation chrF, when training ends.

The validation loss is a poor guide: on small data it turns upwards while the translations still improve.
"""

import logging
from pathlib import Path

from adv_mask_mt.errors import InputError
from adv_mask_mt.runs.folder import Run

logger = logging.getLogger(__name__)


def choose_weights(run: Run, data: Path, cpu: bool) -> None:
    """Score the candidates on the same pairs, and record the best. A run that cannot translate gets no choice."""
    from adv_mask_mt.inference.choice import chosen_checkpoints, record_choice
    from adv_mask_mt.inference.loading import open_translator
    from adv_mask_mt.inference.location import locate
    from adv_mask_mt.inference.weights import candidates
    from adv_mask_mt.reports.validation import validate

    if not run.started or chosen_checkpoints(run):
        return
    found, chrf, pairs = candidates(run.checkpoints), dict[str, float](), None
    try:
        for name, checkpoints in found.items() if len(found) > 1 else ():
            translator = open_translator([locate(run.folder)._replace(chosen=checkpoints)], None, None, cpu, None)
            validation = validate(translator, data, pairs)
            chrf[name], pairs = round(validation.score("chrF"), 2), len(validation.samples)
    except InputError as error:
        return logger.warning(f"warning: no checkpoint could be chosen by its translations: {error}")
    if found:
        best = max(found, key=lambda name: chrf.get(name, 0))
        record_choice(run, found[best], chrf)
    if chrf:
        scores = ", ".join(f"{name} {score:.2f}" for name, score in chrf.items())
        logger.info(f"Validation chrF of the checkpoints: {scores}. Chosen: {best}")
