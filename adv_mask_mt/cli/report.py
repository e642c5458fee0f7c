"""`adv-mask-mt report`"""

import logging
from argparse import ArgumentParser, Namespace
from pathlib import Path

from adv_mask_mt.cli.flags import Once
from adv_mask_mt.errors import InputError
from adv_mask_mt.model.folder import home_of
from adv_mask_mt.runs.folder import Run
from adv_mask_mt.system.outputs import check_output


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="RUN", help="a run, finished or not")
    add_page_arguments(parser)
    parser.add_argument("--cpu", action="store_true", help="do not use a GPU")


def run(args: Namespace) -> None:
    start_page(args.out, args.folder)

    from adv_mask_mt.reports.run_page import write_run_page

    write_run_page(Run(args.folder), args.out, args.data, args.cpu)


def add_page_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--out", required=True, type=Path, metavar="FILE", help="the HTML page to write")
    parser.add_argument("--data", action=Once, type=Path, help="the run's prepared data, if it has moved")


def start_page(out: Path, model: Path) -> None:
    """Refuse an --out that could replace anything but a page, and quieten the loading of the model."""
    if out.is_dir() or out.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--out must name an HTML file, such as report.html, not {out}")
    check_output(out, models=[home_of(model)] if out.is_symlink() else [])  # a page in the run may be written anew
    for name in ("fairseq", "adv_mask_mt.training"):  # they would report loading as if training had begun
        logging.getLogger(name).setLevel(logging.WARNING)
