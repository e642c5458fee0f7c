"""Time `adv-mask-mt prepare`: against the size of the corpus, the standard pipeline and --no-check-pairs. Linux only.

    python benchmarks/prepare_speed.py scale [--pairs 450000 4500000] [--wmt14]
    python benchmarks/prepare_speed.py compare IWSLT14_FOLDER
    python benchmarks/prepare_speed.py checks PREFIX SOURCE TARGET

Run it on an idle machine. TMPDIR needs 6 GB for 4.5 million pairs.
"""

import argparse
import os
import re
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile

import numpy as np
from sacremoses import MosesDetokenizer

from adv_mask_mt.text.reader import read_lines

BIN = Path(sys.executable).parent
CORES = len(os.sched_getaffinity(0))
LANGS = ("de", "en")
TEST_SETS = ("TED.dev2010", "TEDX.dev2012", "TED.tst2010", "TED.tst2011", "TED.tst2012")


def measure(program: str, *arguments: object) -> tuple[float, int]:
    """Run an installed program. Return its seconds, and the peak of its processes' summed resident bytes."""
    start, peak = time.perf_counter(), 0
    with TemporaryFile() as log:
        process = subprocess.Popen([BIN / program, *map(str, arguments)], stdout=log, stderr=log)
        while process.returncode is None:
            peak = max(peak, resident_bytes(process.pid))
            with suppress(subprocess.TimeoutExpired):
                process.wait(0.1)
        if process.returncode:
            log.seek(0)
            sys.exit(log.read().decode())
    return time.perf_counter() - start, peak


def resident_bytes(pid: int) -> int:
    try:
        own = int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    except (FileNotFoundError, ProcessLookupError):  # it has just ended
        return 0
    return own + sum(resident_bytes(int(child)) for child in children)


def write_synthetic(prefix: Path, pairs: int, seed: int) -> None:
    """Random sentences of 26 words on average. Word frequencies follow Zipf's law, so new words never stop coming."""
    lengths = np.random.default_rng(seed).gamma(3, 8.5, pairs).astype(int).clip(1, 200)
    for side, lang in enumerate(LANGS):
        random, lexicon = np.random.default_rng([seed, side]), Lexicon(side)
        with Path(f"{prefix}.{lang}").open("w", encoding="utf-8") as file:
            for block in np.array_split(lengths, pairs // 20_000 + 1):
                # P(rank > r) = (1 + r / 30) ** -0.45: about two million distinct words a side in 4.5 million lines.
                ranks = (30 * random.pareto(0.45, block.sum())).clip(max=1e15).astype(np.int64)
                distinct, positions = np.unique(ranks, return_inverse=True)
                words = np.array([lexicon.word(rank) for rank in distinct.tolist()], object)[positions].tolist()
                ends = block.cumsum().tolist()
                file.writelines(
                    " ".join(words[start:end]).capitalize() + ".\n"
                    for start, end in zip([0, *ends], ends, strict=False)
                )


class Lexicon:
    """Spells a word's rank in syllables, so that rare words are long."""

    def __init__(self, seed: int) -> None:
        syllables = [c + v + e for c in "bdfghklmnprstwz" for v in "aeiouä" for e in ("", "n", "r")]
        self._syllables = np.random.default_rng(seed).permutation(syllables)[:120].tolist()

    def word(self, rank: int) -> str:
        word = self._syllables[rank % 120]
        while rank := rank // 120:
            word += self._syllables[rank % 120]
        return word


def scale(sizes: Sequence[int], as_wmt14: bool) -> None:
    for pairs in sizes:
        with TemporaryDirectory() as name:
            folder = Path(name)
            write_synthetic(folder / "europarl-v7.de-en", pairs, seed=0)
            write_synthetic(folder / "newstest2013", 3000, seed=1)
            if as_wmt14:
                for lang, role in (("de", "ref"), ("en", "src")):
                    (folder / f"commoncrawl.de-en.{lang}").touch()
                    (folder / f"news-commentary-v9.de-en.{lang}").touch()
                    segments = "".join(f"<seg>{line}</seg>\n" for line in read_lines(folder / f"newstest2013.{lang}"))
                    (folder / f"newstest2014-deen-{role}.{lang}.sgm").write_text(segments, encoding="utf-8")
                arguments = ["wmt14", "--from", folder]
            else:
                arguments = ["--train", folder / "europarl-v7.de-en", "--valid", folder / "newstest2013"]
            megabytes = sum(path.stat().st_size for path in folder.glob("europarl*")) / 1e6
            arguments += ["-s", "en", "-t", "de", "--vocab-size", 32_000, "--out", folder / "data"]
            seconds, peak = measure("adv-mask-mt", "prepare", *arguments)
        print(
            f"{pairs:>9,} pairs, {megabytes:5.0f} MB: {seconds:6.1f} s, {seconds / pairs * 1e6:5.0f} s a million, "
            f"peak {peak / 1e9:.2f} GB",
            flush=True,
        )


def standard_pipeline(raw: Path, work: Path) -> float:
    """Seconds for the steps of fairseq's IWSLT14 script, with sacremoses for Perl, each on every core if it can."""
    start = time.perf_counter()
    work.mkdir()

    def tokenize(lines: Sequence[str], lang: str) -> list[str]:
        command = [BIN / "sacremoses", "-q", "-l", lang, "-j", str(CORES), "tokenize"]
        result = subprocess.run(command, input="\n".join(lines), capture_output=True, check=True, encoding="utf-8")
        return result.stdout.lower().splitlines()

    def is_clean(pair: Sequence[str]) -> bool:
        shorter, longer = sorted(len(side.split()) for side in pair)
        return shorter > 0 and longer <= min(175, 1.5 * shorter)

    sides = []
    for lang in LANGS:
        train = list(read_lines(raw / f"train.tags.de-en.{lang}"))
        xml = "".join((raw / f"IWSLT14.{name}.de-en.{lang}.xml").read_text(encoding="utf-8") for name in TEST_SETS)
        sides.append(tokenize(train + re.findall(r"<seg[^>]*>(.*)</seg>", xml), lang))
    pairs = list(zip(*sides, strict=True))
    clean = list(enumerate(filter(is_clean, pairs[: len(train)]), 1))
    splits = {
        "train": [pair for number, pair in clean if number % 23],
        "valid": [pair for number, pair in clean if not number % 23],
        "test": pairs[len(train) :],
    }
    joint, codes, cores = work / "joint", work / "codes", ("--num-workers", CORES)
    joint.write_text("".join(f"{side}\n" for pair in splits["train"] for side in pair), encoding="utf-8")
    measure("subword-nmt", "learn-bpe", "-s", 10_000, "-i", joint, "-o", codes, *cores)
    for split, rows in splits.items():
        for side, lang in enumerate(LANGS):
            (work / "words").write_text("".join(f"{row[side]}\n" for row in rows), encoding="utf-8")
            measure(
                "subword-nmt", "apply-bpe", "-c", codes, "-i", work / "words", "-o", work / f"{split}.{lang}", *cores
            )
    prefixes = [part for split in splits for part in (f"--{split}pref", work / split)]
    options = ["--joined-dictionary", "--workers", CORES, "--destdir", work / "data"]
    measure("fairseq-preprocess", "-s", "de", "-t", "en", *prefixes, *options)
    return time.perf_counter() - start


def compare(iwslt14: Path, repeats: int) -> None:
    with TemporaryDirectory() as name:
        raw = Path(name) / "raw"
        raw.mkdir()
        for path in (iwslt14 / "orig").iterdir():
            shutil.copyfile(path, raw / path.name)
        for lang in LANGS:  # back to ordinary text, so that both pipelines have tokenising to do
            detokenize, lines = (
                MosesDetokenizer(lang).detokenize,
                read_lines(iwslt14 / "train_subset" / f"train.{lang}"),
            )
            text = "".join(f"{detokenize(line.split())}\n" for line in lines)
            (raw / f"train.tags.de-en.{lang}").write_text(text, encoding="utf-8")
        ratios = []
        for i in range(repeats):
            standard = standard_pipeline(raw, Path(name) / f"standard{i}")
            ours, _ = measure("adv-mask-mt", "prepare", "iwslt14", "--from", raw, "--out", Path(name) / f"ours{i}")
            ratios.append(standard / ours)
            print(f"standard pipeline {standard:.1f} s, prepare {ours:.1f} s: {ratios[-1]:.2f} times", flush=True)
        print(f"median: {statistics.median(ratios):.2f} times the standard pipeline's speed")


def checks(prefix: str, source: str, target: str, repeats: int) -> None:
    """CPU seconds with and without the pair checks, in turns."""

    def cpu_seconds(*flags: str) -> float:
        before = os.times()
        with TemporaryDirectory() as name:
            text = "-s", source, "-t", target, "--train", prefix, "--valid-size", 10
            measure("adv-mask-mt", "prepare", *text, *flags, "--out", Path(name) / "data")
        after = os.times()
        return after.children_user + after.children_system - before.children_user - before.children_system

    runs = [(cpu_seconds("--no-check-pairs"), cpu_seconds()) for _ in range(repeats)]
    plain, checked = map(statistics.median, zip(*runs, strict=True))
    print(f"median CPU time: {plain:.2f} s without the checks, {checked:.2f} s with them: {checked / plain - 1:+.0%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(dest="command", required=True)
    scaling = commands.add_parser("scale", help="time and memory on synthetic text of several sizes")
    scaling.add_argument("--pairs", type=int, nargs="+", default=[450_000, 4_500_000])
    scaling.add_argument("--wmt14", action="store_true", help="with Moses and subword-nmt, not sentencepiece")
    comparing = commands.add_parser("compare", help="beside sacremoses, subword-nmt and fairseq-preprocess")
    comparing.add_argument("iwslt14", type=Path, help="holds orig/*.xml and the tokenised train_subset/train.{de,en}")
    comparing.add_argument("--repeats", type=int, default=3)
    checking = commands.add_parser("checks", help="what the checks for swapped, shifted and copied pairs add")
    for name in ("prefix", "source", "target"):
        checking.add_argument(name)
    checking.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    print(f"{CORES} cores, load average {os.getloadavg()[0]:.2f}", flush=True)
    if args.command == "scale":
        scale(args.pairs, args.wmt14)
    elif args.command == "checks":
        checks(args.prefix, args.source, args.target, args.repeats)
    else:
        compare(args.iwslt14, args.repeats)


if __name__ == "__main__":
    main()
