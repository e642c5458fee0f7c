"""Checkpoint files: writing that survives a crash, and reading that names what is wrong."""

import hashlib
import logging
import math
import pickle
import re
import shutil
import tempfile
import zipfile
from argparse import Namespace
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any, BinaryIO

import torch
from fairseq.file_io import PathManager
from fairseq.tasks import FairseqTask
from fairseq.tasks.translation import TranslationTask
from omegaconf import DictConfig

from adv_mask_mt.compat.patching import holding
from adv_mask_mt.errors import InputError
from adv_mask_mt.system.formats import Format
from adv_mask_mt.system.storage import atomic_file

logger = logging.getLogger(__name__)

CHECKPOINT_FORMAT = Format("checkpoint", 1)
STAMP_KEY = "adv_mask_mt"  # a top-level entry of the checkpoint, which stock fairseq ignores
BERT_FOLDER = "bert"  # an export's own copy of BERT, beside its checkpoint
BUNDLED = f"./{BERT_FOLDER}"  # an export's --bert. Training records a folder by its absolute path, so never as this.

_EMBEDDINGS = {"source": "encoder.embed_tokens.weight", "target": "decoder.embed_tokens.weight"}
# While this holds a task, every checkpoint that fairseq reads is checked against its dictionaries.
reading_for: ContextVar[FairseqTask | None] = ContextVar("reading_for", default=None)


def stamp(task: FairseqTask) -> dict[str, Any]:
    """The format version, and a fingerprint of each dictionary that the weights are tied to."""
    return stamp_of(_symbols(task))


def stamp_of(dictionaries: Mapping[str, list[str]]) -> dict[str, Any]:
    fingerprints = {side: _fingerprint(symbols) for side, symbols in dictionaries.items()}
    return {**CHECKPOINT_FORMAT.stamp(), "dictionaries": fingerprints}


def newest_first(folder: Path) -> list[Path]:
    """checkpoint_last.pt and the numbered checkpoints. Their names give the order, which copying keeps."""
    places: dict[Path, tuple[float, float]] = {}
    for path in folder.glob("checkpoint*.pt"):
        if path.name == "checkpoint_last.pt":
            places[path] = (math.inf, math.inf)
        elif match := re.fullmatch(r"checkpoint_?(\d+)(?:_(\d+))?\.pt", path.name):  # the epoch, and the update in it
            places[path] = (int(match[1]), float(match[2] or math.inf))
    return sorted(places, key=places.__getitem__, reverse=True)


def _symbols(task: FairseqTask) -> dict[str, list[str]]:
    if not isinstance(task, TranslationTask):  # a multilingual task, for one, has other dictionaries for each pair
        return {}
    return {"source": task.source_dictionary.symbols, "target": task.target_dictionary.symbols}


def _fingerprint(symbols: list[str]) -> str:
    return hashlib.sha256("\n".join(symbols).encode()).hexdigest()


def check_dictionaries(
    saved_stamp: Mapping[str, Any], weights: Mapping[str, Any], task: FairseqTask, path: str
) -> None:
    """Stock fairseq accepts any dictionary of the right size, and translates into nonsense."""
    recorded = saved_stamp.get("dictionaries", {})
    for side, symbols in _symbols(task).items():
        same_size = len(weights.get(_EMBEDDINGS[side], symbols)) == len(symbols)
        if not (recorded[side] == _fingerprint(symbols) if side in recorded else same_size):
            raise InputError(
                f"{path} was trained with another {side} dictionary than the one in {task.cfg.data}. Use the data "
                "that it was trained on, or prepare new data with its vocabulary (see `adv-mask-mt prepare --help`)."
            )
    if not recorded:
        logger.warning(f"{path} does not record its dictionaries, so only their sizes could be checked")


def refuse_nested_task(model_cfg: object, path: object) -> None:
    """fairseq's speech models set up any task that their settings name, and some tasks download or write files."""
    if any(getattr(model_cfg, name, None) is not None for name in ("w2v_args", "w2v_path")):
        raise InputError(f"{path} is refused: it holds the settings of a speech model, and not of a translator")


def _check_integrity(path: str) -> None:
    """torch reads past damage inside a tensor, although it writes a checksum for each."""
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            # A checksum of 0 means that the writer had them turned off.
            if any(member.CRC for member in archive.infolist()) and (member := archive.testzip()):
                raise ValueError(f"bad checksum in {member}")


def load(stock: Callable[..., dict[str, Any]], path: str, *args: Any, **kwargs: Any) -> dict[str, Any]:
    try:
        _check_integrity(path)
        state = stock(path, *args, **kwargs)
    except (InputError, FileNotFoundError, PermissionError, MemoryError):
        raise
    except Exception as error:  # a damaged file fails in any number of ways
        if isinstance(error, pickle.UnpicklingError) and (found := re.search(r"GLOBAL (\S+)", str(error))):
            raise InputError(f"{path} is refused: it refers to {found[1]}, so loading it could run code") from error
        cause = "not a readable pickle" if isinstance(error, pickle.UnpicklingError) else str(error).split(". ")[0]
        raise InputError(
            f"{path} is damaged or is not a checkpoint ({cause or 'it ends too early'}). "
            "Move it away, and the other checkpoints in its folder will be used."
        ) from error
    if STAMP_KEY in state:
        CHECKPOINT_FORMAT.check(state[STAMP_KEY], path)
    if (task := reading_for.get()) is not None:
        check_dictionaries(state.get(STAMP_KEY, {}), state["model"], task, path)
    model = getattr(state.get("cfg"), "model", None)
    if isinstance(model, Namespace) and vars(model).get("bert") == BUNDLED:  # a model is not told where it lies
        model.bert = str(Path(path).resolve().with_name(BERT_FOLDER))
    return state


def load_ensemble(
    stock: Callable[..., Any], filenames: list[str], arg_overrides: Any = None, task: Any = None, *args: Any, **kw: Any
) -> Any:
    with holding(reading_for, task):
        return stock(filenames, arg_overrides, task, *args, **kw)


@contextmanager
def _replacing(path: str) -> Iterator[BinaryIO]:
    try:
        with atomic_file(Path(path)) as file:
            yield file
    except (OSError, RuntimeError) as error:  # torch reports a failed write as a RuntimeError
        cause = error.__context__ if isinstance(error.__context__, OSError) else error
        raise InputError(
            f"could not write {path}: {cause}. The earlier checkpoints are intact. "
            "Make room, then run the same command again to resume."
        ) from error


def save(state: object, filename: str) -> None:
    """Stock fairseq never syncs the file, and after a failed write it appends a second copy to the first."""
    with _replacing(filename) as file:
        torch.save(state, file)


def choose_restore_file(cfg: DictConfig, suffix: str) -> None:
    """Stock fairseq trains from scratch, over the old checkpoints, whenever the file to restore is missing."""
    last = Path(cfg.save_dir, f"checkpoint_last{suffix}.pt")
    if cfg.restore_file != "checkpoint_last.pt":
        named = cfg.restore_file.replace(".pt", f"{suffix}.pt")
        if not PathManager.isfile(named):
            raise InputError(f"--restore-file {cfg.restore_file}: no such file (it is not looked for in --save-dir)")
        if last.exists() and last.resolve() != Path(named).resolve():
            logger.warning(f"starting from --restore-file, so the next save will replace {last}")
    elif not last.exists():
        others = [*newest_first(last.parent), *last.parent.glob("checkpoint_best.pt")]
        if others and not suffix:
            cfg.continue_once = str(others[0])
            logger.warning(f"{last} is missing, so training resumes from the newest checkpoint, {cfg.continue_once}")
        elif cfg.finetune_from_model and not PathManager.isfile(cfg.finetune_from_model):
            raise InputError(f"--finetune-from-model {cfg.finetune_from_model}: no such file")


def make_way(cfg: DictConfig, suffix: str) -> None:
    """Programs, fairseq's tests among them, ask for a fresh start with a missing file. Keep what that would replace."""
    folder = Path(cfg.save_dir)
    named = cfg.restore_file != "checkpoint_last.pt"
    wanted = cfg.restore_file if named else str(folder / cfg.restore_file)
    if suffix or PathManager.isfile(wanted):
        return
    read = {Path(path).resolve() for path in (cfg.continue_once, cfg.finetune_from_model) if path}
    earlier = [
        path for path in (*newest_first(folder), *folder.glob("checkpoint_best.pt")) if path.resolve() not in read
    ]
    if earlier:
        aside = Path(tempfile.mkdtemp(prefix="earlier-", dir=folder))
        for path in earlier:
            path.rename(aside / path.name)
        logger.warning(f"{wanted} is missing. The earlier checkpoints have been moved to {aside}")
    elif named:
        logger.warning(f"{wanted} is missing, so training does not resume")


def copy(source: str, destination: str, overwrite: bool = False) -> bool:
    """Stock fairseq copies straight over checkpoint_last.pt, so a crash or a full disk leaves it cut short."""
    if "://" in destination:
        return PathManager.copy(source, destination, overwrite)
    with Path(source).open("rb") as original, _replacing(destination) as file:
        shutil.copyfileobj(original, file)
    return True
