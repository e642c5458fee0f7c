"""Making synthetic pairs: a model translates prepared monolingual text, which becomes their target side."""

import logging
import shutil
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import adv_mask_mt
from adv_mask_mt.corpus.databin import EOS, Dictionary, write_dataset
from adv_mask_mt.errors import InputError
from adv_mask_mt.inference.loading import open_translator
from adv_mask_mt.inference.location import Location, locate
from adv_mask_mt.inference.translator import Translator
from adv_mask_mt.recipes import Decoding
from adv_mask_mt.runs.command import dictionaries, required_dictionaries
from adv_mask_mt.runs.folder import SYNTHETIC_FILE
from adv_mask_mt.runs.progress import duration
from adv_mask_mt.system.storage import Format, atomic_file, hash_files, lock_folder, writing

logger = logging.getLogger(__name__)

SYNTHETIC_FORMAT = Format("synthetic", 1)
PART_LINES = 5000  # translated and saved together, which is the most that an interruption can cost
LONGEST = 250  # subwords of a line; a translation of more would be slow, and poor
_QUIET_SECONDS = 20


def back_translate(model: Path, data: Path, out: Path, lines: int | None, beam: int, cpu: bool = False) -> None:
    """Translate DATA's text in the model's source language, or an even sample of `lines` of it, into the folder `out`.

    `model` is a run, an export, or any checkpoint with DATA's dictionaries. The same call takes up where an interrupted
    one ended.
    """
    expected = required_dictionaries(data)
    location = Location(model, data, Decoding()) if model.is_file() else locate(model)
    if dictionaries(location.vocabulary) != expected:
        raise InputError(f"{data} has other dictionaries than {model}. Prepare it with --tokenizer-from.")
    translator = open_translator([location], beam, None, cpu, None)
    target_lang, source_lang = translator.languages  # of the pairs
    text = _monolingual(data, target_lang, model)
    usable = np.flatnonzero(text.sizes <= min(LONGEST, translator.engine.max_source_length) + 1)
    if not len(usable):
        raise InputError(f"{data}: every monolingual line in {target_lang} has more than {LONGEST} subwords")
    count = min(lines or len(usable), len(usable))
    rows = usable[np.arange(count) * len(usable) // count]
    record = {"source_lang": source_lang, "target_lang": target_lang, "pairs": len(rows), "beam": beam}
    record["inputs"] = _digest(location, data / f"mono.{target_lang}.bin")

    with writing(out), lock_folder(out):
        parts = out / "unfinished"
        if not _take_up(out, parts, record):
            return logger.info(f"{out} is already complete")
        files = _translate_parts(translator, text, rows, data, parts)
        for side, language in (("source", source_lang), ("target", target_lang)):
            sizes = np.concatenate([*_arrays(files, f"{side}_sizes")])
            write_dataset(out / f"train.{source_lang}-{target_lang}.{language}", _arrays(files, side), sizes)
            shutil.copyfile(data / f"dict.{language}.txt", out / f"dict.{language}.txt")
        (parts / SYNTHETIC_FILE).replace(out / SYNTHETIC_FILE)
        shutil.rmtree(parts)
    logger.info(f"Wrote {len(rows):,} synthetic pairs, {source_lang} to {target_lang}, in {out}")


def _monolingual(data: Path, language: str, model: Path) -> Any:
    adv_mask_mt.register()
    from adv_mask_mt.translation.datasets.monolingual import load_monolingual

    if not (text := load_monolingual(data, language)):
        raise InputError(
            f"{model} translates from {language}, and {data} has no monolingual text in {language}. "
            "`prepare --mono-target` adds it, for a model that translates from the target language."
        )
    return text


def _digest(model: Location, text: Path) -> str:
    """Tells one model and text from another, wherever they lie."""
    weights = [model.checkpoints, *sorted(model.checkpoints.glob("*.pt")), *model.vocabulary.glob("*/model.bin")]
    return hash_files(filter(Path.is_file, (*weights, text)))


def _take_up(out: Path, parts: Path, record: dict[str, Any]) -> bool:
    """Begin in `out`, or check that it holds this same work. Return False if that is finished."""
    for folder in (out, parts):
        if (folder / SYNTHETIC_FILE).exists():
            if SYNTHETIC_FORMAT.read(folder / SYNTHETIC_FILE) != record:
                raise InputError(f"{out} holds pairs from another model, text or settings. Choose another --out.")
            return folder == parts
    if any(out.glob("dict.*.txt")) or any(out.glob("train.*")):
        raise InputError(f"{out} holds other data, which is never overwritten. Choose another --out.")
    parts.mkdir(exist_ok=True)
    SYNTHETIC_FORMAT.write(parts / SYNTHETIC_FILE, record)
    return True


def _translate_parts(translator: Translator, text: Any, rows: NDArray[np.int64], data: Path, parts: Path) -> list[Path]:
    """Write each part that is missing, and return the files of all."""
    read, written = (Dictionary.load(data / f"dict.{language}.txt") for language in translator.languages)
    files = {start: parts / f"{start}.npz" for start in range(0, len(rows), PART_LINES)}
    missing = {start: path for start, path in files.items() if not path.exists()}
    began = said = time.monotonic()
    for count, (start, path) in enumerate(missing.items(), 1):
        targets = [read.pieces(text[row].tolist()) for row in rows[start : start + PART_LINES].tolist()]
        found = dict(translator.engine.search([pieces[:-1] for pieces in targets]))
        sources = [[*found[index][0].pieces, EOS] for index in range(len(targets))]
        arrays: dict[str, Any] = {}
        for side, sentences, dictionary in (("source", sources, written), ("target", targets, read)):
            arrays[side] = dictionary.indices([piece for sentence in sentences for piece in sentence])
            arrays[f"{side}_sizes"] = np.array([len(sentence) for sentence in sentences], np.int32)
        with atomic_file(path) as file:
            np.savez(file, **arrays)
        if (now := time.monotonic()) - said >= _QUIET_SECONDS:
            said, left = now, duration((now - began) / count * (len(missing) - count))
            logger.info(f"line {start + len(targets):,} of {len(rows):,}; {left} left in this stage")
    return list(files.values())


def _arrays(files: list[Path], name: str) -> Iterator[NDArray[Any]]:
    for path in files:
        with np.load(path) as arrays:
            yield arrays[name]
