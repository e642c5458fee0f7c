"""The recipe `bert-fused`, and what becomes of its run."""

import os
import shutil
import socket

import pytest
import torch
from fairseq import checkpoint_utils

import adv_mask_mt
from adv_mask_mt.convert.export import export
from adv_mask_mt.convert.restoring import restore
from adv_mask_mt.errors import InputError
from adv_mask_mt.model.folder import ModelFolder
from adv_mask_mt.recipes import load_recipe
from adv_mask_mt.recipes.flags import parse_flags
from adv_mask_mt.reports.model_card import write_model_card
from adv_mask_mt.runs.command import Hardware
from adv_mask_mt.runs.folder import Run
from adv_mask_mt.training.models.bert.model import DEFAULTS
from adv_mask_mt.training.models.bert.reader import CACHE_FILE
from tests.convert.untrained import LINES
from tests.recipes.helpers import expanded
from tests.support import toy
from tests.support.commands import Training, words
from tests.support.files import file_size_limit
from tests.support.runs import stages_of, train

pytestmark = pytest.mark.system

RECIPE = "extends: [bert-fused, masked-views]\ntrain: {max-update: 3, warmup-updates: 1, encoder-embed-dim: 16}"


def test_both_stages_have_the_model_and_budget_of_plain_and_only_the_second_has_bert(toy_data, tmp_path):
    own = parse_flags(words("--bert b --bert-drop-net 0.1 --bert-on-masks skip --bert-cache c --bert-cache-gb 1"))
    assert {name.replace("-", "_") for name in own} == DEFAULTS.keys()
    first, last = (
        each.args for each in stages_of(toy_data, load_recipe("bert-fused"), Run(tmp_path), own, Hardware(False, 1))
    )
    for args in (first, last):
        changed = {name for name, value in vars(expanded("plain")).items() if vars(args)[name] != value}
        assert changed <= {"arch", "data", "save_dir", "tensorboard_logdir", "metrics_file", "finetune_from_model"}
    assert (first.arch, last.arch, last.bert) == ("transformer", "bert_fused_transformer", "b")


def test_a_missing_or_wrong_bert_is_refused_before_the_first_stage(toy_data, tmp_path):
    for flags in ([], ["--bert", str(toy_data)]):
        with pytest.raises(InputError, match=" ".join(flags) or "--bert "):
            train(toy_data, load_recipe("bert-fused"), Run(tmp_path / "run"), flags)
    assert not (tmp_path / "run").exists()


@pytest.mark.usefixtures("forked_trainer")
def test_a_run_translates_and_its_export_needs_neither_the_run_nor_bert_nor_a_network(
    bert, toy_data, tmp_path, monkeypatch
):
    run, out, copied = tmp_path / "run", tmp_path / "model", shutil.copytree(bert, tmp_path / "encoder")
    (tmp_path / "short.yaml").write_text(RECIPE)
    monkeypatch.chdir(tmp_path)
    assert train(toy_data, load_recipe("short.yaml"), Run(run), ["--bert", "encoder"]) == 0
    assert (run / "checkpoints" / CACHE_FILE).exists()
    monkeypatch.chdir(run)
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("the network was used"))
    translator = adv_mask_mt.load(run, beam=2)
    assert "by fairseq" in translator.description

    with pytest.raises(InputError, match="--arch bert_fused_transformer"):
        export(run, out, "ctranslate2")
    export(run, out, finish=lambda folder: write_model_card(run, False, folder))
    weights = (out / "bert" / "model.safetensors").stat()
    assert weights.st_mode == (out / "model.pt").stat().st_mode
    with pytest.raises(OSError, match="File too large"), file_size_limit(weights.st_size // 2):
        restore(ModelFolder.open(out)).model.encoder.reader.bert.save(tmp_path / "full")
    assert "`bert`" in (out / "README.md").read_text()
    assert not any(os.fsencode(tmp_path) in path.read_bytes() for path in out.rglob("*") if path.is_file())

    shutil.rmtree(copied)
    with pytest.raises(InputError, match=f"--bert {copied}"):
        adv_mask_mt.load(run)
    export(out.rename(tmp_path / "moved"), out)
    shutil.rmtree(tmp_path / "moved")
    assert adv_mask_mt.load(out, beam=2).search(LINES[:3]) == translator.search(LINES[:3])
    task, ours, *_ = restore(ModelFolder.open(out))
    (theirs,), _ = checkpoint_utils.load_model_ensemble([str(out / "model.pt")], task=task)  # as fairseq-generate does
    inputs = toy.batch()["net_input"]
    assert torch.equal(theirs.eval()(**inputs)[0], ours(**inputs)[0])


def test_two_workers_in_fp16_agree_and_resume_exactly_without_the_cache(bert, toy_data, two_devices, tmp_path):
    flags = f"--arch bert_fused_transformer --bert {bert} --fp16 --fp16-init-scale 4 --consistency-weight 1"
    flags += " --max-update 7 --save-interval-updates 5"  # an epoch has four updates, so the last two find their states
    whole, resumed = (Training(toy_data, tmp_path / name, two_devices) for name in ("whole", "resumed"))
    whole.run(flags, workers=2).ok()
    assert whole.trail(0) == whole.trail(1) and len({entry["model"] for entry in whole.updates()}) == 7
    resumed.run(flags, "--bert-cache-gb 0 --restore-file", whole.path("checkpoint_2_5.pt"), workers=2).ok()
    assert resumed.trail(0) == resumed.trail(1) == whole.trail(0)[5:]
