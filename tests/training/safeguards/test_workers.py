"""Several workers, on fairseq's own distributed code."""

import signal
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

from tests.support.commands import OBSERVER, Training, forked, free_port

pytestmark = pytest.mark.system

# Pre-training, two views, then clean text. An epoch is seven batches, so its second update has a dummy on rank 1.
EVERYTHING = "--pretrain-updates 3 --mask-until-update 7 --consistency-weight 1 --update-freq 2 --max-update 8"
RUNS = [(learner, backend) for learner in ("reinforce", "actor_critic") for backend in ("pytorch_ddp", "legacy_ddp")]


@pytest.fixture(scope="module", params=RUNS, ids="-".join)
def whole_run(request, toy_data, two_devices, tmp_path_factory):
    learner, backend = request.param
    training = Training(toy_data, tmp_path_factory.mktemp(backend), two_devices)
    bleu = """--eval-bleu --eval-bleu-args '{"beam": 1, "max_len_b": 5}'"""
    flags = f"{EVERYTHING} --mask-strategy {learner} --ddp-backend {backend} {bleu}"
    return training, flags, training.run(flags, workers=2).ok()


def test_workers_hold_identical_weights_after_every_update(whole_run):
    training, flags, result = whole_run
    assert training.trail(0) == training.trail(1)
    assert len({entry["model"] for entry in training.updates()}) == 7  # a warm-up starts at a rate of 0
    policies = [entry["policy"] for entry in training.updates()]
    learning = policies[1:7] if "reinforce" in flags else policies[2:7]  # the actor waits for translation to begin
    assert len(set(learning)) == len(learning) and policies[6] == policies[7]
    assert "valid_bleu" in result.logged("valid")[-1]


def test_that_run_had_an_uneven_batch_and_one_with_nothing_masked(whole_run):
    training, _, _ = whole_run
    assert training.updates()[1]["sentences"] < training.updates()[0]["sentences"] == 32
    masks = [[count for entry in training.updates(rank) for count in entry["local_masks"]] for rank in (0, 1)]
    assert any(min(pair) == 0 < max(pair) for pair in zip(*masks, strict=True))


def test_a_signal_to_one_worker_stops_both_and_resuming_is_exact(whole_run, tmp_path):
    whole, flags, _ = whole_run
    training = Training(whole.data, tmp_path, whole.device)
    stop_at = 6 if "legacy" in flags else 3  # with a BLEU score stored, and in mid-epoch as pre-training ends
    stopped = training.run(flags, workers=2, signal=[stop_at - 1, 1, signal.SIGTERM])
    assert stopped.status == 128 + signal.SIGTERM
    assert training.checkpoint()["optimizer_history"][-1]["num_updates"] == stop_at
    training.run(flags, workers=2).ok()
    assert training.trail(0) == training.trail(1) == whole.trail(0)


def test_two_workers_give_the_update_of_one_that_accumulates(learner, toy_data, two_devices, tmp_path):
    flags = "--dropout 0 --pretrain-updates 2 --consistency-weight 1 --max-update 6 --policy-lr 0.01 --adam-eps 1e-4"
    flags += f" --mask-strategy {learner}"
    one, two = (Training(toy_data, tmp_path / name, two_devices) for name in ("one", "two"))
    one.run(flags, "--update-freq 2", fixed_masks=True).ok()
    two.run(flags, workers=2, fixed_masks=True).ok()
    weights = [training.weights() for training in (one, two)]
    for each in weights if learner == "reinforce" else ():
        for layer in (0, 1):  # a key's bias has no effect, so its gradient is rounding noise, which Adam magnifies
            each["policy"][f"layers.{layer}.self_attn.in_proj_bias"].data[32:64] = 0
    torch.testing.assert_close(*weights, atol=5e-5, rtol=0)
    assert weights[0]["policy"]["score.weight"].abs().mean() > 0.01


def test_a_reward_that_is_nan_on_one_worker_reaches_no_policy(learner, toy_data, two_devices, tmp_path):
    training = Training(toy_data, tmp_path, two_devices)
    training.run("--max-update 3 --fp16 --fp16-init-scale 4 --mask-strategy", learner, workers=2, nan_reward=1).ok()
    assert training.trail(0) == training.trail(1)
    before, during, after = training.updates()
    assert sum(during["local_masks"]) > 0
    assert before["policy"] == during["policy"] != after["policy"]
    assert before["model"] != during["model"]
    assert all(weight.isfinite().all() for weight in training.weights()["policy"].values())


@pytest.mark.parametrize("nodes", [1, 2])
def test_it_trains_under_torchrun(toy_data, two_devices, tmp_path, monkeypatch, nodes):
    training = Training(toy_data, tmp_path, two_devices)
    monkeypatch.setenv("OBSERVER", f'{{"record": "{tmp_path}"}}')
    launch = f"--nnodes {nodes} --nproc-per-node {2 // nodes} --master-addr 127.0.0.1 --master-port {free_port()}"
    flags = training.flags("--max-update 3")

    def node(rank):
        visible = {"CUDA_VISIBLE_DEVICES": str(rank)} if nodes == 2 else {}
        return forked(
            "python", "-m torch.distributed.run", launch, f"--node-rank {rank}", OBSERVER, flags, environment=visible
        ).ok()

    with ThreadPoolExecutor() as pool:
        first, *_ = pool.map(node, range(nodes))
    assert "training on 2 devices" in first.output
    assert len(training.trail(0)) == 3 and training.trail(0) == training.trail(1)


def test_a_signal_to_the_process_that_spawned_the_workers_saves(toy_data, two_devices, tmp_path):
    """This is how fairseq uses the GPUs of one machine."""
    training = Training(toy_data, tmp_path, two_devices)
    requests = f'{{"record": "{tmp_path}", "pretend_gpus": 2, "signal": [2, 0, {signal.SIGINT:d}]}}'
    address = f"--distributed-init-method tcp://127.0.0.1:{free_port()}"
    flags = training.flags("--distributed-world-size 2 --max-update 500", address)
    result = forked("python", OBSERVER, flags, environment={"OBSERVER": requests})
    assert result.status == 128 + signal.SIGINT, result.output
    assert training.checkpoint()["optimizer_history"][-1]["num_updates"] == len(training.updates()) < 500
