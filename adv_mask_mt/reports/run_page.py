"""`adv-mask-mt report`: a page of what a run's folder says of its training. The model card has the same facts."""

import logging
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path

from adv_mask_mt.convert.loading import load_translator
from adv_mask_mt.corpus.databin import DataBin
from adv_mask_mt.errors import InputError
from adv_mask_mt.model.folder import EXPORT_FILE
from adv_mask_mt.recipes.flags import Flags, value_of
from adv_mask_mt.reports.pages import write_page
from adv_mask_mt.reports.verdict import Ending, Verdict, judge
from adv_mask_mt.runs.folder import STOP_FLAGS, Run, Settings
from adv_mask_mt.runs.history import Curve, History
from adv_mask_mt.runs.origin import find_data, read_command, saved_config
from adv_mask_mt.runs.validation import recite, validate
from adv_mask_mt.translate.doubts import EXPLANATIONS
from adv_mask_mt.translate.translator import Translator

logger = logging.getLogger(__name__)

_MAIN_FLAGS = (
    *("task", "arch", "encoder-layers", "decoder-layers", "encoder-embed-dim", "encoder-ffn-embed-dim", "dropout"),
    *("criterion", "label-smoothing", "mask-strategy", "mask-rate", "consistency-weight", "pretrain-updates"),
    *("optimizer", "lr", "lr-scheduler", "warmup-updates", "weight-decay", "clip-norm", "seed"),
    *("max-tokens", "batch-size", "update-freq", "max-update", "max-epoch"),
)


@dataclass(frozen=True)
class StageFacts:
    name: str  # empty for the last stage, which trains in the run's own folder
    flags: Flags
    history: History

    @property
    def back_translates(self) -> bool:
        return bool(self.name) and self.flags.keys() <= {"lines", "beam", "seconds", "data"}

    @property
    def planned_updates(self) -> int:
        """0 if something else ends the stage."""
        planned = value_of(self.flags.get("max-update"))
        return planned - self.history.skipped if isinstance(planned, int) else 0

    @property
    def lowest_loss(self) -> tuple[int, float] | None:
        """The update with the lowest validation loss, and that loss."""
        every = len(self.history.entries)
        losses = self.history.curve("valid", "nll_loss", every) or self.history.curve("valid", "loss", every)
        return min(losses, key=lambda point: point[1], default=None)

    @property
    def label(self) -> str:
        direction = " to ".join(" ".join(self.flags.get(f"{side}-lang", [])) for side in ("source", "target"))
        return f"{self.name}: {direction}" if self.name and "source-lang" in self.flags else self.name

    def ending(self, concluded: bool) -> Ending:
        """`concluded` says that the run has chosen its weights, which it does when it ends."""
        if self.history.updates >= self.planned_updates:
            return "planned"
        if concluded:
            return "patience" if "patience" in self.flags else "planned"
        return "unfinished" if self.flags.keys() & STOP_FLAGS == {"max-update"} else "planned"

    def curves(self, figure: str) -> dict[str, Curve]:
        """A logged figure in training and in validation. A run shorter than --log-interval logs only its epochs."""
        training = self.history.curve("train_inner", figure) or self.history.curve("train", figure)
        curves = {"training": training, "validation": self.history.curve("valid", figure)}
        return {label: curve for label, curve in curves.items() if any(value for _, value in curve)}


@dataclass(frozen=True)
class RunFacts:
    recipe: str  # empty for a run that `train` did not make
    stages: list[StageFacts]  # those that have begun, in order
    pairs: dict[str, int]  # by split; empty if unknown
    data: DataBin | InputError  # or why it was not found

    @property
    def chrf_by_time(self) -> dict[str, list[tuple[float, float]]]:
        """Each stage's curve, by the seconds of training since the first stage began."""
        starts = accumulate((stage.history.seconds for stage in self.stages), initial=0.0)
        return {
            stage.label: [(start + stage.history.elapsed[update], chrf) for update, chrf in curve]
            for stage, start in zip(self.stages, starts, strict=False)
            if (curve := stage.history.curve("chrf", "chrf"))
        }

    def require_data(self, advice: str) -> DataBin:
        if isinstance(self.data, InputError):
            raise InputError(f"{self.data} {advice}")
        return self.data


def read_facts(run: Run, given_data: Path | None = None) -> RunFacts:
    folders = {path.parent.name: Run(path.parent) for path in run.folder.glob("stages/*/run.json")} | {"": run}
    records = {name: settings for name, each in folders.items() if (settings := each.settings())}
    latest = max(records.values(), key=lambda each: len(each.stages), default=Settings("", {}))
    # A finished stage's folder may have been removed, and the later ones still record its flags.
    flags = latest.stages | {name: each.flags | each.device_flags for name, each in records.items()}
    stages = [StageFacts(name, each, (run.stage(name) if name else run).history()) for name, each in flags.items()]
    stages = stages or [StageFacts("", _saved_flags(run), run.history())]
    try:
        data = find_data(run, given_data)
    except InputError as error:
        if given_data:
            raise
        command = read_command(run)
        return RunFacts(latest.recipe, stages, command.pairs if command else {}, error)
    return RunFacts(latest.recipe, stages, data.count_pairs(), data)


def _saved_flags(run: Run) -> Flags:
    """The main settings of a run that `train` did not make, from its checkpoint."""
    cfg = saved_config(run)
    saved = {name: getattr(cfg.model, name.replace("-", "_"), None) for name in _MAIN_FLAGS}
    return {name: [*map(str, value if isinstance(value, list) else [value])] for name, value in saved.items() if value}


def write_run_page(run: Run, out: Path, data: Path | None = None, cpu: bool = False) -> None:
    """Show all that the run has so far. If it cannot be scored, the page and a warning say why."""
    if (run.folder / EXPORT_FILE).exists():
        raise InputError(f"{run.folder} is an export, which keeps no curves. See its README.md, or name its run.")
    if not run.exists:
        raise InputError(f"{run.folder} is not the folder of a run")
    facts = read_facts(run, data)
    translator = verdict = obstacle = None
    try:
        if not run.started:
            raise InputError("the run has not yet saved a model that translates.")
        translator = load_translator(run.folder, cpu=cpu)
        verdict = _judge(run, facts, translator)
    except InputError as error:
        obstacle = str(error)
        logger.warning(f"warning: the page has no scores or translations: {obstacle}")
    values = {"facts": facts, "translator": translator, "verdict": verdict, "obstacle": obstacle}
    write_page(out, "run.html", name=run.folder.resolve().name, explanations=EXPLANATIONS, **values)


def _judge(run: Run, facts: RunFacts, translator: Translator) -> Verdict:
    data, last = facts.require_data("If it has moved, name its folder with --data."), facts.stages[-1]
    validation = validate(translator, data)
    recited = recite(translator, data, validation.tokenized) if data.holds("train") else None
    return judge(validation, recited, last.history, last.ending(concluded=run.has_chosen))
