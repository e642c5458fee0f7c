"""Recipes with monolingual text, from the plan to the synthetic pairs."""

import shlex
import shutil

import pytest
import torch
from fairseq.data import Dictionary, data_utils

import adv_mask_mt
from adv_mask_mt.corpus.databin import DataBin
from adv_mask_mt.errors import InputError
from adv_mask_mt.recipes import load_recipe
from adv_mask_mt.reports.mask_page import survey
from adv_mask_mt.reports.run_page import write_run_page
from adv_mask_mt.runs import back_translation
from adv_mask_mt.runs.command import Hardware
from adv_mask_mt.runs.folder import Run
from tests.support import commands
from tests.support.commands import Training, free_port
from tests.support.runs import stages_of, train

RECIPE = """
extends: back-translation
stages:
  reverse:
    train: {max-update: 40, bidirectional-updates: 40}
  synthetic:
    back-translate: {lines: 50}
train: {max-update: 3, warmup-updates: 4, encoder-embed-dim: 32, encoder-layers: 1, decoder-layers: 1, max-tokens: 400,
        validate-interval: 99, save-interval: 99}
"""
CPU = Hardware(False, 1)


@pytest.fixture(scope="module")
def recipe(tmp_path_factory):
    (path := tmp_path_factory.mktemp("recipe") / "small.yaml").write_text(RECIPE)
    return load_recipe(str(path))


@pytest.fixture(scope="module")
def run(recipe, mono_data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    commands.forked("adv-mask-mt", "train", mono_data, "--recipe", recipe.name, "--out", folder).ok()
    return Run(folder)


def sentences(prefix):
    return [each.tolist() for each in data_utils.load_indexed_dataset(str(prefix))]


def test_the_stages_of_back_translation(mono_data, tmp_path):
    run = Run(tmp_path)
    reverse, synthetic, last = stages_of(mono_data, load_recipe("back-translation"), run, {}, CPU)
    assert (reverse.args.source_lang, reverse.args.target_lang, reverse.args.synthetic_data) == ("en", "de", None)
    assert synthetic.command[:4] == ["adv-mask-mt", "back-translate", str(reverse.run.last_checkpoint), str(mono_data)]
    assert last.args.synthetic_data == str(synthetic.folder) and not last.args.bidirectional_updates
    assert last.args.finetune_from_model == str(reverse.run.last_checkpoint)
    swapped = stages_of(
        mono_data, load_recipe("back-translation"), run, {"source-lang": ["en"], "target-lang": ["de"]}, CPU
    )
    assert [swapped[0].args.source_lang, swapped[1].languages, swapped[2].args.source_lang] == [
        "de",
        ("en", "de"),
        "en",
    ]


@pytest.mark.parametrize("name", ["back-translation", "paper-mono", "random-mono", "mass", "bert-lm"])
def test_missing_text_is_named_before_anything_is_written(name, toy_data, tmp_path):
    with pytest.raises(InputError, match="--mono-target"):
        train(toy_data, load_recipe(name), Run(tmp_path / "run"))
    assert not (tmp_path / "run").exists()


@pytest.mark.system
def test_targets_are_the_monolingual_lines_and_sources_their_translations(run, mono_data):
    mono, folder = sentences(mono_data / "mono.en"), run.stage("synthetic").folder
    assert sentences(folder / "train.de-en.en") == [mono[row * len(mono) // 50] for row in range(50)]
    symbols, engine = (
        Dictionary.load(str(mono_data / "dict.de.txt")),
        adv_mask_mt.load(run.stage("reverse").folder, beam=1).engine,
    )
    for source, target in list(zip(*(sentences(folder / f"train.de-en.{side}") for side in ("de", "en")), strict=True))[
        ::10
    ]:
        ((_, [best]),) = engine.search([[symbols[index] for index in target[:-1]]])
        assert [symbols[index] for index in source] == [*best.pieces, "</s>"]


@pytest.mark.system
def test_an_interrupted_back_translation_goes_on(run, mono_data, tmp_path, monkeypatch):
    saved, save = [], back_translation.np.savez

    def save_two(*args, **arrays):
        if len(saved) == 2:
            saved.append(None)
            raise KeyboardInterrupt
        saved.append(save(*args, **arrays))

    monkeypatch.setattr(back_translation, "PART_LINES", 10)
    monkeypatch.setattr(back_translation.np, "savez", save_two)
    arguments = run.stage("reverse").folder, DataBin(mono_data), tmp_path
    with pytest.raises(KeyboardInterrupt):
        back_translation.back_translate(*arguments, 50, 1)
    back_translation.back_translate(*arguments, 50, 1)
    assert len(saved) == 5 + 1
    assert sentences(tmp_path / "train.de-en.de") == sentences(run.stage("synthetic").folder / "train.de-en.de")
    with pytest.raises(InputError, match=f"{tmp_path} .*--out"):
        back_translation.back_translate(*arguments, 50, 2)
    with pytest.raises(InputError, match=f"{tmp_path}/data .*--out"):
        back_translation.back_translate(*arguments[:2], shutil.copytree(mono_data, tmp_path / "data"), 50, 1)
    (tmp_path / "unfinished").symlink_to(tmp_path.parent)
    with pytest.raises(InputError, match=f"{tmp_path}/unfinished"):
        back_translation.back_translate(*arguments, 50, 1)


@pytest.mark.system
def test_back_translation_that_runs_out_of_time_keeps_whole_pairs(run, mono_data, tmp_path, monkeypatch):
    monkeypatch.setattr(back_translation, "PART_LINES", 10)
    back_translation.back_translate(run.stage("reverse").folder, DataBin(mono_data), tmp_path, 50, 1, seconds=1e-6)
    some, whole = (
        list(zip(*(sentences(folder / f"train.de-en.{side}") for side in ("de", "en")), strict=True))
        for folder in (tmp_path, run.stage("synthetic").folder)
    )
    assert len(some) == 10 and all(pair in whole for pair in some)


@pytest.mark.system
def test_the_printed_commands_give_the_same_weights(run, recipe, mono_data, tmp_path):
    printed = commands.forked("adv-mask-mt", "train", mono_data, "--recipe", recipe.name, "--dry-run --out", tmp_path)
    for program, *rest in map(shlex.split, printed.ok().output.splitlines()):
        commands.forked(program, shlex.join(rest)).ok()
    ours, typed = (Training(mono_data, folder).checkpoint()["model"] for folder in (run.folder, tmp_path))
    assert all(torch.equal(ours[name], typed[name]) for name in ours if "_float" not in name)
    assert [stage.name for stage in stages_of(mono_data, recipe, run, {}, CPU)] == [""]


@pytest.mark.system
def test_a_timed_recipe_back_translates_under_torchrun(recipe, mono_data, tmp_path):
    launch = f"--nproc-per-node 2 --master-addr 127.0.0.1 --master-port {free_port()}"
    flags = (mono_data, "--cpu --hours 0.001 --recipe", recipe.name, "--out", tmp_path)
    result = commands.forked("python", "-m torch.distributed.run", launch, commands.BRIEFLY_TIMED, "train", *flags).ok()
    assert [result.output.count(once) for once in ("60 pairs", "pairs, de to en", "BLEU")] == [1, 1, 1]
    assert Training(mono_data, tmp_path).checkpoint()["cfg"]["distributed_training"]["distributed_world_size"] == 2


@pytest.mark.system
def test_the_runs_page_names_the_back_translation(run, tmp_path):
    write_run_page(run, tmp_path / "page.html")
    assert (tmp_path / "page.html").read_text().count("It back-translates monolingual text.") == 1


@pytest.mark.system
@pytest.mark.usefixtures("forked_trainer")
def test_paper_mono_hands_on_its_policy_and_masks_reports_on_it(mono_data, tmp_path):
    (tmp_path / "small.yaml").write_text("extends: paper-mono\nstages: {pretrain: {train: {max-update: 5}}}")
    run, flags = Run(tmp_path / "run"), "--max-update 1 --encoder-embed-dim 32 --max-tokens 400 --policy-layers 1"
    assert train(mono_data, load_recipe(str(tmp_path / "small.yaml")), run, flags.split()) == 0
    before, after = (
        Training(mono_data, each.folder).checkpoint()["criterion"] for each in (run.stage("pretrain"), run)
    )
    policies = [state["_extra_state"]["masker"]["policy"] for state in (before, after)]
    step = 1.01e-3  # Adam's first moves a weight by the policy's rate
    assert all(torch.allclose(weight, policies[1][name], atol=step) for name, weight in policies[0].items())
    assert policies[0]["score.weight"].abs().max() > 2 * step  # which a new policy, starting at 0, could not match
    assert before["mlm_head.bias"].any() and torch.allclose(before["mlm_head.bias"], after["mlm_head.bias"], atol=1e-4)
    assert "(update 1)" in adv_mask_mt.load(run.folder).description
    assert survey(run.stage("pretrain").folder).update == 5
    with pytest.raises(InputError, match="pretrain/checkpoints"):
        adv_mask_mt.load(run.stage("pretrain").folder)
