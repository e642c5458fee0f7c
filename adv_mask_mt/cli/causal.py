"""`adv-mask-mt causal`"""

import json
import logging
from argparse import SUPPRESS, ArgumentParser, Namespace
from importlib.util import find_spec
from pathlib import Path
from typing import Literal, get_args, get_origin

from adv_mask_mt.causal.data import format_report, prepare, read_split
from adv_mask_mt.causal.readers import CORPORA
from adv_mask_mt.causal.settings import WORD_DEFAULTS, Settings, flag_of
from adv_mask_mt.cli.flags import Once
from adv_mask_mt.cli.lines import LineInput, add_input_arguments, write_lines
from adv_mask_mt.errors import InputError

logger = logging.getLogger(__name__)

_EXTRA = ("transformers", "safetensors", "torchcrf")
_LINES_AT_ONCE = 256
_LINE_BREAKS = {ord(character): f"\\u{ord(character):04x}" for character in "\x85\u2028\u2029"}  # JSON allows them bare


def add_arguments(parser: ArgumentParser) -> None:
    steps = parser.add_subparsers(required=True, metavar="STEP")

    def add_step(action: object, name: str, summary: str) -> ArgumentParser:
        step = steps.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        step.set_defaults(action=action, command=f"causal {name}", parser=step)
        if action is not _prepare:
            step.add_argument("--cpu", action="store_true", help="do not use a GPU")
        return step

    step = add_step(_prepare, "prepare", "turn a tagged corpus into training data")
    step.add_argument("corpus", choices=CORPORA, help="a public corpus, or conll for your own two-column files")
    step.add_argument("--from", action=Once, dest="path", type=Path, required=True, help="its folder, archive or file")
    step.add_argument("--out", type=Path, required=True, metavar="DATA", help="a new folder")
    step.add_argument("--encoding", metavar="NAME", help="of all the files (default: UTF-8)")

    step = add_step(_train, "train", "train a tagger, or resume one")
    step.add_argument("data", type=Path, metavar="DATA", help="a folder from `causal prepare`")
    step.add_argument("--out", type=Path, required=True, metavar="RUN", help="the run's folder; an old one resumes")
    for name in Settings.model_fields:
        _add_setting(step, name)

    step = add_step(_evaluate, "evaluate", "score a tagger on its test set")
    step.add_argument("folder", type=Path, metavar="RUN")
    step.add_argument("--json", action="store_true", help="print one JSON object")
    step.add_argument("--split", choices=("valid", "test"), default="test", help="default: test")
    step.add_argument("--data", action=Once, type=Path, help="default: the data that the run was trained on")

    step = add_step(_extract, "extract", "find the causes and effects in text, a JSON object for each line")
    step.add_argument("folder", type=Path, metavar="RUN")
    add_input_arguments(step)


def _add_setting(step: ArgumentParser, name: str) -> None:
    field = Settings.model_fields[name]
    for_words = f"; for words and words+chars: {WORD_DEFAULTS[name]}" if name in WORD_DEFAULTS else ""
    step.add_argument(
        flag_of(name),
        action=Once,
        is_file=lambda given: name == "vectors" or (name == "encoder" and Path(given).is_dir()),
        type=float if name == "policy_entropy_weight" else str if field.default is None else type(field.default),
        choices=get_args(field.annotation) if get_origin(field.annotation) is Literal else None,
        default=SUPPRESS,  # a resumed run must tell a flag that was left out from one that was given
        help=f"{field.description} (default: {field.default}{for_words})".removesuffix(" (default: None)"),
    )


def run(args: Namespace) -> None:
    if args.action is not _prepare and (missing := [name for name in _EXTRA if find_spec(name) is None]):
        raise InputError(
            f"the tagger needs the extra `causal`, and {missing[0]} is missing. "
            "In a clone of adv_mask_mt, run: uv pip install '.[causal]'"
        )
    args.action(args)


def _prepare(args: Namespace) -> None:
    print(format_report(prepare(args.corpus, args.path, args.out, args.encoding)))


def _train(args: Namespace) -> None:
    from adv_mask_mt.causal.training import best_entry, train

    given = {name: getattr(args, name) for name in Settings.model_fields if name in args}
    try:
        best = best_entry(train(args.data, args.out, given, args.cpu))
    except KeyboardInterrupt:
        logger.warning("Stopped. The same command resumes after the last whole epoch.")
        raise
    print(f"Best on the validation set: epoch {best['epoch']}, exact-span F1 {best['valid_f1']:.2f}")


def _evaluate(args: Namespace) -> None:
    from adv_mask_mt.causal.folder import TaggerRun
    from adv_mask_mt.causal.scores import count, format_summary, summarise

    folder = TaggerRun(args.folder)
    sentences = read_split(args.data or folder.find_data(), args.split)
    tagger, epoch = folder.load_best(args.cpu)
    summary = summarise(count(sentences, tagger.predict(tagger.encode(sentences))[0]))
    if args.json:
        print(json.dumps({"split": args.split, "epoch": epoch, **summary}, indent=2))
    else:
        print(f"Epoch {epoch} on the {args.split} set\n{format_summary(summary)}")


def _extract(args: Namespace) -> None:
    from adv_mask_mt.causal.folder import TaggerRun

    source = LineInput(args.input, args.encoding)
    tagger, _ = TaggerRun(args.folder).load_best(args.cpu)
    with source.progress_bar() as bar:
        for lines in source.windows(_LINES_AT_ONCE):
            records = (json.dumps(record, ensure_ascii=False) for record in tagger.extract(lines))
            write_lines((record.translate(_LINE_BREAKS) for record in records), bar)
            bar.update(len(lines))
