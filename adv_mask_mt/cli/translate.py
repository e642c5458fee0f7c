"""`adv-mask-mt translate`"""

import logging
import os
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path

from tqdm import tqdm

from adv_mask_mt.corpus.reader import read_lines, read_stream
from adv_mask_mt.inference.loading import load_translator
from adv_mask_mt.inference.translator import WINDOW
from adv_mask_mt.inference.windows import windows_as_they_come

logger = logging.getLogger(__name__)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL", help="a run, one checkpoint of it, or an export")
    parser.add_argument("--input", type=Path, metavar="FILE", help="one sentence a line (default: standard input)")
    parser.add_argument("--encoding", metavar="NAME", help="of the input (default: UTF-8); the output is UTF-8")
    parser.add_argument("--beam", type=int, metavar="N", help="beam size (default: the recipe's)")
    parser.add_argument("--tokenized", action="store_true", help="for a named corpus, write words as papers score them")
    parser.add_argument("--cpu", action="store_true", help="do not use a GPU")


def _input_lines(path: Path | None, encoding: str | None) -> Iterator[str]:
    if path is not None:
        return read_lines(path, encoding)
    # A thread reads these. If it were waiting inside sys.stdin at Ctrl-C, Python would abort while shutting down.
    return read_stream(os.fdopen(os.dup(sys.stdin.fileno()), "rb"), "standard input", encoding)


def run(args: Namespace) -> None:
    # A file is read through first, so that a bad line is refused before any work is done.
    total = None
    if args.input is not None and (args.input.is_file() or not args.input.exists()):
        total = sum(1 for _ in read_lines(args.input, args.encoding))
    translator = load_translator(args.model, beam=args.beam, cpu=args.cpu)
    logger.info(f"Translating with {translator.description}")

    windows = windows_as_they_come(_input_lines(args.input, args.encoding), WINDOW)
    typed = args.input is None and sys.stdin.isatty()
    with tqdm(total=total, unit="line", disable=True if typed else None, leave=False) as bar:
        for lines in translator.translate_windows(windows, args.tokenized, lambda done: bar.update(done - bar.n)):
            bar.clear()
            sys.stdout.buffer.write("".join(f"{line}\n" for line in lines).encode())
            sys.stdout.buffer.flush()
