"""What must hold for the Weighted, the Evolved and the rotary Transformer."""

import pytest
import torch

from adv_mask_mt.errors import InputError
from adv_mask_mt.masking.strategies import STRATEGIES
from adv_mask_mt.system.precision import autocast
from adv_mask_mt.training.fast_layers import speed_up_model
from tests.support import toy
from tests.training.models.rivals import EVOLVED, ROTARY, WEIGHTED, build, count

PRE_NORM = {"encoder_normalize_before": True, "decoder_normalize_before": True}
each_arch = pytest.mark.parametrize("arch", [WEIGHTED, EVOLVED, ROTARY])


@pytest.fixture(
    params=[(WEIGHTED, {}), (WEIGHTED, PRE_NORM), (EVOLVED, {}), (ROTARY, {})],
    ids=["weighted", "pre-norm", "evolved", "rotary"],
)
def model(request):
    arch, flags = request.param
    model = build(arch, **flags)
    with torch.no_grad():
        for parameter in model.parameters():  # with their first biases of zero, norms would hide a leak from padding
            parameter.add_(torch.randn_like(parameter) * 0.1 * (parameter.numel() > 2))
    return model


def tokens(*shape):
    return torch.randint(4, 40, shape)


def test_a_later_token_changes_no_earlier_output(model):
    encoded, previous = model.encoder(tokens(2, 5)), tokens(2, 14)
    changed = torch.cat([previous[:, :7], previous[:, 7:] + 1], dim=1)
    before, after = (model.decoder(each, encoded)[0] for each in (previous, changed))
    torch.testing.assert_close(before[:, :7], after[:, :7])
    assert not torch.allclose(before[:, 7], after[:, 7])


@torch.no_grad()
def test_decoding_step_by_step_equals_the_full_pass_after_a_reorder_too(model):
    """17 steps fill the windows of both convolutions. Beam search reorders a sentence's beam, and drops sentences."""
    source, previous, state = tokens(2, 6).repeat_interleave(2, dim=0), tokens(4, 17), {}
    source[:2, :2] = model.encoder.padding_idx
    encoded = model.encoder(source)
    for step in range(17):
        if order := {5: [1, 1, 3, 2], 12: [3, 2]}.get(step):
            order = torch.tensor(order)
            model.decoder.reorder_incremental_state_scripting(state, order)
            encoded, previous = model.encoder.reorder_encoder_out(encoded, order), previous[order]
            previous[:, step:] = tokens(len(order), 17 - step)
        stepwise, full = (model.decoder(previous[:, : step + 1], encoded, each) for each in (state, None))
        torch.testing.assert_close(stepwise[0][:, 0], full[0][:, step], atol=1e-4, rtol=0)
        torch.testing.assert_close(stepwise[1]["attn"][0][:, 0], full[1]["attn"][0][:, step])


@pytest.mark.parametrize(("left", "right"), [(3, 0), (0, 3)])
def test_padding_on_either_side_changes_no_encoder_output(model, left, right):
    source = tokens(2, 6)
    padded = torch.nn.functional.pad(source, (left, right), value=model.encoder.padding_idx)
    alone, within = (model.encoder(each)["encoder_out"][0] for each in (source, padded))
    torch.testing.assert_close(within[left : left + 6], alone)


def test_the_fast_paths_change_no_output(model):
    inputs = toy.batch()["net_input"]
    stock = model(**inputs)[0]
    speed_up_model(model)
    torch.testing.assert_close(model.train()(**inputs)[0], stock, atol=1e-4, rtol=0)


@each_arch
def test_checkpointing_activations_changes_no_gradient(arch):
    gradients = []
    for checkpointed in (False, True):
        model = build(arch, checkpoint_activations=checkpointed, dropout=0.2).train()
        model(**toy.batch()["net_input"])[0].square().mean().backward()
        gradients.append([parameter.grad for parameter in model.parameters() if parameter.grad is not None])
    torch.testing.assert_close(*gradients)


@each_arch
def test_every_size_flag_changes_the_number_of_parameters(arch):
    names = [f"{side}_{size}" for side in ("encoder", "decoder") for size in ("layers", "embed_dim", "ffn_embed_dim")]
    if arch == WEIGHTED:
        names += ["encoder_attention_heads", "decoder_attention_heads"]
    usual = build(arch)
    for name in names:
        larger = build(arch, **{name: 2 * getattr(usual.cfg, name)})
        assert count(larger) > count(usual), name
        assert larger(**toy.batch()["net_input"])[0].isfinite().all()


@each_arch
@pytest.mark.parametrize("strategy", [*STRATEGIES, "none"])
def test_with_each_strategy_and_two_views_every_parameter_gets_a_gradient(arch, strategy):
    """Several workers would otherwise wait for that parameter for ever."""
    _, model, criterion = toy.build({"arch": arch}, mask_strategy=strategy, consistency_weight=1.0)
    loss, _, log = criterion(model, toy.batch())
    loss.backward()
    assert "divergence" in log and (strategy == "none" or log["masked"] > 0)
    for name, parameter in model.named_parameters():
        assert parameter.grad.isfinite().all() and (parameter.grad.any() or "k_proj.bias" in name), name


@each_arch
@pytest.mark.parametrize("precision", ["fp16", "bf16"])
def test_half_precision_gives_nearly_the_gradient_of_float32(arch, precision, device):
    gradients = []
    for half in (False, True):
        model = build(arch).to(device, torch.float16 if half and precision == "fp16" else torch.float32).train()
        speed_up_model(model)
        inputs = {name: value.to(device) for name, value in toy.batch()["net_input"].items()}
        mixed = half and precision == "bf16"
        with autocast(torch.device(device), "always" if mixed else "never", amp=mixed):
            logits = model(**inputs)[0]
        logits.float().logsumexp(dim=2).sum().backward()
        gradients.append(
            torch.cat([each.grad.float().flatten() for each in model.parameters() if each.grad is not None])
        )
    assert (gradients[1] - gradients[0]).norm() < 0.1 * gradients[0].norm()


@pytest.mark.parametrize(
    ("arch", "flags", "message"),
    [
        (WEIGHTED, {"cross_self_attention": True}, "--cross-self-attention"),
        (WEIGHTED, {"branch_lr": -1.0}, "--branch-lr"),
        (WEIGHTED, {"branch_freeze_updates": 5}, "--max-update"),
        (EVOLVED, {"quant_noise_pq": 0.1}, "--quant-noise-pq"),
        (EVOLVED, {"left_pad_target": True}, "--left-pad-target"),
        (EVOLVED, {"activation_fn": "gelu"}, "--activation-fn"),
        (EVOLVED, {"decoder_attention_heads": 16}, "--decoder-attention-heads"),
        (ROTARY, {"encoder_learned_pos": True}, "--encoder-learned-pos"),
        (ROTARY, {"decoder_attention_heads": 16}, "--decoder-embed-dim"),
    ],
)
def test_a_flag_that_cannot_work_is_refused(arch, flags, message):
    with pytest.raises(InputError, match=message):
        build(arch, **flags)
