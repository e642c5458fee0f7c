"""The weights from which further training starts: keeping them, and the scores that its result has to beat."""

import logging
from dataclasses import asdict, dataclass
from pathlib import Path

from adv_mask_mt.convert.loading import load_translator
from adv_mask_mt.corpus.databin import DataBin
from adv_mask_mt.model.folder import CTRANSLATE2_FOLDER, ModelFolder
from adv_mask_mt.model.profile import PROFILE_FILE, Profile
from adv_mask_mt.model.run_folder import START
from adv_mask_mt.runs.folder import Run
from adv_mask_mt.runs.plan import Plan
from adv_mask_mt.runs.planning.budget import IMPORTED_SCORING_SHARE, SCORING_SHARE
from adv_mask_mt.runs.starting import write_start
from adv_mask_mt.runs.validation import MOST_SECONDS, Validation, validate
from adv_mask_mt.system.formats import Format
from adv_mask_mt.system.messages import quietly
from adv_mask_mt.translate.translator import Translator

logger = logging.getLogger(__name__)

BASELINE_FORMAT = Format("baseline", 1)
MOST_LOST = 0.3  # chrF on the old validation text, over all the further training of a run
LEAST_PAIRS = 256  # however short the time, since on fewer chance would decide. An imported model is too slow for that


@dataclass(frozen=True)
class Score:
    bleu: float
    chrf: float
    pairs: int

    @classmethod
    def of(cls, validation: Validation) -> "Score":
        bleu, chrf = (score for _, score, _ in validation.scores)
        return cls(bleu, chrf, len(validation.samples))


@dataclass(frozen=True)
class Baseline:
    """The content of baseline.json."""

    update: int  # the run's, when it began to train further
    new: Score  # on the run's own validation text
    old: Score | None = None  # on that of the run which it was fine-tuned from
    least_old: float = 0.0  # chrF


def read_baseline(run: Run) -> Baseline | None:
    """None if the run has no starting weights to beat."""
    baseline = BASELINE_FORMAT.read(run.baseline, Baseline) if run.baseline.exists() else None
    return baseline if baseline and run.start(baseline.update).exists() else None


def hold(plan: Plan, update: int) -> None:
    """Keep the weights that translate at `update`, and score them. They go on translating until they are beaten.

    Each file is replaced whole, in an order in which the run translates alike between any two steps.
    """
    run, weights = plan.run, plan.run.start(update)
    earlier = read_baseline(run) if update else None
    if update:
        write_start(ModelFolder.open(run.folder), weights)
    else:
        set_profile(run, Profile.load(run.inputs))
    if not plan.data.holds("valid"):
        return logger.warning(f"warning: with no validation set, nothing checks that training improves on {weights}")
    new, old = _score(plan, _model(plan, update), earlier)
    least_old = old.chrf - MOST_LOST if old and (origin := run.origin()) and origin.keeps_old else 0.0
    if earlier and earlier.old:
        least_old = earlier.least_old
    run.record_choice((weights.name,), {}, provisional=True)
    BASELINE_FORMAT.write(run.baseline, asdict(Baseline(update, new, old, least_old)))
    for path in {*run.checkpoints.glob(f"{START}[0-9]*.pt")} - {weights, run.start(0)}:
        path.unlink()
    on_old = f", and {old.chrf:.2f} on the old validation text" if old else ""
    logger.info(f"The starting weights score chrF {new.chrf:.2f}{on_old}. They stay unless training beats that.")


def set_profile(run: Run, profile: Profile | None) -> None:
    if profile:
        profile.save(run.folder)
    else:
        (run.folder / PROFILE_FILE).unlink(missing_ok=True)


def _model(plan: Plan, update: int) -> ModelFolder:
    """An imported model is slow to convert, and its own folder has that done, if that is still there."""
    origin = plan.run.origin()
    if not update and origin and origin.unchanged and Path(origin.model, CTRANSLATE2_FOLDER).is_dir():
        return ModelFolder.open(Path(origin.model))
    return ModelFolder(plan.run.folder, plan.run.start(update), plan.data.vocabulary, plan.recipe.decoding)


def _score(plan: Plan, model: ModelFolder, earlier: Baseline | None) -> tuple[Score, Score | None]:
    translator = scoring_translator(model, plan)
    share, least = (IMPORTED_SCORING_SHARE, 0) if model.vocabulary.pretrained else (SCORING_SHARE, LEAST_PAIRS)
    seconds = min(MOST_SECONDS, share * plan.seconds)
    new = Score.of(validate(translator, plan.data, None, seconds, least))
    if not (old := old_text(plan.run)):
        return new, None
    pairs = earlier.old.pairs if earlier and earlier.old else None
    return new, Score.of(validate(translator, old, pairs, seconds, least))


def old_text(run: Run) -> DataBin | None:
    """The validation text of the model that the run was fine-tuned from, if that still had it."""
    return run.replay if run.replay.holds("valid") else None


@quietly()
def scoring_translator(model: ModelFolder, plan: Plan) -> Translator:
    """An imported model is slow, so it searches greedily."""
    return load_translator(model, beam=1 if model.vocabulary.pretrained else None, cpu=not plan.hardware.gpu)
