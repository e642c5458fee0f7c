"""`--cpu` on a machine with a GPU. The tests marked `cuda` use a real one, and the others pretend."""

import pytest

from tests.support.commands import Training, forked, run

pytestmark = pytest.mark.system

# As with a real GPU, the environment can hide it. Any use of it fails.
PRETEND_GPU = """
import os, torch
torch.cuda.is_available = lambda: os.getenv("CUDA_VISIBLE_DEVICES") != ""
torch.cuda.device_count = lambda: 2 * torch.cuda.is_available()
"""


@pytest.mark.parametrize("command", ["adv-mask-mt", "fairseq-train"])
def test_cpu_keeps_a_run_that_clips_off_the_gpu(toy_data, device, tmp_path, command):
    (tmp_path / "sitecustomize.py").write_text(PRETEND_GPU)
    pretence = {"PYTHONPATH": str(tmp_path), "CUDA_VISIBLE_DEVICES": "0"} if device == "cpu" else {}
    training = Training(toy_data, tmp_path / "run")
    ours = ("train", toy_data, "--recipe demo --cpu --out", training.folder)
    flags = (
        ours
        if command == "adv-mask-mt"
        else [training.flags("--clip-norm 1", "--distributed-world-size 2" * (device == "cpu"))]
    )  # the default
    start = forked if device == "cpu" else run  # a real GPU could be touched by the imports already
    start(command, *flags, "--max-update 2", environment=pretence).ok()
    assert training.checkpoint()["optimizer_history"][-1]["num_updates"] == 2
