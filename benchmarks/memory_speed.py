"""The processor time that a large memory costs: to open it, to translate with it, and to find close matches.

    python benchmarks/memory_speed.py MODEL PREFIX SOURCE_TEXT [--pairs 500000] [--lines 200]

The memory is synthetic: each pair joins the halves of two pairs from PREFIX, which is as for `prepare --train`.
"""

import argparse
import random
import tempfile
import time
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from typing import TypeVar

import adv_mask_mt
from adv_mask_mt.text.reader import read_lines
from adv_mask_mt.translate.glossary import Glossary
from adv_mask_mt.translate.matches import Matcher
from adv_mask_mt.translate.memory import Memory
from adv_mask_mt.translate.team import MEMORY_FILE, Team, read_pairs

T = TypeVar("T")


def timed(name: str, work: Callable[[], T]) -> T:
    start = time.process_time()
    result = work()
    print(f"{name:32}{time.process_time() - start:6.2f} s")
    return result


def spliced(first: str, second: str) -> str:
    return first[: len(first) // 2] + second[len(second) // 2 :]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("model", "prefix", "source_text"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--pairs", type=int, default=500_000)
    parser.add_argument("--lines", type=int, default=200)
    args = parser.parse_args()

    translator, lines = adv_mask_mt.load(args.model), list(islice(read_lines(args.source_text), args.lines))
    corpus, draw = list(read_pairs(args.prefix, translator.languages)), random.Random(0)
    halves = (draw.sample(corpus, 2) for _ in range(args.pairs))
    made = Memory((spliced(first[0], second[0]), spliced(first[1], second[1])) for first, second in halves)
    with tempfile.TemporaryDirectory() as folder:
        Team(translator.languages, made, Glossary()).pack(Path(folder))
        memory = timed("opening", lambda: Team.read(translator.languages, Path(folder, MEMORY_FILE), None).memory)
    matcher = timed("indexing, as `serve` does", lambda: Matcher(memory))
    print(f"{len(list(memory)):,} different pairs, {len(lines)} lines")

    translator.translate(lines)  # to warm up
    timed("translating without it", lambda: [translator.translate([line]) for line in lines])
    translator.memory = memory
    timed("translating with it", lambda: [translator.translate([line]) for line in lines])
    timed("finding close matches", lambda: list(map(matcher.closest, lines)))


if __name__ == "__main__":
    main()
