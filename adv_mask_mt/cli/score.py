"""`adv-mask-mt score`"""

import argparse
import json
from dataclasses import asdict
from itertools import islice
from pathlib import Path

from adv_mask_mt.cli.flags import Once
from adv_mask_mt.scoring.scores import TOKENIZERS, read_test_set, score_pairs
from adv_mask_mt.text import reader


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--hyp", action=Once, required=True, metavar="FILE", help="translations, one a line; - is standard input"
    )
    parser.add_argument("--ref", action=Once, type=Path, required=True, metavar="FILE", help="references, one a line")
    parser.add_argument("--json", action="store_true", help="print JSON")
    parser.add_argument(
        "--tokenize",
        choices=TOKENIZERS,
        default="13a",
        help="sacrebleu's tokeniser for BLEU (default: %(default)s); none for tokenised text",
    )
    parser.add_argument("--lowercase", action="store_true", help="ignore case")
    parser.add_argument("--compound-split", action="store_true", help="split at hyphens for BLEU, as WMT14 papers do")
    parser.add_argument("--encoding", metavar="NAME", help="encoding of the files that are not UTF-8")


def run(args: argparse.Namespace) -> None:
    hyp = None if args.hyp == "-" else Path(args.hyp)
    lines = None
    if hyp and hyp.is_file() and args.ref.is_file():  # reading is far quicker than scoring, so refuse bad files first
        lines = sum(1 for _ in read_test_set(hyp, args.ref, args.encoding))
        reader.logger.disabled = True  # it has given its notices
    try:
        pairs = islice(read_test_set(hyp, args.ref, args.encoding), lines)
        scores = score_pairs(pairs, args.tokenize, args.lowercase, args.compound_split)
    finally:
        reader.logger.disabled = False
    print(json.dumps(asdict(scores), indent=2) if args.json else f"{scores.bleu}\n{scores.chrf}")
