"""`adv-mask-mt prepare`"""

import argparse
import csv
import logging
import re
from functools import partial
from pathlib import Path
from typing import Any

from adv_mask_mt.cli.flags import Once, positive
from adv_mask_mt.corpus.databin import LANGUAGE, Languages
from adv_mask_mt.corpus.named import NAMED_CORPORA
from adv_mask_mt.corpus.prepare import prepare
from adv_mask_mt.corpus.report import SIDES, format_report, leaked_shares
from adv_mask_mt.corpus.selection import Corpus
from adv_mask_mt.corpus.sources import Sources
from adv_mask_mt.corpus.tokenizer import GivenTokenizer, NewTokenizer
from adv_mask_mt.errors import InputError
from adv_mask_mt.text.headings import Column, Wanted
from adv_mask_mt.text.monolingual_text import find_monolingual
from adv_mask_mt.text.parallel_text import Text, find_text, join_texts
from adv_mask_mt.text.subwords import SCHEMES, SubwordNmt

logger = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("corpus", nargs="?", choices=NAMED_CORPORA, help="a public corpus; leave out for your own text")
    parser.add_argument("-s", "--source-lang", type=language_tag, metavar="LANG", help="language to translate from")
    parser.add_argument("-t", "--target-lang", type=language_tag, metavar="LANG", help="language to translate into")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="a new folder, usually RUN/data")
    parser.add_argument(
        "--drop-leaked",
        action=argparse.BooleanOptionalAction,
        help="drop training pairs that repeat a validation or test sentence (the default for your own text)",
    )

    own = parser.add_argument_group(
        "your own text",
        "TEXT is a table (CSV, TSV, xlsx, TMX or JSON lines), the prefix of TEXT.SOURCE and TEXT.TARGET, or the "
        "source's file followed by the target's. All but xlsx may be compressed with gzip, bzip2 or xz.",
    )
    text: dict[str, Any] = {"nargs": "+", "type": Path, "metavar": ("TEXT", "TARGET_FILE")}
    own.add_argument("--train", action="append", **text, help="training text; repeat for more corpora")
    valid = own.add_mutually_exclusive_group()
    valid.add_argument("--valid", action=Once, **text, help="validation text")
    valid.add_argument("--valid-size", type=positive, metavar="N", help="or hold out N training pairs")
    test = own.add_mutually_exclusive_group()
    test.add_argument("--test", action=Once, **text, help="test text (optional)")
    test.add_argument("--test-size", type=positive, metavar="N", help="or hold out N training pairs")
    own.add_argument(
        "--columns",
        type=_columns,
        metavar="S,T",
        help="a table's source and target columns, by name or number (default: those that name the languages)",
    )
    own.add_argument(
        "--no-check-pairs",
        dest="check_pairs",
        action="store_false",
        help="keep pairs with the same sentence on both sides, and accept those that look swapped or shifted",
    )
    own.add_argument("--encoding", metavar="NAME", help="of all the text files (default: UTF-8)")

    mono = parser.add_argument_group(
        "monolingual text",
        "FILE has a sentence a line, or is a zip or tar archive of such files, or a table with a column for the "
        "language. It may be compressed. Both flags may be repeated.",
    )
    for side in SIDES:
        mono.add_argument(
            f"--mono-{side}", action="extend", nargs="+", type=Path, metavar="FILE", help=f"text in the {side} language"
        )

    named = parser.add_argument_group("a public corpus")
    named.add_argument(
        "--from", action=Once, metavar="WHERE", help="a folder, an archive or a mirror's address (default: download)"
    )
    named.add_argument(
        "--checksum", type=_checksum, action="append", metavar="FILE=sha256:HEX", help="expect this of a download"
    )

    subwords = parser.add_argument_group("subwords")
    subwords.add_argument("--subwords", choices=SCHEMES, help="default: sentencepiece; subword-nmt for a public corpus")
    subwords.add_argument(
        "--vocab-size",
        type=positive,
        metavar="N",
        help="pieces, or merges for subword-nmt (default: by the size of the pairs, or the public corpus's standard)",
    )
    subwords.add_argument(
        "--tokenizer-from",
        action=Once,
        type=Path,
        metavar="PATH",
        help="reuse the tokeniser and dictionary of a run, an export or prepared data; or a file of subword-nmt merges",
    )


def run(args: argparse.Namespace) -> None:
    manifest = _named(args) if args.corpus else _own(args)
    print(format_report(manifest))
    if shares := leaked_shares(manifest):  # last, so that it is not overlooked
        remedy = "with --drop-leaked" if args.corpus else "without --no-drop-leaked"
        logger.warning(
            f"\nWARNING: {' and '.join(shares)} are also in the training text.\n"
            f"Scores on them will be too high. Prepare again {remedy} to remove them from training."
        )


def _named(args: argparse.Namespace) -> dict[str, Any]:
    own_flags = ["train", "valid", "valid_size", "test", "test_size"]
    if not (args.mono_source or args.mono_target):
        own_flags += ["columns", "encoding"]
    _refuse(args, own_flags, f"with the corpus {args.corpus}")
    named = NAMED_CORPORA[args.corpus]
    source = args.source_lang or next(lang for lang in named.langs if lang != args.target_lang)
    langs = source, args.target_lang or next(lang for lang in named.langs if lang != source)
    if set(langs) != set(named.langs):
        raise InputError(f"{named.name} is {' and '.join(named.langs)}, in either direction, not {' to '.join(langs)}")
    sources = Sources(getattr(args, "from"), dict(args.checksum or []))
    drop_leaked = bool(args.drop_leaked)  # by default, the published splits stay as they are
    read = partial(named.read, langs, sources, drop_leaked=drop_leaked, mono=_monolingual(args, langs))
    return prepare(read, args.out, _tokenizer(args, langs, NewTokenizer(SubwordNmt.name, named.merges)))


def _own(args: argparse.Namespace) -> dict[str, Any]:
    _refuse(args, ["from", "checksum"], "without the name of a public corpus")
    langs = args.source_lang, args.target_lang
    if not (args.train and all(langs)):
        raise InputError(f"give -s, -t and --train, or name a corpus: {', '.join(NAMED_CORPORA)}")
    if langs[0].lower() == langs[1].lower():
        raise InputError(f"-s and -t are both {langs[0]}. They name files, so they must differ.")
    if not (args.valid or args.valid_size):
        raise InputError("give --valid TEXT, or --valid-size N to hold out N training pairs")
    wanted = Wanted(langs, args.columns)

    def text(*corpora: list[Path]) -> Text:
        if any(len(names) > 2 for names in corpora):
            raise InputError("--train, --valid and --test take a prefix, a table or two files. --train can repeat.")
        return join_texts([find_text(names, wanted, args.encoding) for names in corpora])

    corpus = Corpus(
        langs,
        train=text(*args.train),
        valid=args.valid and text(args.valid),
        test=args.test and text(args.test),
        valid_size=args.valid_size,
        test_size=args.test_size,
        drop_leaked=args.drop_leaked is not False,
        check_pairs=args.check_pairs,
        mono=_monolingual(args, langs),
    )
    return prepare(lambda _: corpus, args.out, _tokenizer(args, langs, NewTokenizer()))


def _monolingual(args: argparse.Namespace, langs: Languages) -> dict[str, Text]:
    wanted, sides = Wanted(langs, args.columns), enumerate((args.mono_source, args.mono_target))
    return {langs[side]: find_monolingual(paths, wanted, side, args.encoding) for side, paths in sides if paths}


def _tokenizer(args: argparse.Namespace, langs: Languages, default: NewTokenizer) -> NewTokenizer | GivenTokenizer:
    if args.tokenizer_from:
        _refuse(args, ["subwords", "vocab_size"], "with --tokenizer-from")
        return GivenTokenizer.find(args.tokenizer_from, langs, args.corpus)
    return NewTokenizer(args.subwords or default.scheme, args.vocab_size or default.size)


def _refuse(args: argparse.Namespace, names: list[str], circumstance: str) -> None:
    for name in names:
        if getattr(args, name) is not None:
            raise InputError(f"--{name.replace('_', '-')} cannot be used {circumstance}")


def language_tag(value: str) -> str:
    if not LANGUAGE.fullmatch(value):
        raise argparse.ArgumentTypeError(f"{value!r} is not a language tag, such as de, de-CH or pt_BR")
    return value


def _columns(value: str) -> tuple[Column, ...]:
    """A name that holds a comma is quoted, as in CSV."""
    names = [name.strip() for name in next(csv.reader([" ".join(value.split())], skipinitialspace=True))]
    columns = tuple(int(name) if name.isdecimal() else name for name in names)
    if len(columns) != 2 or len(set(columns)) != 2 or not all(columns):
        raise argparse.ArgumentTypeError(
            f"{value!r} is not the source's and the target's columns, such as German,English or 2,1"
        )
    return columns


def _checksum(value: str) -> tuple[str, str]:
    if not (match := re.fullmatch(r"(.+)=(sha256:[0-9a-fA-F]{64})", value)):
        raise argparse.ArgumentTypeError(f"{value!r} is not FILE=sha256:HEX, with 64 hexadecimal digits")
    return match[1], match[2].lower()
