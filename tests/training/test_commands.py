"""fairseq's own commands, as users type them."""

import json
import re
import subprocess

import pytest
import torch
from fairseq.data import Dictionary

from adv_mask_mt.training.schedule import UNTIMED_UPDATES
from tests.support import toy
from tests.support.commands import MODEL, PLUGIN, TRAINING, Training, fairseq, forked, forks
from tests.support.tensorboard import recorded

pytestmark = pytest.mark.system

LOGGED = {"loss", "nll_loss", "translation_loss", "mlm_loss", "reward", "policy_loss", "policy_entropy", "mask_rate"}
LOGGED |= {"learned_reward", "random_reward"}
SHORT = "--max-update 6 --dropout 0 --label-smoothing 0.1 --weight-decay 0.01 --clip-norm 0.5 --adam-eps 1e-5"


@pytest.fixture(scope="module")
def learned(tmp_path_factory):
    """The user's command, with no --criterion, from a folder that is not the checkout."""
    folder = tmp_path_factory.mktemp("learned")
    training = Training(toy.write_data_bin(folder / "data", toy.pairs(2000, 1), toy.pairs(50, 2)), folder)
    flags = "--batch-size 32 --lr 0.01 --warmup-updates 50 --dropout 0 --max-update 500 --log-interval 50"
    training.result = forked("fairseq-train", training.flags(flags, "--tensorboard-logdir tb"), cwd=folder).ok()
    return training


@pytest.fixture(scope="module")
def stock(toy_data, tmp_path_factory):
    """Trained by fairseq alone, with no --user-dir."""
    training = Training(toy_data, tmp_path_factory.mktemp("stock"))
    flags = f"{MODEL} {TRAINING} {SHORT} --cpu --criterion label_smoothed_cross_entropy"
    training.result = fairseq("train", toy_data, flags, "--save-dir", training.path().parent).ok()
    return training


def test_the_users_command_trains_with_learned_masks(learned):
    last = learned.result.logged("train_inner")[-1]
    assert set(last) >= LOGGED
    assert float(last["mask_rate"]) == pytest.approx(0.15, abs=0.01)
    assert float(last["policy_entropy"]) == pytest.approx(0.9, abs=0.05)
    assert learned.checkpoint()["criterion"]["_extra_state"]["masker"]["policy"]["score.weight"].any()


def test_tensorboard_gets_the_figures(learned):
    (file,) = (learned.folder / "tb" / "train_inner").iterdir()
    assert {name for _, name in recorded(file)} >= LOGGED


@pytest.mark.parametrize("flags", [PLUGIN, "--task translation"], ids=["our task", "stock fairseq"])
def test_generate_shows_that_the_model_has_learned(learned, flags):
    result = fairseq("generate", learned.data, flags, "--beam 2 --path", learned.path("checkpoint_best.pt")).ok()
    assert float(re.search(r"BLEU4 = ([\d.]+)", result.output)[1]) > 90


def test_interactive_translates(learned):
    result = forked("fairseq-interactive", learned.data, PLUGIN, "--path", learned.path(), stdin="s3 s7 s1 s9\n").ok()
    assert re.search(r"D-0\t\S+\tt3 t7 t1 t9\n", result.output)


def test_validate_reads_our_checkpoint(learned):
    result = fairseq("validate", learned.data, PLUGIN, "--batch-size 8 --log-format json --path", learned.path()).ok()
    assert result.logged("valid")[-1]["valid_loss"] == learned.result.logged("valid")[-1]["valid_loss"]


@pytest.mark.parametrize("task", ["adversarial_mask_translation", "translation"])
def test_any_task_writes_a_metrics_file_and_stops_when_it_has_been_timed(toy_data, tmp_path, task):
    flags = f"--task {task} --max-update 1000 --timed-seconds 1e-6 --metrics-file"
    result = Training(toy_data, tmp_path).run(flags, tmp_path / "figures").ok()
    entries = [json.loads(line) for line in (tmp_path / "figures").read_text().splitlines()]
    written = [(entry["update"], entry["loss"]) for entry in entries if entry["kind"] == "train_inner"]
    assert written == [(int(line["num_updates"]), float(line["loss"])) for line in result.logged("train_inner")]
    assert len(written) in (UNTIMED_UPDATES, UNTIMED_UPDATES + 1)


@pytest.mark.parametrize(("criterion", "smoothing"), [("label_smoothed_cross_entropy", 0.1), ("cross_entropy", 0)])
def test_fairseqs_cross_entropies_train_with_masks_too(toy_data, tmp_path, criterion, smoothing):
    named, default = Training(toy_data, tmp_path / "named"), Training(toy_data, tmp_path / "default")
    result = named.run(f"--criterion {criterion}", SHORT).ok()
    default.run(SHORT, f"--label-smoothing {smoothing}").ok()
    assert float(result.logged("train")[-1]["train_mask_rate"]) > 0.1
    assert named.trail() == default.trail()


def test_with_no_masks_the_losses_and_weights_are_those_of_stock_fairseq(stock, tmp_path):
    ours = Training(stock.data, tmp_path)
    result = ours.run(SHORT, "--mask-strategy none").ok()
    for source, key in [("train_inner", "loss"), ("train_inner", "gnorm"), ("valid", "valid_nll_loss")]:
        figures = [[float(line[key]) for line in each.logged(source)] for each in (result, stock.result)]
        assert figures[0] == pytest.approx(figures[1], abs=0.0011)
    theirs = stock.checkpoint()["model"]
    for name, weight in ours.weights()["model"].items():
        torch.testing.assert_close(weight.data, theirs[name], atol=2e-5, rtol=0)


def test_the_papers_model_trains(toy_data, tmp_path):
    flags = "--arch transformer --optimizer adam --lr 5e-4 --max-update 3 --log-format json --log-interval 1 --cpu"
    flags += " --batch-size 16 --disable-validation --no-save-optimizer-state --no-epoch-checkpoints"
    result = fairseq("train", toy_data, PLUGIN, flags, "--save-dir", tmp_path / "checkpoints")
    losses = [float(line["mlm_loss"]) for line in result.ok().logged("train_inner")]
    assert len(losses) == 3 and all(0 < loss < 30 for loss in losses)
    weights = Training(toy_data, tmp_path).checkpoint()["model"]
    shapes = [
        weight.shape for name, weight in weights.items() if re.fullmatch(r"encoder\.layers\.\d+\.fc1\.weight", name)
    ]
    assert shapes == [(2048, 512)] * 6


def test_fine_tuning_starts_from_a_plain_transformer(stock, tmp_path):
    training = Training(stock.data, tmp_path)
    result = training.run("--max-update 1 --pretrain-updates 1 --finetune-from-model", stock.path()).ok()
    assert "--pretrain-updates 0" in result.output
    name = "decoder.layers.0.fc1.weight"
    assert torch.equal(training.weights()["model"][name], stock.checkpoint()["model"][name])


def test_fine_tuning_from_ours_keeps_the_policy_and_resets_its_optimiser(learned, tmp_path):
    training = Training(learned.data, tmp_path)
    result = training.run("--max-update 2 --policy-lr 0 --finetune-from-model", learned.path()).ok()
    before, after = (each.checkpoint()["criterion"]["_extra_state"]["masker"] for each in (learned, training))
    torch.testing.assert_close(after["policy"], before["policy"], atol=0, rtol=0)
    assert after["optimizer"][0]["step"] == 2
    assert float(result.logged("valid")[-1]["valid_nll_loss"]) < 1


def test_a_data_bin_from_fairseq_preprocess_with_separate_dictionaries_works(tmp_path):
    rows = [*toy.pairs(40, 1), ("s1", "a b c d e f g h i j")]  # so that the dictionaries differ in size too
    for side, language in enumerate(("src", "tgt")):
        (tmp_path / f"text.{language}").write_text("".join(f"{row[side]}\n" for row in rows))
    text = tmp_path / "text"
    fairseq("preprocess", "-s src -t tgt --trainpref", text, "--validpref", text, "--destdir", tmp_path / "data").ok()
    flags = "--recipe demo --max-update 3 --mask-strategy word --out"
    forked("adv-mask-mt", "train", tmp_path / "data", flags, tmp_path).ok()
    weights = Training(tmp_path / "data", tmp_path).checkpoint()["model"]
    source, target = (Dictionary.load(str(tmp_path / "data" / f"dict.{side}.txt")) for side in ("src", "tgt"))
    assert len(weights["encoder.embed_tokens.weight"]) == len(source) < len(target)
    assert torch.equal(weights["decoder.embed_tokens.weight"], weights["decoder.output_projection.weight"])
    assert len(weights["decoder.embed_tokens.weight"]) == len(target)

    command = [forks() / "adv-mask-mt", "translate", "--beam", "1", tmp_path]
    (translation,) = subprocess.check_output(command, input="s1 s2\n", text=True).splitlines()
    assert translation and set(translation.split()) <= set(target.symbols[target.nspecial :])


@pytest.mark.parametrize("optimizer", ["adam", "muon"])
def test_weight_decay_spares_the_decoder_while_the_encoder_is_pretrained(toy_data, tmp_path, optimizer):
    training = Training(toy_data, tmp_path)
    training.run(f"--optimizer {optimizer} --weight-decay 0.2 --pretrain-updates 3 --max-update 5").ok()
    decoders, models = ([entry[part] for entry in training.updates()] for part in ("decoder", "model"))
    assert decoders[0] == decoders[2] != decoders[4] and models[1] != models[2]
