"""`adv-mask-mt masks`"""

import logging
from argparse import ArgumentParser, Namespace
from pathlib import Path

from adv_mask_mt.cli.flags import Once
from adv_mask_mt.errors import InputError

logger = logging.getLogger(__name__)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="RUN", help="a run with learned masks, or one checkpoint of it")
    parser.add_argument("--out", required=True, type=Path, metavar="FILE", help="the HTML page to write")
    parser.add_argument(
        "--data", action=Once, type=Path, metavar="DATA", help="the run's prepared data, if it has moved"
    )


def run(args: Namespace) -> None:
    if args.out.is_dir() or args.out.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--out must name an HTML file, such as report.html, not {args.out}")

    from adv_mask_mt.reports.mask_page import write_mask_page
    from adv_mask_mt.reports.mask_survey import survey

    for name in ("fairseq", "adv_mask_mt.translation"):  # they would report loading as if training had begun
        logging.getLogger(name).setLevel(logging.WARNING)
    found = survey(args.model, args.data)
    args.out.parent.mkdir(parents=True, exist_ok=True)
    write_mask_page(found, args.out)
    logger.info(f"Wrote {args.out}")
