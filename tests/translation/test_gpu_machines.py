"""What differs on a machine with a GPU. The tests marked `cuda` use a real one, and the others pretend."""

import copy
import json
from argparse import Namespace

import pytest
import torch
from fairseq.dataclass.configs import FairseqConfig
from fairseq.optim import AMPOptimizer, FP16Optimizer, build_optimizer
from fairseq.tasks import setup_task
from omegaconf import OmegaConf

import adv_mask_mt
from adv_mask_mt.errors import InputError
from adv_mask_mt.recipes.flags import parse_flags
from adv_mask_mt.runs.command import Hardware
from adv_mask_mt.translation.config import AdversarialMaskConfig
from tests.support.commands import Training, python, run

# As with a real GPU, the environment can hide it. Any use of it fails.
PRETEND_GPU = "import os, torch; torch.cuda.is_available = lambda: os.getenv('CUDA_VISIBLE_DEVICES') != ''"
ADAM = Namespace(optimizer="adam", lr=[0.1], adam_betas="(0.9, 0.98)", adam_eps=1e-8, weight_decay=0.0)
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs an NVIDIA GPU, and `-m cuda`")


@pytest.fixture
def cfg():
    adv_mask_mt.register()
    return Namespace(**{**vars(FairseqConfig()), "optimizer": ADAM})


@pytest.mark.parametrize("command", ["adv-mask-mt", "fairseq-train"])
def test_cpu_keeps_a_run_that_clips_off_the_gpu(toy_data, device, tmp_path, command):
    (tmp_path / "sitecustomize.py").write_text(PRETEND_GPU)
    pretence = {"PYTHONPATH": str(tmp_path), "CUDA_VISIBLE_DEVICES": "0"} if device == "cpu" else {}
    training = Training(toy_data, tmp_path / "run")
    ours = ("train", toy_data, "--recipe demo --cpu --out", training.folder)
    flags = ours if command == "adv-mask-mt" else [training.flags("--clip-norm 1")]
    run(command, *flags, "--max-update 2", environment=pretence).ok()
    assert training.checkpoint()["optimizer_history"][-1]["num_updates"] == 2


def test_a_gpu_whose_driver_is_too_old_is_not_counted(monkeypatch):
    monkeypatch.setattr("torch.cuda.device_count", lambda: 2)
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    assert Hardware.detect({}) == Hardware(gpu=False, workers=1)


def test_the_task_turns_cudnn_attention_off(toy_data, cfg):
    torch.backends.cuda.enable_cudnn_sdp(True)
    setup_task(OmegaConf.structured(AdversarialMaskConfig(_name="adversarial_mask_translation", data=str(toy_data))))
    assert not torch.backends.cuda.cudnn_sdp_enabled()


def test_the_encoder_runs_on_a_prerelease_of_torch():
    code = "import torch; torch.__version__ = type(torch.__version__)('2.8.0a0+34c6371d24.nv25.08')\n"
    code += "from tests.support import toy; print(toy.build()[1](**toy.batch()['net_input'])[0].shape[-1])"
    assert python(code).ok().output.split()[-1] == "44"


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


@pytest.mark.cuda
@needs_gpu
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
def test_amp_trains_as_full_precision_does(toy_data, tmp_path):
    losses = []
    for flags in ("--amp", ""):
        training = Training(toy_data, tmp_path / f"run{flags}", "cuda")
        result = training.run(flags, "--optimizer sgd --lr 0.1 --dropout 0 --mask-strategy none --max-update 20").ok()
        losses.append(float(result.logged("valid")[-1]["valid_loss"]))
    assert losses[0] == pytest.approx(losses[1], abs=0.05)


def test_a_checkpoint_that_is_named_twice_is_refused():
    with pytest.raises(InputError, match="--restore-file is given twice"):
        parse_flags(["--restore-file", "a.pt", "--restore-file=b.pt"])
    assert parse_flags(["--lr", "1", "--lr", "2"]) == {"lr": ["2"]}
