import os
import subprocess
import sys

import pytest
import torch

from adv_mask_mt.system import hardware, precision
from tests.support import toy
from tests.support.numbers import assert_near

MEGABYTES_GROWN = """
import pathlib, resource, runpy, sys, torch
runpy.run_path(sys.argv[1])["limit_cpu_kernel_caches"]()
weight, sizes = torch.ones(128, 128, dtype=torch.bfloat16), []
for rows in range(1000, 1600):
    weight.new_ones(rows, 128) @ weight
    sizes.append(int(pathlib.Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize())
print((sizes[-1] - sizes[200]) // 2**20)
"""


@pytest.mark.parametrize(
    ("choice", "has_bf16", "enabled"),
    [("auto", True, True), ("auto", False, False), ("never", True, False), ("always", False, True)],
)
def test_bf16_is_chosen_by_the_hardware(monkeypatch, choice, has_bf16, enabled):
    assert isinstance(precision.cpu_has_bf16(), bool)
    monkeypatch.setattr(precision, "cpu_has_bf16", lambda: has_bf16)
    with precision.autocast(torch.device("cpu"), choice, amp=False):
        assert (torch.ones(2, 2) @ torch.ones(2, 2)).dtype == (torch.bfloat16 if enabled else torch.float32)


@pytest.mark.skipif(not precision.cpu_has_bf16(), reason="other CPUs may compile no kernels")
@pytest.mark.system
def test_memory_stays_flat_over_bf16_products_of_ever_new_shapes():
    def growth(**limits):
        others = {name: value for name, value in os.environ.items() if not name.endswith("CACHE_CAPACITY")}
        command = [sys.executable, "-c", MEGABYTES_GROWN, hardware.__file__]
        return int(subprocess.check_output(command, env=others | limits))

    assert growth() < 20
    assert growth(ONEDNN_PRIMITIVE_CACHE_CAPACITY="1024", LRU_CACHE_CAPACITY="1024") > 60


def test_a_bf16_step_stays_close_to_the_fp32_step(learner):
    outcomes = []
    for choice in ("always", "never"):
        _, model, criterion = toy.build(mask_strategy=learner, consistency_weight=1.0)
        with precision.autocast(torch.device("cpu"), choice, amp=False):
            loss, _, _ = criterion(model, toy.batch())
        loss.backward()
        criterion.masker.step()
        assert criterion.masker.history[0] > 0
        assert {moment.dtype for moment in criterion.masker.optimizer.state_dict()[0].values()} == {torch.float32}
        outcomes.append((loss, torch.cat([parameter.grad.flatten() for parameter in model.parameters()])))
    assert outcomes[0][0] != outcomes[1][0]
    for actual, expected in zip(*outcomes, strict=True):
        assert_near(actual, expected, 0.08)
