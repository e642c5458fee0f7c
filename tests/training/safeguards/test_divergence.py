"""A run that diverges stops with one message, and overwrites no checkpoint."""

from argparse import Namespace
from contextlib import nullcontext

import pytest

from adv_mask_mt.errors import InputError
from adv_mask_mt.training.safeguards.divergence import LossWatch
from tests.support.commands import Training, forked

pytestmark = pytest.mark.system

PRE_NORM = "--encoder-normalize-before --decoder-normalize-before --warmup-updates 1 --max-update 60"


@pytest.mark.parametrize(
    "flags",
    [
        "--lr 50",
        "--lr 1 --max-update 7",
        "--lr 50 --pretrain-updates 50",
        "--lr 50 --max-update 2",  # only the validation loss shows it
        "--lr 1e12",  # the gradient is not finite
        "--lr 1e12 --fp16 --min-loss-scale 64",
        "--lr 50 --task translation --criterion cross_entropy",
    ],
)
def test_the_message_says_what_to_lower(toy_data, device, tmp_path, flags):
    training = Training(toy_data, tmp_path, device)
    training.run(PRE_NORM, flags).refused("--lr", "--warmup-updates")
    assert not list(training.path().parent.glob("*.pt"))


def test_the_earlier_checkpoints_are_kept_and_all_workers_stop(toy_data, tmp_path):
    training = Training(toy_data, tmp_path)
    flags = f"{PRE_NORM} --warmup-updates 0 --lr-scheduler fixed --lr 0.003,50"  # a rate for each epoch
    training.run(flags, workers=2).refused("--lr", training.path("checkpoint_best.pt"))
    for name in ("checkpoint_best.pt", "checkpoint_last.pt"):
        assert training.checkpoint(name)["optimizer_history"][-1]["num_updates"] == 4


def test_train_passes_the_message_on(toy_data, tmp_path):
    result = forked("adv-mask-mt", "train", toy_data, "--recipe demo --lr 50 --warmup-updates 1 --out", tmp_path)
    result.refused("--lr", 50)


@pytest.mark.parametrize(
    ("training", "validation", "diverges"),
    [
        ([6] + [30] * 20, 6, True),
        ([6, 6, 15, 15], 30, True),
        ([6] + [2] * 50 + [60] + [2] * 5, 3, False),
        ([6] + [1] * 50, 30, False),
        ([30, 29, 28], 31, False),
    ],
    ids=["stays high", "ends high", "one odd batch", "overfitted", "untrained"],
)
def test_only_a_loss_that_has_left_its_start_behind_is_divergence(tmp_path, training, validation, diverges):
    cfg = Namespace(checkpoint=Namespace(save_dir=tmp_path), optimization=Namespace(lr=[1]))
    watch = LossWatch(Namespace(task=Namespace(target_dictionary=range(64)), cfg=cfg, get_num_updates=int))
    with pytest.raises(InputError, match="--lr") if diverges else nullcontext():
        for loss in training:
            watch.check_update({"nll_loss": loss})
        watch.check_validation({"nll_loss": validation})
