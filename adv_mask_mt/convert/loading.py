"""The one loader: it opens a model or an ensemble, with the fastest engine that can run it.

Whatever imports torch is imported only where it is needed, so an export or a cached run never does.
"""

import logging
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, NamedTuple, get_args

from adv_mask_mt.convert.cache import Cache, Converted
from adv_mask_mt.errors import InputError
from adv_mask_mt.model.decoding import Decoding
from adv_mask_mt.model.folder import CTRANSLATE2_FOLDER, EngineName, ModelFolder
from adv_mask_mt.system.distribution import LIGHT
from adv_mask_mt.system.hardware import return_freed_memory
from adv_mask_mt.translate.ctranslate2_engine import CTranslate2Engine, is_installed, require_installed, sees_gpu
from adv_mask_mt.translate.engine import Engine
from adv_mask_mt.translate.team import Tables, Team
from adv_mask_mt.translate.translator import Translator

if TYPE_CHECKING:
    from adv_mask_mt.convert.restoring import Restored

logger = logging.getLogger(__name__)

Model = str | PathLike[str] | ModelFolder


class _Opened(NamedTuple):
    engine: Engine
    description: str
    languages: tuple[str, str]


def load_translator(
    model: Model | Sequence[Model],
    *,
    beam: int | None = None,
    length_penalty: float | None = None,
    cpu: bool = False,
    engine: EngineName | None = None,
    memory: Tables = None,
    glossary: Tables = None,
) -> Translator:
    """Open a model, or an ensemble of several, which decodes with the settings of the first."""
    given = [model] if isinstance(model, (str, PathLike, ModelFolder)) else list(model)
    if not given:
        raise InputError("an ensemble needs at least one model")
    if engine not in (None, *get_args(EngineName)):
        raise InputError(f"the engine must be {' or '.join(get_args(EngineName))}, not {engine}")
    Decoding().overridden(beam, length_penalty)  # refuses a wrong one before anything is read
    models = [each if isinstance(each, ModelFolder) else ModelFolder.open(Path(each)) for each in given]
    vocabulary, decoding = models[0].vocabulary, models[0].decoding.overridden(beam, length_penalty)
    opened = _open(models, decoding, cpu, engine)
    if not vocabulary.codec:
        logger.warning(f"warning: {vocabulary.folder} has no tokeniser, so text must come split as in training")
    description = f"{opened.description}, by {opened.engine.name}, beam {decoding.beam}"
    team = Team.read(opened.languages, memory, glossary, models[0])
    tables: dict[str, Any] = {"memory": team.memory or None, "glossary": team.glossary or None}
    return Translator(opened.engine, vocabulary, description, opened.languages, profile=models[0].profile, **tables)


def _open(models: list[ModelFolder], decoding: Decoding, cpu: bool, wanted: EngineName | None) -> _Opened:
    first, export, several = models[0], models[0].export, len(models) > 1
    if several and wanted == "ctranslate2":
        raise InputError("CTranslate2 cannot run an ensemble. Leave out --engine.")
    if not several and (wanted or _usual_engine(first, cpu)) == "ctranslate2":
        folder = first.path / CTRANSLATE2_FOLDER
        if export and (export.engine == "ctranslate2" or folder.is_dir()):
            engine = CTranslate2Engine(folder, export, decoding, cpu)
            return _Opened(engine, f"{folder} (update {export.update})", export.languages)
        return _by_conversion(first, decoding, cpu, required=wanted is not None)
    for model in models:
        model.require_fairseq_weights("an ensemble" if several else "fairseq's engine")
    from adv_mask_mt.convert.restoring import restore_all

    return _by_fairseq(restore_all(models), decoding, cpu)


def _usual_engine(model: ModelFolder, cpu: bool) -> EngineName:
    """On a GPU, CTranslate2 may need another version of cuBLAS than torch brought."""
    if export := model.export:
        converted = (model.path / CTRANSLATE2_FOLDER).is_dir()
        needs_it = LIGHT or export.frame  # fairseq decodes an imported model slowly
        if export.engine == "ctranslate2" or (converted and needs_it):
            return "ctranslate2"
        if not (converted or export.frame):  # it has no cache in which to keep a conversion
            return "fairseq"
    return "ctranslate2" if is_installed() and (cpu or not sees_gpu()) else "fairseq"


def _by_fairseq(members: "list[Restored]", decoding: Decoding, cpu: bool) -> _Opened:
    from adv_mask_mt.convert.fairseq_engine import FairseqEngine

    weights = " and ".join(member.weights.description for member in members)
    description = f"the ensemble of {weights}" if members[1:] else weights
    return _Opened(FairseqEngine(members, decoding, cpu), description, members[0].languages)


def _by_conversion(model: ModelFolder, decoding: Decoding, cpu: bool, required: bool) -> _Opened:
    """Run fairseq's weights with CTranslate2. Unless that is `required`, fairseq takes what cannot be converted."""
    require_installed()
    cache = Cache(model) if model.checkpoints.is_dir() else None
    if not (converted := cache and cache.read()):
        from adv_mask_mt.convert.conversion import UnconvertibleError, convert
        from adv_mask_mt.convert.restoring import restore

        restored = restore(model)
        try:
            converted = convert(restored, model.decoding)
        except (UnconvertibleError, OSError):  # the second, if there is no room for temporary files
            if required:
                raise
            return _by_fairseq([restored], decoding, cpu)
        del restored  # a large model does not fit in memory three times
        return_freed_memory()
        if cache:
            cache.write(converted)
    if converted.export.frame:
        engine = _through_files(converted, decoding, cpu)
    else:
        engine = CTranslate2Engine(model.path, converted.export, decoding, cpu, converted.files)
    return _Opened(engine, converted.description, converted.export.languages)


def _through_files(converted: Converted, decoding: Decoding, cpu: bool) -> CTranslate2Engine:
    """From memory, CTranslate2 would hold a large model three times as it loads. This empties `converted.files`."""
    with TemporaryDirectory() as scratch:
        for name in list(converted.files):
            Path(scratch, Path(name).name).write_bytes(converted.files.pop(name))
        return CTranslate2Engine(Path(scratch), converted.export, decoding, cpu)
