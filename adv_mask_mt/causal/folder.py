"""A tagger's run on disk. Its files of tensors are safetensors, so opening one runs no code."""

import json
import math
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from pydantic import BaseModel, field_validator
from torch import Tensor

from adv_mask_mt.causal.data import MANIFEST_FILE, fingerprint
from adv_mask_mt.causal.encoder import Encoder
from adv_mask_mt.causal.settings import Settings
from adv_mask_mt.causal.tagger import Tagger
from adv_mask_mt.causal.word_encoder import Lexicon, WordEncoder
from adv_mask_mt.errors import InputError
from adv_mask_mt.system.formats import MAX_JSON_DEPTH, Format, parse_json
from adv_mask_mt.system.pretrained import save_pretrained
from adv_mask_mt.system.storage import atomic_file, new_folder, remove_folder, write_text

RUN_FORMAT = Format("tagger", 1)
WORDS_FORMAT = Format("tagger_words", 1, max_bytes=1 << 28)
WEIGHTS_FORMAT = Format("tagger_weights", 1)
WORDS_FILE, UNSEEN_FILE = "words.json", "unseen.safetensors"
_METADATA_KEY = "adv_mask_mt"


def best_device(cpu: bool) -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() and not cpu else "cpu")


class Record(BaseModel):
    """The content of tagger.json."""

    settings: Settings
    data: Path
    sha256: dict[str, str]  # of each split

    @field_validator("settings", mode="before")
    @classmethod
    def _with_first_advantage(cls, stored: Any) -> Any:
        """A run that records no advantage began when there was only the paper's."""
        return {"policy_advantage": "paper", **stored} if isinstance(stored, dict) else stored


class TaggerRun:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.record_file = folder / "tagger.json"
        self.encoder = folder / "encoder"  # all of it that training never changes
        self.model = folder / "model.safetensors"  # the best epoch's weights
        self.checkpoint = folder / "checkpoint.safetensors"  # all that resuming needs
        self.log = folder / "log.jsonl"

    def write_record(self, settings: Settings, data: Path) -> None:
        stored = {name: "inf" if value == math.inf else value for name, value in settings if value is not None}
        fields = {"settings": stored, "data": str(data.absolute()), "sha256": fingerprint(data)}
        RUN_FORMAT.write(self.record_file, fields)

    def read_record(self) -> Record:
        if not self.record_file.is_file():
            raise InputError(f"{self.folder} has no {self.record_file.name}: it is not a run of `causal train`")
        return RUN_FORMAT.read(self.record_file, Record)

    def write_log(self, entries: list[dict[str, Any]]) -> None:
        write_text(self.log, "".join(json.dumps(entry) + "\n" for entry in entries))

    def write_encoder(self, encoder: Encoder | WordEncoder) -> None:
        remove_folder(self.encoder)  # from a start that reached no checkpoint
        with new_folder(self.encoder) as folder:
            if isinstance(encoder, Encoder):
                save_pretrained(folder, encoder.model.config, encoder.tokenizer)
            else:
                WORDS_FORMAT.write(folder / WORDS_FILE, asdict(encoder.lexicon))
                save_tensors(folder / UNSEEN_FILE, {"vectors": encoder.unseen}, {})

    def read_encoder(self) -> Encoder | WordEncoder:
        """Its weights are random. This needs no network, pretrained encoder or vectors."""
        if (self.encoder / "config.json").is_file():
            return Encoder.load(str(self.encoder), pretrained=False)
        if not (self.encoder / WORDS_FILE).is_file():
            raise InputError(f"{self.encoder}: has neither config.json nor {WORDS_FILE}")
        lexicon = WORDS_FORMAT.read(self.encoder / WORDS_FILE, Lexicon)
        unseen = load_tensors(self.encoder / UNSEEN_FILE)[0].get("vectors")
        if not isinstance(unseen, Tensor) or unseen.shape[:-1] != (len(lexicon.vocabulary.unseen),):
            raise InputError(f"{self.encoder / UNSEEN_FILE}: does not fit the words of {WORDS_FILE}")
        return WordEncoder(lexicon, unseen)

    def find_data(self) -> Path:
        record = self.read_record()
        for data in (self.folder / "data", record.data):
            if (data / MANIFEST_FILE).is_file() and fingerprint(data) == record.sha256:
                return data
        raise InputError(f"the data of {self.folder} is no longer in {record.data}. Name its folder with --data.")

    def restore(self, weights: Mapping[str, Tensor], origin: Path) -> Tagger:
        """Build the run's tagger with `weights`, which come from the file `origin`."""
        tagger = Tagger(self.read_encoder(), self.read_record().settings.head)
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
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    try:
        with safetensors.safe_open(path, "pt") as file:
            fields = parse_json((file.metadata() or {}).get(_METADATA_KEY, "{}"), path)
            WEIGHTS_FORMAT.check(fields, path)
            for name in file.keys():  # noqa: SIM118  (not a dictionary)
                *branches, leaf = (int(key) if key.isdigit() else key for key in name.split("/", MAX_JSON_DEPTH))
                branch = tree
                for key in branches:
                    branch = branch.setdefault(key, {})
                branch[leaf] = file.get_tensor(name).clone()
    except (safetensors.SafetensorError, ValueError) as error:
        raise InputError(f"{path}: damaged ({error})") from error
    return tree, fields
