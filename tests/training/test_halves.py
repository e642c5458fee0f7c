import multiprocessing
import signal
from functools import partial

import pytest
import torch

from adv_mask_mt.training.halves import Halves
from tests.support import toy
from tests.support.commands import Training
from tests.training.test_graphs import Scaled, Trainee


@pytest.fixture(params=[2, 4])
def threads(request):
    torch.set_num_threads(request.param)
    torch.ones(500, 500).mul(2).sum()  # so that this thread has an OpenMP team, which a fork loses
    yield request.param
    torch.set_num_threads(1)


class Halved(Trainee):
    def __init__(self, **flags):
        super().__init__("cpu", graphs=False, **flags)
        self.task.halves = Halves(self.both, partial(self.task.second_half, self.model, Scaled()))

    def update(self, number, batches):
        self.task.halves.begin(batches, number, self.task.lead, seed=1)
        return super().update(number, batches)


@pytest.fixture
def halved(threads):
    made = []
    yield lambda **flags: made.append(Halved(**flags)) or made[-1]
    for each in made:
        each.task.halves.close()


@pytest.fixture
def children():
    """Gives the processes that have started since the test began."""
    earlier = set(multiprocessing.active_children())
    return lambda: set(multiprocessing.active_children()) - earlier


def batches(count):
    return [toy.batch(toy.pairs(300 + part, part)) for part in range(count)]


def test_two_processes_give_the_plain_loss_and_gradients_as_the_weights_change(halved, threads, children):
    flags = {"mask_strategy": "none", "bidirectional_updates": 9}
    plain, fast = Trainee("cpu", graphs=False, **flags), halved(**flags)
    for number, count in enumerate([2, 5, 1, 4]):
        plain.task.lead = fast.task.lead = 3 * number  # which ends the two directions before the last update
        expected, found = (each.update(number, batches(count)) for each in (plain, fast))
        torch.testing.assert_close(found, expected, rtol=1e-4, atol=1e-2)
        assert torch.get_num_threads() == threads and len(children()) == 1
        for parameter in (*plain.both.parameters(), *fast.both.parameters()):
            parameter.data.mul_(0.9)


def test_the_second_half_has_its_own_draws_which_depend_on_the_update_alone(halved):
    early, late = (halved(mask_strategy="token", dropout=0.3) for _ in range(2))
    twice = batches(1) * 2
    before, _ = early.update(0, twice)
    logs, gradients = early.update(1, twice)
    assert len({log["loss"] for log in before + logs}) == 4
    torch.testing.assert_close(late.update(1, twice), (logs, gradients), rtol=0, atol=0)


def test_if_the_second_process_is_killed_the_first_does_all_the_work(halved, threads, children):
    plain, fast = Trainee("cpu", graphs=False, mask_strategy="none"), halved(mask_strategy="none")
    fast.update(0, batches(2))
    (second,) = children()
    second.kill()
    for number in (1, 2):
        expected, found = (each.update(number, batches(2)) for each in (plain, fast))
        torch.testing.assert_close(found, expected, rtol=1e-4, atol=1e-2)
    assert torch.get_num_threads() == threads and not children()


@pytest.mark.system
def test_a_run_on_two_threads_uses_them_learns_and_resumes_exactly(mono_data, tmp_path):
    flags = "--arch transformer_rotary --optimizer muon --mask-strategy token --update-freq 2 --max-update 16"
    whole, stopped = (Training(mono_data, tmp_path / name) for name in ("whole", "stopped"))
    first, *_, last = whole.run(flags, threads=2).ok().logged("valid")
    assert float(last["valid_loss"]) < float(first["valid_loss"]) - 0.5
    assert {len(entry["local_masks"]) for entry in whole.updates()} == {1}
    assert stopped.run(flags, signal=[9, 0, signal.SIGTERM], threads=2).status == 143
    stopped.run(flags, threads=2).ok()
    assert stopped.trail() == whole.trail()


@pytest.mark.system
def test_a_policy_learns_from_every_batch_in_the_first_process(toy_data, tmp_path):
    run = Training(toy_data, tmp_path)
    run.run("--mask-strategy reinforce --update-freq 2 --max-update 1", threads=2).ok()
    assert len(run.updates()[0]["local_masks"]) == 2
