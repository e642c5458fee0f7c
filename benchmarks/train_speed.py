"""Time a training step of stock fairseq and of our recipes, in turn, on the same batches. Run it on an idle machine.

    python benchmarks/train_speed.py DATA [--sizes small auto tiny base] [--rounds 3] [--device cuda --fp16]

DATA is Multi30k from `adv-mask-mt prepare`. Each measurement is a fresh `fairseq-train`. Stock runs with no
`--user-dir`, so it has only the patches without which it does not start.
"""

import argparse
import json
import os
import platform
import resource
import shlex
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from torch.utils.flop_counter import FlopCounterMode

from adv_mask_mt.system.precision import cpu_has_bf16

COMMON = (
    "--arch transformer --share-all-embeddings --dropout 0.3 --criterion label_smoothed_cross_entropy "
    "--label-smoothing 0.1 --optimizer adam --adam-betas '(0.9, 0.98)' --lr 5e-4 --lr-scheduler inverse_sqrt "
    "--num-workers 0 --no-save --disable-validation --distributed-world-size 1"
)
OURS = "--user-dir adv_mask_mt --task adversarial_mask_translation"
MASKED = f"{OURS} --mask-strategy token --mask-rate 0.075 --decoder-mask-rate 0.15"
STOCK, TUNED_STOCK = "stock", "stock with our allocator settings"
AUTO = f"{OURS} --mask-strategy none --arch transformer_rotary --optimizer muon --sampled-softmax 0.15"
ONE_PROCESS = "`auto` in one process"
VARIANTS = {
    STOCK: "--task translation",
    TUNED_STOCK: "--task translation",
    "no masks": f"{OURS} --mask-strategy none",
    "the paper's method": OURS,
    "two views with the policy": f"{OURS} --consistency-weight 1",
    "two views": f"{MASKED} --consistency-weight 1",
    "two views in half of the updates": f"{MASKED} --consistency-weight 1 --two-view-share 0.5",
    "one masked view, with Muon": f"{MASKED} --optimizer muon",
    "the same with a sampled softmax: `fast`": f"{MASKED} --optimizer muon --sampled-softmax 0.15",
    ONE_PROCESS: AUTO,
    "`auto`": AUTO,
}


@dataclass(frozen=True)
class Size:
    flags: str
    warm_up: int
    timed: int
    variants: tuple[str, ...]
    baseline: str = TUNED_STOCK  # the second, after stock


TINY = (
    "--encoder-layers 4 --decoder-layers 4 --encoder-embed-dim 128 --encoder-ffn-embed-dim 256 "
    "--encoder-attention-heads 4 --decoder-attention-heads 4"
)
SMALL = "--encoder-layers 2 --decoder-layers 2 --encoder-normalize-before --decoder-normalize-before"
SIZES = {
    "small": Size(f"{TINY} {SMALL} --max-tokens 1536", 4, 20, (STOCK, "no masks", *list(VARIANTS)[5:9]), "no masks"),
    "auto": Size(
        f"{TINY} {SMALL} --max-tokens 1024 --update-freq 2", 10, 30, (STOCK, ONE_PROCESS, "`auto`"), ONE_PROCESS
    ),
    "tiny": Size(f"{TINY} --max-tokens 4096", 3, 10, tuple(VARIANTS)[:5]),
    "base": Size("--batch-size 128", 2, 4, (STOCK, TUNED_STOCK, "no masks", "the paper's method")),
}


def now(device: str) -> float:
    if device == "cuda":
        torch.cuda.synchronize()
    return time.perf_counter()


def peak_bytes(device: str) -> int:
    if device == "cuda":
        return torch.cuda.max_memory_allocated()
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def measure_here(job: dict) -> None:
    """Run `fairseq-train` in this process, and write the figures to the job's file."""
    from fairseq.trainer import Trainer
    from fairseq_cli.train import cli_main

    from adv_mask_mt.compat.patching import wrap
    from adv_mask_mt.system.hardware import keep_freed_memory

    steps = []

    def timed_step(stock, trainer, samples, *_):
        if job["variant"] == ONE_PROCESS:
            trainer.task.halves = None
        start, batch_tokens = now(job["device"]), sum(sample["ntokens"] for sample in samples)
        log = stock(trainer, samples)
        if log is not None:  # not an overflow
            steps.append((now(job["device"]) - start, batch_tokens))
        if len(steps) == job["warm_up"] + job["timed"]:
            seconds, tokens = map(sum, zip(*steps[job["warm_up"] :], strict=True))
            figures = {"seconds": seconds, "tokens": tokens, "memory": peak_bytes(job["device"])}
            in_place = {torch.ops.aten.addmm_: lambda _, left, right, **__: 2 * left[0] * left[1] * right[1]}
            trainer.task.graphs = trainer.task.halves = None  # either would hide operations
            with FlopCounterMode(display=False, custom_mapping=in_place) as counter:
                for _ in range(2):  # updates may take turns at one view and two
                    stock(trainer, samples)
            figures["flops"] = counter.get_total_flops() / 2 / batch_tokens * tokens
            Path(job["out"]).write_text(json.dumps(figures))
            sys.exit()
        return log

    if job["variant"] == TUNED_STOCK:
        keep_freed_memory()
    torch.cuda.reset_peak_memory_stats = lambda: None  # fairseq would reset it at each update
    wrap(Trainer, "train_step", timed_step)
    sys.argv[1:] = job["flags"]
    cli_main()


def measure(args: argparse.Namespace, size: Size, variant: str) -> dict[str, float]:
    more = 50 if args.device == "cuda" else 1  # a GPU's steps are short, and the first of each shape are slow
    with TemporaryDirectory() as folder:
        flags = [str(args.data), *shlex.split(f"{COMMON} {size.flags} {VARIANTS[variant]}"), "--save-dir", folder]
        flags += ["--cpu"] * (args.device == "cpu") + ["--fp16"] * args.fp16
        flags += ["--fp16-no-flatten-grads"] * (args.fp16 and args.device == "cpu")
        flags += ["--cpu-bf16", args.cpu_bf16] * (OURS in VARIANTS[variant])
        job = {"flags": flags, "variant": variant, "device": args.device, "out": f"{folder}/figures.json"}
        job.update(warm_up=size.warm_up * more, timed=size.timed * more)
        done = subprocess.run([sys.executable, __file__, "--job", json.dumps(job)], capture_output=True, text=True)
        if done.returncode:
            sys.exit(f"{variant} failed:\n{done.stderr}")
        return json.loads(Path(job["out"]).read_text())


def matmul_peak(device: str, dtype: torch.dtype) -> float:
    """The best rate of a large square product, in operations a second."""
    side = 8192 if device == "cuda" else 2048
    left, right, out = torch.randn(3, side, side, device=device, dtype=dtype)
    best = float("inf")
    for _ in range(10):
        start = now(device)
        torch.mm(left, right, out=out)
        best = min(best, now(device) - start)
    return 2 * side**3 / best


def spread(runs: list[dict[str, float]], baseline: list[dict[str, float]], key: str) -> str:
    """The median and the range of the ratio, taken within each round."""
    ratios = [run[key] / base[key] for run, base in zip(runs, baseline, strict=True)]
    return f"{statistics.median(ratios):.2f} ({min(ratios):.2f}–{max(ratios):.2f})"


def print_table(name: str, results: dict[str, list[dict[str, float]]], peak: float) -> None:
    baseline = SIZES[name].baseline
    second = "tuned stock" if baseline == TUNED_STOCK else baseline
    print(f"\n| {name} | Tokens/s | Time / stock | Time / {second} | Peak MB | Memory / stock | Share of peak |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for variant, runs in results.items():
        if len({run["tokens"] for run in [*runs, *results[STOCK]]}) > 1:
            print(f"warning: an overflow made {variant} see other batches than stock", file=sys.stderr)
        cells = [
            variant,
            f"{statistics.median(run['tokens'] / run['seconds'] for run in runs):,.0f}",
            spread(runs, results[STOCK], "seconds"),
            spread(runs, results[baseline], "seconds") if baseline in results else "",
            f"{statistics.median(run['memory'] for run in runs) / 1e6:,.0f}",
            spread(runs, results[STOCK], "memory"),
            f"{statistics.median(run['flops'] / run['seconds'] for run in runs) / peak:.0%}",
        ]
        print(f"| {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--fp16", action="store_true")
    parser.add_argument("--cpu-bf16", choices=["never", "auto", "always"], default="auto", help="for our variants")
    parser.add_argument("--brief", action="store_true", help="leave out the tuned stock, which only a CPU needs")
    args = parser.parse_args()
    if args.device == "cuda" and not torch.cuda.is_available():
        parser.error("torch sees no GPU")

    half = torch.float16 if args.fp16 and args.device == "cuda" else None
    if args.device == "cpu" and args.cpu_bf16 != "never" and cpu_has_bf16():
        half = torch.bfloat16
    peak = matmul_peak(args.device, half or torch.float32)
    cpu = f"{platform.machine()} ({torch.backends.cpu.get_cpu_capability()}), {torch.get_num_threads()} threads"
    hardware = torch.cuda.get_device_name() if args.device == "cuda" else cpu
    print(f"{hardware}; torch {torch.__version__}; load {os.getloadavg()[0]:.1f}; peak {peak / 1e9:,.0f} GFLOP/s")
    for name in args.sizes:
        size = SIZES[name]
        variants = [variant for variant in size.variants if not (args.brief and variant == TUNED_STOCK)]
        rounds = [{variant: measure(args, size, variant) for variant in variants} for _ in range(args.rounds)]
        print_table(name, {variant: [each[variant] for each in rounds] for variant in variants}, peak)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--job"]:
        measure_here(json.loads(sys.argv[2]))
    else:
        main()
