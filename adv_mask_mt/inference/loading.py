"""Opening a model: a run, one of its checkpoints, or an export."""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Literal

from adv_mask_mt.errors import InputError
from adv_mask_mt.inference.ctranslate2_engine import CTranslate2Engine
from adv_mask_mt.inference.engine import Engine
from adv_mask_mt.inference.translator import SpaceSeparated, Translator
from adv_mask_mt.recipes import Decoding
from adv_mask_mt.runs.folder import Run
from adv_mask_mt.system.storage import Format
from adv_mask_mt.text.codec import CODEC_FILE, Codec

logger = logging.getLogger(__name__)

EXPORT_FORMAT = Format("export", 1)
EXPORT_FILE, EXPORTED_WEIGHTS, CTRANSLATE2_FOLDER = "export.json", "model.pt", "ctranslate2"


@dataclass(frozen=True)
class Export:
    """The content of export.json."""

    engine: Literal["fairseq", "ctranslate2"]
    languages: tuple[str, str]
    update: int
    decoding: Decoding
    max_positions: tuple[int, int]  # of the source and the target
    suppressed: list[str]  # symbols that are never generated

    def __post_init__(self) -> None:
        if min(self.max_positions) < 2:
            raise ValueError("`max_positions` leaves no room for a token and the end of sentence")


def locate(model: Path) -> tuple[Path, Path, Decoding]:
    """Return the checkpoint or the folder of them, the folder with the vocabulary, and how to decode."""
    if (model / EXPORT_FILE).exists():
        return model / EXPORTED_WEIGHTS, model, EXPORT_FORMAT.read(model / EXPORT_FILE, Export).decoding
    if not model.exists():
        raise InputError(f"{model}: no such run or export")
    run = Run(model.absolute().parent.parent if model.is_file() else model)
    if not run.started and run.stage("").folder.is_dir():
        raise InputError(f"{model} has not reached its last stage. Run the same `train` command again to go on.")
    if not run.started or not run.vocabulary.is_dir():
        raise InputError(
            f"{model} is not an export or a trained run, which has `checkpoints` beside `vocabulary` or `data`"
        )
    return model if model.is_file() else run.checkpoints, run.vocabulary, run.decoding()


def load_translator(
    model: str | PathLike[str] | Sequence[str | PathLike[str]],
    *,
    beam: int | None = None,
    length_penalty: float | None = None,
    cpu: bool = False,
) -> Translator:
    """Open a model, or an ensemble of several, which decodes with the settings of the first."""
    paths = [Path(model)] if isinstance(model, (str, PathLike)) else [Path(each) for each in model]
    if not paths:
        raise InputError("an ensemble needs at least one model")
    if length_penalty is not None and not math.isfinite(length_penalty):
        raise InputError(f"the length penalty must be a finite number, not {length_penalty}")
    if beam is not None and beam < 1:
        raise InputError(f"the beam must be 1 or more, not {beam}")
    checkpoints, vocabulary, decoding = locate(paths[0])
    if length_penalty is not None:
        decoding = replace(decoding, length_penalty=length_penalty)
    decoding = replace(decoding, beam=beam or decoding.beam)
    export = EXPORT_FORMAT.read(vocabulary / EXPORT_FILE, Export) if (vocabulary / EXPORT_FILE).exists() else None

    engine: Engine
    if export and export.engine == "ctranslate2":
        folder = vocabulary / CTRANSLATE2_FOLDER
        engine = CTranslate2Engine(folder, decoding, export.max_positions, export.suppressed, cpu)
        description, languages = f"{folder} (update {export.update})", export.languages
    else:
        from adv_mask_mt.inference.fairseq_engine import FairseqEngine, restore

        task, network, weights = restore(checkpoints, vocabulary, decoding.average_last)
        others = [restore(*found[:2], found[2].average_last) for found in map(locate, paths[1:])]
        engine = FairseqEngine(task, [network, *(each[1] for each in others)], decoding, cpu)
        description = " and ".join([weights.description, *(each[2].description for each in others)])
        languages = task.cfg.source_lang, task.cfg.target_lang
    description += f", beam {decoding.beam}"
    if not (vocabulary / CODEC_FILE).exists():
        logger.warning(f"warning: {vocabulary} has no tokeniser, so text must come split as the training text was")
        return Translator(engine, SpaceSeparated(), description)
    # `train -s -t` can reverse the direction that was prepared.
    codec = replace(Codec.load(vocabulary), source_lang=languages[0], target_lang=languages[1])
    return Translator(engine, codec, description)
