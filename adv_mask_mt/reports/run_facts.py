"""What a run's folder says of its training, for the run's page and for the model card."""

from dataclasses import dataclass
from pathlib import Path

from adv_mask_mt.corpus.databin import DataBin
from adv_mask_mt.errors import InputError
from adv_mask_mt.recipes.flags import Flags, value_of
from adv_mask_mt.runs.folder import Run, Settings
from adv_mask_mt.runs.history import History
from adv_mask_mt.runs.origin import find_data, read_command, saved_config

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
        return bool(self.name) and self.flags.keys() <= {"lines", "beam", "data"}

    @property
    def planned_updates(self) -> int:
        """0 if something else ends the stage."""
        planned = value_of(self.flags.get("max-update"))
        return planned - self.history.skipped if isinstance(planned, int) else 0


@dataclass(frozen=True)
class RunFacts:
    recipe: str  # empty for a run that `train` did not make
    stages: list[StageFacts]  # those that have begun, in order
    pairs: dict[str, int]  # by split; empty if unknown
    data: DataBin | InputError  # or why it was not found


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
