"""A synthetic task that a tiny model learns in seconds: rename each word. Also tiny models, built in this process."""

import random
from argparse import Namespace

import torch
from fairseq.data import Dictionary, LanguagePairDataset, indexed_dataset
from fairseq.models import ARCH_CONFIG_REGISTRY
from omegaconf import OmegaConf

import adv_mask_mt
from adv_mask_mt.training.config import AdversarialMaskConfig
from adv_mask_mt.training.criterion import AdversarialMaskCriterion
from adv_mask_mt.training.task import AdversarialMaskTranslationTask

WORDS = 20
COMPARE_EVERY = AdversarialMaskConfig.policy_compare_interval


def dictionary(*prefixes):
    symbols = Dictionary()
    for prefix in prefixes:
        for number in range(WORDS):
            symbols.add_symbol(f"{prefix}{number}")
    return symbols


def pairs(count, seed):
    rng = random.Random(seed)
    rows = [rng.sample(range(WORDS), rng.randint(3, 7)) for _ in range(count)]
    return [(" ".join(f"s{word}" for word in row), " ".join(f"t{word}" for word in row)) for row in rows]


def write_data_bin(folder, train, valid):
    symbols = dictionary("s", "t")
    folder.mkdir(parents=True)
    for side, language in enumerate(("src", "tgt")):
        symbols.save(str(folder / f"dict.{language}.txt"))
        for split, rows in (("train", train), ("valid", valid), ("test", valid)):
            prefix = folder / f"{split}.src-tgt.{language}"
            builder = indexed_dataset.make_builder(f"{prefix}.bin", "mmap", len(symbols))
            for row in rows:
                builder.add_item(symbols.encode_line(row[side], add_if_not_exist=False))
            builder.finalize(f"{prefix}.idx")
    return folder


def model_args(**changes):
    args = Namespace(arch="transformer", encoder_layers=1, decoder_layers=1, encoder_embed_dim=16, dropout=0.0)
    vars(args).update(encoder_ffn_embed_dim=32, encoder_attention_heads=2, decoder_attention_heads=2, **changes)
    ARCH_CONFIG_REGISTRY["transformer"](args)
    return args


def build(model=None, report_accuracy=False, ignore_prefix_size=0, **flags):
    """Return a task, its model and its criterion."""
    adv_mask_mt.register()
    torch.manual_seed(0)
    symbols = dictionary("s", "t")
    task = AdversarialMaskTranslationTask(OmegaConf.structured(AdversarialMaskConfig(**flags)), symbols, symbols)
    network = task.build_model(model_args(**(model or {})))
    task.criterion = AdversarialMaskCriterion(task, False, 0.1, ignore_prefix_size, report_accuracy)
    return task, network, task.criterion


def batch(rows=None, left_pad_source=True, left_pad_target=False):
    symbols = dictionary("s", "t")
    sides = [[symbols.encode_line(text).long() for text in side] for side in zip(*(rows or pairs(12, 0)), strict=True)]
    data = LanguagePairDataset(
        *(sides[0], [len(row) for row in sides[0]], symbols),
        *(sides[1], [len(row) for row in sides[1]], symbols),
        left_pad_source=left_pad_source,
        left_pad_target=left_pad_target,
    )
    return data.collater([data[index] for index in range(len(data))])
