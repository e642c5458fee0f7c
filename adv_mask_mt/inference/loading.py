"""Opening whatever the user calls a model: a run, one of its checkpoints, or an export."""

import logging
from dataclasses import replace
from os import PathLike
from pathlib import Path

from adv_mask_mt.errors import InputError
from adv_mask_mt.inference.ctranslate2_engine import CTranslate2Engine
from adv_mask_mt.inference.translator import Engine, SpaceSeparated, TextCodec, Translator
from adv_mask_mt.recipes import Decoding
from adv_mask_mt.runs.folder import Run
from adv_mask_mt.system.storage import Format
from adv_mask_mt.text.codec import CODEC_FILE, Codec

logger = logging.getLogger(__name__)

EXPORT_FORMAT = Format("export", 1)
EXPORT_FILE, EXPORTED_WEIGHTS, CTRANSLATE2_FOLDER = "export.json", "model.pt", "ctranslate2"


def locate(model: Path) -> tuple[Path, Path, Decoding]:
    """Return the checkpoint or the folder of them, the folder with the vocabulary, and how to decode."""
    if (model / EXPORT_FILE).exists():
        return model / EXPORTED_WEIGHTS, model, Decoding(**EXPORT_FORMAT.read(model / EXPORT_FILE)["decoding"])
    if not model.exists():
        raise InputError(f"{model}: no such run or export")
    run = Run(model.absolute().parent.parent if model.is_file() else model)
    if not run.started or not run.vocabulary.is_dir():
        raise InputError(
            f"{model} is not an export or a trained run, which has `checkpoints` beside `vocabulary` or `data`"
        )
    return model if model.is_file() else run.checkpoints, run.vocabulary, run.decoding()


def load_translator(model: str | PathLike[str], *, beam: int | None = None, cpu: bool = False) -> Translator:
    if beam is not None and beam < 1:
        raise InputError(f"the beam must be 1 or more, not {beam}")
    checkpoints, vocabulary, decoding = locate(Path(model))
    decoding = replace(decoding, beam=beam or decoding.beam)
    export = EXPORT_FORMAT.read(vocabulary / EXPORT_FILE) if (vocabulary / EXPORT_FILE).exists() else {}

    engine: Engine
    if export.get("engine") == "ctranslate2":
        folder = vocabulary / CTRANSLATE2_FOLDER
        engine = CTranslate2Engine(folder, decoding, export["max_positions"], export["suppressed"], cpu)
        description, languages = f"{folder} (update {export['update']})", export["languages"]
    else:
        from adv_mask_mt.inference.fairseq_engine import FairseqEngine, restore

        task, network, weights = restore(checkpoints, vocabulary, decoding.average_last)
        engine, description = FairseqEngine(task, network, decoding, cpu), weights.description
        languages = [task.cfg.source_lang, task.cfg.target_lang]
    return Translator(engine, _codec(vocabulary, *languages), f"{description}, beam {decoding.beam}")


def _codec(vocabulary: Path, source_lang: str, target_lang: str) -> TextCodec:
    if (vocabulary / CODEC_FILE).exists():
        # `train -s -t` can reverse the direction that was prepared.
        return replace(Codec.load(vocabulary), source_lang=source_lang, target_lang=target_lang)
    logger.warning(f"warning: {vocabulary} has no tokeniser, so text must come split as the training text was")
    return SpaceSeparated()
