"""Writing a model that needs nothing from its run. Stock fairseq reads it, if it has the architecture."""

from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

from adv_mask_mt.convert.conversion import write_ctranslate2, write_fairseq
from adv_mask_mt.convert.restoring import restore
from adv_mask_mt.convert.shortlist import write_shortlist
from adv_mask_mt.corpus.databin import DataBin
from adv_mask_mt.errors import InputError
from adv_mask_mt.model.folder import CTRANSLATE2_FOLDER, EXPORT_FILE, EXPORT_FORMAT, EngineName, ModelFolder
from adv_mask_mt.system.staging import new_folder


def export(
    run: Path,
    out: Path,
    engine: EngineName = "fairseq",
    int8: bool = False,
    finish: Callable[[Path], object] = lambda folder: None,
    shortlist: Path | None = None,
) -> str:
    """Export the weights that `translate` would use, and return their description.

    `finish` may add to the working export, just before its folder gets the name `out`. `shortlist` is the prepared data
    from which to make one.
    """
    if (int8 or shortlist) and engine != "ctranslate2":
        raise InputError(f"{'--int8' if int8 else '--shortlist'} needs --format ctranslate2")
    model = ModelFolder.open(run)
    model.require_fairseq_weights("`export`")
    with new_folder(out) as folder:
        restored = restore(model)
        model.vocabulary.save(folder, exported=restored.languages)
        if engine == "ctranslate2":
            write_ctranslate2(folder, restored, int8)
        else:
            write_fairseq(folder, restored)
        if shortlist:
            write_shortlist(folder / CTRANSLATE2_FOLDER, DataBin(shortlist), model.vocabulary, restored.languages[1])
        EXPORT_FORMAT.write(folder / EXPORT_FILE, asdict(restored.as_export(engine, model.decoding)))
        finish(folder)
    return restored.weights.description
