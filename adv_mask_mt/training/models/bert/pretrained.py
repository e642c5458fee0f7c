"""A frozen Hugging Face encoder with its tokeniser."""

import hashlib
import threading
from collections.abc import Sequence
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from adv_mask_mt.errors import InputError
from adv_mask_mt.system.pretrained import cause_of, is_used, load_encoder, save_pretrained

PROBE = "The 12 quick brown foxes didn't see Zoë."  # checkpoints hold its states, so it must never change
_USUAL_POSITIONS = 512


class Bert:
    """Not a torch module, which keeps its weights out of checkpoints, the optimiser, DDP and `--fp16`.

    `probe` is the mean state of a fixed sentence. It tells two encoders apart, however their files are laid out.
    """

    def __init__(self, model: Any, tokenizer: Any) -> None:
        if len(tokenizer) > (embeddings := getattr(model.config, "vocab_size", len(tokenizer))):
            raise ValueError(f"its tokeniser has {len(tokenizer):,} tokens, and its model only {embeddings:,}")
        self.model, self.tokenizer = model.eval().requires_grad_(False), tokenizer
        self.unknown: str = tokenizer.unk_token or ""
        self.mask: str = tokenizer.mask_token or self.unknown
        self.max_length = max(0, getattr(model.config, "max_position_embeddings", 0)) or _USUAL_POSITIONS
        # A tokeniser that states no limit has a huge one. RoBERTa's kind of model has two positions less than it says.
        stated = 0 < tokenizer.model_max_length <= self.max_length
        self.max_length = tokenizer.model_max_length if stated else self.max_length - 2
        self._lock = threading.Lock()
        self.probe = self.run(self.tokenize([PROBE]), torch.device("cpu"))[0].mean(dim=0)
        self.width = len(self.probe)

    def __deepcopy__(self, _: object) -> "Bert":
        """Copies of a translator, as for `--store-ema`, share their BERT."""
        return self

    def tokenize(self, texts: Sequence[str]) -> list[list[int]]:
        """The tokens of each text, with [CLS] and [SEP], cut to the model's length. None is empty."""
        with self._lock:
            rows = self.tokenizer(list(texts), truncation=True, max_length=self.max_length)["input_ids"]
        return [row or [self.tokenizer.unk_token_id or 0] for row in rows]

    def run(self, rows: Sequence[list[int]], device: torch.device) -> list[Tensor]:
        """The last layer's states for `rows` as one batch, each (length, width). No random number is used up."""
        with self._lock:
            if self.model.device != device:
                self.model.to(device)
        tokens = [torch.tensor(row) for row in rows]
        padded = pad_sequence(tokens, batch_first=True, padding_value=self.tokenizer.pad_token_id or 0)
        visible = pad_sequence([torch.ones_like(row) for row in tokens], batch_first=True)
        with torch.no_grad(), torch.random.fork_rng(devices=[]):
            output = self.model(input_ids=padded.to(device), attention_mask=visible.to(device), return_dict=True)
        return [states[: len(row)] for states, row in zip(output.last_hidden_state, rows, strict=True)]

    def digest(self) -> bytes:
        """A hash of the settings and the weights."""
        digest = hashlib.sha256(self.model.config.to_json_string().encode())
        for name, weight in self.model.named_parameters():
            if is_used(name):
                digest.update(weight.cpu().contiguous().numpy())
        return digest.digest()

    def save(self, folder: Path) -> None:
        save_pretrained(folder, self.model, self.tokenizer)


def load_bert(name: str) -> Bert:
    """Load a folder or a model of the hub, and run none of its code. A downloaded one is not updated."""
    if find_spec("transformers") is None:
        raise InputError(
            "a BERT-fused model needs the extra `bert`, and transformers is missing. "
            "In a clone of adv_mask_mt, run: uv pip install '.[bert]'"
        )
    is_folder = Path(name).is_dir()
    if not is_folder and (Path(name).is_absolute() or name.startswith((".", "~"))):
        raise InputError(f"--bert {name}: no such folder")
    if not is_folder:
        with suppress(Exception):  # it has not been downloaded, or not all of it
            return Bert(*load_encoder(name, local_files_only=True))
    try:
        return Bert(*load_encoder(name, local_files_only=is_folder))
    except Exception as error:
        raise InputError(f"--bert {name} cannot be loaded as a text encoder: {cause_of(error)}") from error
