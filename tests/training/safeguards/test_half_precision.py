import copy
import json
import math
from argparse import Namespace

import pytest
import torch
from fairseq.dataclass.configs import FairseqConfig
from fairseq.optim import build_optimizer

from adv_mask_mt.training.safeguards.half_precision import AMPOptimizer, FP16Optimizer
from tests.support.commands import Training, run

# The loss scale keeps doubling until it overflows.
FLAGS = "--fp16-init-scale 4096 --fp16-scale-window 3 --pretrain-updates 2 --consistency-weight 1"
ADAM = Namespace(optimizer="adam", lr=[0.1], adam_betas="(0.9, 0.98)", adam_eps=1e-8, weight_decay=0.0)
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs an NVIDIA GPU, and `-m cuda`")


@pytest.fixture(scope="module", params=["--fp16", "--memory-efficient-fp16"])
def half_run(request, learner, toy_data, device, tmp_path_factory):
    training = Training(toy_data, tmp_path_factory.mktemp("half"), device)
    flags = f"{request.param} {FLAGS} --mask-strategy {learner}"
    return training, flags, training.run(flags, "--max-update 20").ok()


@pytest.mark.system
def test_it_trains_with_finite_losses_and_an_fp32_policy(half_run):
    training, _, result = half_run
    logs = [entry["log"] for entry in training.updates() if not entry["skipped"]]
    assert len(logs) == 20
    assert all(math.isfinite(value) for log in logs for value in log.values())
    first, *_, last = (float(line["valid_loss"]) for line in result.logged("valid"))
    assert last < first
    dtypes = {part: {weight.dtype for weight in weights.values()} for part, weights in training.weights().items()}
    assert dtypes == {"model": {torch.float16}, "head": {torch.float16}, "policy": {torch.float32}}


@pytest.mark.system
def test_an_overflow_skips_both_updates(half_run):
    training, _, _ = half_run
    updates, trail = training.updates(), training.trail()
    skipped = [index for index, entry in enumerate(updates) if entry["skipped"] and index > 0]
    assert skipped
    assert all(trail[index] == trail[index - 1] for index in skipped)


@pytest.mark.system
def test_the_policy_and_its_optimiser_come_back_whole(half_run, tmp_path):
    training, flags, _ = half_run
    saved = training.checkpoint()["criterion"]["_extra_state"]["masker"]
    # With masking over, the resumed run leaves the policy alone and saves what it had loaded.
    resumed = Training(training.data, tmp_path, training.device)
    resumed.run(flags, "--max-update 21 --mask-until-update 20 --restore-file", training.path()).ok()
    assert saved["optimizer"][0]["step"] > 10
    torch.testing.assert_close(resumed.checkpoint()["criterion"]["_extra_state"]["masker"], saved, atol=0, rtol=0)


@pytest.fixture
def cfg():
    return Namespace(**{**vars(FairseqConfig()), "optimizer": ADAM})


def test_amp_unscales_the_gradient_once(cfg, device):
    weight = torch.ones(3, device=device, requires_grad=True)
    optimizer = AMPOptimizer.build_optimizer(cfg, [weight])
    optimizer._grad_scaler = torch.amp.GradScaler(device, init_scale=128)
    optimizer.backward(weight.sum())
    optimizer.clip_grad_norm(0)
    optimizer.step()
    assert optimizer.optimizer.state[weight]["exp_avg"].tolist() == pytest.approx([0.1] * 3)


@pytest.mark.parametrize("saved_flat", [True, False], ids=["GPU to CPU", "CPU to GPU"])
def test_fp16_optimiser_state_moves_between_the_two_layouts(cfg, saved_flat):
    torch.manual_seed(0)
    weights = [torch.randn(shape).half().requires_grad_() for shape in [(2, 3), (4,)]]
    gradients = torch.randn(10)

    def optimizer_after(steps, flat):
        parts = [torch.zeros(10)] if flat else [torch.zeros(weight.shape) for weight in weights]
        optimizer = FP16Optimizer(cfg, weights, build_optimizer(ADAM, [part.requires_grad_() for part in parts]), parts)
        for part, gradient in zip(parts, gradients.split([part.numel() for part in parts]), strict=True):
            part.grad = gradient.view_as(part)
        for _ in range(steps):
            optimizer.fp32_optimizer.step()
        return optimizer

    moved = optimizer_after(0, not saved_flat)
    moved.load_state_dict(copy.deepcopy(optimizer_after(2, saved_flat).state_dict()))
    moved.fp32_optimizer.step()
    torch.testing.assert_close(moved.state_dict()["state"], optimizer_after(3, not saved_flat).state_dict()["state"])

    if not saved_flat:  # a decoder has no state until pre-training ends
        saved = copy.deepcopy(optimizer_after(2, False).state_dict())
        del saved["state"][1]
        moved.load_state_dict(saved)
        assert (moved.state_dict()["state"][0]["exp_avg"] != 0).tolist() == [True] * 6 + [False] * 4


@pytest.mark.cuda
@needs_gpu
@pytest.mark.system
def test_an_fp16_run_moves_from_a_gpu_to_a_cpu_and_back(toy_data, tmp_path):
    (tmp_path / "half.yaml").write_text("extends: demo\non-gpu: {fp16: true}")
    for updates, flags in [(3, ""), (6, "--cpu"), (9, "")]:
        recipe = ("--recipe", tmp_path / "half.yaml", f"--max-update {updates}", flags)
        run("adv-mask-mt", "train", toy_data, *recipe, "--out", tmp_path / "run").ok()
        state = Training(toy_data, tmp_path / "run").checkpoint()["last_optimizer_state"]["state"]
        assert (len(state) > 1, state[0]["step"]) == (flags == "--cpu", updates)
    assert json.loads((tmp_path / "run" / "run.json").read_text())["device_flags"] == {"fp16": []}


@pytest.mark.cuda
@needs_gpu
@pytest.mark.system
def test_amp_trains_as_full_precision_does(toy_data, tmp_path):
    losses = []
    for flags in ("--amp", ""):
        training = Training(toy_data, tmp_path / f"run{flags}", "cuda")
        result = training.run(flags, "--optimizer sgd --lr 0.1 --dropout 0 --mask-strategy none --max-update 20").ok()
        losses.append(float(result.logged("valid")[-1]["valid_loss"]))
    assert losses[0] == pytest.approx(losses[1], abs=0.05)
