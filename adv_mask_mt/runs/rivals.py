"""The weights that compete with the start when further training ends.

A blend with the start gives up some of the gain on the new text, and more of the loss on the old.
"""

import logging
from dataclasses import replace
from fractions import Fraction

from adv_mask_mt.model.folder import ModelFolder
from adv_mask_mt.runs.baseline import old_text
from adv_mask_mt.runs.folder import Run
from adv_mask_mt.runs.plan import Plan
from adv_mask_mt.runs.planning.fine_tuning import keeps_old

logger = logging.getLogger(__name__)

Names = tuple[str, ...]  # of checkpoints, which are averaged
Rivals = dict[str, Names]  # in the order in which they are tried

MOST_DRIFT = 0.05  # nats for each subword of the model's own pairs, which costs it about 0.4 chrF
SAFE_EPOCHS = 2  # within which an imported model's last weights are its best
# An imported model has no old text to show what it forgets. So it goes only this far from its start, unless its gain in
# chrF shows that it had much to learn, and then the validation set decides.
CAUTIOUS, LARGE_GAIN = "two thirds of the way", 5.0


def rivals_of(plan: Plan, start: str) -> Rivals:
    from adv_mask_mt.convert.weights import MOST_AVERAGED, candidates

    run, imported = plan.run, plan.data.vocabulary.pretrained
    if not (found := candidates(run.checkpoints, averaged=1 if imported else MOST_AVERAGED)):
        return {}
    name = "last" if "last" in found else "best"
    if imported:  # which is too slow to score often
        few_epochs = sum(kind == "train" for _, kind in run.history().entries) <= SAFE_EPOCHS
        cautious = {CAUTIOUS: _blend(found[name], start, Fraction(2, 3))}
        found = {name: found[name]} if few_epochs else found
        return cautious | found if keeps_old(plan.recipe.flags | plan.flags) else found
    if run.anchor.holds("valid"):
        return _within_drift(run, found[name])
    if old_text(run) and (origin := run.origin()) and origin.keeps_old:
        return found | _blends(found[name], start, Fraction(1, 2))
    return found


def suffices(chosen: str, gain: float) -> bool:
    """Whether the later rivals are not to be tried, once `chosen` has gained so much chrF."""
    return chosen == CAUTIOUS and gain < LARGE_GAIN


def _within_drift(run: Run, last: Names) -> Rivals:
    """No old text can show what the model forgets, so its own held-out pairs do. Drift grows as the share's square."""
    import torch

    from adv_mask_mt.convert.restoring import restore
    from adv_mask_mt.training.anchor import batches_of, drift

    start = run.start(0).name
    new, old = (restore(replace(ModelFolder.open(run.folder), chosen=names)) for names in (last, (start,)))
    with torch.no_grad():
        nats = float(drift(new.model, old.model, batches_of(run.anchor, "valid", new.task)))
    share = max((Fraction(tenths, 10) for tenths in range(11) if nats * (tenths / 10) ** 2 <= MOST_DRIFT), default=0)
    logger.info(
        f"Its own translations have drifted by {nats:.3f} nats a subword, so the model may go {float(share):.0%} "
        "of the way to its last weights. If the new text is all that matters, train with --replay-ratio 0."
    )
    return _blends(last, start, Fraction(share)) if share else {}


def _blends(last: Names, start: str, most: Fraction) -> Rivals:
    return {f"{float(share):.0%} of the way": _blend(last, start, share) for share in (most, most / 2)}


def _blend(last: Names, start: str, share: Fraction) -> Names:
    return last * share.numerator + (start,) * (share.denominator - share.numerator)
