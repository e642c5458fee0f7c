import pytest
import torch
from fairseq.optim.adam import Adam

from adv_mask_mt.training.optimizers import FusedAdam


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16])
def test_adam_matches_fairseq_in_weights_and_state(device, dtype):
    outcomes = []
    for kind in (Adam, FusedAdam):
        torch.manual_seed(0)
        parameters = [torch.randn(shape).to(device, dtype).requires_grad_() for shape in [(7, 5), (33,), (2,)]]
        optimizer = kind(parameters, lr=0.01, betas=(0.9, 0.98), eps=1e-3, weight_decay=0.1)
        for step in range(8):
            for parameter in parameters:
                parameter.grad = torch.randn_like(parameter) * 0.01
            if step % 2:
                parameters[2].grad = None
            optimizer.step()
        outcomes.append((parameters, optimizer.state_dict()["state"]))
    torch.testing.assert_close(*outcomes, atol=1e-6, rtol=1e-5)
