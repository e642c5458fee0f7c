"""Compare `translate` with `fairseq-generate` on the test set. Run it on an idle machine.

    python benchmarks/translate_speed.py RUN DATA [--rounds 3]

DATA is the run's data from `adv-mask-mt prepare`, with a test set. Every row uses the CPU, and the same weights and
beam. Each ratio is taken within a round, and the table gives the median and the range over the rounds.

- Sentences/s does not count loading the model. That of `fairseq-generate` is its own figure, which counts only the
  search; ours include tokenising and splitting into sentences.
- The whole command translates the test set, from the start of the process to its end.
- The first line is the whole command on one sentence.
"""

import argparse
import logging
import re
import shutil
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import adv_mask_mt
from adv_mask_mt.convert.cache import CACHE_FILE
from adv_mask_mt.convert.export import export
from adv_mask_mt.evaluation.scores import score
from adv_mask_mt.runs.folder import Run
from adv_mask_mt.text.codec import Codec
from adv_mask_mt.text.reader import read_lines

BIN = Path(sys.executable).parent
GENERATE, FIRST_CALL = "`fairseq-generate`", "`translate RUN`, first call"


class Measured(NamedTuple):
    translations: list[str]
    seconds: float  # of the whole command
    rate: float | None = None
    first_line: float | None = None


def timed(command: list[object], text: str = "") -> tuple[subprocess.CompletedProcess[str], float]:
    start = time.perf_counter()
    done = subprocess.run(list(map(str, command)), input=text, capture_output=True, encoding="utf-8", check=True)
    return done, time.perf_counter() - start


class Bench:
    def __init__(self, data: Path) -> None:
        self.data, self.codec = data, Codec.load(data)
        self.tokenized = self.codec.style is not None  # a named corpus is scored as the literature does
        name = "test.tok" if self.tokenized else "test"
        self.sources, self.references = (
            list(read_lines(data / "text" / f"{name}.{language}"))
            for language in (self.codec.source_lang, self.codec.target_lang)
        )

    def generate(self, model: Path, run: Run) -> Measured:
        """Stock fairseq, with no --user-dir."""
        decoding = run.decoding()
        command = [BIN / "fairseq-generate", self.data, "--task", "translation", "--path", model / "model.pt", "--cpu"]
        done, seconds = timed(
            [*command, "--batch-size", 128, "--beam", decoding.beam, "--lenpen", decoding.length_penalty]
        )
        found = sorted((int(number), text) for number, text in re.findall(r"(?m)^H-(\d+)\t\S+\t(.*)", done.stdout))
        rate = float(re.findall(r"\(([\d.]+) sentences/s", done.stdout + done.stderr)[-1])
        return Measured([self.codec.decode_target(text.split(), self.tokenized) for _, text in found], seconds, rate)

    def command(self, model: Path, lines: list[str]) -> Measured:
        flags = ["--cpu", *["--tokenized"] * self.tokenized]
        done, seconds = timed([BIN / "adv-mask-mt", "translate", model, *flags], "".join(f"{line}\n" for line in lines))
        return Measured(done.stdout.splitlines(), seconds)

    def translate(self, model: Path) -> Measured:
        translator = adv_mask_mt.load(model, cpu=True)
        start = time.perf_counter()
        translator.translate(self.sources, tokenized=self.tokenized)
        rate = len(self.sources) / (time.perf_counter() - start)
        first_line = self.command(model, self.sources[:1]).seconds
        return self.command(model, self.sources)._replace(rate=rate, first_line=first_line)

    def bleu(self, measured: Measured) -> float:
        return score(measured.translations, self.references, tokenize="none" if self.tokenized else "13a").bleu.score


def spread(values: list[float], digits: int = 1) -> str:
    if not values:
        return ""
    return f"{statistics.median(values):,.{digits}f} ({min(values):,.{digits}f}–{max(values):,.{digits}f})"


def print_table(bench: Bench, results: dict[str, list[Measured]]) -> None:
    print("| | Sentences/s | Speed-up | Whole command, s | Speed-up | First line, s | BLEU | Difference |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    base_bleu = bench.bleu(results[GENERATE][0])
    for name, rounds in results.items():
        pairs, bleu = list(zip(rounds, results[GENERATE], strict=True)), bench.bleu(rounds[0])
        cells = [
            spread([each.rate for each in rounds if each.rate], 0),
            spread([each.rate / base.rate for each, base in pairs if each.rate and base.rate]),
            spread([each.seconds for each in rounds]),
            spread([base.seconds / each.seconds for each, base in pairs]),
            spread([each.first_line for each in rounds if each.first_line], 2),
        ]
        print(f"| {name} | {' | '.join(cells)} | {bleu:.2f} | {bleu - base_bleu:+.2f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("run", type=Path)
    parser.add_argument("data", type=Path)
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    logging.disable(logging.WARNING)
    bench, results = Bench(args.data), defaultdict(list)
    with TemporaryDirectory() as folder:
        run, stock, int8, shortlist = (Path(folder, name) for name in ("run", "stock", "int8", "shortlist"))
        run.mkdir()
        for path in args.run.iterdir():  # the same run, with a cache that may be removed
            if path.name != CACHE_FILE.parent.name:
                (run / path.name).symlink_to(path.absolute())
        export(run, stock)
        export(run, int8, "ctranslate2", int8=True)
        export(run, shortlist, "ctranslate2", int8=True, shortlist=args.data)
        models = {"`translate RUN`": run, "Export, `--int8`": int8, "Export, `--int8 --shortlist`": shortlist}
        for _ in range(args.rounds):
            results[GENERATE].append(bench.generate(stock, Run(run)))
            shutil.rmtree(run / CACHE_FILE.parent, ignore_errors=True)
            results[FIRST_CALL].append(bench.command(run, bench.sources))
            for name, model in models.items():
                results[name].append(bench.translate(model))
    print_table(bench, results)


if __name__ == "__main__":
    main()
