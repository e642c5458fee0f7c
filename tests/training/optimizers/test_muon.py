import copy
import signal

import pytest
import torch
from fairseq.optim.adam import Adam

from adv_mask_mt.training.optimizers import HIDDEN, Muon, mark_hidden_matrices, orthogonalize
from tests.support import toy
from tests.support.commands import Training

ADAM = {"lr": 0.01, "betas": (0.9, 0.98), "eps": 1e-8, "weight_decay": 0.1}
FLAGS = "--optimizer muon --sampled-softmax 0.5 --consistency-weight 1 --two-view-share 0.5 --max-update 10"


@pytest.mark.parametrize("shape", [(16, 64), (64, 16)])
def test_orthogonalizing_levels_the_singular_values_and_keeps_the_vectors(device, shape):
    torch.manual_seed(0)
    matrices = torch.randn(3, *shape) * torch.tensor([1e-6, 1.0, 1e4])[:, None, None]
    left, _, right = torch.linalg.svd(matrices, full_matrices=False)
    values = left.mT @ orthogonalize(matrices.to(device)).cpu() @ right.mT
    diagonal = values.diagonal(dim1=1, dim2=2)
    assert 0.65 < diagonal.min() <= diagonal.max() < 1.25
    torch.testing.assert_close(values, diagonal.diag_embed(), atol=0.02, rtol=0)


def test_a_gradient_of_zero_gives_no_update(device):
    assert not orthogonalize(torch.zeros(1, 4, 4, device=device)).any()


def test_only_the_layers_matrices_are_hidden():
    _, model, _ = toy.build()
    mark_hidden_matrices(model)
    hidden = {name for name, weight in model.named_parameters() if getattr(weight, "param_group", None) == HIDDEN}
    assert len(hidden) == 6 + 10
    assert all(".layers." in name and name.endswith(("proj.weight", "fc1.weight", "fc2.weight")) for name in hidden)


@pytest.mark.skipif(not hasattr(torch.optim, "Muon"), reason="this torch has no Muon to compare with")
def test_it_is_torchs_muon_for_hidden_matrices_and_fairseqs_adam_for_the_rest():
    torch.manual_seed(0)
    start = [torch.randn(shape) for shape in [(8, 24), (24, 8), (8, 24), (30, 8), (8,)]]
    ours, theirs = ([weight.requires_grad_() for weight in copy.deepcopy(start)] for _ in range(2))
    for matrix in ours[:3]:
        matrix.param_group = HIDDEN
    optimizers = [
        Muon(ours, 0.9, **ADAM),
        torch.optim.Muon(theirs[:3], lr=0.01, momentum=0.9, weight_decay=0.1, adjust_lr_fn="match_rms_adamw"),
        Adam(theirs[3:], **ADAM),
    ]
    for _ in range(5):
        for one, other in zip(ours, theirs, strict=True):
            one.grad = torch.randn_like(one)
            other.grad = one.grad.clone()
        for optimizer in optimizers:
            optimizer.step()
    for first, one, other in zip(start, ours, theirs, strict=True):
        assert (one - other).norm() < 0.03 * (other - first).norm()  # torch iterates in bfloat16


@pytest.mark.system
def test_it_learns_and_resumes_exactly_in_fp16(toy_data, device, tmp_path):
    learn_and_resume(toy_data, device, tmp_path, precision="--fp16 --fp16-init-scale 1024 --fp16-scale-window 4")


@pytest.mark.system
def test_it_learns_and_resumes_exactly_with_two_workers(toy_data, two_devices, tmp_path):
    learn_and_resume(toy_data, two_devices, tmp_path, workers=2)


def learn_and_resume(data, device, tmp_path, precision="", workers=1):
    whole, stopped = (Training(data, tmp_path / name, device) for name in ("whole", "stopped"))
    first, *_, last = whole.run(FLAGS, precision, workers=workers).ok().logged("valid")
    assert float(last["valid_loss"]) < float(first["valid_loss"])
    assert whole.trail(0) == whole.trail(workers - 1)
    states = whole.checkpoint()["last_optimizer_state"]["state"].values()
    assert {state["momentum_buffer"].dim() for state in states if "momentum_buffer" in state} == {2}

    stopped.run(FLAGS, precision, workers=workers, signal=[5, 0, signal.SIGTERM])
    stopped.run(FLAGS, precision, workers=workers).ok()
    assert stopped.trail() == whole.trail()


@pytest.mark.system
@pytest.mark.parametrize("flags", ["--muon-momentum 1", "--memory-efficient-fp16"])
def test_what_it_cannot_do_is_refused(toy_data, tmp_path, flags):
    Training(toy_data, tmp_path).run(FLAGS, flags).refused(flags.split()[0])
