"""Stopping, crashing and starting again, with one worker."""

import re
import shutil
import signal

import pytest

from adv_mask_mt.system.storage import lock_folder
from tests.support.commands import Training

pytestmark = pytest.mark.system

FLAGS = "--pretrain-updates 9 --consistency-weight 1 --max-update 16 --dropout 0.2"  # an epoch is seven updates


@pytest.fixture(scope="module")
def whole(toy_data, device, tmp_path_factory):
    training = Training(toy_data, tmp_path_factory.mktemp("whole"), device)
    training.result = training.run(FLAGS).ok()
    return training


@pytest.fixture
def training(whole, tmp_path):
    return Training(whole.data, tmp_path, whole.device)


def copy_of(whole, training, *names):
    training.path().parent.mkdir()
    for name in names:
        shutil.copy2(whole.path(name), training.path(name))


def test_signals_save_and_resuming_gives_the_same_weights(learner, training, tmp_path):
    """In mid-epoch, at the end of an epoch, at the end of pre-training, and after it."""
    flags, whole = f"{FLAGS} --mask-strategy {learner}", Training(training.data, tmp_path / "whole", training.device)
    whole.run(flags).ok()
    for update, number in [(3, signal.SIGINT), (7, signal.SIGTERM), (9, signal.SIGINT), (12, signal.SIGTERM)]:
        stopped = training.run(flags, signal=[update, 0, number])
        assert stopped.status == 128 + number
        assert re.search(rf"WARNING .* update {update}\b", stopped.output)
        assert not training.path("checkpoint_best.pt").exists()
    training.run(flags).ok()
    assert training.trail() == whole.trail()
    assert len({entry["policy"] for entry in whole.updates()[11:]}) >= 4  # one batch has nothing to mask


def test_the_schedule_and_validation_start_after_pretraining(whole):
    rates = [entry["lr"] for entry in whole.updates()]
    assert rates[9:12] == rates[:3] == pytest.approx([0.001, 0.002, 0.003])
    decoders = [entry["decoder"] for entry in whole.updates()]
    assert len(set(decoders[:9])) == 1 and decoders[-1] != decoders[0]
    assert [line["valid_num_updates"] for line in whole.result.logged("valid")] == ["14", "16"]


def test_a_finished_run_stays_finished(whole, training):
    copy_of(whole, training, "checkpoint_last.pt")
    assert re.search(r"WARNING .* 16\b.*--max-update", training.run(FLAGS).ok().output)
    assert training.path().read_bytes() == whole.path().read_bytes()


def test_patience_carries_over_a_restart(training):
    flags = "--lr 0 --stop-min-lr -1 --patience 2 --max-update 100"  # no validation ever improves on the first
    training.run(flags, signal=[15, 0, signal.SIGTERM])
    training.run(flags).ok()
    assert len(training.updates()) == 21


@pytest.mark.parametrize(
    ("name", "size"), [("checkpoint2.pt", 100_000), ("checkpoint_last.pt", 1), ("checkpoint_last.pt", 100_000)]
)
def test_a_kill_during_a_save_loses_no_run(whole, training, name, size):
    assert training.run(FLAGS, die_in_save=[name, size]).status == -signal.SIGKILL
    assert training.checkpoint()["optimizer_history"][-1]["num_updates"] == 7
    training.run(FLAGS).ok()
    assert training.trail()[-1] == whole.trail()[-1]
    assert not list(training.path().parent.glob(".*.partial"))


def test_a_full_disk_leaves_the_last_checkpoint_as_it_was(whole, training):
    copy_of(whole, training, "checkpoint_last.pt")
    training.run(FLAGS, "--max-update 17", file_size_limit=300_000).refused(training.path().parent, "File too large")
    assert training.path().read_bytes() == whole.path().read_bytes()
    assert not list(training.path().parent.glob(".*.partial"))


@pytest.mark.parametrize("damage", ["empty", "cut short", "one byte"])
def test_a_damaged_checkpoint_is_named(whole, training, damage):
    copy_of(whole, training, "checkpoint_last.pt")
    content = bytearray(training.path().read_bytes())
    content[content.index(training.checkpoint()["model"]["encoder.embed_tokens.weight"].numpy().tobytes())] ^= 1
    training.path().write_bytes(content[: {"empty": 0, "cut short": 50_000, "one byte": None}[damage]])
    training.run(FLAGS).refused(training.path())


def test_without_checkpoint_last_the_newest_one_is_resumed(whole, training):
    copy_of(whole, training, "checkpoint1.pt", "checkpoint2.pt")
    training.path("checkpoint1.pt").touch()  # as a copy between machines may
    training.run(FLAGS, "--no-last-checkpoints").ok()
    assert training.trail() == whole.trail()[14:]


def test_a_second_live_run_is_refused(training):
    with lock_folder(training.path().parent):
        training.run(FLAGS).refused(training.path().parent)
