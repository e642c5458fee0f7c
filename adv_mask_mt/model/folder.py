"""A model on disk, whether the user named a run, one of its checkpoints, or an export."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from adv_mask_mt.errors import InputError
from adv_mask_mt.model.decoding import Decoding
from adv_mask_mt.model.pretrained import Frame
from adv_mask_mt.model.profile import Profile
from adv_mask_mt.model.run_folder import RunFolder
from adv_mask_mt.model.vocabulary import Vocabulary
from adv_mask_mt.system.formats import Format

EngineName = Literal["fairseq", "ctranslate2"]

EXPORT_FORMAT = Format("export", 1)
EXPORT_FILE, EXPORTED_WEIGHTS, CTRANSLATE2_FOLDER = "export.json", "model.pt", "ctranslate2"
SHORTLIST_FILE = "vmap.txt"  # in that last folder


@dataclass(frozen=True)
class Export:
    """What an engine needs beside the weights. It is the content of export.json."""

    engine: EngineName
    languages: tuple[str, str]
    update: int
    decoding: Decoding
    max_positions: tuple[int, int]  # of the source and the target
    suppressed: list[str]  # symbols that are never generated
    frame: Frame | None = None  # of a model that came from transformers

    def __post_init__(self) -> None:
        if min(self.max_positions) < 2:
            raise ValueError("`max_positions` leaves no room for a token and the end of sentence")


@dataclass(frozen=True)
class ModelFolder:
    path: Path  # as the user named it
    checkpoints: Path  # one, or the folder of them
    vocabulary: Vocabulary
    decoding: Decoding = field(default_factory=Decoding)
    chosen: tuple[str, ...] = ()  # the checkpoints in that folder that translate, if training ended with a choice
    export: Export | None = None

    @classmethod
    def open(cls, path: Path) -> "ModelFolder":
        if (path / EXPORT_FILE).exists():
            export = EXPORT_FORMAT.read(path / EXPORT_FILE, Export)
            return cls(path, path / EXPORTED_WEIGHTS, Vocabulary(path), export.decoding, export=export)
        if (path / "config.json").exists() and not RunFolder(path).started:
            raise InputError(f"{path} is a folder of transformers. Make a model of it with `adv-mask-mt import`.")
        if not path.exists():
            raise InputError(f"{path}: no such run or export")
        run = RunFolder(home_of(path))
        if not run.started and (run.folder / "stages").is_dir():
            raise InputError(f"{path} has not reached its last stage. Run the same `train` command again to go on.")
        if not run.started or not run.vocabulary.folder.is_dir():
            raise InputError(
                f"{path} is not an export or a trained run, which has `checkpoints` beside `vocabulary` or `data`"
            )
        if path.is_file():
            return cls(path, path, run.vocabulary, run.decoding())
        return cls(path, run.checkpoints, run.vocabulary, run.decoding(), run.chosen())

    @property
    def averaged(self) -> int:
        """How many checkpoints its weights are the mean of, if the folder holds that many."""
        return max(1, len(self.chosen) or self.decoding.average_last) if self.checkpoints.is_dir() else 1

    @property
    def profile(self) -> Profile | None:
        return Profile.load(home_of(self.path))

    def require_fairseq_weights(self, purpose: str) -> None:
        if self.export and self.export.engine != "fairseq":
            raise InputError(
                f"{self.path} is a CTranslate2 export, and {purpose} needs a run, a checkpoint or a fairseq export"
            )


def home_of(model: Path) -> Path:
    """The run that holds a checkpoint. A run or an export is its own folder."""
    run = RunFolder(model.absolute().parent.parent)
    return run.folder if model.is_file() and run.vocabulary.folder.is_dir() else model
