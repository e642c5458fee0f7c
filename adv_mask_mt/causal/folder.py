"""A tagger's run on disk."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import torch
from torch import Tensor

from adv_mask_mt.causal.data import MANIFEST_FILE, fingerprint
from adv_mask_mt.causal.encoder import Encoder
from adv_mask_mt.causal.settings import WORD_ENCODERS, Settings, describes_pretrained
from adv_mask_mt.causal.tagger import Tagger
from adv_mask_mt.causal.tensors import load_tensors
from adv_mask_mt.causal.word_encoder import WordEncoder
from adv_mask_mt.errors import InputError
from adv_mask_mt.system.formats import Format

RUN_FORMAT = Format("tagger", 1)


def best_device(cpu: bool) -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() and not cpu else "cpu")


@dataclass(frozen=True)
class Record:
    """The content of tagger.json."""

    __pydantic_config__: ClassVar = {"extra": "forbid"}  # a misspelt setting would otherwise take its default

    settings: Settings
    data: Path
    sha256: dict[str, str]  # of each split


class TaggerRun:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.record_file = folder / "tagger.json"
        self.encoder = folder / "encoder"  # all of it but the weights
        self.model = folder / "model.safetensors"  # the best epoch's weights
        self.checkpoint = folder / "checkpoint.safetensors"  # all that resuming needs
        self.log = folder / "log.jsonl"

    def write_record(self, record: Record) -> None:
        named = {name: value for name, value in vars(record.settings).items() if value is not None}
        settings = {name: "inf" if value == math.inf else value for name, value in named.items()}
        RUN_FORMAT.write(self.record_file, {**vars(record), "settings": settings, "data": str(record.data.absolute())})

    def read_record(self) -> Record:
        if not self.record_file.is_file():
            raise InputError(f"{self.folder} has no {self.record_file.name}: it is not a run of `causal train`")
        return RUN_FORMAT.read(self.record_file, Record)

    def find_data(self) -> Path:
        record = self.read_record()
        for data in (self.folder / "data", record.data):
            if (data / MANIFEST_FILE).is_file() and fingerprint(data) == record.sha256:
                return data
        raise InputError(f"the data of {self.folder} is no longer in {record.data}. Name its folder with --data.")

    def restore(self, weights: Mapping[str, Tensor], origin: Path) -> Tagger:
        """Build the run's tagger with `weights`. This needs no network, pretrained encoder or vectors."""
        if not self.encoder.is_dir():
            raise InputError(f"{self.encoder}: no such folder")
        settings = self.read_record().settings
        # Not by its name alone: a Hugging Face encoder may have come from a folder that was called `words`.
        if settings.encoder in WORD_ENCODERS and not describes_pretrained(self.encoder):
            tagger = Tagger(WordEncoder.load(self.encoder), settings.head)
        else:
            tagger = Tagger(Encoder.load(str(self.encoder), pretrained=False), settings.head)
        try:
            tagger.load_state_dict(weights)
        except RuntimeError as error:
            raise InputError(f"{origin}: the weights do not fit the tagger that {self.folder} describes") from error
        return tagger

    def load_best(self, cpu: bool = False) -> tuple[Tagger, int]:
        """Return the tagger that was best on the validation set, and its epoch."""
        self.read_record()
        if not self.model.is_file():
            raise InputError(f"{self.folder} has no {self.model.name}: it has not finished an epoch yet")
        weights, fields = load_tensors(self.model)
        return self.restore(weights, self.model).to(best_device(cpu)).eval(), fields["epoch"]
