"""Race `auto` against that of an earlier commit: the time to the chrF that it reaches. Run it on an idle machine.

    python benchmarks/time_to_chrf.py COMMIT -s de -t en --train PREFIX --scored PREFIX --out DIR [--minutes 20]

Each version prepares, trains and translates with its own defaults, and validates on pairs from --train. The clock runs
during `train`. HEAD trains for each of --shares of the time, until a run reaches the other's chrF on --scored.
Nothing is interpolated. The same command skips the runs that it has finished.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

from sacrebleu import corpus_chrf

CLONE = Path(__file__).resolve().parents[1]
VALID_PAIRS = 200


class Result(NamedTuple):
    seconds: float
    chrf: float


class Version:
    """A copy of the package at a commit, with its own data and runs."""

    def __init__(self, commit: str, args: argparse.Namespace) -> None:
        self.name = subprocess.check_output(["git", "rev-parse", "--short", commit], cwd=CLONE, text=True).strip()
        self.args, self.folder = args, args.out / self.name
        self.data = self.folder / "data"
        if not self.data.exists():
            self.folder.mkdir(parents=True, exist_ok=True)
            archive = subprocess.check_output(["git", "archive", commit, "adv_mask_mt"], cwd=CLONE)
            subprocess.run(["tar", "x"], input=archive, cwd=self.folder, check=True)
            pairs = "-s", args.source, "-t", args.target, "--train", args.train, "--valid-size", VALID_PAIRS
            self.call("prepare", *pairs, "--out", self.data)

    def call(self, *words: object) -> str:
        variables = os.environ | {"PYTHONPATH": str(self.folder)}
        command = [sys.executable, "-m", "adv_mask_mt", *map(str, words)]
        return subprocess.check_output(command, cwd=self.folder, env=variables, encoding="utf-8")

    def result(self, minutes: float) -> Result:
        run, record = self.folder / f"{minutes:g}min", self.folder / f"{minutes:g}min.json"
        if not record.exists():
            shutil.rmtree(run, ignore_errors=True)  # a clock cannot be resumed
            began = time.perf_counter()
            self.call("train", self.data, "--out", run, "--hours", minutes / 60)
            seconds = time.perf_counter() - began
            sources, references = (Path(f"{self.args.scored}.{side}") for side in (self.args.source, self.args.target))
            lines = self.call("translate", run, "--no-split", "--input", sources).splitlines()
            chrf = corpus_chrf(lines, [references.read_text("utf-8").splitlines()]).score
            record.write_text(json.dumps(Result(seconds, chrf)))
        result = Result(*json.loads(record.read_text()))
        print(f"{self.name}: chrF {result.chrf:.2f} after {result.seconds:,.0f} s", flush=True)
        return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("commit")
    parser.add_argument("-s", "--source", required=True)
    parser.add_argument("-t", "--target", required=True)
    for name in ("--train", "--scored", "--out"):
        parser.add_argument(name, type=lambda path: Path(path).resolve(), required=True)
    parser.add_argument("--minutes", type=float, default=20, help="that the earlier commit trains for")
    parser.add_argument("--shares", nargs="+", type=float, default=[0.125, 0.25, 0.5, 0.7, 1])
    args = parser.parse_args()
    earlier, today = (Version(commit, args) for commit in (args.commit, "HEAD"))
    goal = earlier.result(args.minutes)
    results = (today.result(share * args.minutes) for share in sorted(args.shares))
    reached = next((each for each in results if each.chrf >= goal.chrf), None)
    print(f"Reached in {reached.seconds / goal.seconds:.2f} of the time" if reached else "Not reached")


if __name__ == "__main__":
    main()
