"""With one seed, two runs differ in their masks and in nothing else that is random."""

import torch

from adv_mask_mt.masking.strategies import STRATEGIES
from adv_mask_mt.system.randomness import SideStream
from tests.support import toy


def test_every_strategy_starts_from_the_same_weights_and_meets_the_same_dropout():
    weights, dropped = [], []
    for strategy in ("none", *STRATEGIES):
        rate = 0.0 if strategy == "none" else 0.2
        _, model, criterion = toy.build(mask_strategy=strategy, decoder_mask_rate=rate)
        weights.append(torch.nn.utils.parameters_to_vector([*model.parameters(), *criterion.parameters()]))
        zeros = []
        for dropout in (model.encoder.dropout_module, model.decoder.dropout_module):
            dropout.p = 0.5
            dropout.register_forward_hook(
                lambda module, _, out, zeros=zeros: zeros.append(out[0] == 0) if module.training else None
            )
        torch.manual_seed(5)
        for _ in range(2):
            criterion(model, toy.batch())
        dropped.append(torch.cat([each.flatten() for each in zeros]))
    assert all(torch.equal(weights[0], each) for each in weights)
    assert all(torch.equal(dropped[0], each) for each in dropped) and 0.3 < dropped[0].float().mean() < 0.7


def test_a_side_stream_goes_on_by_itself_and_follows_the_seed():
    def draws(seed):
        torch.manual_seed(seed)
        for _ in range(2):
            with stream.drawing(torch.device("cpu")):
                yield torch.rand(1).item()
        yield torch.rand(1).item()

    stream = SideStream()
    first, other, again = ([*draws(seed)] for seed in (1, 2, 1))
    assert first == again and len({*first, *other}) == 6
    assert first[2] == torch.rand(1, generator=torch.manual_seed(1)).item()
