import pytest
import torch
import torch.nn.functional as F
from fairseq.criterions.label_smoothed_cross_entropy import label_smoothed_nll_loss
from torch.utils._python_dispatch import TorchDispatchMode

from adv_mask_mt.training import fused_loss as losses
from adv_mask_mt.training.fused_loss import Objective, token_losses
from tests.support.numbers import TOLERANCE, assert_near

TWO_VIEWS = Objective(0.1, (0.5, 0.5), 1.0)


def problem(views, dtype=torch.float32, device="cpu", vocabulary=300):
    torch.manual_seed(0)
    shapes = [(views, 20, 13, 16), (vocabulary, 16), (vocabulary,)]
    tensors = [(0.7 * torch.randn(shape)).to(device, dtype).requires_grad_() for shape in shapes]
    return tensors, torch.randint(vocabulary, (20, 13)).to(device), (torch.rand(20, 13) < 0.7).to(device)


def plain_formula(features, weight, bias, targets, counted, objective):
    log_probs = F.linear(features.double(), weight.double(), bias.double()).log_softmax(dim=-1)[:, counted]
    cross_entropy = nll = divergence = 0
    for share, own, other in zip(objective.shares, log_probs, log_probs.flip(0), strict=True):
        smoothed, plain = label_smoothed_nll_loss(own, targets[counted], objective.smoothing, reduce=False)
        cross_entropy, nll = cross_entropy + share * smoothed, nll + share * plain
        divergence = divergence + share * F.kl_div(other, own, log_target=True, reduction="none").sum(dim=-1)
    return cross_entropy.sum() + objective.consistency * divergence.sum(), cross_entropy, nll, divergence


@pytest.mark.parametrize("dtype", TOLERANCE)
@pytest.mark.parametrize("shares", [(1.0,), (0.5, 0.5), (0.0, 1.0)], ids=["one view", "symmetric", "clean"])
@pytest.mark.parametrize("smoothing", [0.0, 0.1])
def test_values_and_gradients_match_the_plain_formula(monkeypatch, device, dtype, shares, smoothing):
    monkeypatch.setattr(losses, "CPU_CHUNK", 1)  # three chunks, the last one short
    monkeypatch.setattr(losses, "GPU_CHUNK", 1)
    inputs, targets, counted = problem(len(shares), dtype, device)
    features, weight, bias = inputs
    objective = Objective(smoothing, shares, consistency=2.0)
    fused = token_losses(features, weight, targets, counted, objective, at_most=250, bias=bias)
    total, *measures = plain_formula(*inputs, targets, counted, objective)

    assert fused.total.dtype == torch.float32
    assert_near(fused.total, total, TOLERANCE[dtype])
    for actual, expected in zip((fused.cross_entropy, fused.nll, fused.divergence), measures, strict=True):
        assert_near(actual[counted], expected, TOLERANCE[dtype])
        assert not actual[~counted].any()
    gradients = (torch.autograd.grad(3 * loss, inputs) for loss in (fused.total, total))
    for actual, expected in zip(*gradients, strict=True):
        assert actual.dtype == dtype
        assert_near(actual, expected, TOLERANCE[dtype])


def test_small_float16_gradients_survive_a_large_vocabulary():
    inputs, targets, counted = problem(1, torch.float16, vocabulary=8000)
    fused = token_losses(*inputs[:2], targets, counted, Objective(), at_most=260, bias=inputs[2]).total
    plain = plain_formula(*inputs, targets, counted, Objective())[0]
    actual, expected = (torch.autograd.grad(128 * loss, inputs[1])[0] for loss in (fused, plain))
    rarest = expected.float().norm(dim=1).argsort()[:200]
    assert_near(actual[rarest], expected[rarest], 0.01)


def test_the_fixed_size_selection_of_a_gpu_gives_the_same_result(monkeypatch):
    inputs, targets, counted = problem(2)

    def outcome():
        result = token_losses(*inputs[:2], targets, counted, TWO_VIEWS, at_most=230, bias=inputs[2])
        return result.total, result.nll, torch.autograd.grad(result.total, inputs)

    exact = outcome()
    monkeypatch.setattr(losses, "_rows_to_project", losses._first_rows)
    torch.testing.assert_close(outcome(), exact, atol=1e-4, rtol=1e-5)


def test_no_tensor_of_logits_is_kept():
    (features, weight, _), targets, counted = problem(2)
    kept = []
    with torch.autograd.graph.saved_tensors_hooks(lambda tensor: kept.append(tensor.numel()), lambda _: None):
        token_losses(features, weight, targets, counted, TWO_VIEWS, at_most=260)
    assert sum(kept) < counted.sum() * len(weight) / 4


def test_nothing_counted_gives_zero_loss_and_zero_gradients():
    inputs, targets, counted = problem(1)
    total = token_losses(*inputs[:2], targets, counted & False, Objective(), at_most=5, bias=inputs[2]).total
    assert total == 0
    assert not any(gradient.any() for gradient in torch.autograd.grad(total, inputs))


def test_no_float16_product_may_keep_its_partial_sums_in_float16():
    class Products(TorchDispatchMode):
        def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
            if operation is torch.ops.aten.addmm.default:
                allowed.append(torch.backends.cuda.matmul.allow_fp16_reduced_precision_reduction)
            return operation(*args, **(kwargs or {}))

    allowed = []
    inputs, targets, counted = problem(1, torch.float16)
    with Products():
        token_losses(*inputs[:2], targets, counted, Objective(), at_most=260, bias=inputs[2])
    assert allowed and not any(allowed)
    assert torch.backends.cuda.matmul.allow_fp16_reduced_precision_reduction


def test_a_float16_gradient_stays_finite_when_every_row_adds_to_one_symbol(device):
    """Lifted, the sum for that symbol is 4 million. Few symbols and many rows is where cuBLAS splits a sum."""
    features = torch.ones(1, 64, 64, 16, dtype=torch.float16, device=device)
    weight = torch.zeros(64, 16, dtype=torch.float16, device=device, requires_grad=True)
    targets = torch.zeros(64, 64, dtype=torch.long, device=device)
    token_losses(features, weight, targets, targets == 0, Objective(), at_most=4096).total.backward()
    assert weight.grad[0].tolist() == pytest.approx([-4096 * 63 / 64] * 16, rel=0.01)
