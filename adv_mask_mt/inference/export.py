"""Writing a model that needs nothing from its run. Stock fairseq reads it, if it has the architecture."""

import re
from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path

from adv_mask_mt.errors import InputError
from adv_mask_mt.inference.conversion import write_ctranslate2, write_fairseq
from adv_mask_mt.inference.fairseq_engine import restore
from adv_mask_mt.inference.location import CTRANSLATE2_FOLDER, EXPORT_FILE, EXPORT_FORMAT, EngineName, Export, locate
from adv_mask_mt.inference.shortlist import target_subwords, write_shortlist
from adv_mask_mt.system.staging import new_folder
from adv_mask_mt.text.codec import CODEC_FILE, Codec

_COUNT = re.compile(rb" \d+(?=( #fairseq:overwrite)?[ \t\r]*$)", re.MULTILINE)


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
    location = locate(run)
    location.require_fairseq_weights("`export`")
    with new_folder(out) as folder:
        task, _, weights = restored = restore(location)
        _write_vocabulary(location.vocabulary, restored.languages, folder)
        if engine == "ctranslate2":
            write_ctranslate2(folder, restored, int8)
        else:
            write_fairseq(folder, restored)
        if shortlist:
            subwords = target_subwords(shortlist, task.cfg.target_lang, task.target_dictionary)
            write_shortlist(folder / CTRANSLATE2_FOLDER, subwords)
        decoding = replace(location.decoding, average_last=0)
        record = Export(engine, restored.languages, weights.update, decoding, task.max_positions(), restored.suppressed)
        EXPORT_FORMAT.write(folder / EXPORT_FILE, asdict(record))
        finish(folder)
    return weights.description


def _write_vocabulary(source: Path, languages: tuple[str, str], folder: Path) -> None:
    """Copy the tokeniser, and the model's own dictionaries with 1 for each count: counts describe the training text."""
    for name in (f"dict.{language}.txt" for language in languages):
        (folder / name).write_bytes(_COUNT.sub(b" 1", (source / name).read_bytes()))
    if (source / CODEC_FILE).exists():
        Codec.load(source).save(folder)
