"""`adv-mask-mt train RUN`: resuming from the run's folder alone."""

import re
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from omegaconf import OmegaConf

from adv_mask_mt.cli.main import main, parse
from adv_mask_mt.corpus.databin import DataBin
from adv_mask_mt.errors import InputError
from adv_mask_mt.recipes import EarlierStage, load_recipe
from adv_mask_mt.runs import origin
from adv_mask_mt.runs.folder import Run, Settings
from adv_mask_mt.runs.origin import find_data, read_command, recall, record_command
from adv_mask_mt.runs.plan import Mode, Request, make_plan
from tests.released.conftest import samples  # noqa: F401
from tests.support import toy
from tests.support.commands import Training, forked, words
from tests.support.runs import resume, train


def test_a_run_finds_its_data_and_its_recipe_wherever_they_moved_together(toy_data, tmp_path):
    old, new = tmp_path / "old", tmp_path / "new"
    data, other = (shutil.copytree(toy_data, old / name) for name in ("main", "other"))
    recipe = replace(load_recipe("demo"), stages={"first": EarlierStage(other, {"lr": ["1"], "dropout": None})})
    Run(old / "run").begin(DataBin(data), Settings("demo", {}))
    record_command(Run(old / "run"), DataBin(data), DataBin(data).count_pairs(), recipe, {"seed": ["3"]})
    assert recall(Run(old / "run"), {}) == (recipe, {"seed": ["3"]}, None)
    assert read_command(Run(old / "run")).pairs == {"train": 56, "valid": 16}

    alone = Run(shutil.copytree(old / "run", tmp_path / "alone"))
    assert find_data(alone).folder == data
    old.rename(new)
    assert find_data(Run(new / "run")).folder == new / "main"
    assert recall(Run(new / "run"), {})[0].stages["first"].data == new / "other"
    toy.write_data_bin(data, toy.pairs(9, 5), toy.pairs(16, seed=2))
    with pytest.raises(InputError, match=r"old/main.* --out .*alone"):
        resume(alone)


@pytest.mark.parametrize(("workers", "used", "typed"), [(1, 64, False), (2, 32, False), (2, 64, True)])
def test_an_older_run_keeps_the_batch_that_each_worker_had(toy_data, tmp_path, monkeypatch, workers, used, typed):
    Run(tmp_path).begin(DataBin(toy_data), Settings("demo", {"max-tokens": ["64"], "reset-meters": [], "lr": ["1"]}))
    cfg = {
        "distributed_training": {"distributed_world_size": workers},
        "dataset": {"max_tokens": used, "batch_size": None},
        "optimization": {"update_freq": [1]},
    }
    monkeypatch.setattr(origin, "saved_config", lambda run: OmegaConf.create(cfg))
    recipe, own, _ = recall(Run(tmp_path), {})
    assert set(own) == {"reset-meters", *["max-tokens"] * typed}
    assert recipe.flags | own == Run(tmp_path).settings().flags


@pytest.mark.system
@pytest.mark.usefixtures("forked_trainer")
def test_the_folder_alone_resumes_to_the_weights_of_an_unbroken_run(toy_data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine.yaml").write_text("extends: demo\ntrain: {max-tokens: 64, total-num-update: 6, warmup-updates: 2}")
    shutil.copytree(toy_data, "bin")
    for name, updates in (("whole", "6"), ("broken", "3")):
        assert train(Path("bin"), load_recipe("mine.yaml"), Run(Path(name)), ["--seed=4", "--max-update", updates]) == 0
    Path("mine.yaml").unlink()
    monkeypatch.chdir(toy_data)
    assert resume(Run(tmp_path / "broken"), None, ["--max-update", "6"]) == 0
    ours, theirs = (Training(toy_data, tmp_path / name).checkpoint()["model"] for name in ("broken", "whole"))
    assert all(weight.equal(theirs[name]) for name, weight in ours.items() if "_float" not in name)

    moved = (tmp_path / "bin").rename(tmp_path / "moved")
    said = forked("adv-mask-mt", "train", moved, "--out", tmp_path / "broken").ok().output
    assert re.search(r"update 6\b.*--max-update", said)
    assert find_data(Run(tmp_path / "broken")).folder == moved


def test_a_released_run_gets_the_command_that_it_began_with(samples, capsys, monkeypatch):  # noqa: F811
    flags = ["--cpu", "--mask-strategy", "actor_critic", "--pretrain-updates", "20", "--max-update", "30"]
    main(words("train", samples / "data", "--recipe tiny.yaml --dry-run --out", samples / "stopped", *flags))
    monkeypatch.chdir(samples.parent)
    main(words("train", samples / "stopped", "--dry-run", *flags[-2:]))
    typed, recalled = (sorted(line.split(" --")) for line in capsys.readouterr().out.splitlines() if line[0] == "f")
    assert typed == recalled


def test_a_plan_begins_resumes_or_extends(toy_data, tmp_path):
    def mode(**flags):
        return make_plan(Request(run, toy_data, "demo", flags=flags)).mode

    run = Run(tmp_path)
    assert mode() is Mode.BEGIN
    run.begin(DataBin(toy_data), Settings("demo", load_recipe("demo").flags))
    assert mode() is Mode.BEGIN
    run.checkpoints.mkdir()
    run.last_checkpoint.touch()
    assert (mode(), mode(cpu=[]), mode(patience=["9"])) == (Mode.RESUME, Mode.RESUME, Mode.EXTEND)


def test_what_cannot_be_resumed_is_refused(toy_data, tmp_path):
    Run(tmp_path / "run").begin(DataBin(toy_data), Settings("demo", {}))
    (tmp_path / "stock" / "checkpoints").mkdir(parents=True)
    (tmp_path / "stock" / "checkpoints" / "checkpoint_last.pt").touch()
    for command, message in (
        ([toy_data], f"{toy_data} .*--out"),
        ([tmp_path / "run", "--recipe", "demo"], "--recipe"),
        ([tmp_path / "stock"], str(tmp_path / "stock")),
    ):
        args = parse(["train", *map(str, command)])
        with pytest.raises(InputError, match=message):
            args.run(args)
