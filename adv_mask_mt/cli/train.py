"""`adv-mask-mt train`"""

import logging
import shlex
import time
from argparse import ArgumentParser, Namespace
from pathlib import Path

from adv_mask_mt.cli.flags import Once
from adv_mask_mt.errors import InputError
from adv_mask_mt.planning.plan import plan_run
from adv_mask_mt.planning.timing import Interrupted
from adv_mask_mt.recipes import AUTO, load_recipe, shipped
from adv_mask_mt.recipes.flags import as_words, parse_flags
from adv_mask_mt.runs.command import worker_rank
from adv_mask_mt.runs.folder import Run
from adv_mask_mt.runs.launch import resume, train, wait_for
from adv_mask_mt.runs.origin import COMMAND_FILE, find_data, read_command, recall
from adv_mask_mt.system.storage import lock_folder

logger = logging.getLogger(__name__)


def add_arguments(parser: ArgumentParser) -> None:
    parser.usage = (
        "%(prog)s DATA --out RUN [--hours H] [--from MODEL] [--recipe NAME_OR_FILE] [--dry-run] [further flags]\n"
        "       %(prog)s RUN [--dry-run] [further flags]"
    )
    parser.epilog = "Further flags go to fairseq-train and override the recipe's."
    parser.add_argument(
        "data", type=Path, metavar="DATA", help="a folder from `prepare` or `fairseq-preprocess`, or a run to resume"
    )
    parser.add_argument("--out", type=Path, metavar="RUN", help="the run's folder; an old run resumes")
    parser.add_argument("--hours", type=float, metavar="H", help="how long the run should take, such as 0.5")
    parser.add_argument(
        "--from", dest="start", type=Path, action=Once, metavar="MODEL", help="fine-tune this run, checkpoint or export"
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
    began, target, own = time.monotonic(), Run(args.out or args.data), parse_flags(args.passed_on)
    if not args.start and Path(named := " ".join(own.get("finetune-from-model", []))).is_dir() and named:
        args.start = Path(own.pop("finetune-from-model")[0])
    args.passed_on = as_words(own)
    target.check_folder()
    before = _save_times(target)
    try:
        status = _resume(args, target) if _resumes(args, target) else _begin(args, target, began)
    except Interrupted as stop:
        return stop.status
    if status == 0 and not args.dry_run and not worker_rank(own):
        if (command := read_command(target)) and command.recipe.seconds:
            _print_scores(target, cpu="cpu" in command.flags)
        outcome = "The run had already finished" if before and before == _save_times(target) else "Training is done"
        logger.info(f"{outcome}. Next: adv-mask-mt translate {shlex.quote(str(target.folder))} --input FILE")
    return status


def _resumes(args: Namespace, target: Run) -> bool:
    """True if the run goes on with the recipe that it recorded. Once it has saved, it is never planned again."""
    command = read_command(target)
    if command and command.recipe.seconds:
        if args.out and not target.has_saved:
            return False
        if args.recipe not in (None, command.recipe.name) or args.hours not in (None, command.recipe.hours):
            length = f"--hours {command.recipe.hours:g}" if command.recipe.hours else "no --hours"
            raise InputError(
                f"{target.folder} was planned with the recipe {command.recipe.name} and {length}. Leave those flags "
                f"out to resume it, or train it further in another --out, with --from {shlex.quote(str(target.folder))}"
            )
        return True
    if not target.exists:
        if not args.out:
            raise InputError(f"{target.folder} holds no run to resume. A new run needs DATA and --out.")
        return False
    if args.hours or args.recipe == AUTO:
        if args.out and not target.has_saved:
            return False
        raise InputError(f"{target.folder} holds a run whose length is already set. Choose another --out.")
    if args.recipe and not args.out:
        raise InputError(f"{target.folder} resumes with the recipe that it began with. Leave out --recipe.")
    return not args.recipe


def _resume(args: Namespace, target: Run) -> int:
    if args.start:
        recorded = Path(*recall(target, parse_flags(args.passed_on))[0].flags.get("finetune-from-model", []))
        if not recorded.is_relative_to(args.start.resolve()):
            raise InputError(f"{target.folder} holds a run that did not start from {args.start}. Choose another --out.")
    return resume(target, args.data if args.out else None, args.passed_on, args.dry_run)


def _begin(args: Namespace, target: Run, began: float) -> int:
    own, given = parse_flags(args.passed_on), None if args.recipe in (None, AUTO) else load_recipe(args.recipe)
    if (unused := target.folder / COMMAND_FILE).exists() and not (target.has_saved or args.dry_run or worker_rank(own)):
        with lock_folder(target.folder):
            unused.unlink()  # or the other workers would take it for the new plan
    recipe = plan_run(args.data, given, own, args.hours, args.start, began)
    if recipe.seconds and worker_rank(own):  # the first worker's plan holds for all
        if args.dry_run:
            return 0
        wait_for(target.folder / COMMAND_FILE)
        recipe = recall(target, own)[0]
    return train(args.data, recipe, target, args.passed_on, args.dry_run)


def _print_scores(target: Run, cpu: bool) -> None:
    from adv_mask_mt.inference.loading import load_translator
    from adv_mask_mt.reports.validation import validate

    validation = validate(load_translator(target.folder, cpu=cpu), find_data(target))
    scores = ", ".join(f"{name} {score:.2f}" for name, score, _ in validation.scores)
    print(f"Validation {scores}, on {validation.extent}")


def _save_times(run: Run) -> list[int]:
    return [path.stat().st_mtime_ns for path in run.checkpoints.glob("checkpoint_last.pt")]
