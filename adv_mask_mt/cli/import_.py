"""`adv-mask-mt import`"""

import logging
import shlex
from argparse import ArgumentParser, Namespace
from functools import partial
from pathlib import Path

from adv_mask_mt.cli.flags import Once
from adv_mask_mt.cli.prepare import language_tag
from adv_mask_mt.errors import InputError
from adv_mask_mt.text.pretokenizers import STYLES

logger = logging.getLogger(__name__)

_FOR_CHECKPOINTS = ("data", "bpe_codes", "sentencepiece_model", "moses")


def add_arguments(parser: ArgumentParser) -> None:
    parser.usage = (
        "%(prog)s NAME_OR_FOLDER -s LANG -t LANG --out MODEL\n"
        "       %(prog)s CHECKPOINT --data DATA_BIN [--bpe-codes FILE | --sentencepiece-model FILE] --out MODEL"
    )
    add = parser.add_argument
    add(
        "source", metavar="SOURCE", help="NLLB, M2M-100, Marian, mBART or T5 from Hugging Face, or a fairseq checkpoint"
    )
    add("-s", "--source-lang", type=language_tag, metavar="LANG", help="language to translate from")
    add("-t", "--target-lang", type=language_tag, metavar="LANG", help="language to translate into")
    add("--out", required=True, type=Path, metavar="MODEL", help="a new folder")
    stock = parser.add_argument_group("a fairseq checkpoint")
    stock.add_argument("--data", action=Once, type=Path, metavar="DATA_BIN", help="the folder with its dictionaries")
    add = stock.add_mutually_exclusive_group().add_argument
    add("--bpe-codes", action=Once, type=Path, metavar="FILE", help="its merges, from subword-nmt or fastBPE")
    add("--sentencepiece-model", action=Once, type=Path, metavar="FILE", help="its sentencepiece model")
    stock.add_argument("--moses", choices=STYLES, help="its text was tokenised as this corpus is (default: it was not)")


def run(args: Namespace) -> None:
    is_checkpoint = Path(args.source).is_file() or args.source.endswith(".pt")
    _check(args, is_checkpoint)
    from adv_mask_mt.convert import importing
    from adv_mask_mt.reports.model_card import write_import_card
    from adv_mask_mt.text.foreign_subwords import read_merges, read_sentencepiece

    languages, card = (args.source_lang, args.target_lang), partial(write_import_card, args.source)
    if is_checkpoint:
        subwords = args.bpe_codes and read_merges(args.bpe_codes)
        subwords = subwords or (args.sentencepiece_model and read_sentencepiece(args.sentencepiece_model))
        importing.import_checkpoint(Path(args.source), args.data, languages, subwords, args.moses, args.out, card)
    else:
        importing.import_public(args.source, languages, args.out, card)
    logger.info(f"Imported {args.source}. Next: adv-mask-mt translate {shlex.quote(str(args.out))} --input FILE")


def _check(args: Namespace, is_checkpoint: bool) -> None:
    if not is_checkpoint:
        for name in filter(vars(args).get, _FOR_CHECKPOINTS):
            raise InputError(f"--{name.replace('_', '-')} is for a fairseq checkpoint, and {args.source} is not a file")
        if not (args.source_lang and args.target_lang):
            raise InputError(f"name the languages that {args.source} is to translate, with -s and -t")
    elif not Path(args.source).is_file():
        raise InputError(f"{args.source}: no such file")
    elif not args.data:
        raise InputError(f"a fairseq checkpoint needs --data, the folder with the dictionaries of {args.source}")
    elif args.moses and not (args.bpe_codes or args.sentencepiece_model):
        raise InputError("--moses needs --bpe-codes or --sentencepiece-model")
