"""A run's folder: what it holds, and whether a command may resume in it."""

import hashlib
import logging
import shutil
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from adv_mask_mt.errors import InputError
from adv_mask_mt.recipes import Decoding, Flags
from adv_mask_mt.system.staging import new_folder
from adv_mask_mt.system.storage import Format
from adv_mask_mt.text.codec import CODEC_FILE, Codec

logger = logging.getLogger(__name__)

RUN_FORMAT = Format("run", 1)

RESTART_FLAGS = ("restore-file", "reset-")
# These say when to stop, where to compute and what to report or keep, so they may change when a run resumes.
FREE_FLAGS = (
    *("max-update", "max-epoch", "patience", "stop-time-hours"),
    *("cpu", "distributed-", "ddp-backend", "num-workers", "data-buffer-size"),
    *("log-", "tensorboard-logdir", "wandb-project", "save-interval", "validate-interval", "keep-"),
    *RESTART_FLAGS,
)


def fingerprint(data: Path) -> dict[str, str]:
    """Hash each file that training reads, so that data which has only moved is still the same data."""
    hashes = {}
    for path in sorted(path for pattern in ("dict.*", "train*.bin", "valid*.bin") for path in data.glob(pattern)):
        digest = hashlib.sha256()
        with path.open("rb") as file:
            while block := file.read(2**20):
                digest.update(block)
        hashes[path.name] = digest.hexdigest()
    return hashes


def copy_vocabulary(source: Path, destination: Path) -> None:
    """Copy the dictionaries and, if there is one, the tokeniser."""
    destination.mkdir(parents=True, exist_ok=True)
    for path in source.glob("dict.*.txt"):
        shutil.copyfile(path, destination / path.name)
    if (source / CODEC_FILE).exists():
        Codec.load(source).save(destination)


@dataclass(frozen=True)
class Run:
    """A folder that `train` made, or one in which `fairseq-train` read `data` and wrote `checkpoints`."""

    folder: Path

    @property
    def record(self) -> Path:
        return self.folder / "run.json"

    @property
    def checkpoints(self) -> Path:
        return self.folder / "checkpoints"

    @property
    def log(self) -> Path:
        return self.folder / "train.log"

    @property
    def vocabulary(self) -> Path:
        """The folder with the dictionaries and the tokeniser."""
        own = self.folder / "vocabulary"
        return own if own.is_dir() else self.folder / "data"

    @property
    def started(self) -> bool:
        return any(self.checkpoints.glob("checkpoint*.pt"))

    def decoding(self) -> Decoding:
        return Decoding(**RUN_FORMAT.read(self.record)["decoding"]) if self.record.exists() else Decoding()

    def device_flags(self, wanted: Flags) -> Flags:
        """A recipe's flags for a GPU. A run keeps those that it began with, since fp16 changes what is saved."""
        return self._so_far().get("device_flags", wanted)

    def without_spent_restart(self, flags: Flags) -> Flags:
        """Flags that start training over have done their work by the time that the same command is repeated."""
        given, before = (
            {name: values for name, values in each.items() if name.startswith(RESTART_FLAGS)}
            for each in (flags, self._so_far().get("flags", {}))
        )
        return {name: flags[name] for name in flags if name not in given} if given == before else flags

    def _so_far(self) -> dict[str, Any]:
        return RUN_FORMAT.read(self.record) if self.started and self.record.exists() else {}

    def begin(self, data: Path, recipe: str, flags: Flags, decoding: Decoding, gpu_flags: Flags | None = None) -> None:
        """Record the settings, or refuse if checkpoints here were made with others."""
        hashes = fingerprint(data)
        before = RUN_FORMAT.read(self.record) if self.record.exists() else None
        vocabulary = self.folder / "vocabulary"
        if before is None and (self.started or vocabulary.exists()):
            found = self.checkpoints if self.started else vocabulary
            raise InputError(f"{found} holds files that `train` did not make. Choose another --out.")
        if before and self.started:
            self._check_same(before["data"], hashes, before["flags"], flags)
        record = {"recipe": recipe, "flags": flags, "device_flags": self.device_flags(gpu_flags or {})}
        self.folder.mkdir(parents=True, exist_ok=True)
        RUN_FORMAT.write(self.record, {**record, "decoding": asdict(decoding), "data": hashes})
        if not self.started and data.resolve() != vocabulary.resolve():
            shutil.rmtree(vocabulary, ignore_errors=True)
            with new_folder(vocabulary) as folder:
                copy_vocabulary(data, folder)

    def _check_same(self, old_data: dict[str, str], data: dict[str, str], old_flags: Flags, flags: Flags) -> None:
        changes = dict(_changes(old_flags, flags))
        conflicts = [text for name, text in changes.items() if not _is_free(name)]
        if files := [name for name in sorted(old_data | data) if old_data.get(name) != data.get(name)]:
            conflicts.append(f"the data differs in {', '.join(files)}")
        if conflicts:
            raise InputError(
                f"{self.folder} holds a different run: {'; '.join(conflicts)}. "
                "Repeat the first command to resume it, or choose another --out."
            )
        logger.info(f"Resuming the run in {self.folder}" + "".join(f"; {text}" for text in changes.values()))


def _is_free(name: str) -> bool:
    return name.startswith(FREE_FLAGS) and name != "cpu-bf16"


def _changes(old: Flags, new: Flags) -> Iterator[tuple[str, str]]:
    def shown(flags: Flags, name: str) -> str:
        return "not set" if name not in flags else " ".join(flags[name]) or "set"

    for name in sorted(old | new):
        if _value(shown(old, name)) != _value(shown(new, name)):
            yield name, f"--{name} was {shown(old, name)} and is now {shown(new, name)}"


def _value(text: str) -> float | str:
    """So that 1e-3 and 0.001 are the same setting."""
    try:
        return float(text)
    except ValueError:
        return text
