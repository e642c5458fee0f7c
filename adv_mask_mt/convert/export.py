"""Writing a model that needs nothing from its run. Stock fairseq reads it, if it has the architecture."""

import re
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Literal

import numpy as np

from adv_mask_mt.convert.conversion import write_both, write_ctranslate2
from adv_mask_mt.convert.public import Public
from adv_mask_mt.convert.restoring import restore
from adv_mask_mt.corpus.databin import DataBin
from adv_mask_mt.errors import InputError
from adv_mask_mt.model.dictionary import ordinary
from adv_mask_mt.model.folder import (
    CTRANSLATE2_FOLDER,
    EXPORT_FILE,
    EXPORT_FORMAT,
    SHORTLIST_FILE,
    EngineName,
    ModelFolder,
)
from adv_mask_mt.model.vocabulary import Vocabulary
from adv_mask_mt.system.storage import new_folder
from adv_mask_mt.translate.team import Tables, Team

_SMALLEST = re.compile(r"▁?.(?:@@)?|<0x..>")  # a subword that is one character, or one byte


def export(
    run: Path,
    out: Path,
    engine: EngineName | Literal["transformers"] = "fairseq",
    int8: bool = False,
    finish: Callable[[Path], object] = lambda folder: None,
    shortlist: Path | None = None,
    memory: Tables = None,
    glossary: Tables = None,
) -> str:
    """Export the weights that `translate` would use, and return their description.

    `finish` may add to the working export, just before its folder gets the name `out`. `shortlist` is the prepared data
    from which to make one.
    """
    if (int8 or shortlist) and engine != "ctranslate2":
        raise InputError(f"{'--int8' if int8 else '--shortlist'} needs --format ctranslate2")
    model = ModelFolder.open(run)
    model.require_fairseq_weights("`export`")
    if engine == "transformers":
        if memory or glossary:
            raise InputError("transformers has no use for --memory or --glossary. Choose another --format.")
        return _export_public(model, out, finish)
    with new_folder(out) as folder:
        restored = restore(model)
        team = Team.read(restored.languages, memory, glossary)
        model.vocabulary.save(folder, exported=restored.languages)
        if profile := model.profile:
            profile.save(folder)
        if engine == "ctranslate2":
            write_ctranslate2(folder, restored, int8)
        else:
            write_both(folder, restored)
        if shortlist:
            _write_shortlist(folder / CTRANSLATE2_FOLDER, DataBin(shortlist), model.vocabulary, restored.languages)
        EXPORT_FORMAT.write(folder / EXPORT_FILE, asdict(restored.as_export(engine, model.decoding)))
        team.pack(folder)
        finish(folder)
    return restored.weights.description


def _export_public(model: ModelFolder, out: Path, finish: Callable[[Path], object]) -> str:
    if not (pretrained := model.vocabulary.pretrained):
        raise InputError(f"--format transformers is for a model that was imported from there, and {model.path} was not")
    with new_folder(out) as folder:
        restored = restore(model)
        Public.of(restored.model.decoder.network, model.vocabulary).save(folder, pretrained, model.decoding)
        finish(folder)
    return restored.weights.description


def _write_shortlist(converted: Path, data: DataBin, vocabulary: Vocabulary, languages: tuple[str, str]) -> None:
    """List the subwords of the training pairs, for the model in the folder `converted`.

    CTranslate2 can also look up candidates by source word. It pools those over a batch, so that a line's translation
    would depend on its neighbours. This list is the same for every line. It also holds each character and byte, so that
    the model can spell any name, and write the placeholders.
    """
    subwords = [*vocabulary.pretrained.frame.start[1:]] if vocabulary.pretrained else []
    for language in reversed(languages):
        if language not in data.vocabulary.languages or not (shards := data.training_shards(language)):
            raise InputError(f"{data} has no prepared training text in {language}, from which to make a shortlist")
        if (symbols := vocabulary.dictionary(language).symbols) != data.vocabulary.dictionary(language).symbols:
            raise InputError(f"{data} has another dictionary than the model. Name the data that it was trained on.")
        seen = np.array([bool(_SMALLEST.fullmatch(symbol)) for symbol in symbols])
        for sentences in shards:
            for index in range(len(sentences)):
                seen[sentences[index].numpy()] = True
        subwords += [symbols[index] for index in ordinary(symbols) if seen[index]]
    listed = " ".join(dict.fromkeys(subwords))
    (converted / SHORTLIST_FILE).write_bytes(f"\t{listed}\n".encode())  # with no source word: always allowed
