"""What keeps a run that came from someone else from running code, or from writing outside its folder."""

import logging
import re
from collections.abc import Mapping
from pathlib import Path
from typing import TypeVar, cast

from adv_mask_mt.errors import InputError
from adv_mask_mt.system.storage import followed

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
    *("synthetic-data", "replay-data", "anchor-data", "bert", "ema-seed-model", "quantization-config-path"),
    "pretrained-xlm-checkpoint",
)
# These choose what code runs. Some of fairseq's other tasks, criteria and speech models write or download files.
_TRUSTED = {
    "user-dir": ["adv_mask_mt"],
    "task": ["adversarial_mask_translation", "translation", "translation_lev"],
    "criterion": ["adversarial_mask", "label_smoothed_cross_entropy", "cross_entropy", "nat_loss"],
    "w2v-path": [],
    "w2v-args": [],
}
_WRITTEN = ("checkpoints", "stages", "start", "tensorboard", "vocabulary", "cache", "train*.log", "job.log", "*.json*")


def vetted(stored: Mapping[str, Words], origin: Path, typed: Mapping[str, object] = {}) -> dict[str, Words]:
    """The flags that the file `origin` stores, less those that only the user may give. `typed` holds what they gave."""
    kept = {}
    for name, words in stored.items():
        given = cast(list[str], words) or []
        if not re.fullmatch(r"[a-zA-Z][\w-]*", name) or any(re.match(r"-[^\d.]", word) for word in given):
            raise InputError(f"{origin}: damaged, {name!r:.100} and its value are not one flag")
        if words is None or words == typed.get(name) or (name, words) == ("tensorboard-logdir", [""]):
            kept[name] = words
        elif name in OUTWARD_FLAGS:
            if name not in typed:
                logger.warning(f"warning: --{name} in {origin} is left out, as it reaches outside. Type it to keep it.")
        elif _is_harmless(name, value := " ".join(given)):
            kept[name] = words
        else:
            raise InputError(
                f"{origin} stores --{name} {value!r:.200}, which could run code or write outside the run. "
                "If you trust it, type that flag."
            )
    return kept


def _is_harmless(name: str, value: str) -> bool:
    if name in _TRUSTED:
        return value in _TRUSTED[name]
    return name in INPUT_FLAGS or not re.search(r"[/\\]|\.\.", value)


def refuse_links(folder: Path, written: tuple[str, ...] = _WRITTEN) -> None:
    """Refuse a symbolic link that would lead a write out of `folder`. `written` has patterns for its entries."""
    for top in (path for path in folder.glob("*") if any(map(path.match, written))):
        for path in (top, *top.rglob("*")):
            if path.is_symlink() and not followed(path).is_relative_to(followed(folder)):
                raise InputError(
                    f"{path} is a link that would lead writes out of {folder}. "
                    "Put what it points to in its place, or link that whole folder."
                )
