import json
import re
import shutil

import pytest
import torch

import adv_mask_mt
from adv_mask_mt.convert.export import export
from adv_mask_mt.convert.weights import candidates, read_weights, translating_weights
from adv_mask_mt.corpus.databin import DataBin
from adv_mask_mt.errors import InputError
from adv_mask_mt.model.decoding import Decoding
from adv_mask_mt.model.folder import ModelFolder
from adv_mask_mt.runs.folder import Run, Settings
from adv_mask_mt.training.safeguards.checkpoints import newest_first
from tests.support.commands import PLUGIN, Training, fairseq

pytestmark = pytest.mark.system


@pytest.fixture(scope="module")
def training(toy_data, tmp_path_factory):
    """Checkpoints at updates 7 (in pre-training), 14, 21 and 24, from plain `fairseq-train`."""
    adv_mask_mt.register()
    folder = tmp_path_factory.mktemp("run")
    training = Training(shutil.copytree(toy_data, folder / "data"), folder)
    training.run("--pretrain-updates 8 --max-update 24").ok()
    return training


def choose_weights(folder, average_last):
    return translating_weights(ModelFolder(folder, folder, None, Decoding(average_last)))


def mean_of(training, names):
    models = [training.checkpoint(name)["model"] for name in names]
    return {key: torch.stack([model[key] for model in models]).mean(dim=0) for key in models[0] if "_float" not in key}


@pytest.mark.parametrize(("count", "epochs"), [(2, [3]), (3, [3, 2]), (10, [3, 2])])
def test_the_average_takes_the_last_checkpoints_and_none_from_pretraining(training, count, epochs):
    names = ["checkpoint_last.pt", *(f"checkpoint{epoch}.pt" for epoch in epochs)]
    weights = choose_weights(training.path().parent, count)
    assert re.findall(r"checkpoint\w+\.pt", weights.description) == names
    expected = mean_of(training, names)
    torch.testing.assert_close({key: weights.model[key] for key in expected}, expected)


def test_a_copy_of_one_update_counts_once(training, tmp_path):
    for source, name in [("3", "_last"), ("3", "3"), ("2", "2")]:
        shutil.copy(training.path(f"checkpoint{source}.pt"), tmp_path / f"checkpoint{name}.pt")
    assert re.findall(r"update (\d+)", choose_weights(tmp_path, 2).description) == ["21", "14"]


@pytest.mark.parametrize(
    ("copies", "expected"),
    [
        ("_best=2 _last=_last 3=3 1=1", {"best": ["_best"], "last": ["_last"], "average": ["_last", "3"]}),
        ("_best=2 _last=_last", {"best": ["_best"], "last": ["_last"], "average": ["_last", "_best"]}),
        ("_best=3 _last=3", {"best": ["_best"]}),
        ("_last=1", {}),
    ],
)
def test_the_candidates_differ_from_each_other_and_can_translate(training, tmp_path, copies, expected):
    for name, source in (copy.split("=") for copy in copies.split()):
        shutil.copy(training.path(f"checkpoint{source}.pt"), tmp_path / f"checkpoint{name}.pt")
    assert candidates(tmp_path) == {
        key: tuple(f"checkpoint{name}.pt" for name in each) for key, each in expected.items()
    }


def test_names_give_the_order(tmp_path):
    names = [f"checkpoint{name}.pt" for name in ("_last", "10", "_10_950", "_10_99", "9")]
    for name in (*names, "checkpoint_best.pt", "crash.pt"):
        (tmp_path / name).touch()
    assert [path.name for path in newest_first(tmp_path)] == names


def test_a_run_of_plain_fairseq_train_uses_its_best_checkpoint_or_the_one_named(training):
    assert "checkpoint_best.pt" in adv_mask_mt.load(training.folder).description
    assert "checkpoint2.pt (update 14)" in adv_mask_mt.load(training.path("checkpoint2.pt")).description


def test_a_run_still_in_pretraining_cannot_translate(training, tmp_path):
    shutil.copy(training.path("checkpoint1.pt"), tmp_path / "checkpoint_last.pt")
    with pytest.raises(InputError, match=str(tmp_path)):
        choose_weights(tmp_path, 0)


def test_an_export_holds_the_average_and_generate_reads_it(training, tmp_path):
    run = Run(tmp_path / "run")
    run.begin(DataBin(training.data), Settings("", {}, Decoding(average_last=2, beam=3)))
    shutil.copytree(training.path().parent, run.checkpoints)
    assert "the average of" in export(run.folder, tmp_path / "export")
    exported = read_weights(tmp_path / "export" / "model.pt").model
    expected = mean_of(training, ["checkpoint_last.pt", "checkpoint3.pt"])
    torch.testing.assert_close({key: exported[key] for key in expected}, expected)
    assert json.loads((tmp_path / "export" / "export.json").read_text())["decoding"]["beam"] == 3
    flags = f"{PLUGIN} --beam 1 --max-len-b 5 --path"
    assert "BLEU4" in fairseq("generate", training.data, flags, tmp_path / "export" / "model.pt").ok().output


@pytest.mark.parametrize("name", ["missing", "."])
def test_what_is_no_model_is_refused(tmp_path, name):
    with pytest.raises(InputError, match=str(tmp_path / name)):
        adv_mask_mt.load(tmp_path / name)
