"""A run's folder, as far as reading it goes: where its files are, and which of its checkpoints translate."""

import hashlib
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Annotated

from pydantic import StringConstraints

from adv_mask_mt.model.decoding import Decoding
from adv_mask_mt.model.vocabulary import Vocabulary
from adv_mask_mt.system.formats import Format

RUN_FORMAT, CHOICE_FORMAT = Format("run", 1), Format("choice", 1)
START = "start"  # with the run's update then, it names the weights from which further training started


@dataclass(frozen=True)
class _Record:
    """The part of run.json that translating needs."""

    decoding: Decoding = field(default_factory=Decoding)


@dataclass(frozen=True)
class _Choice:
    """The content of choice.json."""

    checkpoints: tuple[Annotated[str, StringConstraints(pattern=rf"^(checkpoint|{START})\w+\.pt$")], ...]  # averaged
    chrf: dict[str, float]  # of each candidate, on the validation set; empty if there was only one
    ending: str  # `RunFolder.ending`, when the choice was made
    provisional: bool = False  # then it holds while training goes on, until that ends with another


@dataclass(frozen=True)
class RunFolder:
    """A folder that `train` made, or one in which `fairseq-train` read `data` and wrote `checkpoints`."""

    folder: Path

    @property
    def record(self) -> Path:
        return self.folder / "run.json"

    @property
    def choice(self) -> Path:
        return self.folder / "choice.json"

    @property
    def checkpoints(self) -> Path:
        return self.folder / "checkpoints"

    @property
    def last_checkpoint(self) -> Path:
        return self.checkpoints / "checkpoint_last.pt"

    def start(self, update: int) -> Path:
        """The weights that training from this update on has to beat."""
        return self.checkpoints / f"{START}{update}.pt"

    @property
    def vocabulary(self) -> Vocabulary:
        """The second place is for the command that `train --from --dry-run` prints, which reads its data there."""
        places = self.folder / "vocabulary", self.folder / START / "data"
        return Vocabulary(next(filter(Path.is_dir, places), self.folder / "data"))

    @property
    def started(self) -> bool:
        return any(self.checkpoints.glob("checkpoint*.pt"))

    def decoding(self) -> Decoding:
        return RUN_FORMAT.read(self.record, _Record).decoding if self.record.exists() else Decoding()

    def chosen(self) -> tuple[str, ...]:
        """The checkpoints that training chose. Empty if it did not, if one is gone, or if it has gone on since."""
        if not self.choice.exists():
            return ()
        choice = CHOICE_FORMAT.read(self.choice, _Choice)
        whole = all((self.checkpoints / name).exists() for name in choice.checkpoints)
        return choice.checkpoints if whole and (choice.provisional or self.ending() in (choice.ending, "")) else ()

    @property
    def has_chosen(self) -> bool:
        """Whether training has ended with a choice, and has not gone on since."""
        return bool(self.chosen()) and not CHOICE_FORMAT.read(self.choice, _Choice).provisional

    def record_choice(self, checkpoints: tuple[str, ...], chrf: dict[str, float], provisional: bool = False) -> None:
        CHOICE_FORMAT.write(self.choice, asdict(_Choice(checkpoints, chrf, self.ending(), provisional)))

    def ending(self) -> str:
        """A hash of the start of the last checkpoint, which holds its update. It is empty if that file is gone."""
        if not self.last_checkpoint.exists():
            return ""
        with self.last_checkpoint.open("rb") as file:
            return hashlib.sha256(file.read(1 << 20)).hexdigest()
