"""This package, through the commands that a user types."""

import re
import subprocess
import sys
from pathlib import Path

from toolkits import BEAM, Job

PACKAGE = "adv_mask_mt"
INSTALL: list[str] = []


def command(job: Job) -> list[str]:
    flags = ["--hours", str(job.seconds / 3600), "--seed", str(job.seed), *job.flags]
    flags += ["--cpu"] * (job.device == "cpu")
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
