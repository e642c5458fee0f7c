"""What keeps a run that came from someone else from running code, or from writing outside its folder."""

import logging
import re
from collections.abc import Mapping
from pathlib import Path
from typing import TypeVar, cast

from adv_mask_mt.errors import InputError

logger = logging.getLogger(__name__)

Words = TypeVar("Words", bound=list[str] | None)

# These name a place to write to or to connect to, and training does as well without them.
OUTWARD_FLAGS = (
    *("log-file", "tensorboard-logdir", "wandb-project", "aim-repo", "aim-run-hash", "azureml-logging", "bert-cache"),
    *("distributed-init-method", "distributed-port", "use-plasma-view", "plasma-path"),
    *("save-dir", "out", "metrics-file"),
)
# These name something that is only read. Any other value may become part of a file's name, so it cannot be a path.
INPUT_FLAGS = (
    *("restore-file", "finetune-from-model", "continue-once", "encoder-embed-path", "decoder-embed-path"),
    *("synthetic-data", "bert", "ema-seed-model", "quantization-config-path", "pretrained-xlm-checkpoint"),
)
_WRITTEN = ("checkpoints", "stages", "tensorboard", "vocabulary", "cache", "train*.log", "metrics.jsonl", "*.json")


def vetted(stored: Mapping[str, Words], origin: Path, typed: Mapping[str, object] = {}) -> dict[str, Words]:
    """The flags that the file `origin` stores, less those that only the user may give. `typed` holds what they gave."""
    kept = {}
    for name, words in stored.items():
        given = list(cast(list[str], words) or ())
        if not re.fullmatch(r"[a-zA-Z][\w-]*", name) or any(re.match(r"-[^\d.]", word) for word in given):
            raise InputError(f"{origin}: damaged, {name!r:.100} and its value are not one flag")
        if words is None or words == typed.get(name) or (name, words) == ("user-dir", ["adv_mask_mt"]):
            kept[name] = words
        elif name in OUTWARD_FLAGS and words != [""]:
            if name not in typed:
                logger.warning(f"warning: --{name} in {origin} is left out, as it reaches outside. Type it to keep it.")
        elif name == "user-dir" or (name not in INPUT_FLAGS and any(re.search(r"[/\\]|\.\.", word) for word in given)):
            danger = "would run the code there" if name == "user-dir" else "could lead outside the run"
            raise InputError(
                f"{origin} stores --{name} {' '.join(given)!r:.200}, which {danger}. If you trust it, type that flag."
            )
        else:
            kept[name] = words
    return kept


def refuse_links(folder: Path) -> None:
    """Refuse a symbolic link that would lead training's writes out of `folder`."""
    for top in (path for path in folder.glob("*") if any(map(path.match, _WRITTEN))):
        for path in (top, *top.rglob("*")):
            if path.is_symlink() and not path.resolve().is_relative_to(folder.resolve()):
                raise InputError(
                    f"{path} is a link that leads out of the run, and training would write there. "
                    "Put what it points to in its place, or link the run's whole folder."
                )
