"""A tagger's run on disk. Its tensors are safetensors, so opening one runs no code."""

import json
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import safetensors.torch
import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor

from adv_mask_mt.causal.data import MANIFEST_FILE, fingerprint
from adv_mask_mt.causal.encoder import Encoder
from adv_mask_mt.causal.settings import Settings
from adv_mask_mt.causal.tagger import Tagger
from adv_mask_mt.errors import InputError
from adv_mask_mt.system.storage import MAX_JSON_DEPTH, Format, atomic_file, parse_json

RUN_FORMAT = Format("tagger", 1)
WEIGHTS_FORMAT = Format("tagger_weights", 1)
_METADATA_KEY = "adv_mask_mt"


def save_tensors(path: Path, tree: Mapping[Any, Any], fields: Mapping[str, Any]) -> None:
    """Write nested dictionaries of tensors, with `fields` as JSON in the file's header."""

    def leaves(branch: Mapping[Any, Any], prefix: str) -> Iterator[tuple[str, Tensor]]:
        for key, value in branch.items():
            if isinstance(value, Tensor):  # a copy, since safetensors refuses tensors that share memory
                yield f"{prefix}{key}", value.detach().to("cpu", copy=True).contiguous()
            else:
                yield from leaves(value, f"{prefix}{key}/")

    header = {_METADATA_KEY: json.dumps({**WEIGHTS_FORMAT.stamp(), **fields})}
    with atomic_file(path) as file:
        file.write(safetensors.torch.save(dict(leaves(tree, "")), header))


def load_tensors(path: Path) -> tuple[dict[Any, Any], dict[str, Any]]:
    """Return the `tree` and the `fields` that `save_tensors` was given, less any empty branch."""
    tree: dict[Any, Any] = {}
    try:
        with safe_open(path, "pt") as file:
            fields = parse_json((file.metadata() or {}).get(_METADATA_KEY, "{}"), path)
            WEIGHTS_FORMAT.check(fields, path)
            for name in file.keys():  # noqa: SIM118  (not a dictionary)
                *branches, leaf = (int(key) if key.isdigit() else key for key in name.split("/", MAX_JSON_DEPTH))
                branch = tree
                for key in branches:
                    branch = branch.setdefault(key, {})
                branch[leaf] = file.get_tensor(name).clone()
    except (SafetensorError, ValueError) as error:
        raise InputError(f"{path}: damaged ({error})") from error
    return tree, fields


def best_device(cpu: bool) -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() and not cpu else "cpu")


@dataclass(frozen=True)
class Record:
    """The content of tagger.json."""

    __pydantic_config__: ClassVar = {"extra": "forbid"}  # a misspelt setting would otherwise take its default

    settings: Settings
    data: Path
    sha256: dict[str, str]  # of each split

    def __post_init__(self) -> None:
        for name, setting in Settings.__dataclass_fields__.items():
            if (choices := setting.metadata.get("choices")) and getattr(self.settings, name) not in choices:
                raise ValueError(f"`{name}` must be one of {', '.join(choices)}")


class TaggerRun:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.record_file = folder / "tagger.json"
        self.encoder = folder / "encoder"  # its configuration and tokeniser
        self.model = folder / "model.safetensors"  # the best epoch's weights
        self.checkpoint = folder / "checkpoint.safetensors"  # all that resuming needs
        self.log = folder / "log.jsonl"

    def write_record(self, record: Record) -> None:
        settings = {name: "inf" if value == math.inf else value for name, value in vars(record.settings).items()}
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
        """Build the run's tagger with `weights`. This needs neither the network nor the pretrained encoder."""
        if not self.encoder.is_dir():
            raise InputError(f"{self.encoder}: no such folder")
        tagger = Tagger(Encoder.load(str(self.encoder), pretrained=False), self.read_record().settings.head)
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
