"""Tiny Weighted, Evolved and rotary Transformers, built in this process."""

from argparse import Namespace

import torch
from fairseq import models

import adv_mask_mt
from tests.support import toy

WEIGHTED, EVOLVED, ROTARY = "weighted_transformer", "evolved_transformer", "transformer_rotary"
TINY = {"encoder_layers": 2, "decoder_layers": 2, "encoder_embed_dim": 16, "encoder_ffn_embed_dim": 24}
TINY |= {"encoder_attention_heads": 2, "decoder_attention_heads": 2, "dropout": 0.0}


def build(arch, sizes=TINY, **flags):
    """The model as `--task translation` builds it, with none of the fast paths."""
    adv_mask_mt.register()
    torch.manual_seed(0)
    symbols = toy.dictionary("s", "t")
    task = Namespace(source_dictionary=symbols, target_dictionary=symbols)
    return models.build_model(Namespace(arch=arch, **sizes | flags), task).eval()


def count(*modules):
    return sum(parameter.numel() for module in modules for parameter in module.parameters())
