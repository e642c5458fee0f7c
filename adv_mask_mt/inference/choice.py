"""choice.json: which of a finished run's checkpoints translate."""

import hashlib
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated

from pydantic import StringConstraints

from adv_mask_mt.runs.folder import Run
from adv_mask_mt.system.storage import Format

CHOICE_FILE, CHOICE_FORMAT = "choice.json", Format("choice", 1)


@dataclass(frozen=True)
class Choice:
    checkpoints: tuple[Annotated[str, StringConstraints(pattern=r"^checkpoint\w+\.pt$")], ...]  # several are averaged
    chrf: dict[str, float]  # of each candidate, on the validation set; empty if there was only one
    ending: str  # `_ending`, when the choice was made


def record_choice(run: Run, checkpoints: tuple[str, ...], chrf: dict[str, float]) -> None:
    CHOICE_FORMAT.write(run.folder / CHOICE_FILE, asdict(Choice(checkpoints, chrf, _ending(run.last_checkpoint))))


def chosen_checkpoints(run: Run) -> tuple[str, ...]:
    """Empty if none were chosen, if one of them is gone, or if the run has trained further since."""
    if not (path := run.folder / CHOICE_FILE).exists():
        return ()
    choice = CHOICE_FORMAT.read(path, Choice)
    whole = all((run.checkpoints / name).exists() for name in choice.checkpoints)
    return choice.checkpoints if whole and _ending(run.last_checkpoint) in (choice.ending, "") else ()


def _ending(last: Path) -> str:
    """A hash of the start of the last checkpoint, which holds its update. It is empty if that file is gone."""
    if not last.exists():
        return ""
    with last.open("rb") as file:
        return hashlib.sha256(file.read(1 << 20)).hexdigest()
