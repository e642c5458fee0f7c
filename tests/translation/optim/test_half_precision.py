import math

import pytest
import torch

from tests.support.commands import Training

# The loss scale keeps doubling until it overflows.
FLAGS = "--fp16-init-scale 4096 --fp16-scale-window 3 --pretrain-updates 2 --consistency-weight 1"


@pytest.fixture(scope="module", params=["--fp16", "--memory-efficient-fp16"])
def half_run(request, learner, toy_data, device, tmp_path_factory):
    training = Training(toy_data, tmp_path_factory.mktemp("half"), device)
    flags = f"{request.param} {FLAGS} --mask-strategy {learner}"
    return training, flags, training.run(flags, "--max-update 20").ok()


def test_it_trains_with_finite_losses_and_an_fp32_policy(half_run):
    training, _, result = half_run
    logs = [entry["log"] for entry in training.updates() if not entry["skipped"]]
    assert len(logs) == 20
    assert all(math.isfinite(value) for log in logs for value in log.values())
    first, *_, last = (float(line["valid_loss"]) for line in result.logged("valid"))
    assert last < first
    dtypes = {part: {weight.dtype for weight in weights.values()} for part, weights in training.weights().items()}
    assert dtypes == {"model": {torch.float16}, "head": {torch.float16}, "policy": {torch.float32}}


def test_an_overflow_skips_both_updates(half_run):
    training, _, _ = half_run
    updates, trail = training.updates(), training.trail()
    skipped = [index for index, entry in enumerate(updates) if entry["skipped"] and index > 0]
    assert skipped
    assert all(trail[index] == trail[index - 1] for index in skipped)


def test_the_policy_and_its_optimiser_come_back_whole(half_run, tmp_path):
    training, flags, _ = half_run
    saved = training.checkpoint()["criterion"]["_extra_state"]["masker"]
    # With masking over, the resumed run leaves the policy alone and saves what it had loaded.
    resumed = Training(training.data, tmp_path, training.device)
    resumed.run(flags, "--max-update 21 --mask-until-update 20 --restore-file", training.path()).ok()
    assert saved["optimizer"][0]["step"] > 10
    torch.testing.assert_close(resumed.checkpoint()["criterion"]["_extra_state"]["masker"], saved, atol=0, rtol=0)
