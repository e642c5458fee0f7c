"""Training, resuming, scoring and extracting, through the commands."""

import json
import shutil
import signal
import subprocess
from pathlib import Path
from statistics import mean

import pytest
import torch

from adv_mask_mt.causal import training
from adv_mask_mt.causal.settings import Settings
from adv_mask_mt.errors import InputError
from adv_mask_mt.system.storage import lock_folder
from tests.causal import helpers
from tests.causal.helpers import assert_same_run, log_of
from tests.support.commands import forks, python

pytestmark = pytest.mark.system

QUICK = {"lr": 3e-3, "head_lr": 1e-2, "batch_size": 16, "policy_lr": 1e-2}
QUICK_FLAGS = " ".join(f"--{name.replace('_', '-')} {value}" for name, value in QUICK.items())


@pytest.fixture(scope="module")
def trained(encoder, tagged_data, tmp_path_factory):
    """Its pretrained encoder is gone."""
    folder = tmp_path_factory.mktemp("trained")
    copy = shutil.copytree(encoder, folder / "encoder")
    training.train(tagged_data, folder / "run", {**QUICK, "encoder": str(copy), "max_epoch": 12})
    shutil.rmtree(copy)
    return folder / "run"


@pytest.fixture
def train(causal, encoder, little_data, tmp_path):
    def train(name, *flags, data=little_data):
        default = () if "--encoder" in str(flags) else ("--encoder", Path(encoder))
        return causal("train", data, "--out", tmp_path / name, *default, QUICK_FLAGS, *flags)

    return train


def test_the_tagger_learns_and_the_best_epoch_is_scored(causal, trained):
    test, valid = (
        json.loads(causal("evaluate", trained, "--json", flag).ok().output) for flag in ("", "--split valid")
    )
    for part in ("all", "causal"):
        assert min(test[part]["exact_span"]["f1"], test[part]["token_macro"]["f1"]) > 90
    assert 0 < test["causal"]["sentences"] < test["all"]["sentences"] == 40
    best = training.best_entry(log_of(trained))
    assert (valid["epoch"], valid["all"]["exact_span"]["f1"]) == (best["epoch"], best["valid_f1"])
    assert f"{test['causal']['token_macro']['f1']:.2f}" in causal("evaluate", trained).ok().output


def test_the_schedule_has_three_phases_and_the_actor_learns_to_do_harm(trained):
    log = log_of(trained)
    assert [entry["phase"] for entry in log] == ["warm-up"] * 4 + ["policy"] + ["policy", "tagger"] * 8
    assert all((entry["mask_rate"] > 0) == (entry["phase"] == "tagger") for entry in log if "mask_rate" in entry)
    policy = [entry for entry in log if entry["phase"] == "policy"]
    leads = [entry["learned_reward"] / entry["random_reward"] for entry in policy]  # the tagger hardens against both
    assert mean(leads[-4:]) > 1.5 > leads[0]
    assert policy[-1]["policy_entropy"] == pytest.approx(0.9, abs=0.06)


@pytest.mark.parametrize(
    ("head", "strategy"),
    [("linear", "none"), ("linear", "reinforce"), ("crf", "token"), ("linear", "word"), ("bilstm-crf", "span")],
)
def test_every_head_and_strategy_learns(train, tagged_data, tmp_path, device, head, strategy):
    flags = f"--head {head} --mask-strategy {strategy} --max-epoch 4"
    train("run", flags, "--cpu" * (device == "cpu"), data=tagged_data).ok()
    log = log_of(tmp_path / "run")
    assert log[-1]["valid_loss"] < 0.6 * log[0]["valid_loss"]
    assert (log[-1]["mask_rate"] > 0) == (strategy != "none")
    assert any(entry["phase"] == "policy" for entry in log) == (strategy == "reinforce")


def test_the_tagger_is_frozen_while_the_policy_trains_and_the_reverse(encoder, little_data):
    tagger = training.Tagger(training.Encoder.load(encoder), "linear")
    trainer = training.Trainer(tagger, Settings(**QUICK), little_data)

    def weights():
        return [
            torch.nn.utils.parameters_to_vector(part.parameters()) for part in (tagger, trainer.adversary.masker.policy)
        ]

    for phase, changed in [("warm-up", [True, False]), ("policy", [False, True]), ("tagger", [True, False])]:
        before = weights()
        trainer.run_epoch(phase)
        assert [not torch.equal(*pair) for pair in zip(before, weights(), strict=True)] == changed


def test_a_run_that_is_stopped_at_every_save_ends_with_the_same_weights(train, tmp_path, monkeypatch, learner):
    flags = f"--mask-strategy {learner} --max-epoch 3 --non-causal-ratio 0.2 --cpu"
    train("whole", flags).ok()
    stock, saves = training.save_tensors, []

    def save_and_stop(path, *contents):
        stock(path, *contents)
        saves.append(path.name)
        if path.name == "checkpoint.safetensors" or len(saves) == 1:  # the first is between the two files
            raise KeyboardInterrupt

    monkeypatch.setattr(training, "save_tensors", save_and_stop)
    assert [train("stopped", flags).status for _ in range(8)] == [128 + signal.SIGINT] * 7 + [0]
    assert_same_run(tmp_path / "whole", tmp_path / "stopped")


def test_a_warm_up_can_go_on_with_any_strategy(train, tmp_path):
    train("whole", "--mask-strategy actor_critic --warmup-epochs 1 --max-epoch 2 --cpu").ok()
    train("continued", "--mask-strategy none --warmup-epochs 1 --max-epoch 1 --cpu").ok()
    train("continued", "--mask-strategy actor_critic --max-epoch 2 --cpu").ok()
    assert_same_run(tmp_path / "whole", tmp_path / "continued")
    train("continued", "--mask-strategy word --seed 2").refused("--mask-strategy actor_critic", "--seed 1")


def test_an_entropy_replaces_a_fixed_weight_only_until_masking_begins():
    fixed = Settings(policy_entropy_weight=0.1)
    assert fixed.changed({"policy_entropy": 0.6}, ["warm-up"]).policy_entropy_weight is None
    with pytest.raises(InputError, match=r"--policy-entropy-weight 0\.1"):
        fixed.changed({"policy_entropy": fixed.policy_entropy}, ["warm-up", "policy"])
    with pytest.raises(InputError, match="--policy-entropy-weight"):
        Settings.at_start({"policy_entropy": 0.6, "policy_entropy_weight": 0.1})


@pytest.mark.parametrize(("stopped_in", "warm_up"), [(1, 2), (2, 2), (4, 3)])
def test_a_stopped_run_keeps_its_flags_and_is_shortened_with_its_warm_up(
    causal, train, little_data, tmp_path, monkeypatch, stopped_in, warm_up
):
    def stop(trainer, phase, stock=training.Trainer.run_epoch):
        if len(trainer.history) + 1 == stopped_in:
            raise KeyboardInterrupt
        return stock(trainer, phase)

    with monkeypatch.context() as patch:
        patch.setattr(training.Trainer, "run_epoch", stop)
        train("run", "--head linear --mask-strategy word --non-causal-ratio inf --batch-size 200")
    causal("train", little_data, "--out", tmp_path / "run", "--max-epoch 6").ok()
    assert [entry["phase"] for entry in log_of(tmp_path / "run")] == ["warm-up"] * warm_up + ["tagger"] * (6 - warm_up)
    settings = json.loads((tmp_path / "run" / "tagger.json").read_text())["settings"]
    assert (settings["head"], settings["non_causal_ratio"]) == ("linear", "inf")


def test_patience_counts_from_the_end_of_the_warm_up(train, tmp_path):
    for _ in range(2):
        train("run", "--lr 0 --head-lr 0 --mask-strategy word --warmup-epochs 3 --patience 2 --non-causal-ratio 0").ok()
        assert [entry["epoch"] for entry in log_of(tmp_path / "run")] == [1, 2, 3, 4, 5]


def test_bf16_changes_little(train, tmp_path):
    for choice in ("never", "always"):
        train(choice, "--max-epoch 1 --non-causal-ratio 0 --cpu --cpu-bf16", choice).ok()
    full, half = (log_of(tmp_path / choice)[-1]["loss"] for choice in ("never", "always"))
    assert full != half == pytest.approx(full, rel=0.05)


def test_extract_answers_each_line_with_offsets_into_it(causal, trained, tmp_path):
    lines = [
        "Today  Heavy\train causes floods.",
        "",
        "👩\u200d🚒 smoke follows FIRESTORMS again.",
        "rain meets fire here.",
        '"<b>\u2028</b>"',
    ]
    (tmp_path / "text").write_text("\n".join(lines))
    output = causal("extract", trained, "--input", tmp_path / "text").ok().output
    records = [json.loads(line) for line in output.splitlines()]
    assert [record["text"] for record in records] == lines
    assert records[0]["causes"] == [{"text": "Heavy\train", "start": 7, "end": 17}]
    assert records[0]["effects"] == [{"text": "floods", "start": 25, "end": 31}]
    assert records[2]["causes"] == [{"text": "FIRESTORMS", "start": 18, "end": 28}]
    assert all(records[index] == {"text": lines[index], "causes": [], "effects": []} for index in (1, 3))


def test_a_line_longer_than_the_window_is_tagged_to_its_end(causal, trained, tmp_path):
    line = "today " * 10 * helpers.WINDOW + "fire causes smoke."
    (tmp_path / "long.txt").write_text(line)
    record = json.loads(causal("extract", trained, "--input", tmp_path / "long.txt").ok().output)
    last = max(record["causes"] + record["effects"], key=lambda span: span["end"])
    assert (last["text"], last["end"]) == ("smoke", len(line) - 1)


def test_extract_answers_a_line_before_the_next_is_typed(trained):
    command = [forks() / "adv-mask-mt", "causal", "extract", trained]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1) as process:
        print("fire causes smoke.", file=process.stdin)
        assert json.loads(process.stdout.readline())["effects"][0]["text"] == "smoke"
    assert process.returncode == 0


def test_the_tagger_needs_no_fairseq_and_the_help_no_torch():
    code = """
import sys
from adv_mask_mt.cli.main import parse
parse(["causal", "evaluate", "run"])
assert "torch" not in sys.modules
import adv_mask_mt.causal.training
assert "fairseq" not in sys.modules
"""
    python(code).ok()


@pytest.mark.parametrize(
    ("flags", "phrase"),
    [
        ("--mask-rate 20", "--mask-rate"),
        ("--max-epoch 0", "--max-epoch"),
        ("--non-causal-ratio nan", "--non-causal-ratio"),
        ("--encoder ./no/such/folder", "./no/such/folder"),
    ],
)
def test_bad_settings_are_refused(train, flags, phrase):
    train("run", flags).refused(phrase)


def test_no_folder_is_overwritten_or_shared(causal, train, encoder, tmp_path):
    shutil.copytree(encoder, tmp_path / "pretrained")
    train("pretrained").refused(tmp_path / "pretrained", "--out")
    with lock_folder(tmp_path / "run"):
        train("run").refused(tmp_path / "run")
    causal("train", tmp_path, "--out", tmp_path / "run").refused("causal prepare")


def test_a_model_without_its_checkpoint_is_neither_resumed_nor_replaced(train, trained, tagged_data, tmp_path):
    copy = shutil.copytree(trained, tmp_path / "run", ignore=shutil.ignore_patterns("log.jsonl", "checkpoint.*"))
    train("run").refused("checkpoint.safetensors")
    shutil.copy(copy / "model.safetensors", copy / "checkpoint.safetensors")
    train("run", data=tagged_data).refused(copy / "checkpoint.safetensors")
    assert (copy / "model.safetensors").read_bytes() == (trained / "model.safetensors").read_bytes()


def test_an_encoder_whose_weights_do_not_load_is_refused(train, trained, tmp_path):
    folder = shutil.copytree(trained / "encoder", tmp_path / "encoder")
    shutil.copy(trained / "model.safetensors", folder)  # its names have the tagger's prefix
    train("run", "--encoder", folder).refused(folder, "weights")


def test_a_damaged_newer_or_missing_run_is_named(causal, trained, tmp_path):
    copy = shutil.copytree(trained, tmp_path / "run")
    (copy / "model.safetensors").write_bytes((trained / "model.safetensors").read_bytes()[:-10])
    causal("evaluate", copy).refused("model.safetensors")
    (copy / "tagger.json").write_text(json.dumps({**json.loads((copy / "tagger.json").read_text()), "version": 2}))
    causal("evaluate", copy).refused("tagger.json", "version 2")
    causal("evaluate", tmp_path).refused(tmp_path, "tagger.json")
    causal("extract", trained, "--input", tmp_path / "none.txt").refused("none.txt")
