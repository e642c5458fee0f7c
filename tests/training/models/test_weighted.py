import pytest
import torch

from adv_mask_mt.compat.stack import remove_dead_copies
from tests.support import toy
from tests.training.models.rivals import WEIGHTED, build, count


@pytest.mark.parametrize("pre_norm", [False, True])
def test_with_one_head_it_is_the_plain_transformer(pre_norm):
    flags = {"encoder_attention_heads": 1, "decoder_attention_heads": 1}
    flags |= {"encoder_normalize_before": pre_norm, "decoder_normalize_before": pre_norm}
    weighted, plain = build(WEIGHTED, **flags), build("transformer", **flags)
    plain.load_state_dict(weighted.state_dict(), strict=False)
    inputs = toy.batch()["net_input"]
    torch.testing.assert_close(weighted(**inputs)[0], plain(**inputs)[0], atol=1e-4, rtol=0)


def test_a_layer_gains_two_parameters_for_each_head():
    weighted, plain = (build(arch, encoder_attention_heads=4) for arch in (WEIGHTED, "transformer"))
    assert count(weighted.encoder.layers[0]) - count(plain.encoder.layers[0]) == 2 * 4
    assert count(weighted.decoder.layers[0]) - count(plain.decoder.layers[0]) == 2 * 2
    for weights in weighted.branch_weights():
        assert weights.sum().item() == pytest.approx(1) and weights.min() > 0 and weights.std() > 0


def test_a_layer_equals_its_formula_computed_branch_by_branch():
    layer = build(WEIGHTED, encoder_attention_heads=4).encoder.layers[0]
    remove_dead_copies(layer)
    attention, output, x = layer.self_attn, layer.self_attn.out_proj, torch.randn(5, 1, 16)
    torch.nn.init.normal_(output.bias)
    total = 0
    for i in range(4):
        own = slice(4 * i, 4 * i + 4)
        q, k, v = (each(x[:, 0])[:, own] for each in (attention.q_proj, attention.k_proj, attention.v_proj))
        head = (q @ k.T / 2).softmax(dim=1) @ v
        u = layer.self_attn_layer_norm(
            x[:, 0] + output.kappa[i] * head @ (4**2 * output.weight[:, own].T) + output.bias
        )
        total = total + output.alpha[i] * (u + layer.fc2(layer.fc1(u).relu()))
    torch.testing.assert_close(layer(x, None)[:, 0], layer.final_layer_norm(total))


def test_at_the_papers_length_the_rate_is_the_papers():
    model = build(WEIGHTED)
    for step in (1, 399, 400, 401, 50_000):
        paper = (16 / 2) ** -0.5 * min(step**-0.5, step * 400**-1.5)
        assert model.branch_rate(step - 1, 60_000) == model.branch_rate(step - 1, 0) == pytest.approx(paper)
    assert model.branch_rate(50_000, 60_000) == 0 < model.branch_rate(50_000, 0)


def test_the_schedule_shrinks_with_the_run_and_follows_its_flags():
    model = build(WEIGHTED)
    for step in (1, 40, 5000, 5001):
        assert model.branch_rate(step - 1, 6000) == pytest.approx(model.branch_rate(10 * step - 1, 60_000))
    model = build(WEIGHTED, branch_lr=0.5, branch_warmup_updates=2, branch_freeze_updates=1, max_update=9)
    assert [model.branch_rate(update, 9) for update in (0, 1, 7, 8)] == [0.25, 0.5, 0.25, 0]
