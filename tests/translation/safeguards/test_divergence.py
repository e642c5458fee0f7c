"""A run that diverges stops with one message, and overwrites no checkpoint."""

import pytest

from tests.support.commands import Training, forked

pytestmark = pytest.mark.system

PRE_NORM = "--encoder-normalize-before --decoder-normalize-before --warmup-updates 1 --max-update 60"


@pytest.mark.parametrize(
    ("flags", "symptom"),
    [
        ("--lr 50", "the training loss is"),
        ("--lr 50 --pretrain-updates 50", "the training loss is"),
        ("--lr 50 --max-update 2", "the validation loss is"),
        ("--lr 1e12", "the gradient is not finite"),
        ("--lr 1e12 --fp16 --min-loss-scale 64", "at every loss scale"),
        ("--lr 50 --task translation --criterion cross_entropy", "the training loss is"),
    ],
)
def test_the_message_says_what_to_lower(toy_data, device, tmp_path, flags, symptom):
    training = Training(toy_data, tmp_path, device)
    training.run(PRE_NORM, flags).refused("training diverged", symptom, "Lower --lr")
    assert not list(training.path().parent.glob("*.pt"))


def test_the_earlier_checkpoints_are_kept_and_all_workers_stop(toy_data, tmp_path):
    training = Training(toy_data, tmp_path)
    flags = f"{PRE_NORM} --warmup-updates 0 --lr-scheduler fixed --lr 0.003,50"  # a rate for each epoch
    training.run(flags, workers=2).refused("training diverged", training.path("checkpoint_best.pt"))
    for name in ("checkpoint_best.pt", "checkpoint_last.pt"):
        assert training.checkpoint(name)["optimizer_history"][-1]["num_updates"] == 4


def test_train_passes_the_message_on(toy_data, tmp_path):
    result = forked("adv-mask-mt", "train", toy_data, "--recipe demo --lr 50 --warmup-updates 1 --out", tmp_path)
    result.refused("training diverged", "Lower --lr (it is 50)")
    assert "Training is done" not in result.output
