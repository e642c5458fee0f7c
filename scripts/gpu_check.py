"""Check the package on a machine with a GPU and no network, and write what was found as JSON.

    python scripts/gpu_check.py WHEELS MULTI30K --out check.json [--parts tests speed-tiny speed-base]
    python scripts/gpu_check.py WHEELS MULTI30K --out train.json --parts train

WHEELS comes from scripts/offline_wheels.sh, and MULTI30K holds the makers' `raw` and `tok` files. The wheels go into a
scratch environment that borrows torch from this Python, so nothing installed is changed. Each part has a time limit,
and a part that fails does not stop the next. `--cpu` rehearses the same commands in small form.
"""

import argparse
import json
import os
import platform
import re
import shlex
import signal
import site
import subprocess
import sys
import tempfile
import time
import venv
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
SECONDS = {"install": 90, "versions": 30, "prepare": 30, "tests": 240, "speed-tiny": 90, "speed-base": 90, "train": 440}
SET_UP = ("install", "versions", "prepare")
PACKAGES = ("torch", "fairseq", "numpy", "sacrebleu", "ctranslate2", "transformers")


def shell_commands(args: argparse.Namespace, work: Path) -> dict[str, str]:
    """The command of each part. They run in the checkout, with the scratch environment first on PATH."""
    wheels, multi30k, data, run, python = (
        shlex.quote(str(path))
        for path in (args.wheels.resolve(), args.multi30k.resolve(), work / "data", work / "run", sys.executable)
    )

    pip = f"{python} -m pip --python $VIRTUAL_ENV install --quiet --no-index"
    # With no usable GPU, the tests would be skipped and training would take the CPU.
    gpu = "" if args.cpu else "python -c 'import torch; torch.cuda.init()' && "
    device = "--rounds 1" if args.cpu else f"--rounds {args.rounds} --device cuda --fp16"
    tests = "tests/translation/optim/test_half_precision.py" if args.cpu else "-m cuda"
    budget = "--cpu --max-update 20" if args.cpu else "--fp16"
    return {
        # The second command adds nothing. It reports any requirement that neither the wheels nor the machine has.
        "install": f"{pip} --no-deps --ignore-installed {wheels}/*.whl && {pip} 'adv_mask_mt[causal,test]'",
        "versions": f"python -m pip list --format freeze | grep -iE '^({'|'.join(PACKAGES)})=='; "
        + ("" if args.cpu else "python -c 'import torch; print(torch.cuda.get_device_name(), torch.version.cuda)'"),
        "prepare": f"adv-mask-mt prepare multi30k --from {multi30k} --out {data}",
        "tests": f"{gpu}python -m pytest {tests} -q -rf --tb=short --numprocesses auto --maxprocesses 8",
        "speed-tiny": f"python benchmarks/train_speed.py {data} --sizes tiny --brief {device}",
        "speed-base": f"python benchmarks/train_speed.py {data} --sizes base --brief {device}",
        "train": f"{gpu}adv-mask-mt train {data} --recipe multi30k-recommended --out {run} {budget} && "
        f"adv-mask-mt translate {run} --tokenized --input {data}/text/test.en > {run}/test.hyp && "
        f"adv-mask-mt score --hyp {run}/test.hyp --ref {data}/text/test.tok.de --tokenize none",
    }


def run_part(command: str, seconds: float, environment: dict[str, str]) -> dict[str, Any]:
    started = time.monotonic()
    with tempfile.TemporaryFile("w+", errors="replace") as output:
        process = subprocess.Popen(
            command, shell=True, cwd=ROOT, env=environment, stdout=output, stderr=output, start_new_session=True
        )
        try:
            outcome = "failed" if process.wait(seconds) else "passed"
        except subprocess.TimeoutExpired:
            outcome = "timed out"
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
        output.seek(0)
        lines = re.findall(r".*\S", output.read())
    last = lines[-12:] if outcome == "passed" else lines[-150:]
    return {"outcome": outcome, "seconds": round(time.monotonic() - started), "output": [line[:300] for line in last]}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("wheels", type=Path, metavar="WHEELS")
    parser.add_argument("multi30k", type=Path, metavar="MULTI30K")
    parser.add_argument("--out", type=Path, required=True, metavar="FILE", help="rewritten after each part")
    choices = [name for name in SECONDS if name not in SET_UP]
    parser.add_argument("--parts", nargs="+", choices=choices, default=["tests", "speed-tiny", "speed-base"])
    parser.add_argument("--rounds", type=int, default=1, help="of each timing (default: 1)")
    parser.add_argument("--patience", type=float, default=1, help="multiplies every time limit")
    parser.add_argument("--cpu", action="store_true", help="rehearse with no GPU")
    args = parser.parse_args()

    report: dict[str, Any] = {"python": platform.python_version(), "system": platform.platform(), "parts": {}}
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        venv.create(work / "env", symlinks=True)
        (packages,) = work.glob("env/lib/python3.??/site-packages")
        (packages / "borrowed.pth").write_text("\n".join([site.getusersitepackages(), *site.getsitepackages()]))
        environment = os.environ | {"VIRTUAL_ENV": f"{work}/env", "PATH": f"{work}/env/bin:{os.environ['PATH']}"}
        commands = shell_commands(args, work)
        for part in (*SET_UP, *args.parts):
            seconds = SECONDS[part] * args.patience * (args.rounds if part.startswith("speed") else 1)
            result = report["parts"][part] = run_part(commands[part], seconds, environment)
            print(
                f"{part}: {result['outcome']} in {result['seconds']} s", *result["output"][-12:], sep="\n  ", flush=True
            )
            args.out.write_text(json.dumps(report, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")
    return int(any(result["outcome"] != "passed" for result in report["parts"].values()))


if __name__ == "__main__":
    sys.exit(main())
