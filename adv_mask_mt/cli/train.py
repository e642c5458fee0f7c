"""`adv-mask-mt train`"""

import logging
import shlex
from argparse import ArgumentParser, Namespace
from pathlib import Path

from adv_mask_mt.cli.flags import Once
from adv_mask_mt.recipes import AUTO, shipped
from adv_mask_mt.recipes.flags import parse_flags
from adv_mask_mt.runs.folder import Run
from adv_mask_mt.runs.launch import launch
from adv_mask_mt.runs.plan import Request, make_plan
from adv_mask_mt.system.workers import apart

logger = logging.getLogger(__name__)


def add_arguments(parser: ArgumentParser) -> None:
    parser.usage = (
        "%(prog)s DATA --out RUN [--hours H] [--from MODEL] [--recipe NAME_OR_FILE] [--dry-run] [further flags]\n"
        "       %(prog)s RUN [--hours H] [--dry-run] [further flags]"
    )
    parser.epilog = "Further flags go to fairseq-train and override the recipe's."
    parser.add_argument(
        "data", type=Path, metavar="DATA", help="a folder from `prepare` or `fairseq-preprocess`, or a run to go on"
    )
    parser.add_argument("--out", type=Path, metavar="RUN", help="the run's folder; an old run resumes")
    parser.add_argument(
        "--hours",
        type=float,
        metavar="H",
        help="how long to train, such as 0.5; a finished RUN is trained that much more",
    )
    parser.add_argument(
        "--from",
        dest="start",
        type=Path,
        action=Once,
        metavar="MODEL",
        help="fine-tune this run, checkpoint, export or imported model",
    )
    parser.add_argument(
        "--recipe",
        action=Once,
        is_file=lambda given: given not in (AUTO, *shipped()),
        metavar="NAME_OR_FILE",
        help=f"a YAML file, or a name from `adv-mask-mt recipes` (default: {AUTO})",
    )
    parser.add_argument("--dry-run", action="store_true", help="print the commands of all stages and stop")
    parser.set_defaults(passed_on=[])


def run(args: Namespace) -> int:
    flags, start = parse_flags(args.passed_on), args.start
    if not start and (named := " ".join(flags.get("finetune-from-model", []))) and Path(named).is_dir():
        start = Path(flags.pop("finetune-from-model")[0])
    target = Run(args.out or args.data)
    request = Request(target, args.out and args.data, args.recipe, args.hours, start, flags, args.dry_run)
    plan = apart(make_plan, request)
    if plan is None or args.dry_run:
        for stage in plan.stages if plan else ():
            print(shlex.join(stage.command))
        return 0
    before = target.ending()
    if (status := launch(plan)) == 0 and not plan.hardware.rank:
        outcome = "The run had already finished" if before and before == target.ending() else "Training is done"
        logger.info(f"{outcome}. Next: adv-mask-mt translate {shlex.quote(str(target.folder))} --input FILE")
    return status
