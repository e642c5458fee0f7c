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

logger = logging.getLogger(__name__)


def choose_weights(plan: Plan) -> None:
    """Record the best candidate, unless the recipe names its weights. A timed run ends by printing their scores."""
    run, scored = plan.run, None
    if not run.started:
        return
    try:
        with quietly():
            if plan.recipe.chooses and not run.chosen():
                scored = _choose(plan)
            if plan.timing or scored:  # this also converts the weights for the next `translate`
                translator = load_translator(run.folder, cpu=not plan.hardware.gpu)
                scored = scored or {"": validate(translator, plan.data)}
    except InputError as error:
        return logger.warning(f"warning: the run's weights could not be scored: {error}")
    if scored:
        best = max(scored, key=lambda name: scored[name].score("chrF"))
        if best:
            listed = ", ".join(f"{name} {each.score('chrF'):.2f}" for name, each in scored.items())
            logger.info(f"The checkpoints' validation chrF: {listed}. Chosen: {best}")
        scores = ", ".join(f"{name} {score:.2f}" for name, score, _ in scored[best].scores)
        print(f"Validation {scores}, on {scored[best].extent}")


def _choose(plan: Plan) -> dict[str, Validation]:
    """Score the candidates, if there are several, on the same pairs. The first wins a tie."""
    from adv_mask_mt.convert.weights import candidates

    found, scored, pairs = candidates(plan.run.checkpoints), dict[str, Validation](), None
    for name, checkpoints in found.items() if len(found) > 1 else ():
        model = replace(ModelFolder.open(plan.run.folder), chosen=checkpoints)
        scored[name] = validate(load_translator(model, cpu=not plan.hardware.gpu), plan.data, pairs)
        pairs = len(scored[name].samples)
    if found:
        chrf = {name: each.score("chrF") for name, each in scored.items()}
        plan.run.record_choice(found[max(found, key=lambda name: chrf.get(name, 0))], chrf)
    return scored
