"""Check the package on a machine with a GPU and no network, in three steps of under ten minutes each.

    python scripts/gpu_check.py pack WHEELS IWSLT15 --out visit    # here: a folder for each step, and its size
    python scripts/gpu_check.py run visit/STEP --out STEP.json     # there, in the checkout

tests   the GPU tests, and a training step's time against stock fairseq
auto    `train --hours 0.1` on IWSLT15 English-Vietnamese, scored
paper   the paper's model in fp16 with no masks, random masks and learned masks, side by side

WHEELS comes from scripts/offline_wheels.sh. IWSLT15 holds the tokenised {train,tst2012,tst2013}.{en,vi}.xz. The wheels
go into a scratch environment that borrows torch from this Python, so nothing installed is changed.
"""

import argparse
import json
import lzma
import os
import platform
import re
import shlex
import shutil
import signal
import site
import subprocess
import sys
import tempfile
import time
import venv
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
STEPS = ("tests", "auto", "paper")
TEXTS = [f"{split}.{language}.xz" for split in ("train", "tst2012", "tst2013") for language in ("en", "vi")]
MASKS = ("none", "token", "reinforce")
MOST_MIB = 64  # of the checkout and a step's folder together
STEP_SECONDS, TESTS_SECONDS = 570, 330
TIMED_PAIRS = 10_000  # timing an update needs no more text
REHEARSED_PAIRS, REHEARSED_HELD_OUT = 600, 8


def copy_head(source: Path, target: Path, lines: int) -> None:
    with lzma.open(source) as whole, lzma.open(target, "w") as part:
        part.writelines(islice(whole, lines))


def mebibytes(paths: list[Path]) -> float:
    return sum(path.stat().st_size for path in paths if path.is_file()) / 2**20


def pack(args: argparse.Namespace) -> int:
    """Write a folder for each step. Return 1 if one is too large."""
    listed = subprocess.check_output(["git", "ls-files", "-coz", "--exclude-standard"], cwd=ROOT, text=True)
    checkout, totals = mebibytes([ROOT / name for name in listed.split("\0")]), []
    for step in STEPS:
        wheels, data = args.out / step / "wheels", args.out / step / "data"
        # The largest wheels. Only gettext files need Babel, and a run on a GPU translates by fairseq.
        unused = ["babel*"] if step == "tests" else ["babel*", "ctranslate2*"]
        shutil.copytree(args.wheels, wheels, ignore=shutil.ignore_patterns(*unused))
        data.mkdir()
        for name in TEXTS:
            if step == "tests":
                copy_head(args.iwslt15 / name, data / name, TIMED_PAIRS)
            else:
                shutil.copyfile(args.iwslt15 / name, data / name)
        sizes = checkout, mebibytes([*wheels.iterdir()]), mebibytes([*data.iterdir()])
        totals.append(sum(sizes))
        print("{}: {:.1f} MiB (checkout {:.1f}, wheels {:.1f}, data {:.1f})".format(step, totals[-1], *sizes))
    if max(totals) > MOST_MIB:
        print(f"error: a step carries more than {MOST_MIB} MiB", file=sys.stderr)
    return int(max(totals) > MOST_MIB)


def for_each_mask(command: str) -> str:
    """A shell command that runs `command` side by side with each $mask, labels its lines, and fails if any does."""
    started = f'for mask in {" ".join(MASKS)}; do {command} 2>&1 | sed -u "s/^/$mask: /" & started+=($!); done'
    return f'set -o pipefail; {started}; for job in "${{started[@]}}"; do wait $job || exit; done'


def shell_commands(step: str, cpu: bool) -> dict[str, str]:
    """The command of each part. They run in the checkout, and $WORK is a scratch folder."""
    python = shlex.quote(sys.executable)
    gpu = "" if cpu else ", torch.cuda.get_device_name()"  # with no usable GPU, this fails
    translate = "adv-mask-mt translate --no-split --input $WORK/text/tst2013.en.xz"
    score = "adv-mask-mt score --json --tokenize none --ref $WORK/text/tst2013.vi.xz --hyp"
    parts = {
        "install": f"{python} -m pip --python $VIRTUAL_ENV install -q --no-index --no-deps -I $WORK/wheels/*.whl",
        "versions": f"python -c 'import fairseq, torch; print(\"torch\", torch.__version__{gpu})'",
        "prepare": "adv-mask-mt prepare -s en -t vi --train $WORK/text/train --valid $WORK/text/tst2012 "
        "--test $WORK/text/tst2013 --out $WORK/data" + (" --vocab-size 10000" * (not cpu)),
    }
    if step == "tests":
        pytest = "python -m pytest -q -rfs --tb=short -p no:cacheprovider"
        twins = f"{pytest} -m cuda && {pytest} tests/test_default_run.py"  # the first only collects, and skips
        parts["tests"] = twins if cpu else f"{pytest} -m cuda --numprocesses 8"
        timing = "--sizes tiny" if cpu else "--sizes tiny base --device cuda --fp16"
        parts["speed"] = f"python benchmarks/train_speed.py $WORK/data --brief --rounds 1 {timing}"
    elif step == "auto":
        parts["train"] = f"adv-mask-mt train $WORK/data --out $WORK/auto --hours {0.002 if cpu else 0.1}"
        parts["score"] = f"{translate} $WORK/auto --output $WORK/auto.vi && {score} $WORK/auto.vi"
    else:
        small = "--max-update 2 --batch-size 4 --encoder-layers 1 --decoder-layers 1"
        # The same number of updates for all three, unless the clock stops one first.
        length = small if cpu else "--max-update 5000 --warmup-updates 1000 --stop-time-hours 0.09"
        train = f"adv-mask-mt train $WORK/data --recipe iwslt14 --pretrain-updates 0 --no-epoch-checkpoints {length}"
        parts["train"] = for_each_mask(f"{train} --mask-strategy $mask --out $WORK/$mask")
        last = "$WORK/$mask/checkpoints/checkpoint_last.pt"
        parts["translate"] = for_each_mask(f"{translate} {last} --output $WORK/$mask.vi")
        parts["score"] = " ".join([score, *(f"$WORK/{each}.vi" for each in MASKS)])
    return parts


def run_part(command: str, seconds: float, environment: dict[str, str]) -> dict[str, Any]:
    started = time.monotonic()
    with tempfile.TemporaryFile("w+", errors="replace") as output:
        process = subprocess.Popen(
            ["bash", "-c", command], cwd=ROOT, env=environment, stdout=output, stderr=output, start_new_session=True
        )
        try:
            outcome = "failed" if process.wait(seconds) else "passed"
        except subprocess.TimeoutExpired:
            outcome = "timed out"
        finally:
            with suppress(ProcessLookupError):  # with any job that it left running
                os.killpg(process.pid, signal.SIGKILL)
        output.seek(0)
        lines = re.findall(r".*\S", output.read())
    return {"outcome": outcome, "seconds": round(time.monotonic() - started), "output": lines[-300:]}


def unpack(step: Path, work: Path, cpu: bool) -> dict[str, str]:
    """Lay out the scratch folder, and return the variables under which the parts run."""
    (work / "wheels").symlink_to(step / "wheels")
    (work / "text").mkdir()
    for name in TEXTS:
        if cpu:
            lines = REHEARSED_PAIRS if name.startswith("train") else REHEARSED_HELD_OUT
            copy_head(step / "data" / name, work / "text" / name, lines)
        else:
            shutil.copyfile(step / "data" / name, work / "text" / name)
    venv.create(work / "env", symlinks=True)
    (packages,) = work.glob("env/lib/python3.??/site-packages")
    (packages / "borrowed.pth").write_text("\n".join([site.getusersitepackages(), *site.getsitepackages()]))
    ours = {"WORK": str(work), "VIRTUAL_ENV": f"{work}/env", "PATH": f"{work}/env/bin:{os.environ['PATH']}"}
    ours |= {"PYTHONPATH": str(ROOT), "PYTHONUNBUFFERED": "1"}  # the checkout's code, however old its wheel is
    return os.environ | ours | ({"CUDA_VISIBLE_DEVICES": ""} if cpu else {})


def run(args: argparse.Namespace) -> int:
    """Run a step's parts until one fails. A failed test does not stop the timing."""
    deadline, step = time.monotonic() + STEP_SECONDS * args.patience, args.step.resolve()
    if step.name not in STEPS or not (step / "wheels").is_dir():
        raise FileNotFoundError(f"{args.step} is not one of the folders that `pack` writes: {', '.join(STEPS)}")
    report: dict[str, Any] = {"python": platform.python_version(), "system": platform.platform(), "parts": {}}
    with tempfile.TemporaryDirectory() as work:
        environment = unpack(step, Path(work), args.cpu)
        for part, command in shell_commands(step.name, args.cpu).items():
            left = deadline - time.monotonic()
            seconds = min(left, TESTS_SECONDS * args.patience) if part == "tests" else left
            result = report["parts"][part] = run_part(command, seconds, environment)
            print(
                f"{part}: {result['outcome']} in {result['seconds']} s", *result["output"][-8:], sep="\n  ", flush=True
            )
            if (part, result["outcome"]) == ("score", "passed"):
                text = "\n".join(result["output"])
                report["scores"] = json.loads(text[text.index("{\n") :])
            args.out.write_text(json.dumps(report, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")
            if result["outcome"] != "passed" and part != "tests":
                break
    return int(any(result["outcome"] != "passed" for result in report["parts"].values()))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    actions = parser.add_subparsers(required=True, metavar="{pack,run}")
    packing, running = actions.add_parser("pack"), actions.add_parser("run")
    packing.add_argument("wheels", type=Path, metavar="WHEELS")
    packing.add_argument("iwslt15", type=Path, metavar="IWSLT15")
    packing.add_argument("--out", type=Path, required=True, metavar="DIR", help="a new folder")
    packing.set_defaults(action=pack)
    running.add_argument("step", type=Path, metavar="STEP", help="one of the folders from `pack`")
    running.add_argument("--out", type=Path, required=True, metavar="FILE", help="JSON, rewritten after each part")
    running.add_argument("--patience", type=float, default=1, help="multiplies the time limits")
    running.add_argument("--cpu", action="store_true", help="rehearse in small form, with no GPU")
    running.set_defaults(action=run)
    args = parser.parse_args()
    try:
        return args.action(args)
    except OSError as error:
        parser.error(str(error))


if __name__ == "__main__":
    sys.exit(main())
