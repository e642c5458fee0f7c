"""Opening a model or an ensemble, with the fastest engine that can run it."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, NamedTuple, get_args

from adv_mask_mt.errors import InputError
from adv_mask_mt.inference.cache import Cache, Converted
from adv_mask_mt.inference.ctranslate2_engine import CTranslate2Engine, is_installed, require_installed, sees_gpu
from adv_mask_mt.inference.engine import Engine
from adv_mask_mt.inference.location import (
    CTRANSLATE2_FOLDER,
    EngineName,
    Location,
    locate,
)
from adv_mask_mt.inference.translator import SpaceSeparated, Translator
from adv_mask_mt.recipes import Decoding
from adv_mask_mt.runs.folder import copy_vocabulary
from adv_mask_mt.text.codec import CODEC_FILE, Codec

if TYPE_CHECKING:  # whatever imports torch is imported only where it is needed
    from adv_mask_mt.inference.fairseq_engine import Restored

logger = logging.getLogger(__name__)

MAX_LENGTH_PENALTY = 10  # beyond this, a long line's length to that power overflows a float32


class _Opened(NamedTuple):
    engine: Engine
    description: str
    languages: tuple[str, str]


def load_translator(
    model: str | PathLike[str] | Sequence[str | PathLike[str]],
    *,
    beam: int | None = None,
    length_penalty: float | None = None,
    cpu: bool = False,
    engine: EngineName | None = None,
) -> Translator:
    """Open a model, or an ensemble of several, which decodes with the settings of the first."""
    paths = [model] if isinstance(model, (str, PathLike)) else list(model)
    if not paths:
        raise InputError("an ensemble needs at least one model")
    if beam is not None and beam < 1:
        raise InputError(f"the beam must be 1 or more, not {beam}")
    if length_penalty is not None and not abs(length_penalty) <= MAX_LENGTH_PENALTY:
        raise InputError(f"the length penalty must be within ±{MAX_LENGTH_PENALTY}, not {length_penalty}")
    if engine not in (None, *get_args(EngineName)):
        raise InputError(f"the engine must be {' or '.join(get_args(EngineName))}, not {engine}")
    locations = [locate(Path(path)) for path in paths]
    return open_translator(locations, beam, length_penalty, cpu, engine)


def open_translator(
    locations: list[Location], beam: int | None, length_penalty: float | None, cpu: bool, engine: EngineName | None
) -> Translator:
    vocabulary, decoding = locations[0].vocabulary, locations[0].decoding
    decoding = replace(decoding, beam=beam or decoding.beam)
    if length_penalty is not None:
        decoding = replace(decoding, length_penalty=length_penalty)

    opened = _open(locations, decoding, cpu, engine)
    name = "CTranslate2" if isinstance(opened.engine, CTranslate2Engine) else "fairseq"
    description, languages = f"{opened.description}, by {name}, beam {decoding.beam}", opened.languages
    if not (vocabulary / CODEC_FILE).exists():
        logger.warning(f"warning: {vocabulary} has no tokeniser, so text must come split as the training text was")
        return Translator(opened.engine, SpaceSeparated(), description, languages)
    # `train -s -t` can reverse the direction that was prepared.
    codec = replace(Codec.load(vocabulary), source_lang=languages[0], target_lang=languages[1])
    return Translator(opened.engine, codec, description, languages)


def _open(locations: list[Location], decoding: Decoding, cpu: bool, wanted: EngineName | None) -> _Opened:
    first, export, several = locations[0], locations[0].export(), len(locations) > 1
    if several and wanted == "ctranslate2":
        raise InputError("CTranslate2 cannot run an ensemble. Leave out --engine.")
    if export and export.engine == "ctranslate2" and not several and wanted != "fairseq":
        folder = first.vocabulary / CTRANSLATE2_FOLDER
        engine = CTranslate2Engine(folder, decoding, export.max_positions, export.suppressed, cpu)
        return _Opened(engine, f"{folder} (update {export.update})", export.languages)
    # On a GPU, CTranslate2 may need another version of cuBLAS than torch brought.
    if wanted == "ctranslate2" or not (wanted or several or export or not is_installed() or (not cpu and sees_gpu())):
        return _by_conversion(first, decoding, cpu, required=wanted is not None)
    for location in locations:
        location.require_fairseq_weights("an ensemble" if several else "fairseq's engine")
    from adv_mask_mt.inference.ensemble import restore_all

    return _by_fairseq(restore_all(locations), decoding, cpu)


def _by_fairseq(members: "list[Restored]", decoding: Decoding, cpu: bool) -> _Opened:
    from adv_mask_mt.inference.fairseq_engine import FairseqEngine

    engine = FairseqEngine(members[0].task, [member.model for member in members], decoding, cpu)
    weights = " and ".join(member.weights.description for member in members)
    return _Opened(engine, f"the ensemble of {weights}" if members[1:] else weights, members[0].languages)


def _by_conversion(location: Location, decoding: Decoding, cpu: bool, required: bool) -> _Opened:
    """Run fairseq's weights with CTranslate2. Unless that is `required`, fairseq takes what cannot be converted."""
    require_installed()
    cache = Cache(location) if location.checkpoints.is_dir() else None
    converted = cache.read() if cache else None
    if converted is None:
        from adv_mask_mt.inference.conversion import UnconvertibleError
        from adv_mask_mt.inference.fairseq_engine import restore

        restored = restore(location)
        try:
            converted = _convert(restored, location.vocabulary)
        except (UnconvertibleError, OSError):  # the second, if there is no room for temporary files
            if required:
                raise
            return _by_fairseq([restored], decoding, cpu)
        if cache:
            cache.write(converted)
    limits = converted.max_positions, converted.suppressed
    engine = CTranslate2Engine(location.path, decoding, *limits, cpu, converted.files)
    return _Opened(engine, converted.description, converted.languages)


def _convert(restored: "Restored", vocabulary: Path) -> Converted:
    from adv_mask_mt.inference.conversion import write_ctranslate2

    with TemporaryDirectory() as scratch:
        copy_vocabulary(vocabulary, Path(scratch))
        write_ctranslate2(Path(scratch), restored)
        files = {path.name: path.read_bytes() for path in Path(scratch, CTRANSLATE2_FOLDER).iterdir()}
    limits = restored.task.max_positions(), restored.suppressed
    return Converted(restored.weights.description, restored.languages, *limits, files)
