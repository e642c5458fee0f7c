"""`adv-mask-mt translate`"""

import json
import logging
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from itertools import count
from pathlib import Path

from adv_mask_mt.cli.flags import add_engine_arguments, positive
from adv_mask_mt.cli.lines import LineInput, add_input_arguments, write_lines
from adv_mask_mt.convert.loading import load_translator
from adv_mask_mt.errors import InputError
from adv_mask_mt.model.folder import home_of
from adv_mask_mt.system.outputs import open_output
from adv_mask_mt.translate.segments import Result, Segment
from adv_mask_mt.translate.translator import WINDOW

logger = logging.getLogger(__name__)


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("model", type=Path, metavar="MODEL", help="a run, a checkpoint or an export")
    add("others", type=Path, nargs="*", default=[], metavar="MODEL", help="further models, which make an ensemble")
    add_input_arguments(parser)
    add("--output", type=Path, metavar="FILE", help="written once it is whole (default: standard output)")
    add("--json", action="store_true", help="write a JSON object for each line, with its translations and scores")
    add("--nbest", type=positive, default=1, metavar="N", help="write each line's N best translations, with scores")
    add("--length-penalty", type=float, metavar="A", help="higher favours longer translations (default: the recipe's)")
    add("--no-split", dest="split", action="store_false", help="translate a line whole, not sentence by sentence")
    add("--tokenized", action="store_true", help="for a named corpus, write words as papers score them; never splits")
    add_engine_arguments(parser)


def run(args: Namespace) -> None:
    if texts := [path for path in args.others if path.is_file() and path.suffix != ".pt"]:
        raise InputError(f"{texts[0]} is not a model. To translate it, name it with --input.")
    models, source = [args.model, *args.others], LineInput(args.input, args.encoding)
    with open_output(args.output, [args.input, *models], map(home_of, models)) as output:
        translator = load_translator(
            models, beam=args.beam, length_penalty=args.length_penalty, cpu=args.cpu, engine=args.engine
        )
        logger.info(f"Translating with {translator.description}")
        numbers = count(1)
        with source.progress_bar() as bar:
            windows, options = (map(Segment, lines) for lines in source.windows(WINDOW)), (args.tokenized, args.split)
            for window in translator.results(windows, args.nbest, *options, lambda done: bar.update(done - bar.n)):
                write_lines((row for line in window for row in _rows(line, next(numbers), args)), bar, output)


def _rows(results: list[Result], number: int, args: Namespace) -> Iterator[str]:
    """The output for line `number`. No translation holds a tab or a line break."""
    if args.json:
        translations = [{"text": each.text, "score": each.score} for each in results]
        yield json.dumps({"translations": translations}, ensure_ascii=False)
    elif args.nbest > 1:
        yield from (f"{number}\t{each.score:.4f}\t{each.text}" for each in results)
    else:
        yield results[0].text
