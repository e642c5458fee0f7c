"""A run's folder: its files, its settings, and the check that a command may resume in it."""

import json
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from adv_mask_mt.corpus.databin import DataBin
from adv_mask_mt.errors import InputError
from adv_mask_mt.model.decoding import Decoding
from adv_mask_mt.model.folder import EXPORT_FILE
from adv_mask_mt.model.run_folder import RUN_FORMAT, START, RunFolder
from adv_mask_mt.recipes.flags import Flags, describe_changes, differences, without
from adv_mask_mt.runs.guards import OUTWARD_FLAGS, refuse_links, vetted
from adv_mask_mt.runs.history import History, read_entries
from adv_mask_mt.system.formats import Format
from adv_mask_mt.system.storage import new_folder, remove_folder, write_text

SYNTHETIC_FILE = "synthetic.json"  # marks the folder of a back-translation as finished
START_FORMAT = Format("start", 1)

# A name that ends in a dash stands for all the flags that begin with it.
RESTART_FLAGS = ("restore-file", "reset-")
STOP_FLAGS = ("max-update", "max-epoch", "patience", "stop-time-hours")
INCIDENTAL_FLAGS = (
    *("cpu", "num-workers", "data-buffer-size", "bert-cache", "bert-cache-"),
    *("log-", "tensorboard-logdir", "wandb-project", "metrics-file", "timed-seconds", "chrf-points"),
)
INTERVAL_FLAGS = ("save-interval", "save-interval-updates", "validate-interval", "validate-interval-updates")
LAYOUT_FLAGS = (  # how the workers are arranged, and which checkpoints are kept
    *("distributed-", "ddp-backend", "fp16-no-flatten-grads"),
    *(*INTERVAL_FLAGS, "keep-"),
)
# These may change when a run resumes. --cpu-bf16 changes nothing that is saved, and `auto` differs between CPUs anyway.
FREE_FLAGS = (
    *(*RESTART_FLAGS, *STOP_FLAGS, *INCIDENTAL_FLAGS, *LAYOUT_FLAGS, *OUTWARD_FLAGS),
    *("cpu-bf16", "update-seconds", "replay-data", "anchor-data"),
)
REGULARISATION_FLAGS = (
    *("dropout", "subword-dropout", "mask-strategy", "mask-rate", "decoder-mask-rate", "consistency-weight"),
)
# These may change too, when a finished run is extended.
REPLANNED_FLAGS = (
    *REGULARISATION_FLAGS,
    *("extend-from", "total-num-update", "lr", "weight-decay", "optimizer-overrides"),
)


@dataclass(frozen=True)
class Settings:
    """The content of run.json."""

    recipe: str
    flags: Flags
    decoding: Decoding = field(default_factory=Decoding)
    device_flags: Flags = field(default_factory=dict)
    stages: dict[str, Flags] = field(default_factory=dict)  # the flags of each stage that came before
    data: dict[str, str] = field(default_factory=dict)  # `DataBin.fingerprint`
    extends: str | None = None  # `Extension.ending`


@dataclass(frozen=True)
class Start:
    """The content of start/start.json, in a run that fine-tunes."""

    model: str  # its absolute path
    data: dict[str, str]  # the fingerprint of the data as it was given
    key: str  # a hash of all that the folder was made from
    translates: bool  # whether the model already did so, in the run's direction
    unchanged: bool  # whether it needed no new tag or subword
    keeps_old: bool  # whether it must keep what it knew


@dataclass(frozen=True)
class Run(RunFolder):
    """A run's folder, with what training adds to it."""

    @property
    def command(self) -> Path:
        return self.folder / "command.json"

    @property
    def log(self) -> Path:
        return self.folder / "train.log"

    @property
    def metrics(self) -> Path:
        return self.folder / "metrics.jsonl"

    @property
    def baseline(self) -> Path:
        return self.folder / "baseline.json"

    @property
    def inputs(self) -> Path:
        """What fine-tuning has made from the model and the data that it was given."""
        return self.folder / START

    @property
    def origin_file(self) -> Path:
        return self.inputs / "start.json"

    @property
    def replay(self) -> DataBin:
        return DataBin(self.inputs / "replay")

    @property
    def anchor(self) -> DataBin:
        return DataBin(self.inputs / "anchor")

    def old_pairs(self) -> Flags:
        """The flags that name the pairs which it keeps against forgetting, wherever the run now is."""
        folders = {"replay-data": self.replay, "anchor-data": self.anchor}
        return {flag: [str(data.folder.resolve())] for flag, data in folders.items() if data.holds("train")}

    def origin(self) -> Start | None:
        """None if the run does not fine-tune, or began before such runs kept their start."""
        return START_FORMAT.read(self.origin_file, Start) if self.origin_file.exists() else None

    def trains_on(self, given: DataBin) -> DataBin:
        """`given`, or the run's own copy of it in the subwords of the model that it started from."""
        recoded = self.inputs / "data"
        is_copy = recoded.is_dir() and (origin := self.origin()) and origin.data == given.fingerprint()
        return DataBin(recoded) if is_copy else given

    @property
    def has_saved(self) -> bool:
        """True once any stage has a checkpoint."""
        return self.started or any(self.folder.glob("stages/*/checkpoints/checkpoint*.pt"))

    @property
    def exists(self) -> bool:
        """True once training has begun here, in any stage."""
        return self.record.exists() or self.started or any(self.folder.glob("stages/*/run.json"))

    def stage(self, name: str) -> "Run":
        return Run(self.folder / "stages" / name)

    def settings(self) -> Settings | None:
        """None for a folder that `train` has not made."""
        return RUN_FORMAT.read(self.record, Settings) if self.record.exists() else None

    def history(self) -> History:
        return History(read_entries(self.metrics, self.log))

    def device_flags(self, wanted: Flags) -> Flags:
        """A recipe's flags for a GPU. A run keeps those that it began with, since fp16 changes what is saved."""
        return vetted(settings.device_flags, self.record) if self.started and (settings := self.settings()) else wanted

    def without_spent_restart(self, flags: Flags) -> Flags:
        """Flags that start training over have done their work by the time that the same command is repeated."""
        before = settings.flags if self.started and (settings := self.settings()) else {}
        changed: Flags = {name: [] for name, _, _ in differences(before, flags)}
        return without(flags, RESTART_FLAGS) if without(changed, RESTART_FLAGS) == changed else flags

    def check_folder(self) -> None:
        """Refuse a folder that holds a model of another kind, or in which a write could land elsewhere."""
        for record, kind in ((EXPORT_FILE, "an export"), ("tagger.json", "a tagger")):
            if (self.folder / record).exists():
                raise InputError(f"{self.folder} holds {kind}, and cannot hold a run too. Choose another --out.")
        refuse_links(self.folder)

    def check(self, data: DataBin, settings: Settings) -> None:
        """Refuse if the folder is someone else's, or if its checkpoints were made with other settings or data."""
        before = self.settings()
        if before is None and (self.started or (self.folder / "vocabulary").exists()):
            found = self.checkpoints if self.started else self.folder / "vocabulary"
            raise InputError(f"{found} holds files that `train` did not make. Choose another --out.")
        if before is None or not self.started:
            return
        free = FREE_FLAGS + REPLANNED_FLAGS if settings.extends == self.ending() else FREE_FLAGS
        conflicts = flag_changes(without(before.flags, free), without(settings.flags, free))
        conflicts += describe_changes(before.stages, settings.stages, "in the earlier stages, ")
        if files := [name for name, _, _ in differences(before.data, data.fingerprint())]:
            conflicts.append(f"the data differs in {', '.join(files)}")
        if conflicts:
            raise InputError(
                f"{self.folder} holds a different run: {'; '.join(conflicts)}. "
                "Repeat the first command to resume it, or choose another --out."
            )

    def begin(self, data: DataBin, settings: Settings) -> None:
        """Record the settings, copy the vocabulary, and make metrics.jsonl ready for more lines."""
        self.check(data, settings)
        settings = replace(settings, device_flags=self.device_flags(settings.device_flags), data=data.fingerprint())
        self.folder.mkdir(parents=True, exist_ok=True)
        RUN_FORMAT.write(self.record, asdict(settings))
        write_text(self.metrics, "".join(f"{json.dumps(entry)}\n" for entry in read_entries(self.metrics, self.log)))
        if not self.started and data.folder.resolve() != (vocabulary := self.folder / "vocabulary").resolve():
            remove_folder(vocabulary)
            with new_folder(vocabulary) as folder:
                data.vocabulary.save(folder)


def flag_changes(old: Flags, new: Flags) -> list[str]:
    return [f"--{name} was {before} and is now {after}" for name, before, after in differences(old, new)]
