"""`adv-mask-mt prepare`"""

import argparse
import re
from pathlib import Path
from typing import Any

from adv_mask_mt.cli.flags import Once
from adv_mask_mt.corpus.definition import Corpus
from adv_mask_mt.corpus.named import NAMED_CORPORA
from adv_mask_mt.corpus.prepare import Vocabulary, prepare, prepare_named
from adv_mask_mt.corpus.report import format_report
from adv_mask_mt.corpus.sources import Sources
from adv_mask_mt.corpus.vocabulary import GivenVocabulary, NewVocabulary
from adv_mask_mt.errors import InputError
from adv_mask_mt.text.parallel_text import find_text
from adv_mask_mt.text.subwords import SCHEMES, SubwordNmt


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("corpus", nargs="?", choices=NAMED_CORPORA, help="a public corpus; leave out for your own text")
    parser.add_argument("-s", "--source-lang", type=_language, metavar="LANG", help="language to translate from")
    parser.add_argument("-t", "--target-lang", type=_language, metavar="LANG", help="language to translate into")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="a new folder, usually RUN/data")

    own = parser.add_argument_group(
        "your own text",
        "PREFIX names PREFIX.SOURCE and PREFIX.TARGET, or one tab-separated file; plain, gz, bz2 or xz.",
    )
    own.add_argument("--train", action=Once, type=Path, metavar="PREFIX", help="training text")
    valid = own.add_mutually_exclusive_group()
    valid.add_argument("--valid", action=Once, type=Path, metavar="PREFIX", help="validation text")
    valid.add_argument("--valid-size", type=_positive, metavar="N", help="or hold out N training pairs")
    own.add_argument("--test", action=Once, type=Path, metavar="PREFIX", help="test text (optional)")
    own.add_argument("--columns", type=_columns, metavar="S,T", help="columns of a tab-separated file (default: 1,2)")
    own.add_argument("--encoding", metavar="NAME", help="encoding of the files that are not UTF-8")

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
        type=_positive,
        metavar="N",
        help=f"pieces, or merges for subword-nmt (default: {NewVocabulary.size}, or the public corpus's standard)",
    )
    subwords.add_argument(
        "--tokenizer-from",
        action=Once,
        type=Path,
        metavar="PATH",
        help="reuse the tokeniser and dictionary of a run, an export or prepared data; or a file of subword-nmt merges",
    )


def run(args: argparse.Namespace) -> None:
    print(format_report(_named(args) if args.corpus else _own(args)))


def _named(args: argparse.Namespace) -> dict[str, Any]:
    _refuse(args, ["train", "valid", "valid_size", "test", "columns", "encoding"], f"with the corpus {args.corpus}")
    named = NAMED_CORPORA[args.corpus]
    source = args.source_lang or next(lang for lang in named.langs if lang != args.target_lang)
    langs = source, args.target_lang or next(lang for lang in named.langs if lang != source)
    vocabulary = _vocabulary(args, langs, NewVocabulary(SubwordNmt.name, named.merges))
    sources = Sources(getattr(args, "from"), dict(args.checksum or []))
    return prepare_named(args.corpus, langs, sources, args.out, vocabulary)


def _own(args: argparse.Namespace) -> dict[str, Any]:
    _refuse(args, ["from", "checksum"], "without the name of a public corpus")
    langs = args.source_lang, args.target_lang
    if not (args.train and all(langs)):
        raise InputError(f"give -s, -t and --train, or name a corpus: {', '.join(NAMED_CORPORA)}")
    if langs[0].lower() == langs[1].lower():
        raise InputError(f"-s and -t are both {langs[0]}. They name files, so they must differ.")
    if not (args.valid or args.valid_size):
        raise InputError("give --valid PREFIX, or --valid-size N to hold out N training pairs")
    train = find_text(args.train, langs, args.columns, args.encoding)
    valid, test = (name and find_text(name, langs, args.columns, args.encoding) for name in (args.valid, args.test))
    vocabulary = _vocabulary(args, langs, NewVocabulary())
    return prepare(Corpus(*langs, train, valid, test), args.out, vocabulary, args.valid_size)


def _vocabulary(args: argparse.Namespace, langs: tuple[str, str], default: NewVocabulary) -> Vocabulary:
    if args.tokenizer_from:
        _refuse(args, ["subwords", "vocab_size"], "with --tokenizer-from")
        return GivenVocabulary.find(args.tokenizer_from, langs, args.corpus)
    return NewVocabulary(args.subwords or default.scheme, args.vocab_size or default.size)


def _refuse(args: argparse.Namespace, names: list[str], circumstance: str) -> None:
    for name in names:
        if getattr(args, name) is not None:
            raise InputError(f"--{name.replace('_', '-')} cannot be used {circumstance}")


def _language(value: str) -> str:
    if not re.fullmatch(r"\w+", value):  # fairseq finds the languages by splitting file names at "." and "-"
        raise argparse.ArgumentTypeError(f"{value!r} must be letters, digits and underscores, such as de or pt_BR")
    return value


def _positive(value: str) -> int:
    if not value.isdecimal() or not int(value):
        raise argparse.ArgumentTypeError(f"{value!r} is not a positive whole number")
    return int(value)


def _columns(value: str) -> tuple[int, int]:
    match = re.fullmatch(r"([1-9]\d*), ?([1-9]\d*)", value)
    if not match or match[1] == match[2]:
        raise argparse.ArgumentTypeError(f"{value!r} is not the source's and the target's column numbers, such as 2,1")
    return int(match[1]), int(match[2])


def _checksum(value: str) -> tuple[str, str]:
    if not (match := re.fullmatch(r"(.+)=(sha256:[0-9a-fA-F]{64})", value)):
        raise argparse.ArgumentTypeError(f"{value!r} is not FILE=sha256:HEX, with 64 hexadecimal digits")
    return match[1], match[2].lower()
