"""Making synthetic pairs: a model translates prepared monolingual text, which becomes their target side."""

import logging
import math
import random
import shutil
import time
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from adv_mask_mt.convert.loading import load_translator
from adv_mask_mt.corpus.databin import DataBin, Text, stored
from adv_mask_mt.errors import InputError
from adv_mask_mt.model.folder import ModelFolder
from adv_mask_mt.runs.folder import SYNTHETIC_FILE
from adv_mask_mt.runs.guards import refuse_links
from adv_mask_mt.runs.progress import duration
from adv_mask_mt.system.formats import Format, hash_files
from adv_mask_mt.system.storage import atomic_file, lock_folder, writing
from adv_mask_mt.translate.translator import Translator

logger = logging.getLogger(__name__)

SYNTHETIC_FORMAT = Format("synthetic", 1)
PART_LINES = 5000  # translated and saved together, which is the most that an interruption can cost
LONGEST = 250  # subwords of a line; a translation of more would be slow, and poor
_QUIET_SECONDS = 20


def back_translate(
    model: Path, data: DataBin, out: Path, lines: int | None, beam: int, cpu: bool = False, seconds: int | None = None
) -> None:
    """Translate DATA's text in the model's source language, or an even sample of `lines` of it, into the folder `out`.

    `model` is a run, an export, or any checkpoint with DATA's dictionaries. The same call takes up where an interrupted
    one ended. After `seconds` it keeps what it has, and leaves out the rest.
    """
    deadline = time.monotonic() + (seconds or math.inf)
    folder = ModelFolder(model, model, data.vocabulary) if model.is_file() else ModelFolder.open(model)
    if folder.vocabulary.symbols != data.vocabulary.symbols:
        raise InputError(f"{data} has other dictionaries than {model}. Prepare it with --tokenizer-from.")
    translator = load_translator(folder, beam=beam, cpu=cpu)
    target_lang, source_lang = translator.languages  # of the pairs
    if not (text := data.monolingual(target_lang)):
        raise InputError(
            f"{model} translates from {target_lang}, and {data} has no monolingual text in {target_lang}. "
            "`prepare --mono-target` adds it, for a model that translates from the target language."
        )
    usable = np.flatnonzero(text.sizes <= min(LONGEST, translator.engine.max_source_length) + 1)
    if not len(usable):
        raise InputError(f"{data}: every monolingual line in {target_lang} has more than {LONGEST} subwords")
    count = min(lines or len(usable), len(usable))
    rows = usable[np.arange(count) * len(usable) // count]
    record = {"source_lang": source_lang, "target_lang": target_lang, "pairs": len(rows), "beam": beam}
    record["inputs"] = _digest(folder, data.monolingual_file(target_lang))

    refuse_links(out, ("unfinished", "train.*", "dict.*"))
    with writing(out), lock_folder(out):
        pairs, parts = DataBin(out), out / "unfinished"
        if not _take_up(out, parts, record):
            return logger.info(f"{out} is already complete")
        files = _translate_parts(translator, text, rows, data, parts, deadline)
        for side, language in (("source", source_lang), ("target", target_lang)):
            sizes = np.concatenate([*_arrays(files, f"{side}_sizes")])
            pairs.write("train", (source_lang, target_lang), language, _arrays(files, side), sizes)
            data.vocabulary.dictionary(language).save(pairs.vocabulary.path(language))
        (parts / SYNTHETIC_FILE).replace(out / SYNTHETIC_FILE)
        shutil.rmtree(parts)
    logger.info(f"Wrote {len(sizes):,} synthetic pairs, {source_lang} to {target_lang}, in {out}")


def _digest(model: ModelFolder, text: Path) -> str:
    """Tells one model and text from another, wherever they lie."""
    weights = [model.checkpoints, *sorted(model.checkpoints.glob("*.pt")), *model.vocabulary.folder.glob("*/model.bin")]
    return hash_files(filter(Path.is_file, (*weights, text)))


def _take_up(out: Path, parts: Path, record: dict[str, Any]) -> bool:
    """Begin in `out`, or check that it holds this same work. Return False if that is finished."""
    for folder in (out, parts):
        if (folder / SYNTHETIC_FILE).exists():
            if SYNTHETIC_FORMAT.read(folder / SYNTHETIC_FILE, dict) != record:
                raise InputError(f"{out} holds pairs from another model, text or settings. Choose another --out.")
            return folder == parts
    if DataBin(out).vocabulary.languages or any(out.glob("train.*")):
        raise InputError(f"{out} holds other data, which is never overwritten. Choose another --out.")
    parts.mkdir(exist_ok=True)
    SYNTHETIC_FORMAT.write(parts / SYNTHETIC_FILE, record)
    return True


def _translate_parts(
    translator: Translator, text: Text, rows: NDArray[np.int64], data: DataBin, parts: Path, deadline: float
) -> list[Path]:
    """Write each part that is missing, until the deadline, and return the files of all that there are."""
    read, written = map(data.vocabulary.dictionary, translator.languages)
    files = {start: parts / f"{start}.npz" for start in range(0, len(rows), PART_LINES)}
    missing = {start: path for start, path in files.items() if not path.exists()}
    began = said = time.monotonic()
    order = random.Random(1).sample([*missing.items()], len(missing))  # so that an early end leaves a fair sample
    for count, (start, path) in enumerate(order, 1):
        targets = [read.pieces(text[row].tolist()) for row in rows[start : start + PART_LINES].tolist()]
        found = dict(translator.engine.search([pieces[:-1] for pieces in targets]))
        sources = [data.vocabulary.frame(found[index][0].pieces) for index in range(len(targets))]
        arrays: dict[str, Any] = {}
        for side, sentences, dictionary in (("source", sources, written), ("target", targets, read)):
            arrays[side] = stored(chain.from_iterable(sentences), dictionary)
            arrays[f"{side}_sizes"] = np.array([len(sentence) for sentence in sentences], np.int32)
        with atomic_file(path) as file:
            np.savez(file, **arrays)
        if (now := time.monotonic()) - said >= _QUIET_SECONDS:
            said, left = now, duration((now - began) / count * (len(missing) - count))
            logger.info(f"part {count:,} of {len(missing):,}; {left} left in this stage")
        if now + (now - began) / count / 2 > deadline:
            break
    return list(filter(Path.exists, files.values()))


def _arrays(files: list[Path], name: str) -> Iterator[NDArray[Any]]:
    for path in files:
        with np.load(path) as arrays:
            yield arrays[name]
