"""benchmarks/masks: the runs that it asks for."""

import os
import subprocess
from pathlib import Path

import pytest

from adv_mask_mt.recipes.flags import parse_flags
from tests.recipes.helpers import expanded

pytestmark = pytest.mark.system

STUDY = Path(__file__).parents[2] / "benchmarks" / "masks"


@pytest.mark.parametrize("stage", ["test", "iwslt14", "multi30k"])
def test_each_stage_asks_for_runs_that_fairseq_accepts(stage, tmp_path):
    spy = tmp_path / "adv-mask-mt"
    spy.write_text("#!/bin/sh\nshift 2\nprintf '%s\\t' \"$@\"\necho\n")
    spy.chmod(0o755)
    environment = {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    commands = subprocess.check_output([STUDY / "run.sh", stage, "data", "out"], env=environment, text=True)

    asked = set()
    for command in commands.splitlines():
        flags = parse_flags(command.strip().split("\t"))
        recipes, seeds, _, _ = (flags.pop(name, []) for name in ("recipes", "seeds", "split", "out"))
        for name in recipes:
            args = expanded(name, [word for flag, values in flags.items() for word in (f"--{flag}", *values)])
            assert args.max_tokens == (2048 if stage == "multi30k" else 1024)
            asked |= {(Path(name).stem, int(seed)) for seed in seeds}
    assert asked
