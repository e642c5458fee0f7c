"""A run from someone else runs no code, and writes nothing outside its folder."""

import json
import shutil
import sys
from dataclasses import replace

import pytest
import torch

from adv_mask_mt.cli.main import main
from adv_mask_mt.compat.stack import load_data_only
from adv_mask_mt.corpus.databin import DataBin
from adv_mask_mt.runs import processes
from adv_mask_mt.runs.command import Hardware
from adv_mask_mt.runs.folder import Run
from adv_mask_mt.runs.guards import vetted
from tests.support.commands import forked, words

pytestmark = [pytest.mark.system, pytest.mark.usefixtures("forked_trainer")]


@pytest.fixture(scope="module")
def trained(toy_data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    forked("adv-mask-mt", "train", toy_data, "--recipe demo --max-update 1 --out", folder).ok()
    return folder


@pytest.fixture
def run(trained, tmp_path, monkeypatch):
    """Beside it lies the package `planted`, which leaves the file `ran` when it is imported."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "planted").mkdir()
    (tmp_path / "planted" / "__init__.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w').close()")
    return shutil.copytree(trained, tmp_path / "run")


def store(path, *keys, value):
    node = record = json.loads(path.read_text())
    for key in keys[:-1]:
        node = node[key]
    node[keys[-1]] = value
    path.write_text(json.dumps(record))


def beside(run):
    return {path.name for path in run.parent.iterdir()} - {"run", "planted"}


@pytest.mark.parametrize(
    ("file", "keys", "value"),
    [
        ("command.json", ["flags", "user-dir"], ["planted"]),
        ("command.json", ["flags", "user-dir=planted"], []),
        ("command.json", ["flags", "seed"], ["1", "--user-dir", "planted"]),
        ("command.json", ["flags", "checkpoint-suffix"], ["/../../../x"]),
        ("command.json", ["flags", "criterion"], ["sentence_ranking"]),  # it writes the file --save-predictions
        ("command.json", ["flags", "task"], ["speech_to_text"]),
        ("command.json", ["flags", "w2v-path"], ["speech.pt"]),
        ("command.json", ["recipe", "flags", "user-dir"], ["planted"]),
        ("command.json", ["recipe", "gpu_flags", "user-dir"], ["planted"]),
        ("command.json", ["recipe", "stages", "first"], {"data": None, "changes": {"user-dir": ["planted"]}}),
        ("command.json", ["recipe", "stages", "../../x"], {"data": None, "changes": {}}),
        ("run.json", ["device_flags", "user-dir"], ["planted"]),
        ("run.json", ["flags", "user-dir"], ["planted"]),
    ],
)
def test_a_stored_flag_that_runs_code_or_leads_outside_is_refused(run, capsys, file, keys, value):
    store(run / file, *keys, value=value)
    if file == "run.json":
        (run / "command.json").unlink()
    assert main(words("train", run, "--dry-run")) == main(words("train", run)) == 2
    assert file in capsys.readouterr().err and not beside(run)


def test_a_stored_user_dir_is_followed_once_it_is_typed(run):
    store(run / "command.json", "flags", "user-dir", value=["planted"])
    forked("adv-mask-mt", "train", run, "--dry-run --user-dir planted")
    assert beside(run) == {"ran"}


def test_a_run_resumes_without_its_stored_places_to_write(run):
    for flag in ("log-file", "tensorboard-logdir", "save-dir"):
        store(run / "command.json", "flags", flag, value=[flag])
    assert main(words("train", run, "--max-update 2")) == 0
    assert not beside(run)
    assert load_data_only(run / "checkpoints" / "checkpoint_last.pt")["optimizer_history"][-1]["num_updates"] == 2


def test_an_empty_stored_place_is_not_the_working_folder(tmp_path):
    stored = {"out": [""], "save-dir": [""], "tensorboard-logdir": [""]}  # the last turns TensorBoard off
    assert vetted(stored, tmp_path) == {"tensorboard-logdir": [""]}


def test_a_run_goes_on_without_any_flag_that_was_left_out(run, toy_data):
    store(run / "run.json", "flags", "aim-repo", value=["elsewhere"])
    settings = Run(run).settings()
    Run(run).check(DataBin(toy_data), replace(settings, flags=vetted(settings.flags, run)))


def test_the_stored_name_of_the_data_cannot_add_a_flag(run, toy_data):
    shutil.copytree(toy_data, name := "--user-dir=planted")
    store(run / "command.json", "data", value=name)
    forked("adv-mask-mt", "train", run, "--dry-run").ok()
    assert beside(run) == {name}


@pytest.mark.parametrize("name", ["train.log", "job.log", "metrics.jsonl", "stages", "tensorboard/train"])
def test_a_link_out_of_the_run_is_refused(run, capsys, name):
    if (run / name).exists():
        (run / name).rename(run / "moved")
    (run / name).symlink_to(run.parent / "outside")
    assert main(words("train", run, "--max-update 2")) == 2
    assert name in capsys.readouterr().err and not beside(run)


def test_a_model_to_fine_tune_cannot_add_a_flag(run, toy_data):
    state = load_data_only(path := run / "checkpoints" / "checkpoint_last.pt")
    state["cfg"]["model"].activation_fn = "--user-dir=planted"
    torch.save(state, path)
    assert main(words("train", toy_data, "--from", path, "--recipe demo --dry-run --out new")) == 2
    assert not beside(run)


def test_a_language_of_the_data_cannot_add_a_flag(run, mono_data):
    data = shutil.copytree(mono_data, run / "data")
    store(data / "manifest.json", "target_lang", value="--user-dir=planted")
    assert main(words("train", data, "--recipe back-translation --dry-run --out new")) == 2
    assert not beside(run)


def test_a_stage_imports_nothing_from_the_working_folder(run, monkeypatch):
    monkeypatch.setattr(processes, "sys", sys)  # a fork has made its imports already
    shutil.copytree("planted", "argparse")
    assert processes.run_command(["adv-mask-mt", "--version"], Hardware(False, 1), run / "train.log", print) == 0
    assert beside(run) == {"argparse"}


@pytest.mark.parametrize("record", ["export.json", "tagger.json"])
@pytest.mark.parametrize("flags", ["--recipe demo", "--hours 1"])
def test_another_models_folder_is_no_place_for_a_run(toy_data, tmp_path, record, flags):
    (tmp_path / record).write_text("{}")
    assert main(words("train", toy_data, flags, "--out", tmp_path)) == 2
    assert [path.name for path in tmp_path.iterdir()] == [record]
