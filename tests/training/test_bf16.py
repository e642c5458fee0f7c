import signal

import pytest
import torch

from adv_mask_mt.system import precision
from adv_mask_mt.training import fast_layers
from adv_mask_mt.training.optimizers import orthogonalize
from tests.support import toy
from tests.support.commands import Training
from tests.support.numbers import assert_near
from tests.training.test_graphs import Trainee


def step(width, arch="transformer_rotary", **flags):
    """Return the loss and the gradients."""
    trainee = Trainee("cpu", False, mask_strategy="token", model={"arch": arch, "encoder_embed_dim": width}, **flags)
    [log], gradients = trainee.update(0, [toy.batch()])
    return log["loss"], torch.cat([each.flatten() for each in gradients if each is not None])


@pytest.mark.parametrize(
    ("model", "has_bf16", "taken"),
    [([128], True, True), ([128], False, False), ([64], True, False), ([128, "weighted_transformer"], True, False)],
)
def test_with_no_flag_it_is_taken_where_it_gains(monkeypatch, model, has_bf16, taken):
    monkeypatch.setattr(precision, "cpu_has_bf16", lambda: has_bf16)
    chosen, always, never = (step(*model, **flags)[0] for flags in ({}, {"cpu_bf16": "always"}, {"cpu_bf16": "never"}))
    assert always != never and chosen == (always if taken else never)


@pytest.mark.parametrize("arch", ["transformer", "transformer_rotary"])
@pytest.mark.parametrize("short_sentence", [0, 100], ids=["fused kernel", "products"])
def test_a_step_has_nearly_the_loss_and_the_gradients_of_fp32(monkeypatch, arch, short_sentence):
    monkeypatch.setattr(fast_layers, "SHORT_SENTENCE", short_sentence)
    (loss, gradients), (plain_loss, plain) = (step(128, arch, cpu_bf16=each) for each in ("always", "never"))
    assert loss == pytest.approx(plain_loss, rel=5e-3) and loss != plain_loss
    assert gradients.dtype == torch.float32
    assert_near(gradients, plain, 0.05)


@pytest.mark.parametrize("shape", [(64, 64), (64, 160), (160, 64)])
def test_muons_update_is_nearly_that_of_fp32(shape):
    matrices = torch.randn(3, *shape, generator=torch.Generator().manual_seed(0))
    with precision.autocast(matrices.device, "always"):
        update = orthogonalize(matrices)
    assert update.dtype == torch.float32
    assert_near(update, orthogonalize(matrices), 0.06)


@pytest.mark.system
def test_a_run_learns_and_resumes_exactly(mono_data, tmp_path):
    flags = "--arch transformer_rotary --optimizer muon --mask-strategy none --update-freq 2 --max-update 16"
    flags += " --cpu-bf16 always"
    whole, stopped = (Training(mono_data, tmp_path / name) for name in ("whole", "stopped"))
    first, *_, last = whole.run(flags, threads=2).ok().logged("valid")
    assert float(last["valid_loss"]) < float(first["valid_loss"]) - 0.5
    assert stopped.run(flags, signal=[9, 0, signal.SIGTERM], threads=2).status == 143
    stopped.run(flags, threads=2).ok()
    assert stopped.trail() == whole.trail()
