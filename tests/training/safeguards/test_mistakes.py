"""What stock fairseq accepts in silence, or answers with a traceback."""

import shutil

import pytest
import torch

from adv_mask_mt.training.safeguards.checkpoints import STAMP_KEY
from tests.support.commands import PLUGIN, Training, fairseq
from tests.support.files import TouchesWhenUnpickled

pytestmark = pytest.mark.system


@pytest.fixture(scope="module")
def trained(toy_data, tmp_path_factory):
    training = Training(toy_data, tmp_path_factory.mktemp("trained"))
    training.run("--max-update 1").ok()
    return training


@pytest.mark.parametrize(
    ("flags", "phrase"),
    [
        ("--restore-file checkpont_best.pt", "--restore-file checkpont_best.pt"),
        ("--finetune-from-model missing.pt", "--finetune-from-model missing.pt"),
        ("--mask-rate 15", "--mask-rate"),
        ("--policy-heads 5", "--policy-heads 5"),
        ("--criterion nat_loss", "--criterion nat_loss"),
        ("--criterion adversarial_mask --task translation", "--task adversarial_mask_translation"),
        ("--arch nonautoregressive_transformer", "--arch nonautoregressive_transformer"),
        ("--arch transformer_align", "--arch transformer_align"),
        ("--adaptive-softmax-cutoff 10,20", "--arch transformer"),
    ],
)
def test_wrong_flags_are_refused(toy_data, tmp_path, flags, phrase):
    Training(toy_data, tmp_path).run("--max-update 1", flags).refused(phrase)


def test_convs2s_is_refused(toy_data, tmp_path):
    flags = "--arch fconv --encoder-layers '[(8, 3)]' --decoder-layers '[(8, 3)]' --optimizer adam --batch-size 8"
    fairseq("train", toy_data, PLUGIN, flags, "--save-dir", tmp_path).refused("--arch fconv")


def test_a_checkpoint_of_another_shape_is_named(trained, tmp_path):
    result = Training(trained.data, tmp_path).run("--policy-layers 3 --restore-file", trained.path())
    result.refused(trained.path(), "layers.2")


@pytest.mark.parametrize("use", ["generate", "resume", "fine-tune"])
def test_another_dictionary_of_the_same_size_is_refused(trained, tmp_path, use):
    data = shutil.copytree(trained.data, tmp_path / "data")
    for path in data.glob("dict.*"):
        path.write_text("".join(reversed(path.read_text().splitlines(keepends=True))))
    if use == "generate":
        result = fairseq("generate", data, PLUGIN, "--path", trained.path())
    else:
        flag = "--restore-file" if use == "resume" else "--finetune-from-model"
        result = Training(data, tmp_path).run("--max-update 2", flag, trained.path())
    result.refused(trained.path(), data)


def generate_from(state, trained, folder):
    torch.save(state, folder / "changed.pt")
    return fairseq("generate", trained.data, PLUGIN, "--path", folder / "changed.pt")


def test_a_newer_checkpoint_is_refused(trained, tmp_path):
    state = trained.checkpoint()
    assert state[STAMP_KEY]["version"] == 1
    state[STAMP_KEY]["version"] = 2
    generate_from(state, trained, tmp_path).refused("changed.pt", "version 2")


def test_newer_data_is_refused(toy_data, tmp_path):
    data = shutil.copytree(toy_data, tmp_path / "data")
    (data / "manifest.json").write_text('{"format": "adv_mask_mt.data", "version": 99}')
    Training(data, tmp_path).run().refused("manifest.json", "version 99")


def test_a_pickle_in_a_checkpoint_is_not_run(trained, tmp_path):
    state = {**trained.checkpoint(), "extra": TouchesWhenUnpickled(tmp_path / "ran")}
    generate_from(state, trained, tmp_path).refused("changed.pt", "refused")
    assert not (tmp_path / "ran").exists()


def test_a_setting_in_a_checkpoint_is_not_run(trained, tmp_path):
    state = trained.checkpoint()
    code = f"open({str(tmp_path / 'ran')!r}, 'w')"
    vars(state["cfg"]["model"]).update(_name="fconv", arch="fconv", encoder_layers=code)
    generate_from(state, trained, tmp_path).refused(tmp_path / "ran")
    assert not (tmp_path / "ran").exists()
