"""This package, through the commands that a user types. The job's flags name the recipe."""

import re
import subprocess
import sys
from pathlib import Path

from toolkits import BEAM, Job

PACKAGE = "adv_mask_mt"
INSTALL: list[str] = []
RATES = (0.006, 0.012, 0.024)
LOSS = r'valid_nll_loss": "([\d.]+)'


def command(job: Job) -> list[str]:
    flags = [*job.flags, "--max-update", str(job.updates), "--cpu" if job.device == "cpu" else "--fp16"]
    if job.rate:
        flags += ["--lr", str(job.rate)]
    if job.validate:
        flags += ["--warmup-updates", str(job.warm_up), "--validate-interval", "1000000"]
    else:
        flags += ["--disable-validation"]
    return ["-m", "adv_mask_mt", "train", str(job.data), "--out", str(job.folder), *flags]


def checkpoints(folder: Path) -> list[Path]:
    return list(folder.glob("checkpoints/checkpoint_last.pt"))


def translate(job: Job, saved: list[Path]) -> list[str]:
    flags = ["--input", str(job.data / "text" / "valid.de"), "--beam", str(BEAM), "--no-split"]
    arguments = [sys.executable, "-m", "adv_mask_mt", "translate", str(job.folder), *flags]
    return subprocess.check_output(arguments, encoding="utf-8").splitlines()


def parameters(job: Job, path: Path) -> int:
    counts = re.findall(r"shared model params: ([\d,]+)", (job.folder / "train.log").read_text("utf-8"))
    return int(counts[-1].replace(",", ""))
