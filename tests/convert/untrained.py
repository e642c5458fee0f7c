"""Runs with random weights, written in this process."""

from types import SimpleNamespace

import torch
from fairseq.models import ARCH_CONFIG_REGISTRY
from fairseq.tasks.translation import TranslationConfig, TranslationTask
from fairseq.tasks.translation_lev import TranslationLevenshteinConfig, TranslationLevenshteinTask
from omegaconf import OmegaConf

import adv_mask_mt
from adv_mask_mt.convert.conversion import write_fairseq
from adv_mask_mt.convert.restoring import Restored
from adv_mask_mt.convert.weights import Weights
from tests.support import toy

LINES = [source for source, _ in toy.pairs(12, seed=3)]
CONVS2S = {"arch": "fconv", "encoder_layers": "[(16, 3)] * 2", "decoder_layers": "[(16, 3)] * 2"}
MASK_PREDICT = {"arch": "cmlm_transformer"}


def write_run(folder, seed=0, languages=("src", "tgt"), prefixes="st", **options):
    """`options` are the model's. Writing to the same folder again replaces the checkpoint, as training does."""
    adv_mask_mt.register()
    torch.manual_seed(seed)
    args, symbols = toy.model_args(), toy.dictionary(*prefixes)
    vars(args).update({"left_pad_source": True, "max_source_positions": 1024, "max_target_positions": 1024} | options)
    ARCH_CONFIG_REGISTRY[args.arch](args)
    name, task_class, config = "translation", TranslationTask, TranslationConfig
    if args.arch == MASK_PREDICT["arch"]:
        name, task_class, config = "translation_lev", TranslationLevenshteinTask, TranslationLevenshteinConfig
    cfg = OmegaConf.structured(config(source_lang=languages[0], target_lang=languages[1]))
    task = task_class(cfg, symbols, symbols)
    model = task.build_model(args)
    for part in ("data", "checkpoints"):
        (folder / part).mkdir(parents=True, exist_ok=True)
    for language in languages:
        symbols.save(str(folder / "data" / f"dict.{language}.txt"))
    weights = Weights(SimpleNamespace(model=args, task=SimpleNamespace(_name=name)), {}, {}, seed + 1, "")
    write_fairseq(folder, Restored(task, model, weights, None))
    (folder / "model.pt").replace(folder / "checkpoints" / "checkpoint_last.pt")
    return folder
