"""Writing a model that needs neither its run nor, for stock fairseq, this package."""

import copy
import io
from argparse import Namespace
from collections.abc import Callable
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any, Literal

import torch
from fairseq.models import ARCH_MODEL_NAME_REGISTRY
from fairseq.tasks.translation import TranslationConfig, TranslationTask
from torch import nn

from adv_mask_mt.compat.encoder import remove_dead_copies
from adv_mask_mt.compat.stack import CHECKPOINT_TYPES
from adv_mask_mt.errors import InputError
from adv_mask_mt.inference.ctranslate2_engine import import_ctranslate2
from adv_mask_mt.inference.fairseq_engine import restore
from adv_mask_mt.inference.loading import (
    CTRANSLATE2_FOLDER,
    EXPORT_FILE,
    EXPORT_FORMAT,
    EXPORTED_WEIGHTS,
    Export,
    locate,
)
from adv_mask_mt.inference.weights import Weights
from adv_mask_mt.runs.folder import copy_vocabulary
from adv_mask_mt.system.staging import new_folder
from adv_mask_mt.translation.safeguards.checkpoints import STAMP_KEY, stamp
from adv_mask_mt.translation.vocabulary import never_generated, ordinary_symbols


def export(
    run: Path,
    out: Path,
    engine: Literal["fairseq", "ctranslate2"] = "fairseq",
    int8: bool = False,
    finish: Callable[[Path], object] = lambda folder: None,
) -> str:
    """Export the weights that `translate` would use, and return their description.

    `finish` may add to the working export, just before its folder gets the name `out`.
    """
    if int8 and engine != "ctranslate2":
        raise InputError("--int8 needs --format ctranslate2")
    checkpoints, vocabulary, decoding = locate(run)
    with new_folder(out) as folder:
        task, model, weights = restore(checkpoints, vocabulary, decoding.average_last)
        copy_vocabulary(vocabulary, folder)
        torch.save(_stock_checkpoint(task, model, weights), saved := io.BytesIO())  # torch hides why a write failed
        (folder / EXPORTED_WEIGHTS).write_bytes(saved.getbuffer())
        if engine == "ctranslate2":
            _convert(folder, int8, task, model)
        languages, decoding = (task.cfg.source_lang, task.cfg.target_lang), replace(decoding, average_last=0)
        suppressed = never_generated(task.target_dictionary)
        record = Export(engine, languages, weights.update, decoding, task.max_positions(), suppressed)
        EXPORT_FORMAT.write(folder / EXPORT_FILE, asdict(record))
        finish(folder)
    return weights.description


def _stock_checkpoint(task: TranslationTask, model: nn.Module, weights: Weights) -> dict[str, Any]:
    """A checkpoint of `--task translation`, with only fairseq's own names in it, and nothing for training."""
    args: Namespace = copy.copy(weights.cfg.model)
    if ARCH_MODEL_NAME_REGISTRY[args.arch] == "transformer":
        args.arch = args._name = "transformer"  # every size is already spelt out
    name = "translation_lev" if weights.cfg.task._name == "translation_lev" else "translation"
    languages = {"source_lang": task.cfg.source_lang, "target_lang": task.cfg.target_lang}
    vars(args).update(languages, task=name, criterion="label_smoothed_cross_entropy", user_dir=None)
    vars(args).update(data=".", eval_bleu=False, encoder_embed_path=None, decoder_embed_path=None)
    task_cfg = {each.name: getattr(args, each.name) for each in fields(TranslationConfig) if hasattr(args, each.name)}
    remove_dead_copies(model)
    return {
        "args": None,
        "cfg": {"model": args, "task": {**task_cfg, "_name": name}, "bpe": None, "tokenizer": None},
        "model": model.state_dict(),
        "optimizer_history": [{"criterion_name": "", "lr_scheduler_state": {}, "num_updates": weights.update}],
        "extra_state": {"train_iterator": {"epoch": 1, "iterations_in_epoch": 0}},
        "criterion": None,
        STAMP_KEY: stamp(task),
    }


def _convert(folder: Path, int8: bool, task: TranslationTask, model: nn.Module) -> None:
    """Replace the fairseq weights in `folder` by CTranslate2's."""
    converter = import_ctranslate2().converters.FairseqConverter(str(folder / EXPORTED_WEIGHTS), str(folder))
    try:
        with torch.serialization.safe_globals(CHECKPOINT_TYPES):
            converter.convert(str(folder / CTRANSLATE2_FOLDER))
            _check_same_scores(folder / CTRANSLATE2_FOLDER, task, model)
            if int8:
                converter.convert(str(folder / CTRANSLATE2_FOLDER), quantization="int8", force=True)
    except (ValueError, AttributeError) as error:  # the second, for a layer that the converter expects and is absent
        raise InputError(f"CTranslate2 cannot run this model: {' '.join(str(error).split())}") from error
    (folder / EXPORTED_WEIGHTS).unlink()


@torch.no_grad()
def _check_same_scores(converted: Path, task: TranslationTask, model: nn.Module) -> None:
    """Check that both models give a made-up pair the same scores: the converter ignores options that it lacks."""
    length = min(8, *task.max_positions()) - 1
    dictionaries = task.source_dictionary, task.target_dictionary
    source, target = (torch.tensor([*ordinary_symbols(each)[:length], each.eos()]) for each in dictionaries)
    logits = model(source[None], torch.tensor([len(source)]), target.roll(1)[None])[0][0]
    expected = logits.log_softmax(dim=-1).gather(1, target[:, None]).squeeze(1)
    pieces = ([[each[index] for index in row[:-1]]] for each, row in zip(dictionaries, (source, target), strict=True))
    (result,) = import_ctranslate2().Translator(str(converted)).score_batch(*pieces)
    if not torch.allclose(torch.tensor(result.log_probs), expected, atol=0.01):
        raise ValueError("it lacks one of the model's options, such as --cross-self-attention, and scores differently")
