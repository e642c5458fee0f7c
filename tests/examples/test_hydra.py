"""The hydra example, with a smaller model and a few updates."""

import shutil

import pytest

from tests.support.commands import PLUGIN, ROOT, Training, fairseq, forked

pytestmark = pytest.mark.system

SMALL = "+model.encoder_layers=1 +model.decoder.layers=1 dataset.max_tokens=256 lr_scheduler.warmup_updates=2"


def train(run, *settings):
    config = ("--config-dir", ROOT / "examples" / "hydra", f"--config-name train hydra.run.dir={run}")
    return forked("fairseq-hydra-train", *config, SMALL, *settings)


def test_it_trains_resumes_generates_and_exports(mono_data, tmp_path):
    whole, resumed = (Training(mono_data, tmp_path / name) for name in ("whole", "resumed"))
    for training, lengths in ((whole, [4]), (resumed, [2, 4])):
        shutil.copytree(mono_data, training.folder / "data")
        for length in lengths:
            train(training.folder, f"optimization.max_update={length}").ok()
    weights, expected = (each.checkpoint()["model"] for each in (resumed, whole))
    assert all(weights[name].equal(expected[name]) for name in weights if name.endswith("weight"))
    sizes = {name: tuple(weight.shape) for name, weight in weights.items() if name.endswith("fc1.weight")}
    assert sizes == {f"{side}.layers.0.fc1.weight": (256, 128) for side in ("encoder", "decoder")}

    search = "--gen-subset valid --beam 1 --max-len-b 3 --path"
    assert fairseq("generate", mono_data, PLUGIN, search, resumed.path()).ok().output.count("\nH-") == 12
    forked("adv-mask-mt", "export", resumed.folder, "--out", tmp_path / "model").ok()
    forked("adv-mask-mt", "translate", tmp_path / "model", "--output", tmp_path / "out", stdin="ein hund\n").ok()
    assert len((tmp_path / "out").read_text().splitlines()) == 1


def test_a_config_needs_to_name_no_criterion_scheduler_or_size(toy_data, tmp_path):
    (tmp_path / "least.yaml").write_text(f"""
        common: {{user_dir: adv_mask_mt}}
        task: {{_name: adversarial_mask_translation, data: {toy_data}}}
        model: {{_name: transformer_tiny}}
        optimizer: {{_name: adam}}
        optimization: {{max_update: 1, lr: [0.001]}}
        dataset: {{batch_size: 8, num_workers: 0}}
    """)
    forked("fairseq-hydra-train", "--config-dir . --config-name least hydra.run.dir=.", cwd=tmp_path).ok()
    assert Training(toy_data, tmp_path).checkpoint()["model"]["encoder.layers.1.fc1.weight"].shape == (64, 64)


def test_errors_are_shown(tmp_path):
    train(tmp_path, "task.mask_rate=15").refused("--mask-rate")
    assert "AssertionError" in train(tmp_path, "dataset.max_tokens=null").output.strip().splitlines()[-1]
