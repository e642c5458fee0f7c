"""Making a model folder from a translator of transformers, or from a stock fairseq checkpoint."""

import logging
from argparse import Namespace
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import adv_mask_mt
from adv_mask_mt.convert.conversion import write_ctranslate2, write_fairseq
from adv_mask_mt.convert.extending import with_tags
from adv_mask_mt.convert.families import Languages, frame_for, indices_of
from adv_mask_mt.convert.public import Public
from adv_mask_mt.convert.restoring import Restored, restore
from adv_mask_mt.convert.weights import Weights, read_weights
from adv_mask_mt.corpus.databin import DataBin
from adv_mask_mt.errors import InputError
from adv_mask_mt.model.decoding import Decoding
from adv_mask_mt.model.folder import EXPORT_FILE, EXPORT_FORMAT, EXPORTED_WEIGHTS, ModelFolder
from adv_mask_mt.system.storage import new_folder
from adv_mask_mt.text.codec import Codec
from adv_mask_mt.text.subwords import Subwords
from adv_mask_mt.training.models.pretrained.model import ARCH
from adv_mask_mt.training.models.pretrained.network import tie, weights_of
from adv_mask_mt.training.safeguards.checkpoints import stamp_of

logger = logging.getLogger(__name__)

PUBLIC_DECODING = Decoding(beam=4)  # as the makers of T5, OPUS-MT and NLLB decode

Finish = Callable[[Path], object]  # may add to the folder, just before it gets its name


def import_public(source: str, languages: Languages, out: Path, finish: Finish) -> None:
    """`source` is a name on the hub, or a folder."""
    if languages[0] == languages[1]:
        raise InputError(f"-s and -t are both {languages[0]}")
    if not Path(source).is_dir() and (Path(source).is_absolute() or source.startswith((".", "~"))):
        raise InputError(f"{source}: no such folder")
    with new_folder(out) as folder:
        logger.info(f"{'Reading' if Path(source).is_dir() else 'Fetching'} {source}")
        write_ctranslate2(folder, write_public(Public.load(source), languages, folder))
        finish(folder)


def write_public(public: Public, languages: Languages, folder: Path, update: int = 0) -> Restored:
    """Write it as a fairseq export, with a tag for each language."""
    frame, known = frame_for(public.network.config, public.tokenizer, languages), indices_of(public.tokenizer)
    if tags := [symbol for symbol in dict.fromkeys(frame.before + frame.after + frame.start) if symbol not in known]:
        logger.warning(f"warning: {public.name} lacks {' and '.join(tags)}. It gets a new tag, to learn in training.")
        public = with_tags(public, tags)
    vocabulary = public.save_vocabulary(folder, languages, frame)
    assert vocabulary.pretrained
    tie(public.network, vocabulary.pretrained.tied)
    args = Namespace(_name=ARCH, arch=ARCH, dropout=0.0, source_lang=languages[0], target_lang=languages[1])
    args.left_pad_source = False
    args.max_source_positions = args.max_target_positions = vocabulary.pretrained.positions
    cfg: Any = SimpleNamespace(model=args, task=args)
    stamp = stamp_of(dict.fromkeys(("source", "target"), vocabulary.dictionary(languages[0]).symbols))
    weights = Weights(cfg, weights_of(public.network), stamp, update, public.name)
    return _write(folder, ModelFolder(folder, folder / EXPORTED_WEIGHTS, vocabulary, PUBLIC_DECODING), weights)


def import_checkpoint(
    checkpoint: Path,
    data: Path,
    languages: tuple[str | None, str | None],
    subwords: Subwords | None,
    style: str | None,
    out: Path,
    finish: Finish,
) -> None:
    """`data` holds its dictionaries. A language that is None is the checkpoint's, or else the data's."""
    adv_mask_mt.register()
    prepared = DataBin.open(data)
    with new_folder(out) as folder:
        weights = read_weights(checkpoint)
        task = weights.cfg.task
        if task._name not in ("translation", "translation_lev", "adversarial_mask_translation"):
            raise InputError(f"{checkpoint} was trained with --task {task._name}, and not with --task translation")
        trained = task.source_lang, task.target_lang
        if all(trained) and any(given not in (None, own) for given, own in zip(languages, trained, strict=True)):
            raise InputError(f"{checkpoint} translates {' to '.join(trained)}. Leave out -s and -t.")
        source, target = trained if all(trained) else languages
        task.source_lang, task.target_lang = direction = (source, target) if source and target else prepared.direction()
        prepared.vocabulary.save(folder, exported=direction)
        if subwords:
            Codec(*direction, style, subwords).save(folder)
        _write(folder, ModelFolder(checkpoint, checkpoint, prepared.vocabulary), weights)
        finish(folder)


def _write(folder: Path, model: ModelFolder, weights: Weights) -> Restored:
    restored = restore(model, weights)
    write_fairseq(folder, restored)
    EXPORT_FORMAT.write(folder / EXPORT_FILE, asdict(restored.as_export("fairseq", model.decoding)))
    return restored
