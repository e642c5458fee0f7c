"""The flags of the BERT-fused Transformer, and their checks."""

import math
from argparse import ArgumentParser, Namespace
from pathlib import Path

from adv_mask_mt.errors import InputError
from adv_mask_mt.training.models.building import refuse_flags

DEFAULTS = {"bert": None, "bert_drop_net": 0.5, "bert_on_masks": "read", "bert_cache": None, "bert_cache_gb": 10.0}


def add_flags(parser: ArgumentParser) -> None:
    parser.add_argument("--bert", metavar="NAME_OR_FOLDER", help="a Hugging Face encoder of the source language")
    parser.add_argument("--bert-drop-net", type=float, help="chance that a layer uses only BERT, and that it uses none")
    parser.add_argument("--bert-on-masks", choices=["read", "skip"], help="whether BERT reads the masked sentences")
    parser.add_argument("--bert-cache", metavar="DIR", help="where BERT's states are kept; default: --save-dir")
    parser.add_argument("--bert-cache-gb", type=float, help="the most that they may take there; 0 keeps none")


def check_flags(args: Namespace) -> None:
    if not args.bert:
        raise InputError(
            "--arch bert_fused_transformer needs --bert NAME_OR_FOLDER, a Hugging Face encoder of the source "
            "language, such as distilbert/distilbert-base-uncased for English"
        )
    if not 0 <= args.bert_drop_net <= 0.5:
        raise InputError(f"--bert-drop-net must lie between 0 and 0.5, not {args.bert_drop_net}")
    if not 0 <= args.bert_cache_gb < math.inf:
        raise InputError(f"--bert-cache-gb must be 0 or more, not {args.bert_cache_gb}")
    if args.bert_cache and Path(args.bert_cache).is_file():
        raise InputError(f"--bert-cache {args.bert_cache} is a file, and must be a folder")
    if args.bert_on_masks == "skip" and _always_masked(args):
        raise InputError(
            "with --bert-on-masks skip, BERT needs clean sentences to read. "
            "Add a clean view with --consistency-weight, or end the masks with --mask-until-update."
        )
    refuse_flags(args, "checkpoint_activations", "base_layers")


def _always_masked(args: Namespace) -> bool:
    """fairseq's own tasks have none of these flags."""
    flags = vars(args)
    two_views = flags.get("consistency_weight") and flags.get("two_view_share")
    return flags.get("mask_strategy", "none") != "none" and not two_views and flags.get("mask_until_update") is None
