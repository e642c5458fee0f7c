"""`adv-mask-mt export`"""

import logging
from argparse import ArgumentParser, Namespace
from functools import partial
from pathlib import Path

from adv_mask_mt.cli.flags import Once, add_team_arguments

logger = logging.getLogger(__name__)


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("model", type=Path, metavar="RUN", help="a run, or one checkpoint of it")
    add("--out", required=True, type=Path, metavar="DIR", help="a new folder")
    formats = "default: fairseq; transformers is for a model that was imported from there"
    add("--format", choices=["fairseq", "ctranslate2", "transformers"], default="fairseq", help=formats)
    add("--int8", action="store_true", help="quantise the weights (CTranslate2 only)")
    faster = "translate faster, into only those subwords that this data's training pairs use (CTranslate2 only)"
    add("--shortlist", action=Once, type=Path, metavar="DATA", help=faster)
    add_team_arguments(parser, "pack")


def run(args: Namespace) -> None:
    from adv_mask_mt.convert.export import export
    from adv_mask_mt.reports.model_card import write_model_card

    card = partial(write_model_card, args.model, args.int8)
    weights = export(args.model, args.out, args.format, args.int8, card, args.shortlist, args.memory, args.glossary)
    logger.info(f"Exported {weights} to {args.out}")
