"""`adv-mask-mt report`, and the model card of an export."""

import json
import os
import re
import shutil
import subprocess
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import pytest
import sacrebleu
import yaml

import adv_mask_mt
from adv_mask_mt.convert.export import export
from adv_mask_mt.corpus.databin import DataBin
from adv_mask_mt.errors import InputError
from adv_mask_mt.model.decoding import Decoding
from adv_mask_mt.model.run_folder import RUN_FORMAT
from adv_mask_mt.reports.model_card import write_model_card
from adv_mask_mt.reports.run_page import write_run_page
from adv_mask_mt.runs import validation
from adv_mask_mt.runs.folder import Run, Settings
from adv_mask_mt.text.reader import read_lines
from adv_mask_mt.translate.segments import Hypothesis
from tests.comparison.helpers import Page
from tests.released.conftest import samples  # noqa: F401
from tests.support import toy
from tests.support.commands import Training, forked, forks


@pytest.fixture
def run(comparison, tmp_path):
    """A run with no masks, whose data has lost its test set."""
    folder = shutil.copytree(comparison.out / "runs" / "control-seed7", tmp_path / "run")
    data = shutil.copytree(comparison.data, tmp_path / "private" / "data", ignore=shutil.ignore_patterns("test.*"))
    command = json.loads((folder / "command.json").read_text()) | {"folder": str(folder), "data": str(data)}
    (folder / "command.json").write_text(json.dumps(command))
    return SimpleNamespace(folder=folder, data=data)


def scored(model, data):
    """The validation pairs with their translations, and sacrebleu's scores and signatures."""
    sources, references = (list(read_lines(data / "text" / f"valid.{lang}")) for lang in ("de", "en"))
    translations = adv_mask_mt.load(model).translate(sources, split=False)
    metrics = sacrebleu.BLEU(), sacrebleu.CHRF()
    scores = [(f"{each.corpus_score(translations, [references]).score:.2f}", each.get_signature()) for each in metrics]
    return list(zip(sources, translations, references, strict=True)), scores


def translator(translate):
    def search(lines, tokenized, split):
        return [] if split else [[Hypothesis(translate(line), 0.0)] for line in lines]

    return SimpleNamespace(languages=("de", "en"), search=search)


def card(model, out, *options):
    export(model, out, *options, finish=partial(write_model_card, model, True in options))
    return (out / "README.md").read_text()


def test_the_page_has_sacrebleus_scores_the_samples_the_curves_and_the_settings(run, tmp_path):
    forked("adv-mask-mt", "report", run.folder, "--out", tmp_path / "new" / "report.html").ok()
    page = Page(tmp_path / "new" / "report.html")
    rows, scores = scored(run.folder, run.data)
    assert page.is_inert() and "<script>" in rows[0][0]
    assert all("Source{}Translation{}Reference{}".format(*row) in page.text for row in rows)
    sources, _, references = zip(*rows, strict=True)
    assert f"chrF{scores[1][0]}{sacrebleu.corpus_chrf(sources, [references]).score:.2f}" in page.text
    assert all(score in page.text and str(signature) in page.text for score, signature in scores)
    for phrase in ("German to English", "60 of 60", "--max-tokens 256", " 20 "):
        assert phrase in page.text
    assert "MLM loss" not in page.text and "Policy entropy" not in page.text


def test_a_page_without_the_data_keeps_its_curves_and_says_what_to_do(run, toy_data, tmp_path):
    moved, out = run.data.rename(tmp_path / "moved"), tmp_path / "report.html"
    write_run_page(Run(run.folder), out)
    assert "svg" in Page(out).tags and "--data" in Page(out).text
    write_run_page(Run(run.folder), out, moved)
    assert next(read_lines(moved / "text" / "valid.en")) in Page(out).text
    with pytest.raises(InputError, match=re.escape(str(toy_data))):
        write_run_page(Run(run.folder), out, toy_data)


def test_a_run_in_an_earlier_stage_shows_the_stages_so_far(toy_data, tmp_path):
    run, out = Run(tmp_path / "run"), tmp_path / "report.html"
    with pytest.raises(InputError, match=re.escape(str(run.folder))):
        write_run_page(run, out)
    run.stage("z").begin(DataBin(toy_data), Settings("<b>", {"max-update": ["20"]}))
    run.stage("a").begin(DataBin(toy_data), Settings("<b>", {"lr": ["3e-05"]}, stages={"z": {"max-update": ["20"]}}))
    entries = [{"kind": "train_inner", "update": n, "time": n, "mlm_loss": 9 / n, "lr": 3e-5} for n in (10, 20)]
    run.stage("z").metrics.write_text("\n".join(map(json.dumps, entries)))
    assert run.stage("z").history().curve("train_inner", "lr") == [(10, 3e-5), (20, 3e-5)]
    write_run_page(run, out)
    text = " ".join(Page(out).text.split())
    assert re.search("1: z20 of 20 .* 10 s.*2: a", text)
    assert "<b>" in text and "BLEU" not in text and Page(out).tags.count("svg") == 2


@pytest.mark.system
def test_a_run_of_plain_fairseq_train_is_scored_from_its_binary_data(toy_data, tmp_path):
    Training(shutil.copytree(toy_data, tmp_path / "data"), tmp_path).run("--max-update 1").ok()
    write_run_page(Run(tmp_path), tmp_path / "report.html")
    text = Page(tmp_path / "report.html").text
    assert all(source in text and reference in text for source, reference in toy.pairs(16, seed=2))
    assert "--arch transformer" in text and "--lr 0.003" in text and " 56 " in text


def test_released_runs_have_a_page_and_a_card(samples):  # noqa: F811
    for name in ("finished", "stopped"):
        write_run_page(Run(samples / name), samples / f"{name}.html")
    (bleu, _), _ = scored("finished", samples / "data")[1]
    assert f"BLEU{bleu}" in Page(samples / "finished.html").text
    assert "MLM loss" in (text := Page(samples / "stopped.html").text) and "nrefs" not in text
    assert f"BLEU = {bleu}" in card(samples / "finished", samples / "first")
    had_scores = (samples / "export" / "README.md").exists()
    assert ("BLEU" in card(samples / "export", samples / "second")) == had_scores


def test_scoring_stops_at_its_limits_and_says_so(tmp_path):
    (tmp_path / "text").mkdir()
    for lang in ("de", "en"):
        (tmp_path / "text" / f"valid.{lang}").write_text("".join(f"this is line {n}\n" for n in range(1, 2501)))
    copier = translator(str)
    found = validation.validate(copier, DataBin(tmp_path))
    assert re.findall(r"[\d,]{5}", found.extent) == ["2,000", "2,500"]
    assert [score for _, score, _ in found.scores] == pytest.approx([100, 100])
    assert all(each.reference == f"this is line {each.line}" for each in found.samples)
    assert validation.validate(copier, DataBin(tmp_path), seconds=0).samples == found.samples[: validation.FIRST_STEP]


def test_training_pairs_are_spelt_out_as_they_were_given(mono_data):
    pairs = dict(zip(*(read_lines(mono_data.parent / f"train.{lang}") for lang in ("de", "en")), strict=True))
    recited = validation.recite(translator(pairs.get), DataBin(mono_data), tokenized=False)
    assert len(recited.samples) == DataBin(mono_data).count_pairs()["train"] and recited.chrf == 100


def test_the_card_scores_the_export_itself_and_names_no_path(run, tmp_path):
    settings = Run(run.folder).settings()
    private = {"finetune-from-model": [f"{tmp_path}/base.pt"], "log-file": ["mine.log"], "note": ["```\n# no heading"]}
    settings = replace(settings, recipe=f"{tmp_path}/<b>[x].yaml", flags=settings.flags | private)
    RUN_FORMAT.write(run.folder / "run.json", asdict(settings))
    forked("adv-mask-mt", "export", run.folder, "--format ctranslate2 --int8 --out", tmp_path / "fast").ok()
    text = (tmp_path / "fast" / "README.md").read_text()
    assert yaml.safe_load(text.split("---")[1])["language"] == ["de", "en"]
    assert all(f"= {score}\n" in text and str(sign) in text for score, sign in scored(tmp_path / "fast", run.data)[1])
    pairs = json.loads((run.data / "manifest.json").read_text())["splits"]["train"]["kept"]
    for phrase in ("# German to English", "int8", f"Training pairs: {pairs}", r"Recipe: &lt;b&gt;\[x\].yaml", "````"):
        assert phrase in text
    assert "--finetune-from-model base.pt" in text and "/" not in text.partition("## Training")[2]
    assert str(tmp_path) not in text and "mine.log" not in text


def test_no_file_of_an_export_names_a_folder_of_this_machine(run, tmp_path):
    last = run.folder / "checkpoints" / "checkpoint_last.pt"
    assert str(tmp_path.parents[1]).encode() in last.read_bytes()
    card(last, tmp_path / "out")
    files = [path for path in (tmp_path / "out").rglob("*") if path.is_file()]
    assert not [path for path in files if str(tmp_path.parents[1]).encode() in path.read_bytes()]


@pytest.mark.parametrize(
    ("engine", "installed"), [("ctranslate2", "light"), ("fairseq", "light"), ("fairseq", "scripts/install.py")]
)
def test_the_cards_two_commands_name_the_right_package_and_translate(run, tmp_path, monkeypatch, engine, installed):
    monkeypatch.setattr("adv_mask_mt.convert.conversion.is_installed", lambda: installed == "light")
    text = card(run.folder, tmp_path / "export", engine)
    install, translate = re.search(r"(?s)```bash\n(.*?)```", text)[1].splitlines()
    assert f"./adv_mask_mt/{installed}" in install.split() and (Path(__file__).parents[2] / installed).exists()
    environment = os.environ | {"PATH": f"{forks()}{os.pathsep}{os.environ['PATH']}"}
    printed = subprocess.check_output(translate, shell=True, cwd=tmp_path / "export", env=environment, text=True)
    assert printed.splitlines() == adv_mask_mt.load(tmp_path / "export").translate(["A sentence."]) != [""]
    assert text.count("recite") == 1


def test_a_card_says_if_the_weights_are_an_average(run, tmp_path):
    settings = Run(run.folder).settings()
    RUN_FORMAT.write(run.folder / "run.json", asdict(replace(settings, decoding=Decoding(average_last=3))))
    (run.folder / "choice.json").unlink(missing_ok=True)  # a choice of weights would go before the average
    mean, one = card(run.folder, tmp_path / "mean"), card(Run(run.folder).last_checkpoint, tmp_path / "one")
    assert "3 checkpoints" in mean and "3 checkpoints" not in one and "update 60" in mean and "update 60" in one


def test_a_card_outlives_the_data_and_the_run(run, tmp_path):
    first = card(run.folder / "checkpoints" / "checkpoint_last.pt", tmp_path / "first")
    shutil.rmtree(run.data)
    without_data = card(run.folder, tmp_path / "without")
    assert "BLEU" not in without_data and str(tmp_path) not in without_data
    assert without_data.partition("## Training")[2] == first.partition("## Training")[2]
    second = card(tmp_path / "first", tmp_path / "second", "ctranslate2")
    assert "## Origin" in second and "CTranslate2" in second and second.count("recite") == 1
    assert second.endswith(first[first.index("## Validation scores") :]) and "BLEU = " in second
