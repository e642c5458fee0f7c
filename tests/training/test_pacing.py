"""Keeping a run to its planned time."""

import math
import signal
from types import SimpleNamespace

import pytest
import torch

from adv_mask_mt.convert.weights import candidates
from adv_mask_mt.runs.history import History
from adv_mask_mt.runs.progress import Progress
from adv_mask_mt.training.schedule import Pacer, is_reversed, time_spent
from tests.support.commands import Training

PACED = "--max-update 20 --update-seconds 1 --lr-scheduler polynomial_decay --total-num-update 20 --warmup-updates 2"


def simulate(lap, most_busy=math.inf):
    """The positions and the seconds of a run of 1,000 one-second updates, in which update n takes `lap(n)`."""
    pacer, positions, seconds = Pacer(1000, 1.0), [], 0
    while pacer.last_update(len(positions)) > len(positions):
        gap = lap(len(positions))
        pacer.add(time_spent(gap, min(gap, most_busy), 1.0))
        seconds += gap
        positions.append(pacer.position(len(positions) + 1))
    return positions, seconds


@pytest.mark.parametrize("lap", [lambda n: 0.5, lambda n: 3, lambda n: 1 + n / 500, lambda n: 2 if n < 200 else 0.4])
def test_a_run_at_any_pace_ends_on_time_and_passes_through_its_whole_schedule(lap):
    positions, seconds = simulate(lap)
    assert 949 <= seconds <= 1053
    assert positions == sorted(positions) and positions[0] == 1 and 1000 <= positions[-1] <= 1003


@pytest.mark.parametrize("lap", [0.5, 2, 3])
def test_both_directions_keep_their_share_of_a_run_at_any_pace(lap):
    cfg, positions = SimpleNamespace(bidirectional_updates=500), [0, *simulate(lambda n: lap)[0][:-1]]
    backwards = [is_reversed(cfg, update, position - update) for update, position in enumerate(positions)]
    assert sum(backwards) / len(backwards) == pytest.approx(0.25, abs=0.04)
    assert not any(backwards[round(0.6 * len(backwards)) :])


def test_slow_work_between_epochs_is_not_taken_for_sleep():
    assert 949 <= simulate(lambda n: 175 if n % 100 == 99 and n < 300 else 1)[1] <= 1053


def test_a_run_that_is_nearly_on_time_or_that_slept_follows_its_plan_exactly():
    for lap in (lambda n: 1.04, lambda n: 0.5 + n % 2, lambda n: 30_000 if n == 10 else 1):
        assert simulate(lap, most_busy=2)[0] == list(range(1, 1001))


def test_the_total_and_the_time_left_follow_the_clock(tmp_path, capsys):
    entries = [{"kind": "train_inner", "update": n, "time": 2.0 * n, "planned_update": 2 * n - 50} for n in (100, 300)]
    assert History(entries).skipped == 250
    progress = Progress(1000, tmp_path / "metrics", update_seconds=1.0)
    for entry in entries:
        progress.last_line -= 100
        progress._show_update(entry)
    progress.close()
    assert capsys.readouterr().err.splitlines()[-1] == "update 300 of 750: ; 8 min left"


@pytest.mark.system
@pytest.mark.parametrize(("laps", "updates"), [([2], 11), ([0.7], 26), ([1, 3], 11)])
def test_training_keeps_to_the_clock_across_a_stop(laps, updates, toy_data, device, tmp_path):
    if device == "cuda" and len(laps) > torch.cuda.device_count():
        pytest.skip("needs a GPU for each worker")
    training, options = Training(toy_data, tmp_path, device), {"workers": len(laps), "laps": laps}
    assert training.run(PACED, signal=[4, 0, signal.SIGTERM], **options).status == 128 + signal.SIGTERM
    training.run(PACED, **options).ok()
    rates = [entry["lr"] for entry in training.updates()]
    assert len(rates) == pytest.approx(updates, abs=1)
    assert rates[2:] == sorted(rates[2:], reverse=True) and rates[-1] == 0 < rates[-3]
    assert training.trail(0) == training.trail(len(laps) - 1)
    assert "--max-update" in training.run(PACED, **options).ok().output
    assert len(training.updates()) == len(rates)


@pytest.mark.system
def test_a_slow_run_leaves_pretraining_on_time_and_an_extension_does_not_return_to_it(toy_data, tmp_path):
    training, flags = Training(toy_data, tmp_path), f"{PACED} --pretrain-updates 10 --total-num-update 10"
    training.run(flags, laps=[4]).ok()
    decoders = [entry["decoder"] for entry in training.updates()]
    assert len(decoders) < 10 and decoders[0] == decoders[2] != decoders[-1]
    assert candidates(training.path().parent)
    training.run(flags, f"--extend-from {len(decoders)} --max-update {len(decoders) + 1}", laps=[1]).ok()
    assert "translation_loss" in training.updates()[-1]["log"]
