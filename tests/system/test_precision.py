import pytest
import torch

from adv_mask_mt.system import precision
from tests.support import toy
from tests.support.numbers import assert_near


@pytest.mark.parametrize(
    ("choice", "has_bf16", "enabled"),
    [("auto", True, True), ("auto", False, False), ("never", True, False), ("always", False, True)],
)
def test_bf16_is_chosen_by_the_hardware(monkeypatch, choice, has_bf16, enabled):
    assert isinstance(precision.cpu_has_bf16(), bool)
    monkeypatch.setattr(precision, "cpu_has_bf16", lambda: has_bf16)
    with precision.autocast(torch.device("cpu"), choice, amp=False):
        assert (torch.ones(2, 2) @ torch.ones(2, 2)).dtype == (torch.bfloat16 if enabled else torch.float32)


def test_a_bf16_step_stays_close_to_the_fp32_step(learner):
    outcomes = []
    for choice in ("always", "never"):
        _, model, criterion = toy.build(mask_strategy=learner, consistency_weight=1.0)
        with precision.autocast(torch.device("cpu"), choice, amp=False):
            loss, _, _ = criterion(model, toy.batch())
        loss.backward()
        criterion.masker.step()
        assert criterion.masker.history[0] > 0
        assert {moment.dtype for moment in criterion.masker.optimizer.state_dict()[0].values()} == {torch.float32}
        outcomes.append((loss, torch.cat([parameter.grad.flatten() for parameter in model.parameters()])))
    assert outcomes[0][0] != outcomes[1][0]
    for actual, expected in zip(*outcomes, strict=True):
        assert_near(actual, expected, 0.08)
