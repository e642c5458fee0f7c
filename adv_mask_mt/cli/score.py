"""`adv-mask-mt score`"""

import argparse
import json
from collections import deque
from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from typing import Any

from adv_mask_mt.errors import InputError
from adv_mask_mt.evaluation.counts import Scorer
from adv_mask_mt.evaluation.scores import TOKENIZERS, Scores, read_test_set, score_systems, tokenizer_for
from adv_mask_mt.system.messages import quietly
from adv_mask_mt.system.workers import Workers


def add_arguments(parser: argparse.ArgumentParser) -> None:
    def add_files(flag: str, help: str) -> None:
        parser.add_argument(flag, action="extend", nargs="+", required=True, metavar="FILE", help=help)

    add_files("--hyp", "translations, one a line; - is standard input; further systems are tested against the first")
    add_files("--ref", "references, one a line; several files give each line several")
    parser.add_argument(
        "--source",
        type=Path,
        metavar="FILE",
        help="what was translated; adds names and numbers kept, and its own score",
    )
    parser.add_argument("--json", action="store_true", help="print JSON")
    parser.add_argument("--language", metavar="CODE", help="of the translations, such as zh; it chooses the tokeniser")
    parser.add_argument("--tokenize", choices=TOKENIZERS, help="BLEU's tokeniser (default: by --language, or else 13a)")
    parser.add_argument("--chrf-word-order", type=int, default=0, metavar="N", help="2 gives chrF++ (default: 0)")
    parser.add_argument("--lowercase", action="store_true", help="ignore case")
    parser.add_argument("--compound-split", action="store_true", help="split at hyphens for BLEU, as WMT14 papers do")
    parser.add_argument("--encoding", metavar="NAME", help="of all the text files (default: UTF-8)")


def run(args: argparse.Namespace) -> None:
    if args.hyp.count("-") > 1:
        raise InputError("standard input (-) can be only one of the --hyp files")
    hyps, refs = [None if name == "-" else Path(name) for name in args.hyp], list(map(Path, args.ref))
    tokenize = args.tokenize or tokenizer_for(args.language)
    scorer = Scorer(tokenize, args.lowercase, args.compound_split, args.chrf_word_order)
    files = (*hyps, *refs, args.source or refs[0])
    if all(path and path.is_file() for path in files):  # reading is far quicker, so refuse bad files first
        with quietly():
            deque(read_test_set(hyps, refs, args.source, args.encoding), maxlen=0)
    with closing(Workers()) as workers:
        rows = read_test_set(hyps, refs, args.source, args.encoding)
        systems = score_systems(scorer, rows, args.hyp, args.ref, workers.starmap)

    if args.json:
        objects = list(map(_as_json, systems))
        print(json.dumps({"systems": objects} if len(systems) > 1 else objects[0], indent=2))
        return
    if len(systems) == 1:
        print(systems[0])
    else:
        for name, scores in zip([f"{args.hyp[0]} (baseline)", *args.hyp[1:]], systems, strict=True):
            print(f"{name}\n{scores}\n")
        print("p is that of sacrebleu's paired bootstrap against the baseline, with 1,000 resamples.")
    if copied := systems[0].copied:
        figures = ", ".join(f"{each.name} {each.score:.2f}" for each in (copied.bleu, copied.chrf))
        print(f"The source, copied unchanged, scores {figures}.")


def _as_json(scores: Scores) -> dict[str, Any]:
    found = {"bleu": asdict(scores.bleu), "chrf": asdict(scores.chrf)}
    for key, kept in (("names", scores.names), ("numbers", scores.numbers)):
        if kept:
            found[key] = {**asdict(kept), "share": kept.share}
    return {**found, "copied": _as_json(scores.copied)} if scores.copied else found
