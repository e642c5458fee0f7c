"""`adv-mask-mt back-translate`"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from adv_mask_mt.errors import InputError


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = "Train on the result with --synthetic-data DIR. The same command resumes."
    parser.add_argument(
        "model", type=Path, metavar="MODEL", help="a run, checkpoint or export for the reverse direction"
    )
    parser.add_argument("data", type=Path, metavar="DATA", help="prepared data, with monolingual text")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="the folder for the synthetic pairs")
    parser.add_argument("--lines", type=int, metavar="N", help="translate an even sample of N lines (default: all)")
    parser.add_argument("--beam", type=int, default=1, metavar="N", help="default: 1")
    parser.add_argument("--cpu", action="store_true", help="do not use a GPU")


def run(args: Namespace) -> None:
    for flag, count in (("--lines", args.lines), ("--beam", args.beam)):
        if count is not None and count < 1:
            raise InputError(f"{flag} must be 1 or more, not {count}")

    from adv_mask_mt.corpus.databin import DataBin
    from adv_mask_mt.runs.back_translation import back_translate

    back_translate(args.model, DataBin.open(args.data), args.out, args.lines, args.beam, args.cpu)
