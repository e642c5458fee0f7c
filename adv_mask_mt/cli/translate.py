"""`adv-mask-mt translate`"""

import json
import logging
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from tqdm import tqdm

from adv_mask_mt.cli.flags import add_engine_arguments, add_team_arguments, positive
from adv_mask_mt.cli.lines import LineInput, add_input_arguments, write_lines
from adv_mask_mt.cli.summary import LineSummary, document_summary
from adv_mask_mt.convert.loading import load_translator
from adv_mask_mt.errors import InputError
from adv_mask_mt.model.folder import home_of
from adv_mask_mt.system.outputs import open_output
from adv_mask_mt.text.reader import read_whole
from adv_mask_mt.translate.documents.content import Limits
from adv_mask_mt.translate.documents.document import PACKAGES, Document, Entry, format_of, open_document
from adv_mask_mt.translate.documents.files import best_results, document_name, is_review
from adv_mask_mt.translate.segments import WINDOW, Result, Segment
from adv_mask_mt.translate.translator import Translator

logger = logging.getLogger(__name__)

_LOADING_OPTIONS = ("beam", "length_penalty", "cpu", "engine", "memory", "glossary")

Line = tuple[int, Entry, list[Result]]  # its number, its best translation, and all of them


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("model", type=Path, metavar="MODEL", help="a run, a checkpoint or an export")
    add("others", type=Path, nargs="*", default=[], metavar="MODEL", help="further models, which make an ensemble")
    add_input_arguments(parser, "lines of text, or a document: .srt, .vtt, .docx, .xlsx, .html, .po or .xlf")
    output = "written once it is whole; for lines, an .xlsx is a sheet to review (default: standard output)"
    add("--output", type=Path, metavar="FILE", help=output)
    add("--json", action="store_true", help="write a JSON object for each line, with its confidence and its doubts")
    add("--nbest", type=positive, default=1, metavar="N", help="write each line's N best translations, with scores")
    add("--length-penalty", type=float, metavar="A", help="higher favours longer translations (default: the recipe's)")
    add("--no-split", dest="split", action="store_false", help="translate a line whole, not sentence by sentence")
    add("--tokenized", action="store_true", help="for a named corpus, write words as papers score them; never splits")
    add_team_arguments(parser)
    add_engine_arguments(parser)


def run(args: Namespace) -> None:
    if texts := [path for path in args.others if path.is_file() and path.suffix != ".pt"]:
        raise InputError(f"{texts[0]} is not a model. To translate it, name it with --input.")
    models, name = [args.model, *args.others], document_name(args.input, args.output)
    _check_flags(args, name)
    source = read_whole(args.input, Limits.size) if name else LineInput(args.input, args.encoding)
    with open_output(args.output, [args.input, *models, *args.memory, *args.glossary], map(home_of, models)) as output:
        translator = load_translator(models, **{option: getattr(args, option) for option in _LOADING_OPTIONS})
        logger.info(f"Translating with {translator.description}")
        if isinstance(source, LineInput):
            summary = _translate_lines(translator, source, args, output)
        else:
            document = open_document(str(name), source, translator.languages, args.encoding)
            summary = _translate_document(translator, document, args, output)
    logger.info(summary)


def _check_flags(args: Namespace, document: str | None) -> None:
    for_lines = {"--nbest": args.nbest > 1, "--tokenized": args.tokenized, "--json": args.json and not document}
    for flag, is_given in for_lines.items():
        if is_given and (document or is_review(args.output)):
            raise InputError(f"{flag} is for lines of text, and cannot be used with {document or args.output}")
    if document and format_of(document) in PACKAGES and not (args.output or args.json) and sys.stdout.isatty():
        raise InputError(f"{document} is not text, so a terminal cannot show it. Name a file with --output.")


def _translate_document(translator: Translator, document: Document, args: Namespace, output: BinaryIO) -> str:
    """`--json` takes the document's place, unless `--output` names a document: then it goes to standard output."""
    with tqdm(total=len(document.segments), unit="passage", disable=None, leave=False) as bar:
        results = best_results(translator, document.segments, args.split, lambda done: bar.update(done - bar.n))
        data, entries = document.write(results)
        writes_document = not args.json or (args.output and format_of(args.output))
        if writes_document:
            output.write(data)
            output.flush()
        if args.json:
            rows = (_json(each, place=each.place, source=each.source, text=each.translation) for each in entries)
            write_lines(rows, bar, None if writes_document else output)
    return document_summary(entries)


def _translate_lines(translator: Translator, source: LineInput, args: Namespace, output: BinaryIO) -> str:
    summary = LineSummary()
    with source.progress_bar() as bar:
        windows = _windows(translator, source, args, bar, summary)
        if is_review(args.output):
            from adv_mask_mt.translate.documents.review import write_review  # openpyxl is slow to import

            write_review((entry for window in windows for _, entry, _ in window), translator.languages, output)
        else:
            for window in windows:
                write_lines((row for line in window for row in _rows(*line, args)), bar, output)
    return str(summary)


def _windows(
    translator: Translator, source: LineInput, args: Namespace, bar: tqdm, summary: LineSummary
) -> Iterator[list[Line]]:
    """Yield the lines as soon as each window of them is translated, and note them in `summary`."""
    read: list[list[str]] = []

    def segments() -> Iterator[list[Segment]]:
        for texts in source.windows(WINDOW):
            read.append(texts)
            yield list(map(Segment, texts))

    options = args.nbest, args.tokenized, args.split
    for found in translator.results(segments(), *options, lambda done: bar.update(done - bar.n)):
        numbered = enumerate(zip(read.pop(0), found, strict=True), summary.lines + 1)
        window = [(number, Entry.of(f"line {number}", text, each[0]), each) for number, (text, each) in numbered]
        for number, entry, _ in window:
            summary.add(number, entry)
        yield window


def _rows(number: int, entry: Entry, results: list[Result], args: Namespace) -> Iterator[str]:
    """The output for a line. No translation holds a line break."""
    if args.json:
        yield _json(entry, translations=[{"text": each.text, "score": each.score} for each in results])
    elif args.nbest > 1:
        yield from (f"{number}\t{each.score:.4f}\t{each.text}" for each in results)
    else:
        yield entry.translation


def _json(entry: Entry, **fields: object) -> str:
    marks = {"confidence": entry.confidence, "doubts": entry.doubts, "from_memory": entry.from_memory}
    return json.dumps(fields | marks | {"deserves_a_look": entry.deserves_a_look}, ensure_ascii=False)
