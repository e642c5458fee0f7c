"""`adv-mask-mt report`"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from adv_mask_mt.cli.pages import add_page_arguments, start_page
from adv_mask_mt.runs.folder import Run


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="RUN", help="a run, finished or not")
    add_page_arguments(parser)
    parser.add_argument("--cpu", action="store_true", help="do not use a GPU")


def run(args: Namespace) -> None:
    start_page(args.out, args.folder)

    from adv_mask_mt.reports.run_page import write_run_page

    write_run_page(Run(args.folder), args.out, args.data, args.cpu)
