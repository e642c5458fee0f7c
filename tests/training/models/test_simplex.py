import pytest
import torch
from fairseq import optim
from fairseq.dataclass.configs import FairseqConfig
from hypothesis import given
from hypothesis import strategies as st
from omegaconf import OmegaConf

from adv_mask_mt.training.models.weighted import keep_on_simplex, project
from adv_mask_mt.training.optimizers import FairseqMuon, MuonConfig


def test_a_known_projection():
    assert project(torch.tensor([0.9, 0.6, -0.2])).tolist() == pytest.approx([0.65, 0.35, 0])


@given(st.lists(st.floats(-5, 5), min_size=1, max_size=16))
def test_no_point_of_the_simplex_is_nearer_than_the_projection(values):
    vector = torch.tensor(values, dtype=torch.float64)
    nearest = project(vector)
    assert nearest.min() >= 0 and nearest.sum().item() == pytest.approx(1)
    assert ((torch.eye(len(values)) - nearest) @ (vector - nearest)).max() < 1e-9  # no corner lies on the way


@pytest.mark.parametrize("kind", [optim.adam.FairseqAdam, FairseqMuon])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float16])
def test_the_weights_move_at_their_own_rate_without_decay_and_then_freeze(kind, dtype):
    other, weights = parameters = [torch.nn.Parameter(torch.tensor([0.5, 0.25, 0.25], dtype=dtype)) for _ in range(2)]
    masters = parameters if dtype == torch.float32 else optim.FP16Optimizer.build_fp32_params(None, parameters, False)
    optimizer = kind(OmegaConf.structured(MuonConfig(lr=[0.01], weight_decay=5.0, tpu=False)), masters)
    if dtype == torch.float16:
        optimizer = optim.FP16Optimizer(FairseqConfig(), parameters, optimizer, masters)
    keep_on_simplex(optimizer, [weights], iter([0.15, 0.15, 0.0]).__next__)
    for expected in ([0.3, 0.35, 0.35], [0.1, 0.45, 0.45], [0.1, 0.45, 0.45]):
        before = other.clone()
        optimizer.set_lr(0.01)
        optimizer.zero_grad()
        optimizer.backward((other + weights) @ torch.tensor([1, -1, -1], dtype=dtype))
        optimizer.step()
        assert masters[1].tolist() == pytest.approx(expected, abs=1e-5)
        assert weights.equal(masters[1].to(dtype))
        assert other[0].item() == pytest.approx(0.95 * before[0].item() - 0.01, abs=1e-3)
