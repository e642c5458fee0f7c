"""`adv-mask-mt masks`"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from adv_mask_mt.cli.report import add_page_arguments, start_page


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="RUN", help="a run with learned masks, or one checkpoint of it")
    add_page_arguments(parser)


def run(args: Namespace) -> None:
    start_page(args.out, args.model)

    from adv_mask_mt.reports.mask_page import survey, write_mask_page

    write_mask_page(survey(args.model, args.data), args.out)
