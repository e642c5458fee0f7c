"""What a path names: a run, one of its checkpoints, or an export."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from adv_mask_mt.errors import InputError
from adv_mask_mt.inference.choice import chosen_checkpoints
from adv_mask_mt.recipes import Decoding
from adv_mask_mt.runs.folder import Run
from adv_mask_mt.system.storage import Format

EngineName = Literal["fairseq", "ctranslate2"]

EXPORT_FORMAT = Format("export", 1)
EXPORT_FILE, EXPORTED_WEIGHTS, CTRANSLATE2_FOLDER = "export.json", "model.pt", "ctranslate2"


@dataclass(frozen=True)
class Export:
    """The content of export.json."""

    engine: EngineName
    languages: tuple[str, str]
    update: int
    decoding: Decoding
    max_positions: tuple[int, int]  # of the source and the target
    suppressed: list[str]  # symbols that are never generated

    def __post_init__(self) -> None:
        if min(self.max_positions) < 2:
            raise ValueError("`max_positions` leaves no room for a token and the end of sentence")


class Location(NamedTuple):
    checkpoints: Path  # one, or the folder of them
    vocabulary: Path
    decoding: Decoding
    chosen: tuple[str, ...] = ()  # the checkpoints in that folder that translate, if training ended with a choice

    @property
    def path(self) -> Path:
        """The run, checkpoint or export that the user named."""
        is_export = self.checkpoints == self.vocabulary / EXPORTED_WEIGHTS
        return self.checkpoints.parent if is_export or self.checkpoints.is_dir() else self.checkpoints

    def export(self) -> Export | None:
        record = self.vocabulary / EXPORT_FILE
        return EXPORT_FORMAT.read(record, Export) if record.exists() else None

    def require_fairseq_weights(self, purpose: str) -> None:
        if (export := self.export()) and export.engine != "fairseq":
            raise InputError(
                f"{self.path} is a CTranslate2 export, and {purpose} needs a run, a checkpoint or a fairseq export"
            )


def model_folder(model: Path) -> Path:
    """The run that holds a checkpoint. A run or an export is its own folder."""
    run = Run(model.absolute().parent.parent)
    return run.folder if model.is_file() and run.vocabulary.is_dir() else model


def locate(model: Path) -> Location:
    if (model / EXPORT_FILE).exists():
        return Location(model / EXPORTED_WEIGHTS, model, EXPORT_FORMAT.read(model / EXPORT_FILE, Export).decoding)
    if not model.exists():
        raise InputError(f"{model}: no such run or export")
    run = Run(model.absolute().parent.parent if model.is_file() else model)
    if not run.started and run.stage("").folder.is_dir():
        raise InputError(f"{model} has not reached its last stage. Run the same `train` command again to go on.")
    if not run.started or not run.vocabulary.is_dir():
        raise InputError(
            f"{model} is not an export or a trained run, which has `checkpoints` beside `vocabulary` or `data`"
        )
    if model.is_file():
        return Location(model, run.vocabulary, run.decoding())
    return Location(run.checkpoints, run.vocabulary, run.decoding(), chosen_checkpoints(run))
