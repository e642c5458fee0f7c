"""`adv-mask-mt translate`"""

import logging
from argparse import ArgumentParser, Namespace
from pathlib import Path

from adv_mask_mt.cli.lines import LineInput, add_input_arguments, write_lines
from adv_mask_mt.inference.loading import load_translator
from adv_mask_mt.inference.translator import WINDOW

logger = logging.getLogger(__name__)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL", help="a run, one checkpoint of it, or an export")
    add_input_arguments(parser)
    parser.add_argument("--beam", type=int, metavar="N", help="beam size (default: the recipe's)")
    parser.add_argument("--tokenized", action="store_true", help="for a named corpus, write words as papers score them")
    parser.add_argument("--cpu", action="store_true", help="do not use a GPU")


def run(args: Namespace) -> None:
    source = LineInput(args.input, args.encoding)
    translator = load_translator(args.model, beam=args.beam, cpu=args.cpu)
    logger.info(f"Translating with {translator.description}")
    with source.progress_bar() as bar:
        windows = source.windows(WINDOW)
        for lines in translator.translate_windows(windows, args.tokenized, lambda done: bar.update(done - bar.n)):
            write_lines(lines, bar)
