"""benchmarks/masks: the runs that it asks for."""

import importlib
import os
import subprocess
from pathlib import Path

import pytest

from adv_mask_mt import masking
from adv_mask_mt.corpus.databin import DataBin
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


@pytest.fixture
def sharp(monkeypatch):
    monkeypatch.syspath_prepend(STUDY)
    return importlib.import_module("sharp.study")


@pytest.mark.parametrize(("entropy", "lead", "counts"), [(0.75, 0.5, True), (0.85, 0.5, False), (0.7, 0.01, False)])
def test_an_arm_counts_only_at_its_entropy_and_with_a_clear_lead(sharp, entropy, lead, counts):
    early = [{"policy_entropy": 1.0, "learned_reward": 0.0, "random_reward": 5.0}] * 10
    late = [
        {"policy_entropy": entropy, "learned_reward": 5 + lead + n % 2 / 5, "random_reward": 5.1} for n in range(10)
    ]
    assert sharp.Learning.of(early + late).counts(0.7) == counts


def test_a_control_that_hides_more_than_its_rate_gets_a_lower_one(sharp, mono_data, monkeypatch):
    usual, make = sharp.word_rate("rare_word", 0.2, DataBin(mono_data)), masking.make_strategy
    monkeypatch.setattr(masking, "make_strategy", lambda name, rate: make(name, rate=2 * rate))
    assert usual == pytest.approx(0.2, abs=0.03)
    assert sharp.word_rate("rare_word", 0.2, DataBin(mono_data)) == pytest.approx(usual / 2, abs=0.01)
