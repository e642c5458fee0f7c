"""`adv-mask-mt report`: one page with a run's curves, scores, settings and sample translations."""

import logging
from functools import partial
from pathlib import Path

from markupsafe import Markup

from adv_mask_mt.convert.loading import load_translator
from adv_mask_mt.errors import InputError
from adv_mask_mt.model.folder import EXPORT_FILE
from adv_mask_mt.reports.pages import curves_chart, write_page
from adv_mask_mt.reports.run_facts import StageFacts, read_facts
from adv_mask_mt.reports.tables import duration
from adv_mask_mt.runs.folder import Run
from adv_mask_mt.runs.history import Curve, History
from adv_mask_mt.runs.validation import validate
from adv_mask_mt.text.languages import language_name

logger = logging.getLogger(__name__)

SAMPLES = 20
_KINDS = {"train_inner": "training", "valid": "validation"}
_CHARTS = {  # by the figure's name in the log: the title and the unit
    "nll_loss": ("Translation loss", "bits per target token"),
    "loss": ("Loss", "bits per token"),
    "bleu": ("BLEU during training", "BLEU"),
    "lr": ("Learning rate", ""),
    "mlm_loss": ("MLM loss", "bits per masked position"),
    "mass_loss": ("MASS loss", "bits per hidden token"),
    "lm_loss": ("Language model's loss", "bits per token"),
    "divergence": ("Divergence between the two views", "bits per target token"),
    "policy_entropy": ("Policy entropy", "1 is uniform"),
    "gnorm": ("Gradient norm", ""),
}


def write_run_page(run: Run, out: Path, data: Path | None = None, cpu: bool = False) -> None:
    """Show all that the run has so far. If it cannot be scored, the page and a warning say why."""
    if (run.folder / EXPORT_FILE).exists():
        raise InputError(f"{run.folder} is an export, which keeps no curves. See its README.md, or name its run.")
    if not run.exists:
        raise InputError(f"{run.folder} is not the folder of a run")
    facts = read_facts(run, data)
    translator = validation = obstacle = None
    try:
        if not run.started:
            raise InputError("the run has not yet saved a model that translates.")
        translator = load_translator(run.folder, cpu=cpu)
        if isinstance(facts.data, InputError):
            raise InputError(f"{facts.data} If it has moved, name its folder with --data.")
        validation = validate(translator, facts.data)
    except InputError as error:
        obstacle = str(error)
        logger.warning(f"warning: the page has no scores or translations: {obstacle}")
    write_page(
        out,
        "run.html",
        name=run.folder.resolve().name,
        languages=list(map(language_name, translator.languages)) if translator else [],
        facts=facts,
        weights=translator and translator.description,
        validation=validation,
        obstacle=obstacle,
        samples=sorted(validation.samples[:SAMPLES], key=lambda each: each.line) if validation else [],
        stages=[(stage, _progress(stage), _charts(stage)) for stage in facts.stages],
    )


def _progress(stage: StageFacts) -> str:
    history = stage.history
    if not history.updates:
        return "It back-translates monolingual text." if stage.back_translates else "No figures are logged."
    planned = f" of {stage.planned_updates:,}" if stage.planned_updates else ""
    text = f"{history.updates:,}{planned} updates, in {duration(history.seconds)}."
    whole = partial(history.curve, "valid", most_points=len(history.entries))
    if losses := whole("nll_loss") or whole("loss"):  # as in the first chart
        update, loss = min(losses, key=lambda point: point[1])
        text += f" The validation loss was lowest at update {update:,}: {loss:.3f}."
    return text


def _charts(stage: StageFacts) -> dict[str, Markup]:
    """A chart for each figure that was logged. The total loss stands in where a criterion logs no `nll_loss`."""
    found = {figure: _curves(stage.history, figure) for figure in _CHARTS}
    return {
        title: curves_chart(f"{stage.name} {title}".strip(), found[figure], unit)
        for figure, (title, unit) in _CHARTS.items()
        if found[figure] and not (figure == "loss" and found["nll_loss"])
    }


def _curves(history: History, figure: str) -> dict[str, Curve]:
    curves = {label: history.curve(kind, figure) for kind, label in _KINDS.items()}
    curves["training"] = curves["training"] or history.curve("train", figure)  # a run shorter than --log-interval
    return {label: curve for label, curve in curves.items() if any(value for _, value in curve)}
