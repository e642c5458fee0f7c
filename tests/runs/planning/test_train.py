"""`train` with no recipe, and `train --from`."""

import re
import shutil

import pytest
import sacrebleu
import torch

import adv_mask_mt
from adv_mask_mt.cli.main import main
from adv_mask_mt.runs.folder import Run
from adv_mask_mt.runs.origin import read_command
from adv_mask_mt.runs.planning.timing import Pace
from adv_mask_mt.text.reader import read_lines
from tests.support import commands
from tests.support.commands import Training

pytestmark = pytest.mark.system

SHAPE = "--encoder-embed-dim 48 --encoder-ffn-embed-dim 40 --encoder-layers 1 --decoder-layers 2 --activation-fn gelu"


def train(*parts):
    return commands.forked("python", commands.BRIEFLY_TIMED, "train", *parts)


@pytest.fixture(scope="module")
def first(mono_data, tmp_path_factory):
    """A run of `auto` that back-translates, and what it printed."""
    folder = tmp_path_factory.mktemp("auto")
    return Run(folder), train(mono_data, "--out", folder, SHAPE, "--max-update 45").ok().output


def test_auto_prints_its_plan_follows_it_and_ends_with_scores(first, mono_data):
    run, output = first
    planned = {name: int(count) for name, count in re.findall(r"(?m)^ *(\w+) .* (\d+) updates +\d+ s$", output)}
    assert planned == {"reverse": run.stage("reverse").history().updates, "final": 45} and run.history().updates == 45
    assert read_command(run).recipe.stages["synthetic"].changes["lines"] == ["200"]
    sources, references = (list(read_lines(mono_data / "text" / f"valid.{side}")) for side in ("de", "en"))
    chrf = sacrebleu.corpus_chrf(adv_mask_mt.load(run.folder).translate(sources, split=False), [references]).score
    assert f"chrF {chrf:.2f}" in output and chrf > 0


@pytest.mark.usefixtures("forked_trainer")
def test_two_rounds_translate_each_languages_text_and_train_on_it(mono_data, tmp_path, monkeypatch):
    monkeypatch.setattr("adv_mask_mt.runs.planning.auto.TWO_ROUNDS_FROM", 0)
    monkeypatch.setattr("adv_mask_mt.runs.planning.timing.Stopwatch.pace", lambda *_: Pace(1, 1, 1, 1000))
    assert main(commands.words("train", mono_data, "--out", tmp_path, SHAPE, "--max-update 22 --max-tokens 256")) == 0
    run = Run(tmp_path)
    for made, trained, source, target in (
        ("reverse-synthetic", run.stage("reverse"), "en", "de"),
        ("synthetic", run, "de", "en"),
    ):
        pairs, task = run.stage(made).folder, Training(mono_data, trained.folder).checkpoint()["cfg"]["task"]
        assert (pairs / f"train.{source}-{target}.{target}.bin").read_bytes() == (
            mono_data / f"mono.{target}.bin"
        ).read_bytes()
        assert (task["source_lang"], task["target_lang"], task["synthetic_data"]) == (source, target, str(pairs))
    assert [stage.history().updates for stage in (run.stage("forward"), run.stage("reverse"), run)] == [8, 10, 22]


def test_a_planned_run_is_never_planned_again(first, mono_data):
    run, _ = first
    plan, saved = read_command(run).recipe, run.last_checkpoint.stat().st_mtime_ns
    train(mono_data, "--recipe auto --out", run.folder).ok()
    assert (read_command(run).recipe, run.last_checkpoint.stat().st_mtime_ns) == (plan, saved)
    train(mono_data, "--hours 3 --out", run.folder).refused(run.folder, "--hours")


@pytest.mark.parametrize("flags", ["--hours 0", "--hours nan", "--hours 1 --max-update 5"])
def test_bad_lengths_are_refused(flags, mono_data, tmp_path, in_process):
    in_process("train", mono_data, flags, "--out", tmp_path / "run").refused(*flags.split()[::2])
    assert not (tmp_path / "run").exists()


def test_fine_tuning_an_export_keeps_its_shape_and_moves_its_weights_little(first, mono_data, tmp_path):
    run, export, new = first[0], tmp_path / "export", Run(tmp_path / "new")
    commands.forked("adv-mask-mt", "export", run.folder, "--out", export).ok()
    flags = "--max-epoch 7 --batch-size 64 --max-tokens 9999 --mask-strategy none --lr 0.0005 -s en -t de"
    output = train(mono_data, "--from", export, "--out", new.folder, flags).ok().output
    assert re.search(rf"warning: {export} .*de to en.*en to de", output)
    assert new.history().curve("valid", "loss")[-1][0] == 14  # two batches an epoch
    before, after = (Training(mono_data, each.folder).checkpoint() for each in (run, new))
    assert after["cfg"]["model"].activation_fn == "gelu" and before["model"].keys() == after["model"].keys()
    moved = [
        (after["model"][name] - weight).abs().max() for name, weight in before["model"].items() if "_float" not in name
    ]
    assert 0 < torch.stack(moved).max() < 0.01

    shutil.rmtree(export)
    train(new.folder).ok()
    assert new.history().updates == 14
    train(mono_data, "--from", run.folder, "--out", new.folder).refused(new.folder, run.folder)


def test_a_model_overrides_the_shape_of_any_recipe(first, mono_data, tmp_path, in_process):
    command = ("train", mono_data, "--from", first[0].folder, "--dry-run --out", tmp_path)
    printed = in_process(*command, "--recipe convs2s").ok().output
    shape = "--arch transformer_rotary", "--encoder-layers 1", "--decoder-embed-dim 48"
    assert all(f"{flag} " in printed for flag in shape)
    in_process(*command, "--recipe bert-fused").refused("bert-fused", "--from")


def test_a_plan_that_has_saved_nothing_is_made_anew(first, mono_data, tmp_path, monkeypatch, capsys):
    shutil.copy(first[0].folder / "command.json", tmp_path)
    monkeypatch.setattr("adv_mask_mt.runs.planning.timing.Stopwatch.pace", lambda *_: Pace(1, 1, 1, 1000))
    assert main(["train", str(mono_data), "--hours", "2", "--dry-run", "--out", str(tmp_path)]) == 0
    assert "2 h 00 min" in capsys.readouterr().err
