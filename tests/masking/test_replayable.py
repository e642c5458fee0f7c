"""What a CUDA graph needs of a learner: state that stays in place, and padding rows that count for nothing."""

import torch

from adv_mask_mt.masking import Feedback, Response, Sentences, make_strategy

WIDTH, LENGTH = 16, 10


def learn(strategy, real):
    """`real` is (batch, length). The last position of each row is its `</s>`."""
    maskable = real & (torch.arange(LENGTH) < LENGTH - 1)
    batch = Sentences(torch.randn(*real.shape, WIDTH), ~real, maskable, real)

    def try_mask(mask):
        return Response(maskable.any(dim=1) * (1.0 if mask is None else 1.0 + mask[:, 0]), batch.features)

    return strategy.learn(Feedback(batch, strategy.choose(batch), try_mask=try_mask))


def tensors_of(strategy):
    held = [value for value in vars(strategy).values() if isinstance(value, torch.Tensor)]
    return [*held, *strategy.policy.parameters(), *strategy.optimizer.gradients()]


def test_the_state_stays_in_place(learner):
    strategy = make_strategy(learner, width=WIDTH)
    first = [tensor.data for tensor in tensors_of(strategy)]
    for action in (strategy.step, strategy.zero_grad, strategy.reset_optimizer, strategy.step):
        learn(strategy, torch.ones(8, LENGTH, dtype=torch.bool))
        assert strategy.pending.any()
        action()
    strategy.load_state_dict(strategy.state_dict())
    assert strategy.replayable
    assert [tensor.data_ptr() for tensor in tensors_of(strategy)] == [tensor.data_ptr() for tensor in first]


def test_a_replay_buffer_is_not_replayable():
    assert not make_strategy("actor_critic", width=WIDTH, buffer_size=8).replayable


def test_a_row_with_nothing_to_mask_adds_nothing(learner):
    strategy = make_strategy(learner, width=WIDTH)
    for _ in range(3):
        learn(strategy, torch.ones(8, LENGTH, dtype=torch.bool))
        strategy.step()
    log = learn(strategy, (torch.arange(LENGTH) == LENGTH - 1).expand(4, -1))
    assert not any(tensor.any() for tensor in [*log.values(), strategy.pending, *strategy.optimizer.gradients()])
