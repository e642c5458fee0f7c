"""A recipe with an earlier stage: pre-training on other data, and then fine-tuning."""

import shlex
import shutil

import pytest
import torch

from adv_mask_mt.errors import InputError
from adv_mask_mt.recipes import load_recipe
from adv_mask_mt.runs.command import Hardware
from adv_mask_mt.runs.folder import Run
from tests.support import commands, toy
from tests.support.commands import Training, fairseq, free_port, words
from tests.support.runs import stages_of, train

RECIPE = """
extends: demo
stages:
  pretrain:
    data: other
    train: {pretrain-updates: 6, max-update: 6, lr: 0.02}
train: {max-update: 4, warmup-updates: 2, max-tokens: 64}
"""


@pytest.fixture
def recipe(tmp_path):
    toy.write_data_bin(tmp_path / "other", toy.pairs(40, 7), toy.pairs(4, 8))
    (tmp_path / "two.yaml").write_text(RECIPE)
    return load_recipe(str(tmp_path / "two.yaml"))


def test_a_stage_keeps_its_own_flags_and_length_and_shares_the_rest(recipe, toy_data, tmp_path):
    own = {"lr": ["0.5"], "max-epoch": ["3"], "seed": ["9"], "finetune-from-model": ["base.pt"], "reset-optimizer": []}
    first, last = (stage.args for stage in stages_of(toy_data, recipe, Run(tmp_path / "run"), own, Hardware(False, 1)))
    assert (first.data, first.lr, first.max_epoch, first.seed) == (str(tmp_path / "other"), [0.02], 0, 9)
    assert (last.data, last.lr, last.max_epoch, last.seed, last.pretrain_updates) == (str(toy_data), [0.5], 3, 9, 0)
    assert (first.finetune_from_model, last.finetune_from_model) == ("base.pt", f"{first.save_dir}/checkpoint_last.pt")
    assert not last.reset_optimizer  # which fairseq refuses beside --finetune-from-model


@pytest.mark.system
@pytest.mark.usefixtures("forked_trainer")
def test_stages_give_the_weights_of_their_typed_commands_and_are_never_repeated(recipe, toy_data, tmp_path):
    run, typed = Run(tmp_path / "run"), Run(tmp_path / "typed")
    assert train(toy_data, recipe, run) == 0
    for stage in stages_of(toy_data, recipe, typed, {}, Hardware(False, 1)):
        fairseq("train", shlex.join(stage.command[1:])).ok()
    ours, theirs = (Training(toy_data, each.folder).checkpoint() for each in (run, typed))
    assert all(
        torch.equal(weight, theirs["model"][name]) for name, weight in ours["model"].items() if "_float" not in name
    )
    assert ours["cfg"]["checkpoint"]["finetune_from_model"].startswith(str(run.stage("pretrain").folder))
    assert (run.stage("pretrain").history().updates, run.history().updates) == (6, 4)

    shutil.rmtree(run.folder / "stages")
    (left,) = stages_of(toy_data, recipe, run, {"keep-last-epochs": ["2"]}, Hardware(False, 1))
    left.rehearse()
    assert left.run == run
    (tmp_path / "two.yaml").write_text(RECIPE.replace("max-update: 6", "max-update: 7"))
    with pytest.raises(InputError, match=r"max-update .*7.*6"):
        train(toy_data, load_recipe(recipe.name), run)
    shutil.rmtree(tmp_path / "other")
    toy.write_data_bin(tmp_path / "other", toy.pairs(40, 9), toy.pairs(4, 8))
    with pytest.raises(InputError, match=f"{run.folder} .* data "):
        train(toy_data, recipe, run)


@pytest.mark.system
def test_stages_follow_each_other_under_torchrun(recipe, toy_data, tmp_path):
    launch = f"--nproc-per-node 2 --master-addr 127.0.0.1 --master-port {free_port()} -m adv_mask_mt train"
    flags = (toy_data, "--cpu --recipe", tmp_path / "two.yaml", "--out", tmp_path / "run")
    commands.forked("python", "-m torch.distributed.run", launch, *flags).ok()
    run = Run(tmp_path / "run")
    assert (run.stage("pretrain").history().updates, run.history().updates) == (6, 4)


def test_a_mistake_in_the_last_stage_is_found_before_the_first_begins(recipe, toy_data, tmp_path):
    with pytest.raises(InputError, match=r"--lr .*fast"):
        train(toy_data, recipe, Run(tmp_path / "run"), words("--lr fast"))
    (tmp_path / "other" / "dict.src.txt").write_text("word 1\n")
    with pytest.raises(InputError, match=r"/other .*--tokenizer-from"):
        train(toy_data, recipe, Run(tmp_path / "run"))
    assert not (tmp_path / "run").exists()
