"""Choosing the weights that translate, by validation chrF, when training ends.

The validation loss is a poor guide: on small data it turns upwards while the translations still improve.
"""

import logging
from dataclasses import replace

from tabulate import tabulate

from adv_mask_mt.errors import InputError
from adv_mask_mt.model.folder import ModelFolder
from adv_mask_mt.model.profile import Profile
from adv_mask_mt.model.run_folder import START
from adv_mask_mt.runs import calibration
from adv_mask_mt.runs.baseline import Baseline, Score, old_text, read_baseline, scoring_translator, set_profile
from adv_mask_mt.runs.plan import Plan
from adv_mask_mt.runs.planning.budget import SCORING_SHARE
from adv_mask_mt.runs.profiling import describe
from adv_mask_mt.runs.rivals import Names, rivals_of, suffices
from adv_mask_mt.runs.validation import Validation, validate
from adv_mask_mt.system.messages import announce
from adv_mask_mt.translate.translator import Translator

logger = logging.getLogger(__name__)


def conclude(plan: Plan) -> None:
    """Choose the weights, unless the recipe names them or that is done, and fit their confidence."""
    run, baseline = plan.run, read_baseline(plan.run)
    try:
        if not baseline:
            translator = _settle(plan)
        elif not run.has_chosen:
            translator = _compare(plan, baseline)
        else:
            translator = None
        if not calibration.is_calibrated(run):
            seconds = min(calibration.MOST_SECONDS, SCORING_SHARE * plan.seconds)
            calibration.calibrate(translator or _load(plan, run.chosen()), run, plan.data, seconds)
    except InputError as error:
        logger.warning(f"warning: the run's weights could not be scored: {error}")


def _settle(plan: Plan) -> Translator | None:
    """End a run that has no start to beat. One that was timed prints its scores."""
    describe(plan)
    scores = _choose(plan) if plan.recipe.chooses and not plan.run.has_chosen else None
    if not (scores or plan.timing):
        return None
    translator = _load(plan, plan.run.chosen())  # which leaves them ready for `translate`
    scores = scores or validate(translator, plan.data)
    listed = ", ".join(f"{name} {score:.2f}" for name, score, _ in scores.scores)
    announce(f"Validation {listed}, on {scores.extent}")
    return translator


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
        scores[name] = validate(_load(plan, checkpoints), plan.data, pairs)
        pairs = len(scores[name].samples)
    chrf = {name: each.chrf for name, each in scores.items()}
    best = max(chrf, key=chrf.__getitem__)
    _record(plan, found[best], chrf, best)
    return scores[best]


def _compare(plan: Plan, before: Baseline) -> Translator | None:
    """Record the best candidate that beats the start and keeps its quality on the old text, or else the start.

    Return its translator, if that is still loaded.
    """
    run, start, text = plan.run, plan.run.start(before.update).name, old_text(plan.run)
    profile = Profile.load(run.folder if before.update else run.inputs)  # with which the start translates
    if not before.update:
        set_profile(run, None)
    describe(plan)
    found = rivals_of(plan, start)
    chosen, winner, new, old, chrf = START, None, before.new, before.old, {START: before.new.chrf}
    for name, checkpoints in found.items():
        if suffices(chosen, new.chrf - before.new.chrf):
            break
        translator = winner = None  # a large model may fit in memory only once
        translator = _load(plan, checkpoints)
        score = Score.of(validate(translator, plan.data, before.new.pairs))
        chrf[name] = score.chrf
        if score.chrf > new.chrf:
            kept = Score.of(validate(translator, text, before.old.pairs)) if text and before.old else None
            if kept is None or kept.chrf >= before.least_old:
                chosen, winner, new, old = name, translator, score, kept
            else:
                logger.info(f"Passed over: {name}, whose chrF on the old validation text is only {kept.chrf:.2f}")
    if chosen == START:
        set_profile(run, profile)
        logger.warning("warning: training did not improve on the starting weights, so the run translates with those")
    _record(plan, found.get(chosen, (start,)), chrf, chosen)
    announce(_table({"new" if old else "validation": (before.new, new), "old": (before.old, old)}))
    return winner


def _table(scores: dict[str, tuple[Score | None, Score | None]]) -> str:
    rows = [(text, a.pairs, a.chrf, b.chrf, a.bleu, b.bleu) for text, (a, b) in scores.items() if a and b]
    headers = ("Text", "Pairs", "chrF before", "chrF after", "BLEU before", "BLEU after")
    return tabulate(rows, headers, tablefmt="plain", floatfmt=".2f", intfmt=",")


def _record(plan: Plan, checkpoints: Names, chrf: dict[str, float], name: str) -> None:
    plan.run.record_choice(checkpoints, chrf)
    listed = ", ".join(f"{each} {score:.2f}" for each, score in chrf.items())
    logger.info(f"The checkpoints' validation chrF: {listed}. Chosen: {name}")


def _load(plan: Plan, checkpoints: Names) -> Translator:
    return scoring_translator(replace(ModelFolder.open(plan.run.folder), chosen=checkpoints), plan)
