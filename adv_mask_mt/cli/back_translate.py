"""`adv-mask-mt back-translate`"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from adv_mask_mt.cli.flags import positive


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = "Train on the result with --synthetic-data DIR. The same command resumes."
    add = parser.add_argument
    add("model", type=Path, metavar="MODEL", help="a run, checkpoint or export for the reverse direction")
    add("data", type=Path, metavar="DATA", help="prepared data, with monolingual text")
    add("--out", type=Path, required=True, metavar="DIR", help="the folder for the synthetic pairs")
    add("--lines", type=positive, metavar="N", help="translate an even sample of N lines (default: all)")
    add("--seconds", type=positive, metavar="S", help="stop after about S seconds, and keep what is translated")
    add("--beam", type=positive, default=1, metavar="N", help="default: 1")
    add("--cpu", action="store_true", help="do not use a GPU")


def run(args: Namespace) -> None:
    from adv_mask_mt.corpus.databin import DataBin
    from adv_mask_mt.runs.back_translation import back_translate

    back_translate(args.model, DataBin.open(args.data), args.out, args.lines, args.beam, args.cpu, args.seconds)
