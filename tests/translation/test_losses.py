import pytest
import torch
import torch.nn.functional as F
from fairseq.criterions.label_smoothed_cross_entropy import label_smoothed_nll_loss

from adv_mask_mt.translation import losses
from adv_mask_mt.translation.losses import token_losses

TOLERANCE = {torch.float32: 1e-5, torch.float16: 3e-3, torch.bfloat16: 2e-2}


def problem(views, dtype=torch.float32, device="cpu", vocabulary=300):
    torch.manual_seed(0)
    shapes = [(views, 20, 13, 16), (vocabulary, 16), (vocabulary,)]
    tensors = [(0.7 * torch.randn(shape)).to(device, dtype).requires_grad_() for shape in shapes]
    return tensors, torch.randint(vocabulary, (20, 13)).to(device), (torch.rand(20, 13) < 0.7).to(device)


def plain_formula(features, weight, bias, targets, counted, smoothing, consistency):
    log_probs = F.linear(features.double(), weight.double(), bias.double()).log_softmax(dim=-1)[:, counted]
    each = [label_smoothed_nll_loss(view, targets[counted], smoothing, reduce=False) for view in log_probs]
    cross_entropy, nll = (torch.stack(values).mean(dim=0) for values in zip(*each, strict=True))
    p, q = log_probs[0], log_probs[-1]
    both_ways = F.kl_div(p, q, log_target=True, reduction="none") + F.kl_div(q, p, log_target=True, reduction="none")
    divergence = both_ways.sum(dim=-1) / 2
    return cross_entropy.sum() + consistency * divergence.sum(), cross_entropy, nll, divergence


def assert_near(actual, expected, tolerance):
    assert (actual.double() - expected.double()).norm() <= tolerance * expected.double().norm()


@pytest.mark.parametrize("dtype", TOLERANCE)
@pytest.mark.parametrize(("views", "smoothing"), [(1, 0.0), (1, 0.1), (2, 0.0), (2, 0.1)])
def test_values_and_gradients_match_the_plain_formula(monkeypatch, device, dtype, views, smoothing):
    monkeypatch.setattr(losses, "CPU_CHUNK", 1)  # three chunks, the last one short
    monkeypatch.setattr(losses, "GPU_CHUNK", 1)
    inputs, targets, counted = problem(views, dtype, device)
    features, weight, bias = inputs
    fused = token_losses(features, weight, targets, counted, at_most=250, bias=bias, smoothing=smoothing, consistency=2)
    total, *measures = plain_formula(*inputs, targets, counted, smoothing, 2)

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
    fused = token_losses(*inputs[:2], targets, counted, at_most=260, bias=inputs[2]).total
    plain = plain_formula(*inputs, targets, counted, 0.0, 0.0)[0]
    actual, expected = (torch.autograd.grad(128 * loss, inputs[1])[0] for loss in (fused, plain))
    rarest = expected.float().norm(dim=1).argsort()[:200]
    assert_near(actual[rarest], expected[rarest], 0.01)


def test_the_fixed_size_selection_of_a_gpu_gives_the_same_result(monkeypatch):
    inputs, targets, counted = problem(2)

    def outcome():
        result = token_losses(*inputs[:2], targets, counted, at_most=230, bias=inputs[2], smoothing=0.1, consistency=1)
        return result.total, result.nll, torch.autograd.grad(result.total, inputs)

    exact = outcome()
    monkeypatch.setattr(losses, "_rows_to_project", losses._first_rows)
    torch.testing.assert_close(outcome(), exact, atol=1e-4, rtol=1e-5)


def test_no_tensor_of_logits_is_kept():
    (features, weight, _), targets, counted = problem(2)
    kept = []
    with torch.autograd.graph.saved_tensors_hooks(lambda tensor: kept.append(tensor.numel()), lambda _: None):
        token_losses(features, weight, targets, counted, at_most=260)
    assert sum(kept) < counted.sum() * len(weight) / 4


def test_nothing_counted_gives_zero_loss_and_zero_gradients():
    inputs, targets, counted = problem(1)
    total = token_losses(*inputs[:2], targets, counted & False, at_most=5, bias=inputs[2]).total
    assert total == 0
    assert not any(gradient.any() for gradient in torch.autograd.grad(total, inputs))
