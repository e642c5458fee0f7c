"""What a user gets with no recipe, on the CPU and again on one GPU."""

import pytest

import adv_mask_mt
from adv_mask_mt.compat.stack import load_data_only
from adv_mask_mt.convert.export import export
from adv_mask_mt.model.folder import ModelFolder
from adv_mask_mt.runs.folder import Run
from tests.support.commands import BRIEFLY_TIMED, forked

pytestmark = pytest.mark.system

SMALL = "--encoder-embed-dim 32 --encoder-ffn-embed-dim 32 --encoder-layers 1 --decoder-layers 1 --max-update 24"


def sentences(path):
    """A .bin file of a small vocabulary has two bytes for each token, and token 2 ends a sentence."""
    return set(path.read_bytes().decode("utf-16-le").split("\x02")[:-1])


def test_auto_back_translates_and_learns_with_muon(mono_data, device, tmp_path):
    forked("python", BRIEFLY_TIMED, "train", mono_data, "--out", tmp_path, SMALL, "--distributed-world-size 1").ok()
    run = Run(tmp_path)
    for stage in (run.stage("reverse"), run):
        settings = load_data_only(stage.checkpoints / "checkpoint_last.pt")["cfg"]
        assert (settings["optimizer"]["_name"], settings["common"]["fp16"]) == ("muon", device == "cuda")
    synthetic = run.stage("synthetic").folder
    translated = sentences(synthetic / "train.de-en.en.bin")  # as many as the plan had time for
    assert translated and translated <= sentences(mono_data / "mono.en.bin")
    assert settings["task"]["synthetic_data"] == str(synthetic)
    (_, first), *_, (_, last) = run.stage("reverse").history().curve("valid", "loss") + run.history().curve(
        "valid", "loss"
    )
    assert run.history().updates == 24 and last < first

    translator = adv_mask_mt.load(tmp_path, engine="fairseq")
    assert translator.engine.device.type == device
    profile = translator.knowledge.profile
    assert profile.complete and profile.calibration and profile.calibrated_at == run.ending()
    export(tmp_path, tmp_path / "export")
    assert ModelFolder.open(tmp_path / "export").profile == profile
    assert all(translator.translate((mono_data / "text" / "valid.de").read_text(encoding="utf-8").splitlines()[:2]))
