"""On a CPU nothing is recorded, but batches are padded and gradients gathered in the same way."""

import signal

import pytest
import torch
from fairseq.models.transformer import TransformerModel

from adv_mask_mt.training.graphs import PLAIN_RUNS, Graphs, rounded_up
from adv_mask_mt.training.models.adapter import adapt
from adv_mask_mt.training.schedule import TIMED
from tests.support import toy
from tests.support.commands import Training

KINDS = [
    {"mask_strategy": "none"},
    {"mask_strategy": "rare", "model": {"arch": "transformer_rotary"}},
    {"mask_strategy": "reinforce"},
    {"mask_strategy": "actor_critic"},
    {"mask_strategy": "span", "decoder_mask_rate": 0.2, "consistency_weight": 1.0, "two_view_share": 0.5},
    {"mask_strategy": "word", "pretrain_updates": 5, "bidirectional_updates": 9},
]


class Scaled:
    """An optimiser that scales the loss, as in half precision."""

    scale = 4.0

    def backward(self, loss):
        (self.scale * loss).backward()


class Trainee:
    def __init__(self, device, graphs, dropout=0.0, **flags):
        self.task, self.model, self.criterion = toy.build(policy_heads=2, **flags)
        self.both, self.device = torch.nn.ModuleList([self.model, self.criterion]).to(device), device
        for module in self.model.modules():
            if hasattr(module, "p"):
                module.p = dropout
        if graphs:
            self.task.graphs = Graphs(self.both, self.task.target_dictionary, self.criterion.mask_stream)

    def update(self, number, batches, scale=4.0):
        """Return the logs and all gradients. The policy then learns, so that later updates see other weights."""
        from fairseq.utils import apply_to_sample

        torch.manual_seed(number)
        self.both.zero_grad()
        optimizer, logs = Scaled(), []
        optimizer.scale = scale
        for batch in batches:
            batch = apply_to_sample(lambda tensor: tensor.to(self.device), batch)
            logs.append(self.task.train_step(batch, self.model, self.criterion, optimizer, number)[2])
        learner = self.criterion.learner
        parameters = [*self.both.parameters(), *(learner.policy.parameters() if learner else ())]
        gradients = [None if each.grad is None else each.grad.clone() for each in parameters]
        if learner:
            learner.step()
        return [{name: float(value) for name, value in log.items()} for log in logs], gradients


def test_sizes_are_rounded_up_by_at_most_a_quarter_to_a_few_values():
    assert all(size <= rounded_up(size) <= 1.25 * size for size in range(1, 5000))
    assert len({rounded_up(size) for size in range(9, 129)}) == 16


@pytest.mark.parametrize("left_pad_source", [True, False])
def test_padded_batches_give_the_plain_loss_and_gradients(device, left_pad_source):
    long = [(" ".join(["s1"] * 10), " ".join(["t1"] * 12))]
    batches = [toy.batch(rows, left_pad_source) for rows in (toy.pairs(11, 1), toy.pairs(8, 2) + long)]
    plain, padded = (Trainee(device, graphs, mask_strategy="none") for graphs in (False, True))
    for number in range(PLAIN_RUNS + 2):
        expected, found = (each.update(number, batches, scale=2.0**number) for each in (plain, padded))
        torch.testing.assert_close(found, expected, rtol=1e-3, atol=1e-3)
    assert len(padded.task.graphs.recordings) == 2 * (device == "cuda")


@pytest.mark.parametrize("flags", KINDS, ids=lambda flags: flags["mask_strategy"])
def test_a_replay_draws_and_learns_as_a_plain_run_does(device, flags):
    recorded, unrecorded = (Trainee(device, True, dropout=0.2, **flags) for _ in range(2))
    unrecorded.task.graphs._has_room = lambda: False
    losses = set()
    for number in [*range(20), *range(toy.COMPARE_EVERY - 1, 3 * toy.COMPARE_EVERY, toy.COMPARE_EVERY)]:
        longer = [(" ".join(["s1"] * 30), " ".join(["t1"] * 30))] * (number == 12)  # it outgrows the causal mask
        batches = [toy.batch(toy.pairs(11, number < 10) + longer)] * 2
        expected, found = (each.update(number, batches) for each in (unrecorded, recorded))
        torch.testing.assert_close(found, expected, rtol=1e-3, atol=1e-3)
        losses |= {log["loss"] for log in found[0]}
    assert len(losses) == 46
    assert bool(recorded.task.graphs.recordings) == (device == "cuda")


@pytest.mark.parametrize(
    "options", [{}, {"encoder_layerdrop": 0.1}, {"decoder_layerdrop": 0.1}, {"checkpoint_activations": True}]
)
def test_a_model_in_which_python_draws_or_recomputes_is_not_replayed(options):
    _, model, _ = toy.build(options)
    assert type(model) is TransformerModel and adapt(model).replayable == (not options)


@pytest.mark.system
def test_a_run_in_fp16_with_varying_epochs_learns_and_resumes_exactly(mono_data, device, tmp_path):
    flags = "--arch transformer_rotary --optimizer muon --fp16 --update-freq 2 --copy-rate 0.2 --max-update 16"
    whole, stopped = (Training(mono_data, tmp_path / name, device) for name in ("whole", "stopped"))
    request = {"as_on_one_gpu": device == "cpu"}
    first, *_, last = whole.run(flags, **request).ok().logged("valid")
    assert float(last["valid_loss"]) < float(first["valid_loss"]) - 0.5
    assert stopped.run(flags, signal=[9, 0, signal.SIGTERM], **request).status == 143
    stopped.run(flags, **request).ok()
    assert stopped.trail() == whole.trail()


@pytest.mark.system
def test_timing_leaves_out_the_first_batches_of_each_shape(toy_data, tmp_path):
    flags = "--timed-seconds 1e-6 --batch-size 1 --required-batch-size-multiple 1 --max-update 99"
    plain, padded = (Training(toy_data, tmp_path / name) for name in ("plain", "padded"))
    assert all(TIMED in each.run(flags, as_on_one_gpu=each is padded).ok().output for each in (plain, padded))
    assert len(plain.updates()) < len(padded.updates()) < 99
