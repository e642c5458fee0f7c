"""`adv-mask-mt compare`"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from adv_mask_mt.cli.flags import Once
from adv_mask_mt.errors import InputError

DEFAULT_SEEDS = (1, 2, 3)


def add_arguments(parser: ArgumentParser) -> None:
    parser.usage = (
        "%(prog)s DATA --recipes A B ... [--seeds 1 2 3] --out DIR [--split {valid,test}] [--jobs N]\n"
        "                           [--threads N] [further fairseq-train flags]\n"
        "       %(prog)s --merge RESULTS ... --out DIR [--recipes A ...]"
    )
    parser.epilog = "Further flags go to fairseq-train for every recipe. The same command resumes."
    parser.add_argument("data", type=Path, nargs="?", metavar="DATA", help="a folder from `prepare`")
    parser.add_argument("--recipes", action=Once, nargs="+", help="names or YAML files; the first is the baseline")
    parser.add_argument("--seeds", nargs="+", type=int, metavar="N", help="default: 1 2 3")
    parser.add_argument("--out", required=True, type=Path, metavar="DIR", help="for the runs, results and reports")
    parser.add_argument("--split", choices=("valid", "test"), help="the only text that is scored (default: test)")
    parser.add_argument("--jobs", type=int, metavar="N", help="runs at a time (default: one for each GPU, or core)")
    parser.add_argument("--threads", type=int, metavar="N", help="CPU threads for each run (default: 1)")
    parser.add_argument("--merge", action=Once, nargs="+", type=Path, metavar="RESULTS", help="only report on these")
    parser.set_defaults(passed_on=[])


def run(args: Namespace) -> int:
    from adv_mask_mt.comparison.compare import compare, merge
    from adv_mask_mt.reports.tables import write_reports

    if args.merge:
        if args.data or args.seeds or args.split or args.jobs or args.threads or args.passed_on:
            raise InputError("--merge trains nothing, so it takes only --out and --recipes")
        print(merge(args.merge, args.out, write_reports, args.recipes or ()), end="")
        return 0
    if not (args.data and args.recipes):
        raise InputError("give DATA and --recipes, or else --merge")
    for flag, count in (("--jobs", args.jobs), ("--threads", args.threads)):
        if count is not None and count < 1:
            raise InputError(f"{flag} must be 1 or more, not {count}")
    seeds = args.seeds or DEFAULT_SEEDS
    if not all(0 <= seed < 2**31 for seed in seeds):
        raise InputError(f"--seeds must lie between 0 and {2**31 - 1}")
    split, threads = args.split or "test", args.threads or 1
    status, tables = compare(
        args.data, args.recipes, seeds, args.out, write_reports, split, args.passed_on, args.jobs, threads
    )
    print(tables, end="")
    return status
