"""Race this package against other toolkits: validation BLEU against wall time. See docs/results.md.

    install   make a venv for each peer
    prepare   cut and segment the text, from the raw files in --multi30k
    search    choose each peer's learning rate
    train     the timed runs, which need an idle machine
    score     translate the validation set with the kept checkpoints
    report    print a table for each seed, and draw the first seed's plot

A step that is run again skips what it has finished.

The search tries three rates for 200 updates each, and a fourth if the best is at an edge. Ours has no search: it is
`train --hours`, with any --flags. The clock starts with the process, and no peer validates while it runs. A peer's
checkpoint counts from when its file was written, and our run from when its process ends. Each toolkit translates with
its own decoder. Nothing is interpolated.
"""

import argparse
import gzip
import json
import math
import os
import pickle
import re
import shlex
import shutil
import signal
import subprocess
import sys
import threading
import time
import venv
import zlib
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path

from filelock import FileLock
from sacrebleu import corpus_bleu
from sentencepiece import SentencePieceProcessor
from time_to_bleu_report import OURS, curves_of, draw, failed_peers, races_of, table
from toolkits import Job, eole, fairseq, marian, ours

HERE = Path(__file__).resolve().parent
TOOLKITS = {OURS: ours, "fairseq": fairseq, "eole": eole, "marian": marian}
PAIRS = 10_000
SEARCH_UPDATES, SEARCH_WARM_UP = 200, 100
MOMENTS = (0.1, 0.2, 0.35, 0.5, 0.62, 0.74, 0.84, 0.92, 1)  # when a peer is scored, as shares of the time limit
CORES = len(os.sched_getaffinity(0))


def stored(args: argparse.Namespace) -> dict:
    return json.loads(args.results.read_text()) if args.results.exists() else {}


def store(args: argparse.Namespace, section: str, key: str, value: object) -> None:
    with FileLock(args.work / "results.lock"):
        results = stored(args)
        results.setdefault(section, {})[key] = value
        args.results.write_text(json.dumps(results, indent=1) + "\n")


def python_of(args: argparse.Namespace, name: str) -> str:
    return str(args.work / "venvs" / name / "bin" / "python") if TOOLKITS[name].INSTALL else sys.executable


def environment(job: Job) -> dict[str, str]:
    variables = {**os.environ, "OMP_NUM_THREADS": str(job.threads), "MKL_NUM_THREADS": str(job.threads)}
    variables.pop("PYTHONDONTWRITEBYTECODE", None)  # or a toolkit could spend every start compiling itself
    return variables | ({"CUDA_VISIBLE_DEVICES": ""} if job.device == "cpu" else {})


def job_in(args: argparse.Namespace, folder: str, **settings: object) -> Job:
    paths = args.work / "data", args.work / "pieces", args.work / folder / "model"
    return Job(*paths, device=args.device, flags=shlex.split(args.flags), **settings)


def entry_of(args: argparse.Namespace, name: str) -> tuple[str, str]:
    """An entry's name in the results, and its folder. Ours differ with the flags."""
    if name != OURS:
        return name, name
    entry = f"{OURS} {args.flags}".strip()
    return entry, f"{OURS}-{zlib.crc32(entry.encode()):08x}"


def run(args: argparse.Namespace, name: str, job: Job, limit: float | None = None) -> dict:
    """Train until the job ends or `limit` seconds have passed, and return what that cost."""
    folder, record = job.folder.parent, job.folder.with_name("usage.json")
    if record.exists():
        return json.loads(record.read_text())
    shutil.rmtree(folder, ignore_errors=True)  # an interrupted run starts again, since its clock cannot be resumed
    job.folder.mkdir(parents=True)
    command = [python_of(args, name), *TOOLKITS[name].command(job)]
    print(f"{time.strftime('%X')} training in {folder}", flush=True)
    with (folder / "train.log").open("w") as log:
        started = time.time()
        process = subprocess.Popen(command, stdout=log, stderr=log, env=environment(job))
        # The extra second lets a checkpoint that is stamped just within the limit be completed.
        timer = threading.Timer(limit + 1 if limit else threading.TIMEOUT_MAX, os.kill, [process.pid, signal.SIGKILL])
        timer.daemon = True
        timer.start()
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.time() - started
        timer.cancel()
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode and seconds < (limit or math.inf):
        raise ChildProcessError(f"{name} failed. See {log.name}")
    stamps = sorted((path.stat().st_mtime - started, path) for path in TOOLKITS[name].checkpoints(job.folder))
    figures = {
        "seconds": round(seconds, 1),
        "cpu_seconds": round(usage.ru_utime + usage.ru_stime, 1),
        "peak_mb": round(usage.ru_maxrss * 1024 / 1e6),
        "saved": {str(path.relative_to(job.folder)): round(stamp, 1) for stamp, path in stamps},
    }
    record.write_text(json.dumps(figures))
    return figures


def counts_at(stamps: list[float], limit: float) -> list[int]:
    """How many checkpoints had been saved by each of the moments, without repeats."""
    return sorted({sum(stamp <= share * limit for stamp in stamps) for share in MOMENTS} - {0})


def best_rate(losses: dict[str, float | None]) -> float:
    return float(min(losses, key=lambda rate: losses[rate] or math.inf))


def install(args: argparse.Namespace, name: str) -> None:
    if TOOLKITS[name].INSTALL:
        venv.create(args.work / "venvs" / name, symlinks=True, with_pip=True)
    for requirements in TOOLKITS[name].INSTALL:
        subprocess.run([python_of(args, name), "-m", "pip", "install", "-q", *requirements.split()], check=True)


def prepare(args: argparse.Namespace) -> None:
    text, data, pieces = args.work / "text", args.work / "data", args.work / "pieces"
    text.mkdir(exist_ok=True)
    pieces.mkdir(exist_ok=True)
    files = {
        f"{s}.{lang}": f"{raw}.{lang}.gz" for s, raw in [("train",) * 2, ("valid", "val")] for lang in ("de", "en")
    }
    for file, raw in files.items():
        with gzip.open(args.multi30k / raw) as lines:
            (text / file).write_bytes(b"".join(lines.readlines()[:PAIRS]))
    if not data.exists():
        flags = ["--train", text / "train", "--valid", text / "valid", "--vocab-size", "4000", "--out", data]
        subprocess.run([sys.executable, "-m", "adv_mask_mt", "prepare", "-s", "de", "-t", "en", *flags], check=True)
    model = SentencePieceProcessor(model_file=str(data / "sentencepiece.model"))
    for file in files:
        lines = model.encode((text / file).read_text("utf-8").splitlines(), out_type=str)
        (pieces / file).write_text("".join(" ".join(line) + "\n" for line in lines), "utf-8")
    words = (data / "dict.de.txt").read_text("utf-8").split()[::2]
    (pieces / "vocab.txt").write_text("\n".join(words) + "\n", "utf-8")


def search(args: argparse.Namespace, name: str) -> None:
    if name == OURS:
        return
    losses = stored(args).get("search", {}).get(name, {})

    def measure(rate: float) -> None:
        if f"{rate:g}" not in losses:
            short = {"updates": SEARCH_UPDATES, "warm_up": SEARCH_WARM_UP, "save_every": SEARCH_UPDATES}
            job = job_in(args, f"search/{name}/{rate:g}", rate=rate, threads=1, validate=True, **short)
            run(args, name, job)
            log = "".join(path.read_text("utf-8") for path in job.folder.parent.rglob("train.log"))
            found = re.findall(TOOLKITS[name].LOSS, log)
            losses[f"{rate:g}"] = float(found[-1]) if found else None  # the loss of a diverged run is not a number
            store(args, "search", name, losses)

    rates = args.rates or TOOLKITS[name].RATES
    for rate in rates:
        measure(rate)
    if best_rate(losses) == min(rates):
        measure(min(rates) / 2)
    elif best_rate(losses) == max(rates):
        measure(max(rates) * 2)
    print(f"{name}: {best_rate(losses):g} is the best of {losses}")


def train(args: argparse.Namespace, name: str) -> None:
    entry, folder = entry_of(args, name)
    losses = stored(args).get("search", {}).get(entry)
    if not losses and name != OURS:
        raise ChildProcessError(f"{name} has no learning rate yet. Run the search step.")
    rate, limit = (None, None) if name == OURS else (best_rate(losses), args.seconds)
    for seed, seconds in product(args.seeds, args.lengths if name == OURS else [args.seconds]):
        key, place = f"{name} {seconds} s, seed {seed}", f"{args.device}/{folder}-{rate}-{seconds}s-{seed}"
        job = job_in(args, place, rate=rate, seconds=seconds, seed=seed, threads=CORES, save_every=args.save_every)
        figures = run(args, name, job, limit)
        saved = figures.pop("saved")
        facts = {"toolkit": name, "entry": entry, "seed": seed, "limit": limit, "folder": place, **figures}
        if not facts.items() <= stored(args).get(args.device, {}).get(key, {}).items():  # or its scores are kept
            store(args, args.device, key, facts)
        print(f"{key}: {figures}, {len(saved)} checkpoints", flush=True)
    store(args, "hardware", args.device, hardware(args.device))


def hardware(device: str) -> str:
    if device == "cuda":
        return subprocess.getoutput("nvidia-smi --query-gpu=name --format=csv,noheader").splitlines()[0]
    names = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()) or [os.uname().machine]
    return f"{CORES} cores of {names[0]}"


def score(args: argparse.Namespace, name: str) -> None:
    references = (args.work / "data" / "text" / "valid.en").read_text("utf-8").splitlines()
    for key, facts in stored(args).get(args.device, {}).items():
        if facts["toolkit"] != name or "points" in facts:
            continue
        job = job_in(args, facts["folder"], threads=1)
        saved = json.loads(job.folder.with_name("usage.json").read_text())["saved"]
        paths, stamps = [job.folder / path for path in saved], list(saved.values())
        if name == OURS:
            stamps = [facts["seconds"]] * len(paths)  # we are charged for the whole process
        counts = counts_at(stamps, facts["limit"] or facts["seconds"])
        if not counts:
            raise ChildProcessError(f"{key} saved no checkpoint in time.")
        series = {job.folder.with_name(f"valid.{count}.en"): paths[:count] for count in counts}
        variables = environment(job)
        variables["PYTHONPATH"] = os.pathsep.join([str(HERE), *filter(None, [os.environ.get("PYTHONPATH")])])
        with job.folder.with_name("score.log").open("w") as log:
            command, task = [python_of(args, name), "-m", "toolkits"], pickle.dumps((name, job, series))
            if subprocess.run(command, input=task, stdout=log, stderr=log, env=variables).returncode:
                raise ChildProcessError(f"{key} could not translate. See {log.name}")
        points = []
        for count, output in zip(counts, series, strict=True):
            bleu = corpus_bleu(output.read_text("utf-8").splitlines(), [references]).score
            points.append({"seconds": stamps[count - 1], "checkpoint": list(saved)[count - 1], "bleu": round(bleu, 2)})
        facts |= json.loads(job.folder.with_name("facts.json").read_text())
        store(args, args.device, key, {**facts, "points": points})
        print(f"{key}: {[(point['seconds'], point['bleu']) for point in points]}", flush=True)


def report(args: argparse.Namespace) -> None:
    results = stored(args)
    runs = results.get(args.device, {})
    if len(entries := {run["entry"] for run in runs.values() if run["toolkit"] == OURS}) > 1:
        print(f"warning: our points mix these settings: {sorted(entries)}", file=sys.stderr)
    if failed := failed_peers(curves_of(runs)):
        print(f"warning: left out, because they failed to learn: {', '.join(sorted(failed))}", file=sys.stderr)
        runs = {key: run for key, run in runs.items() if run["toolkit"] not in failed}
    if not (races := races_of(runs)):
        sys.exit("No peer has been scored yet. Run the train and score steps.")
    print("\n\n".join(f"Seed {seed}. {table(race)}" for seed, race in races.items()))
    image = HERE.parent / "docs" / "images" / f"time_to_bleu{'_cuda' * (args.device == 'cuda')}.png"
    draw(curves_of(races[min(races)]), results["hardware"][args.device], args.image or image)


def main() -> None:
    per_toolkit = {step.__name__: step for step in (install, search, train, score)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("step", choices=["install", "prepare", "search", "train", "score", "report"])
    parser.add_argument("--work", type=Path, default=HERE.parent / "runs" / "time_to_bleu", help="venvs, data and runs")
    parser.add_argument("--results", type=Path, help="where to keep the figures, if not in results.json under --work")
    parser.add_argument("--image", type=Path, help="where to draw the plot, if not in docs/images")
    parser.add_argument("--multi30k", type=Path, help="the folder that holds train.de.gz, val.de.gz and so on")
    parser.add_argument("--only", nargs="+", choices=TOOLKITS, help="the toolkits, in the order to run them")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--seconds", type=int, default=1200, help="each peer's time limit")
    parser.add_argument("--save-every", type=int, default=100, help="updates between a peer's checkpoints")
    parser.add_argument("--rates", nargs="+", type=float, help="to search, in place of each toolkit's three")
    parser.add_argument("--seeds", nargs="+", type=int, default=[1, 2, 3])
    parser.add_argument("--lengths", nargs="+", type=int, default=[90, 120, 180], help="our runs, in seconds")
    parser.add_argument("--flags", default="", help="for our runs, as in --flags='--recipe fast'")
    args = parser.parse_args()
    possible = list(TOOLKITS) if args.device == "cpu" else [OURS, "fairseq"]
    if not set(args.only or []) <= set(possible):
        parser.error("on a GPU, the only peer is fairseq")
    if args.step == "prepare" and not (args.multi30k and (args.multi30k / "train.de.gz").exists()):
        parser.error("prepare needs --multi30k, a folder that holds train.de.gz")
    args.work = args.work.resolve()
    args.work.mkdir(parents=True, exist_ok=True)
    args.results = args.results or args.work / "results.json"
    if args.step not in per_toolkit:
        return prepare(args) if args.step == "prepare" else report(args)

    def succeeds(name: str) -> bool:
        """One toolkit's failure does not stop the others."""
        try:
            per_toolkit[args.step](args, name)
        except (OSError, subprocess.CalledProcessError) as error:
            print(f"error: {error}", file=sys.stderr, flush=True)
            return False
        return True

    with ThreadPoolExecutor(CORES) as pool:
        outcomes = list((pool.map if args.step == "score" else map)(succeeds, args.only or possible))
    sys.exit(not all(outcomes))


if __name__ == "__main__":
    main()
