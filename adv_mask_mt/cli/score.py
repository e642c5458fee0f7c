"""`adv-mask-mt score`"""

import argparse
import json
from dataclasses import asdict
from pathlib import Path

from adv_mask_mt.evaluation.scores import TOKENIZERS, read_test_set, score


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--hyp", required=True, metavar="FILE", help="translations, one a line; - is standard input")
    parser.add_argument("--ref", type=Path, required=True, metavar="FILE", help="references, one a line")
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
    hypotheses, references = read_test_set(None if args.hyp == "-" else Path(args.hyp), args.ref, args.encoding)
    scores = score(
        hypotheses, references, tokenize=args.tokenize, lowercase=args.lowercase, compound_split=args.compound_split
    )
    print(json.dumps(asdict(scores), indent=2) if args.json else f"{scores.bleu}\n{scores.chrf}")
