"""Open a sample of every format that both releases stored."""

import json
import re
import shlex
from pathlib import Path

import pytest
import torch

import adv_mask_mt
from tests.released.helpers import assert_holds, dry_run, logged, read_json, read_lines
from tests.support.commands import Training, fairseq

pytestmark = pytest.mark.usefixtures("samples")

STOPPED = "--mask-strategy actor_critic --pretrain-updates 20"
PERFECT = {"precision": 100.0, "recall": 100.0, "f1": 100.0}


def last_checkpoint(run):
    return Training(Path("data"), Path(run)).checkpoint()


def updates(checkpoint):
    return checkpoint["optimizer_history"][-1]["num_updates"]


def masker(checkpoint):
    return checkpoint["criterion"]["_extra_state"]["masker"]


def optimizer_steps(checkpoint):
    return {int(moments["step"]) for moments in masker(checkpoint)["optimizer"].values()}


def visible_text(page):
    html = re.sub(r"<(svg|style)\b.*?</\1>", " ", Path(page).read_text(encoding="utf-8"), flags=re.DOTALL)
    return " ".join(re.sub(r"<[^>]+>", " ", html).split())


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ("finished", "finished.en"),
        ("finished/checkpoints/checkpoint_last.pt", "finished.en"),
        ("export", "finished.en"),
        ("export-ct2", "export-ct2.en"),
    ],
)
def test_a_stored_model_gives_the_same_translations(command, model, expected):
    sources, translations = read_lines("input.de"), read_lines(expected)
    assert len(translations) == 12
    assert command("translate", model, "--input input.de --cpu").ok().output.splitlines() == translations
    translator = adv_mask_mt.load(model, cpu=True)
    assert translator.translate(sources) == translations
    assert list(translator.stream(iter(sources))) == translations
    assert "300" in translator.description  # the update that the weights are from


@pytest.mark.parametrize(
    ("flags", "weights"),
    [("", "model.pt"), ("--format ctranslate2", "ctranslate2"), ("--format ctranslate2 --int8", "ctranslate2")],
)
def test_a_stored_run_can_be_exported(command, flags, weights):
    command("export finished --out new", flags).ok()
    assert Path("new", weights).exists()
    assert command("translate new --input input.de --cpu").ok().output.splitlines() == read_lines("finished.en")


def test_masks_draws_the_stored_policy(command, samples):
    mean, words = {
        "4e1ff2f": (0.70, [("Der", 12, 11, "0.1"), ("singt", 3, 17, "1.8")]),
        "adf6230": (0.68, [("Der", 12, 10, "0.1"), ("singt", 3, 18, "1.2")]),
    }[samples.name]
    command("masks finished --out masks.html").ok()
    text = visible_text("masks.html")
    # The mean MLM loss of the policy's picks, which are sampled, and of all tokens.
    costs = [float(cost) for cost in re.findall(r"(\d+\.\d\d) bits", text)]
    assert costs[:2] == [pytest.approx(0.74, abs=0.021), mean]
    # A word, its count, its chance of being masked, and its MLM loss. A uniform policy would give both 15%.
    for word, count, chance, loss in words:
        found = re.search(rf"\b{word} {count} (\d+)% (\S+)", text)
        assert (int(found[1]), found[2]) == (pytest.approx(chance, abs=1), loss)


@pytest.mark.parametrize("origin", ["finished", "export", "export-ct2", "data"])
def test_a_stored_tokenizer_encodes_text_as_it_did(command, origin):
    command(
        "prepare -s de -t en --train input --valid input --no-drop-leaked --tokenizer-from", origin, "--out new"
    ).ok()
    for name in ("dict.de.txt", "dict.en.txt", "sentencepiece.model"):
        assert Path("new", name).read_bytes() == Path("data", name).read_bytes()
    for name in ("de-en.de.bin", "de-en.de.idx", "de-en.en.bin", "de-en.en.idx"):  # `input` is the stored test set
        assert Path(f"new/train.{name}").read_bytes() == Path(f"data/test.{name}").read_bytes()


@pytest.mark.usefixtures("forked_trainer")
def test_the_stopped_run_goes_on_from_update_10_to_30(command):
    before = last_checkpoint("stopped")
    command("train data --recipe tiny.yaml --out stopped --cpu", STOPPED, "--max-update 30").ok()
    after = last_checkpoint("stopped")
    assert (updates(before), updates(after)) == (10, 30)

    # The stored log has update 10. Starting over would log it again.
    entries = logged("stopped", "train_inner")
    assert [int(entry["num_updates"]) for entry in entries if int(entry["num_updates"]) % 10 == 0] == [10, 20, 30]
    epochs = logged("stopped", "train")
    assert [float(epoch["train_mlm_loss"]) for epoch in epochs] == pytest.approx([8.169, 6.352, 5.309], abs=0.3)
    assert ["train_translation_loss" in epoch for epoch in epochs] == [False, False, True]
    assert float(logged("stopped", "valid")[-1]["valid_loss"]) == pytest.approx(7.268, abs=0.1)

    # The actor and the critic learn once pre-training has ended, in a few steps of 1e-4 from the stored weights.
    torch.testing.assert_close(masker(after)["policy"], masker(before)["policy"], rtol=0, atol=0.005)
    assert (optimizer_steps(before), optimizer_steps(after)) == ({0}, {10})
    kept = {"lr": 1e-4, "entropy_weight": 0.5, "advantage": "paper"}
    assert_holds(after["criterion"]["_extra_state"]["policy_defaults"], kept)


@pytest.mark.parametrize(
    ("run", "flags", "update"),
    [("stopped", STOPPED, 10), ("finished", "--policy-lr 0", 300)],
    ids=["stopped", "finished"],
)
def test_resuming_restores_the_policy_exactly(command, samples, run, flags, update):
    """The stopped run's policy is untrained, so only another seed tells a restored policy from a new one."""
    before = last_checkpoint(run)
    recipe = "--recipe tiny.yaml --cpu --seed 7"
    arguments = dry_run(command, samples / "data", recipe, "--out", samples / "new", flags, "--max-update", update + 1)
    stored = samples / run / "checkpoints" / "checkpoint_last.pt"
    fairseq("train", shlex.join(arguments), "--restore-file", stored).ok()
    after = last_checkpoint("new")
    assert (updates(before), updates(after)) == (update, update + 1)
    torch.testing.assert_close(masker(after)["policy"], masker(before)["policy"], rtol=0, atol=0)
    assert optimizer_steps(after) == {"stopped": {0}, "finished": {301}}[run]


@pytest.mark.usefixtures("forked_trainer")
def test_the_finished_run_started_again_trains_nothing_and_takes_new_beam_settings(command):
    def state():
        checkpoints = {path.name: path.read_bytes() for path in Path("finished/checkpoints").glob("*.pt")}
        return checkpoints, logged("finished", "train_inner")

    before = state()
    Path("mine.yaml").write_text("extends: tiny.yaml\ntranslate: {average-last: 1, beam: 3, length-penalty: 0.5}\n")
    command("train data --recipe mine.yaml --out finished --cpu").ok()
    assert state() == before
    assert updates(last_checkpoint("finished")) == 300
    assert_holds(read_json("finished/run.json"), {"decoding": {"average_last": 1, "beam": 3, "length_penalty": 0.5}})


def test_the_stored_comparison_is_reported_with_the_same_figures(command, samples):
    printed = command("compare --merge comparison.json --out report").ok().output
    # Seeds, BLEU, its difference and interval, paired p, chrF, its difference and interval, updates, and seconds.
    rows = {
        "4e1ff2f": [
            "tiny 1 5.24 -4.46 -10.09 +1.18 0.051 18.96 -17.15 -27.09 -7.21 60 2",
            "tiny 1 6.05 -0.13 -2.39 +2.12 0.340 20.98 -9.08 -18.54 +0.39 60 2",
            "tiny-plain 1 9.70 36.11 60 2",
        ],
        "adf6230": [  # it added the validation loss
            "tiny 1 5.72 -3.98 -9.71 +1.76 0.077 24.06 -12.05 -21.35 -2.75 1.896 +0.169 60 3",
            "tiny 1 4.92 -1.26 -3.90 +1.37 0.129 24.63 -5.43 -13.33 +2.46 60 3",
            "tiny-plain 1 9.70 36.11 1.727 60 2",
        ],
    }[samples.name] + ["tiny-plain 1 6.18 30.06 60 2"]
    for report in (printed, Path("report/table.md").read_text(encoding="utf-8"), visible_text("report/report.html")):
        figures = " ".join(re.findall(r"tiny(?:-plain)?|[-+]?\d+(?:\.\d+)?", report))
        assert [row for row in rows if row not in figures] == []
    assert_holds(read_json("report/results.json"), read_json("comparison.json"))


@pytest.mark.parametrize(
    ("flags", "split", "tags"),
    [
        ("", "test", {"O": 201, "B-Cause": 12, "I-Cause": 1, "B-Effect": 12, "I-Effect": 5}),
        (
            "--split valid --data tagged",
            "valid",
            {"O": 179, "B-Cause": 12, "I-Cause": 4, "B-Effect": 12, "I-Effect": 3},
        ),
    ],
)
def test_the_stored_tagger_scores_the_same_on_the_stored_data(command, flags, split, tags):
    scores = json.loads(command("causal evaluate tagger --json --cpu", flags).ok().output)
    measures = {"token_macro": PERFECT, "exact_span": PERFECT}
    expected = {"all": {"sentences": 20, "true_tags": tags, **measures}, "causal": {"sentences": 12, **measures}}
    assert_holds(scores, {"split": split, "epoch": 6, **expected})


def test_the_stored_tagger_finds_the_same_spans(command):
    found = command("causal extract tagger --input input.causal --cpu").ok().output.splitlines()
    expected = [json.loads(line) for line in read_lines("tagger.jsonl")]
    assert sum(len(line["causes"] + line["effects"]) for line in expected) == 4
    assert [json.loads(line) for line in found] == expected


def test_the_stored_tagger_trains_on_from_its_last_epoch(command):
    before = [json.loads(line) for line in read_lines("tagger/log.jsonl")]
    stored = read_json("tagger/tagger.json")["settings"]
    began_with = {name: stored[name] for name in ("policy_lr", "policy_entropy_weight")}
    command("causal train tagged --out tagger --max-epoch 7 --cpu").ok()
    *kept, policy, tagger = [json.loads(line) for line in read_lines("tagger/log.jsonl")]
    assert kept == before
    assert_holds(read_json("tagger/tagger.json"), {"settings": began_with | {"policy_advantage": "paper"}})
    assert_holds(policy, {"phase": "policy", "epoch": 6})
    assert_holds(tagger, {"phase": "tagger", "epoch": 7})
    assert tagger["valid_loss"] < 0.3  # it was 0.10 at epoch 6, and 2.60 at epoch 1


@pytest.mark.parametrize(
    ("file", "reader"),
    [
        ("data/manifest.json", "train data --recipe tiny.yaml --out new --cpu --dry-run"),
        ("export/tokenizer.json", "translate export --input input.de --cpu"),
        ("finished/run.json", "translate finished --input input.de --cpu"),
        ("export/export.json", "translate export --input input.de --cpu"),
        ("comparison.json", "compare --merge comparison.json --out new"),
        ("tagged/causal.json", "causal evaluate tagger --data tagged --cpu"),
        ("tagger/tagger.json", "causal extract tagger --input input.causal --cpu"),
    ],
)
def test_a_newer_version_of_a_format_is_refused(command, file, reader):
    Path(file).write_text(json.dumps(read_json(file) | {"version": 1000}))
    command(reader).refused(Path(file).name)
