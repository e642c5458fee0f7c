"""Writing a restored model's weights for stock fairseq, and for CTranslate2."""

import copy
import shutil
from argparse import Namespace
from dataclasses import fields
from pathlib import Path, PureWindowsPath
from tempfile import TemporaryDirectory
from typing import Any

import torch
from fairseq.models import ARCH_MODEL_NAME_REGISTRY
from fairseq.tasks.translation import TranslationConfig, TranslationTask
from torch import Tensor, nn

from adv_mask_mt.compat.stack import CHECKPOINT_TYPES, remove_dead_copies
from adv_mask_mt.convert.cache import Converted
from adv_mask_mt.convert.restoring import Restored
from adv_mask_mt.errors import InputError
from adv_mask_mt.model.decoding import Decoding
from adv_mask_mt.model.dictionary import ordinary
from adv_mask_mt.model.folder import CTRANSLATE2_FOLDER, EXPORTED_WEIGHTS
from adv_mask_mt.system.hardware import return_freed_memory
from adv_mask_mt.system.messages import quietly
from adv_mask_mt.training.models.bert.model import BertFusedModel
from adv_mask_mt.training.models.rotary import RotaryTransformer
from adv_mask_mt.training.safeguards.checkpoints import BERT_FOLDER, BUNDLED, STAMP_KEY, stamp
from adv_mask_mt.translate.ctranslate2_engine import is_installed, require_installed, start

CONVERTIBLE = ("transformer", "transformer_align")  # fairseq's names of models, each with several architectures


class UnconvertibleError(InputError):
    def __init__(self, reason: str) -> None:
        super().__init__(f"CTranslate2 cannot run this model: {reason}. fairseq can.")


def without_folders(value: str) -> str:
    """A path's file name, since an export goes to other people. Other values stay as they are."""
    return PureWindowsPath(value).name if "/" in value or "\\" in value else value


def write_fairseq(folder: Path, restored: Restored) -> None:
    try:
        with (folder / EXPORTED_WEIGHTS).open("wb") as file:
            torch.save(_stock_checkpoint(restored), file)
    except RuntimeError as error:  # torch hides why a write failed
        raise (error.__context__ if isinstance(error.__context__, OSError) else error) from None
    if isinstance(restored.model, BertFusedModel):
        restored.model.encoder.reader.bert.save(folder / BERT_FOLDER)


def write_ctranslate2(folder: Path, restored: Restored, int8: bool = False) -> None:
    """`folder` must hold the dictionaries."""
    require_installed()
    from ctranslate2.converters import FairseqConverter

    from adv_mask_mt.convert.pretrained_converter import PretrainedConverter
    from adv_mask_mt.convert.rotary_converter import RotaryConverter

    _, model, weights, vocabulary = restored
    arch = getattr(weights.cfg.model, "arch", None)
    if vocabulary.pretrained:
        converter = PretrainedConverter(model.decoder.network, model.symbols, vocabulary.pretrained.frame)
    elif isinstance(model, RotaryTransformer):
        converter = RotaryConverter(model)
    elif ARCH_MODEL_NAME_REGISTRY.get(arch) in CONVERTIBLE:
        write_fairseq(folder, restored)
        converter = FairseqConverter(str(folder / EXPORTED_WEIGHTS), str(folder))
    else:
        raise UnconvertibleError(f"it runs the standard and the rotary Transformer, and not --arch {arch}")
    try:
        with torch.serialization.safe_globals(CHECKPOINT_TYPES), quietly():  # the converter sets up a task, which logs
            converter.convert(str(folder / CTRANSLATE2_FOLDER))
            _check_same_scores(folder / CTRANSLATE2_FOLDER, restored, converter)
            if int8:
                converter.convert(str(folder / CTRANSLATE2_FOLDER), quantization="int8", force=True)
    except (ValueError, AttributeError, RuntimeError) as error:  # the last two, for a layer that is absent or odd
        raise UnconvertibleError(" ".join(str(error).split())) from error
    if not vocabulary.pretrained:  # `import` keeps both kinds of weights
        (folder / EXPORTED_WEIGHTS).unlink(missing_ok=True)


def write_both(folder: Path, restored: Restored) -> None:
    """fairseq's weights and, if it can run them, CTranslate2's, which translate faster and with no torch."""
    if is_installed():
        try:
            write_ctranslate2(folder, restored)
        except UnconvertibleError:
            shutil.rmtree(folder / CTRANSLATE2_FOLDER, ignore_errors=True)
    write_fairseq(folder, restored)


def convert(restored: Restored, decoding: Decoding) -> Converted:
    """The model for CTranslate2, in memory."""
    with TemporaryDirectory() as scratch:
        restored.vocabulary.save(Path(scratch))
        write_ctranslate2(Path(scratch), restored)
        files = {path.name: path.read_bytes() for path in Path(scratch, CTRANSLATE2_FOLDER).iterdir()}
    return Converted(restored.as_export("ctranslate2", decoding), restored.weights.description, files)


def _stock_checkpoint(restored: Restored) -> dict[str, Any]:
    """A checkpoint of `--task translation`, with nothing for training. Only an architecture of ours needs us."""
    task, model, weights, _ = restored
    args: Namespace = copy.copy(weights.cfg.model)
    vars(args).update({name: without_folders(value) for name, value in vars(args).items() if isinstance(value, str)})
    if ARCH_MODEL_NAME_REGISTRY[args.arch] == "transformer":
        args.arch = args._name = "transformer"  # every size is already spelt out
    name = "translation_lev" if weights.cfg.task._name == "translation_lev" else "translation"
    languages = {"source_lang": task.cfg.source_lang, "target_lang": task.cfg.target_lang}
    vars(args).update(languages, task=name, criterion="label_smoothed_cross_entropy", user_dir=None)
    vars(args).update(data=".", eval_bleu=False, encoder_embed_path=None, decoder_embed_path=None)
    if isinstance(model, BertFusedModel):
        vars(args).update(bert=BUNDLED, bert_cache=None)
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


def _check_same_scores(converted: Path, restored: Restored, converter: Any) -> None:
    """Check that both models give a made-up pair the same scores: the converter ignores options that it lacks."""
    task, length = restored.task, min(8, *restored.task.max_positions()) - 1
    if restored.vocabulary.pretrained:
        return_freed_memory()  # the model is about to be in memory twice
        dictionary = task.target_dictionary
        expected, found = converter.scores(converted, dictionary.symbols[dictionary.nspecial :][:length])
    else:
        expected, found = _scores(converted, task, restored.model, length)
    if not torch.allclose(found, expected, atol=0.01):
        raise ValueError("it lacks one of the model's options, such as --cross-self-attention, and scores differently")


@torch.no_grad()
def _scores(converted: Path, task: TranslationTask, model: nn.Module, length: int) -> tuple[Tensor, Tensor]:
    dictionaries = task.source_dictionary, task.target_dictionary
    source, target = (torch.tensor([*ordinary(each.symbols)[:length], each.eos()]) for each in dictionaries)
    logits = model(source[None], torch.tensor([len(source)]), target.roll(1)[None])[0][0]
    expected = logits.log_softmax(dim=-1).gather(1, target[:, None]).squeeze(1)
    pieces = ([[each[index] for index in row[:-1]]] for each, row in zip(dictionaries, (source, target), strict=True))
    (result,) = start(converted, intra_threads=1).score_batch(*pieces)
    return expected, torch.tensor(result.log_probs)
