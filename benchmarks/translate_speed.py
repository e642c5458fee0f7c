"""Compare the exports with `fairseq-generate` on the test set: BLEU, and sentences a second. Run it on an idle machine.

    python benchmarks/translate_speed.py RUN DATA [--rounds 3]

DATA is a named corpus from `adv-mask-mt prepare`. All engines use the CPU, and the same weights and beam. No rate
counts loading the model. That of `fairseq-generate` is its own figure, which counts only the search; ours include
tokenising.
"""

import argparse
import re
import statistics
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import adv_mask_mt
from adv_mask_mt.inference.export import export
from adv_mask_mt.runs.folder import Run
from adv_mask_mt.scoring.scores import score
from adv_mask_mt.text.codec import Codec
from adv_mask_mt.text.reader import read_lines

EXPORTS = {
    "fairseq export": ("fairseq", False),
    "CTranslate2": ("ctranslate2", False),
    "CTranslate2 int8": ("ctranslate2", True),
}
GENERATE = "fairseq-generate"


def generate(data: Path, model: Path, run: Run, codec: Codec) -> tuple[list[str], float]:
    """Stock fairseq, with no --user-dir, and batches of a size that suits a CPU."""
    decoding = run.decoding()
    command = [Path(sys.executable).with_name(GENERATE), data, "--task", "translation", "--path", model / "model.pt"]
    command += ["--cpu", "--batch-size", "64", "--beam", str(decoding.beam), "--lenpen", str(decoding.length_penalty)]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    found = sorted((int(number), text) for number, text in re.findall(r"(?m)^H-(\d+)\t\S+\t(.*)", done.stdout))
    rate = float(re.findall(r"\(([\d.]+) sentences/s", done.stdout + done.stderr)[-1])
    return [codec.decode_target(text.split(), tokenized=True) for _, text in found], rate


def translate(model: Path, sources: list[str]) -> tuple[list[str], float]:
    translator = adv_mask_mt.load(model, cpu=True)
    start = time.perf_counter()
    translations = translator.translate(sources, tokenized=True)
    return translations, len(sources) / (time.perf_counter() - start)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("run", type=Path)
    parser.add_argument("data", type=Path)
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    codec = Codec.load(args.data)
    sources, references = (
        list(read_lines(args.data / "text" / f"test.tok.{lang}")) for lang in (codec.source_lang, codec.target_lang)
    )

    results: dict[str, list[tuple[list[str], float]]] = {name: [] for name in (GENERATE, *EXPORTS)}
    with TemporaryDirectory() as folder:
        for name, (engine, int8) in EXPORTS.items():
            export(args.run, Path(folder, name), engine, int8)
        for _ in range(args.rounds):
            results[GENERATE].append(generate(args.data, Path(folder, "fairseq export"), Run(args.run), codec))
            for name in EXPORTS:
                results[name].append(translate(Path(folder, name), sources))

    print(f"| Engine | BLEU | Sentences/s | Rate / {GENERATE} |\n|---|--:|--:|--:|")
    for name, runs in results.items():
        bleu = score(runs[0][0], references, tokenize="none").bleu.score
        ratios = [rate / base for (_, rate), (_, base) in zip(runs, results[GENERATE], strict=True)]
        spread = f"{statistics.median(ratios):.1f} ({min(ratios):.1f}–{max(ratios):.1f})"
        print(f"| {name} | {bleu:.2f} | {statistics.median(rate for _, rate in runs):,.0f} | {spread} |")


if __name__ == "__main__":
    main()
