"""`adv-mask-mt train`"""

import logging
import shlex
from argparse import ArgumentParser, Namespace
from pathlib import Path

from adv_mask_mt.cli.flags import Once
from adv_mask_mt.errors import InputError
from adv_mask_mt.recipes import load_recipe, shipped
from adv_mask_mt.runs.folder import Run
from adv_mask_mt.runs.launch import resume, train

logger = logging.getLogger(__name__)


def add_arguments(parser: ArgumentParser) -> None:
    parser.usage = (
        "%(prog)s DATA --recipe NAME_OR_FILE --out RUN [--dry-run] [further fairseq-train flags]\n"
        "       %(prog)s RUN [--dry-run] [further fairseq-train flags]"
    )
    parser.epilog = "Further flags go to fairseq-train and override the recipe's."
    parser.add_argument(
        "data", type=Path, metavar="DATA", help="a folder from `prepare` or `fairseq-preprocess`, or a run to resume"
    )
    parser.add_argument(
        "--recipe",
        action=Once,
        is_file=lambda given: given not in shipped(),
        metavar="NAME_OR_FILE",
        help="a YAML file, or a name from `adv-mask-mt recipes`, such as recommended",
    )
    parser.add_argument("--out", type=Path, metavar="RUN", help="the run's folder; an old run resumes")
    parser.add_argument("--dry-run", action="store_true", help="print the fairseq-train command and stop")
    parser.set_defaults(passed_on=[])


def run(args: Namespace) -> int:
    target = Run(args.out or args.data)
    before = _save_times(target)
    if args.recipe and args.out:
        status = train(args.data, load_recipe(args.recipe), target, args.passed_on, args.dry_run)
    elif not target.exists:
        raise InputError(f"{target.folder} holds no run to resume. A new run needs DATA, --recipe and --out.")
    elif args.recipe:
        raise InputError(f"{target.folder} resumes with the recipe that it began with. Leave out --recipe.")
    else:
        status = resume(target, args.data if args.out else None, args.passed_on, args.dry_run)
    if status == 0 and not args.dry_run:
        outcome = "The run had already finished" if before and before == _save_times(target) else "Training is done"
        logger.info(f"{outcome}. Next: adv-mask-mt translate {shlex.quote(str(target.folder))} --input FILE")
    return status


def _save_times(run: Run) -> list[int]:
    return [path.stat().st_mtime_ns for path in run.checkpoints.glob("checkpoint_last.pt")]
