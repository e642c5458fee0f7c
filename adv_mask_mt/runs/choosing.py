"""Choosing the weights that translate, by validation chrF, when training ends.

The validation loss is a poor guide: on small data it turns upwards while the translations still improve.
"""

import logging
from dataclasses import replace

from adv_mask_mt.convert.loading import load_translator
from adv_mask_mt.errors import InputError
from adv_mask_mt.model.folder import ModelFolder
from adv_mask_mt.runs.plan import Plan
from adv_mask_mt.runs.validation import Validation, validate
from adv_mask_mt.system.messages import quietly
from adv_mask_mt.translate.translator import Translator

logger = logging.getLogger(__name__)


def conclude(plan: Plan) -> None:
    """Choose the weights, unless the recipe names them or that is done. A timed run then prints their scores."""
    try:
        scores = _choose(plan) if plan.recipe.chooses and not plan.run.chosen() else None
        if scores or plan.timing:
            translator = _load(ModelFolder.open(plan.run.folder), plan)  # which leaves them ready for `translate`
            scores = scores or validate(translator, plan.data)
            listed = ", ".join(f"{name} {score:.2f}" for name, score, _ in scores.scores)
            print(f"Validation {listed}, on {scores.extent}")
    except InputError as error:
        logger.warning(f"warning: the run's weights could not be scored: {error}")


def _choose(plan: Plan) -> Validation | None:
    """Record the candidate with the best chrF, and return its scores. One that has no rival is not scored."""
    from adv_mask_mt.convert.weights import candidates

    found = candidates(plan.run.checkpoints)
    if len(found) < 2:
        for checkpoints in found.values():
            plan.run.record_choice(checkpoints, {})
        return None
    scores, pairs = {}, None
    for name, checkpoints in found.items():
        model = replace(ModelFolder.open(plan.run.folder), chosen=checkpoints)
        scores[name] = validate(_load(model, plan), plan.data, pairs)
        pairs = len(scores[name].samples)
    chrf = {name: each.chrf for name, each in scores.items()}
    best = max(chrf, key=chrf.__getitem__)
    plan.run.record_choice(found[best], chrf)
    listed = ", ".join(f"{name} {score:.2f}" for name, score in chrf.items())
    logger.info(f"The checkpoints' validation chrF: {listed}. Chosen: {best}")
    return scores[best]


@quietly()
def _load(model: ModelFolder, plan: Plan) -> Translator:
    return load_translator(model, cpu=not plan.hardware.gpu)
