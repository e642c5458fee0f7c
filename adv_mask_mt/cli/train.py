"""`adv-mask-mt train`"""

import logging
import shlex
from argparse import ArgumentParser, Namespace
from pathlib import Path

from adv_mask_mt.cli.flags import Once
from adv_mask_mt.recipes import load_recipe, shipped
from adv_mask_mt.runs.folder import Run
from adv_mask_mt.runs.launch import train

logger = logging.getLogger(__name__)


def add_arguments(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s DATA --recipe NAME_OR_FILE --out RUN [--dry-run] [further fairseq-train flags]"
    parser.epilog = "Further flags go to fairseq-train and override the recipe's."
    parser.add_argument("data", type=Path, metavar="DATA", help="a folder from `prepare` or `fairseq-preprocess`")
    parser.add_argument(
        "--recipe",
        action=Once,
        is_file=lambda given: given not in shipped(),
        required=True,
        metavar="NAME_OR_FILE",
        help="a YAML file, or a name from `adv-mask-mt recipes`, such as recommended",
    )
    parser.add_argument("--out", required=True, type=Path, metavar="RUN", help="the run's folder; an old run resumes")
    parser.add_argument("--dry-run", action="store_true", help="print the fairseq-train command and stop")
    parser.set_defaults(passed_on=[])


def run(args: Namespace) -> int:
    status = train(args.data, load_recipe(args.recipe), Run(args.out), args.passed_on, args.dry_run)
    if status == 0 and not args.dry_run:
        logger.info(f"Training is done. Next: adv-mask-mt translate {shlex.quote(str(args.out))} --input FILE")
    return status
