import copy
import sys

import pytest
import torch
from fairseq.modules import FairseqDropout, MultiheadAttention
from torch.utils._python_dispatch import TorchDispatchMode

from adv_mask_mt.training import fast_layers as layers
from adv_mask_mt.training.optimizers import FusedAdam
from tests.support import toy
from tests.support.numbers import TOLERANCE, assert_near


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def sped_up(module):
    module = copy.deepcopy(module)
    layers.speed_up_model(module)
    return module


@pytest.mark.parametrize("dtype", TOLERANCE)
@pytest.mark.parametrize("rate", [0.1, 0.3])
def test_dropout_matches_the_plain_formula(device, dtype, rate):
    values = (torch.rand(333, 7, 129) + 1).to(device, dtype).transpose(0, 1).requires_grad_()
    upstream = torch.randn_like(values)
    dropout = sped_up(FairseqDropout(rate))
    dropped = dropout(values)
    kept = dropped != 0
    tolerance = max(TOLERANCE[dtype], 2e-5)
    assert_near(dropped, values * kept / (1 - rate), tolerance)
    assert_near(torch.autograd.grad(dropped, values, upstream)[0], upstream * kept / (1 - rate), tolerance)

    quarters = kept.flatten()[:-3].view(-1, 4).float()  # four decisions come from each random number
    assert quarters.mean(dim=0).tolist() == pytest.approx([1 - rate] * 4, abs=0.007)
    assert (quarters.t().corrcoef().cpu() - torch.eye(4)).abs().max() < 0.015
    assert dropout.eval()(values) is values


@pytest.mark.parametrize("dtype", TOLERANCE)
@pytest.mark.parametrize("kind", ["self", "causal", "cross"])
@pytest.mark.parametrize("short_sentence", [0, 100], ids=["fused kernel", "products"])
def test_attention_matches_fairseq(monkeypatch, device, dtype, kind, short_sentence):
    monkeypatch.setattr(layers, "SHORT_SENTENCE", short_sentence)
    stock = MultiheadAttention(16, 2, self_attention=kind != "cross", encoder_decoder_attention=kind == "cross")
    states, upstream = torch.randn(2, 6, 3, 16).to(device), torch.randn(6, 3, 16).to(device)

    def outcome(attention, dtype):
        inputs = states.to(dtype).requires_grad_()
        memory = inputs[1, :5] if kind == "cross" else inputs[0]
        output, _ = attention.to(device, dtype)(
            query=inputs[0],
            key=memory,
            value=memory,
            key_padding_mask=(torch.arange(len(memory)) >= torch.tensor([[6], [4], [2]])).to(device),
            attn_mask=torch.full((6, 6), -torch.inf).triu(1).to(device, dtype) if kind == "causal" else None,
            static_kv=kind == "cross",
            need_weights=False,
        )
        gradients = torch.autograd.grad(output, [inputs, *attention.parameters()], upstream.to(dtype))
        return output, torch.cat([gradient.flatten() for gradient in gradients])

    ours = sped_up(stock)
    assert type(ours) is layers.FastAttention
    for actual, expected in zip(outcome(ours, dtype), outcome(stock, torch.float32), strict=True):
        assert_near(actual, expected, TOLERANCE[dtype])


@pytest.mark.parametrize("short_sentence", [0, 100], ids=["fused kernel", "products"])
def test_attention_dropout_is_applied(monkeypatch, short_sentence):
    monkeypatch.setattr(layers, "SHORT_SENTENCE", short_sentence)
    attention = sped_up(MultiheadAttention(16, 4, dropout=0.5, self_attention=True))
    states = torch.randn(5, 1, 16).expand(-1, 4000, -1)
    noisy, _ = attention(states, states, states, need_weights=False)
    clean, _ = attention.eval()(states, states, states, need_weights=False)
    assert (noisy - clean).abs().mean() > 0.05
    torch.testing.assert_close(noisy.mean(dim=1), clean[:, 0], atol=0.03, rtol=0)


class CountReads(TorchDispatchMode):
    """On the meta device no value exists. Reading one is what would stall a GPU, and any other such need raises."""

    reads = uploads = 0

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        if operation is torch.ops.aten._local_scalar_dense.default and args[0].is_meta:
            self.reads += 1
            return True
        result = operation(*args, **(kwargs or {}))
        from_host = any(torch.is_tensor(each) and each.is_cpu and each.dim() for each in args)
        self.uploads += from_host and torch.is_tensor(result) and result.is_meta
        return result


@pytest.mark.parametrize("strategy", ["reinforce", "actor_critic", "token", "word", "span", "rare", "none"])
@pytest.mark.parametrize("arch", ["transformer", "transformer_rotary"])
def test_the_step_reads_nothing_from_the_device_and_only_at_first_sends_to_it(monkeypatch, strategy, arch):
    """A CUDA graph can record neither."""
    monkeypatch.setattr(sys.modules["torch.optim.adam"], "_device_dtype_check_for_fused", lambda parameter: None)
    _, model, criterion = toy.build(
        mask_strategy=strategy, consistency_weight=1.0, model={"dropout": 0.1, "arch": arch}
    )
    sample, criterion.update = toy.batch(), toy.COMPARE_EVERY - 1
    sample["target"] = sample["target"].to("meta")
    sample["net_input"] = {name: tensor.to("meta") for name, tensor in sample["net_input"].items()}
    model.to("meta"), criterion.to("meta")
    with CountReads() as stock:  # keyword arguments pass by our hook
        model.encoder(src_tokens=sample["net_input"]["src_tokens"])
    with CountReads() as ours:
        criterion(model, sample)[0].backward()
        FusedAdam(model.parameters()).step()
        if criterion.learner:
            criterion.learner.step()
    with CountReads() as later:
        criterion(model, sample)[0].backward()
    assert ours.reads == later.uploads == 0 < min(stock.reads, ours.uploads)


@pytest.mark.parametrize("rows", [[("s1 s2", "t1 t2")] * 2, None], ids=["no padding", "padding"])
def test_assuming_padding_changes_no_result(rows):
    _, model, _ = toy.build()
    inputs = toy.batch(rows)["net_input"]
    assumed, _ = model(**{name: tensor.as_subclass(layers._AssumedPadded) for name, tensor in inputs.items()})
    assert type(assumed) is torch.Tensor
    torch.testing.assert_close(assumed, model(**inputs)[0])
