"""`adv-mask-mt export`"""

import logging
from argparse import ArgumentParser, Namespace
from functools import partial
from pathlib import Path

logger = logging.getLogger(__name__)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="RUN", help="a run, or one checkpoint of it")
    parser.add_argument("--out", required=True, type=Path, metavar="DIR", help="a new folder")
    parser.add_argument("--format", choices=["fairseq", "ctranslate2"], default="fairseq", help="default: fairseq")
    parser.add_argument("--int8", action="store_true", help="quantise the weights (CTranslate2 only)")


def run(args: Namespace) -> None:
    from adv_mask_mt.inference.export import export
    from adv_mask_mt.reports.model_card import write_model_card

    card = partial(write_model_card, args.model, args.int8)
    logger.info(f"Exported {export(args.model, args.out, args.format, args.int8, card)} to {args.out}")
