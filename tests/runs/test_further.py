"""Further training never harms: `train RUN --hours H`, and `train DATA --from MODEL`."""

import json
import random
import shutil
from dataclasses import replace

import pytest
import sacrebleu
import torch

import adv_mask_mt
from adv_mask_mt.cli.main import main
from adv_mask_mt.convert.export import export
from adv_mask_mt.convert.restoring import restore
from adv_mask_mt.convert.weights import read_weights, translating_weights
from adv_mask_mt.corpus.databin import DataBin
from adv_mask_mt.corpus.recoding import spelt
from adv_mask_mt.corpus.synthetic import sentence_pairs
from adv_mask_mt.model.folder import ModelFolder
from adv_mask_mt.runs.folder import Run
from adv_mask_mt.runs.origin import find_data
from adv_mask_mt.runs.planning.timing import Pace
from adv_mask_mt.runs.rivals import MOST_DRIFT
from adv_mask_mt.text.reader import read_lines
from adv_mask_mt.training.anchor import batches_of, drift
from tests.released.conftest import samples  # noqa: F401
from tests.support.commands import Training, forked, words

pytestmark = [pytest.mark.system, pytest.mark.usefixtures("forked_trainer", "slow_machine")]

SMALL = "--encoder-embed-dim 32 --encoder-layers 1 --decoder-layers 1 --mask-strategy none --warmup-updates 10"
FIRST = f"--recipe demo --optimizer muon --lr 0.04 --max-tokens 512 --copy-rate 0.02 --max-update 60 {SMALL}"
FIRST += " --arch transformer_rotary --encoder-attention-heads 4 --decoder-attention-heads 4"  # as from `auto`
TEN_UPDATES = "--hours 1"
PAIRS = random.Random(1).sample(sentence_pairs(465), 465)


class Crash(Exception):
    pass


def crash(*_):
    raise Crash


@pytest.fixture
def slow_machine(monkeypatch):
    """An hour makes ten updates, whatever the clock says."""
    monkeypatch.setattr("adv_mask_mt.runs.planning.timing.Stopwatch.pace", lambda *_: Pace(0, 355, 0, 1000))
    monkeypatch.setattr("adv_mask_mt.runs.planning.budget.LEAST_PACED", float("inf"))


@pytest.fixture(scope="module")
def finished(old_data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    forked("adv-mask-mt", "train", old_data, FIRST, "--out", folder).ok()
    return folder


@pytest.fixture
def run(finished, tmp_path):
    return Run(shutil.copytree(finished, tmp_path / "run"))


def prepare(folder, train, valid, size, *more):
    for name, rows in (("train", train), ("valid", valid)):
        for side, language in enumerate(("de", "en")):
            (folder / f"{name}.{language}").write_text("".join(f"{row[side]}\n" for row in rows))
    flags = f"-s de -t en --vocab-size {size} --no-drop-leaked --train {folder}/train --valid {folder}/valid"
    assert main(words("prepare", flags, *more, "--out", folder / "data")) == 0
    return folder / "data"


@pytest.fixture(scope="module")
def old_data(tmp_path_factory):
    return prepare(tmp_path_factory.mktemp("old"), PAIRS[:400], PAIRS[400:430], 500)


@pytest.fixture(scope="module")
def corrections(tmp_path_factory):
    """Pairs with a new phrase and with subwords of their own, and five old sources with other translations."""
    new = [(f"Ach! {source}", f"Oh dear me! {target}") for source, target in PAIRS[430:]]
    corrected = [(source, target.replace(".", "!")) for source, target in PAIRS[:5]]
    return prepare(tmp_path_factory.mktemp("new"), corrected + new[:25], new[25:], 330)


def train(*parts):
    assert main(words("train", *parts)) == 0


def translations(model, data):
    return adv_mask_mt.load(model).translate(read_lines(data / "text" / "valid.de"), split=False)


def chrf(model, data):
    return sacrebleu.corpus_chrf(translations(model, data), [list(read_lines(data / "text" / "valid.en"))]).score


def test_a_run_is_extended_each_time_never_for_the_worse_and_never_by_its_first_command(run, old_data, capsys):
    before = chrf(run.folder, old_data)
    train(run.folder, TEN_UPDATES)
    after = chrf(run.folder, old_data)
    assert (
        after > before
        and f"{before:.2f}" in (row := capsys.readouterr().out.splitlines()[-1])
        and f"{after:.2f}" in row
    )
    train(old_data, FIRST, "--out", run.folder)
    assert main(words("train", old_data, TEN_UPDATES, "--out", run.folder)) == 2
    assert run.history().updates == 70

    good = translations(run.folder, old_data)
    train(run.folder, TEN_UPDATES, "--lr 0.05 --weight-decay 100 --log-interval 1")  # which ruins the weights
    assert run.has_chosen and translations(run.folder, old_data) == good != translations(run.last_checkpoint, old_data)
    rates = dict(run.history().curve("train_inner", "lr"))
    assert [rates[update] for update in (71, 75)] == pytest.approx([0.05 * 9 / 70, 0.05 * 5 / 70], rel=0.01)
    assert [path.name for path in run.checkpoints.glob("start*")] == ["start70.pt"]


def test_a_crash_at_any_step_of_an_extension_loses_nothing(run, old_data, monkeypatch):
    before = translations(run.folder, old_data)
    monkeypatch.setattr("adv_mask_mt.runs.baseline.SCORING_SHARE", 0)  # with no time to score, it still scores enough
    monkeypatch.setattr("adv_mask_mt.runs.validation.FIRST_STEP", 16)
    steps = ("baseline.validate", "launch.record_command", "folder.Run.begin", "launch.conclude")
    for step in steps:
        with monkeypatch.context() as patch, pytest.raises(Crash):
            patch.setattr(f"adv_mask_mt.runs.{step}", lambda *_, **__: crash())
            train(run.folder, TEN_UPDATES)
        assert translations(run.folder, old_data) == before
    assert main(words("train", run.folder, "--hours 2")) == 2
    train(run.folder, TEN_UPDATES)
    assert run.history().updates == 70 and run.has_chosen and translations(run.folder, old_data) != before
    assert json.loads(run.baseline.read_text())["new"]["pairs"] == 30


@pytest.mark.parametrize(
    ("samples", "name"), [("4e1ff2f", "finished"), ("adf6230", "planned"), ("adf6230", "staged")], indirect=["samples"]
)
def test_a_released_run_is_extended(samples, name, in_process):  # noqa: F811
    run = Run(samples / name)
    done = run.history().updates
    in_process("train", run.folder, TEN_UPDATES).ok()
    scores = json.loads(run.choice.read_text())["chrf"]
    assert run.history().updates == done + 10 and run.has_chosen and {"start"} < scores.keys()


def test_fine_tuning_encodes_the_data_anew_and_mixes_in_the_earlier_pairs(run, corrections, old_data, tmp_path, capsys):
    new, command = Run(tmp_path / "new"), (corrections, "--from", run.folder, "--max-update 20 --lr 0.01")
    train(*command, "--out", new.folder)
    data, given = find_data(new), DataBin(corrections)
    assert data.vocabulary.symbols == run.vocabulary.symbols != given.vocabulary.symbols
    ours, theirs = ([*spelt(each.pairs("train", ("de", "en"))[1], each.vocabulary, "en")] for each in (data, given))
    assert ours == theirs and len(ours) == 30
    assert new.replay.count_pairs() == {"train": 395, "valid": 30}
    task = Training(old_data, new.folder).checkpoint()["cfg"]["task"]
    assert (task["copy_rate"], task["replay_data"]) == (0.02, str(new.replay))

    printed = {row.split()[0]: row.split()[2:4] for row in capsys.readouterr().out.splitlines()[-2:]}
    for text, folder in (("new", corrections), ("old", old_data)):
        assert printed[text] == [f"{chrf(each.folder, folder):.2f}" for each in (run, new)]
    assert chrf(new.folder, corrections) > chrf(run.folder, corrections)

    train(*command, "--dry-run --out", new.folder)
    assert capsys.readouterr().out.startswith(f"fairseq-train {data} ")
    shutil.rmtree(run.folder)
    moved = Run(new.folder.rename(tmp_path / "moved"))
    baseline = json.loads(moved.baseline.read_text())
    assert baseline["least_old"] == pytest.approx(baseline["old"]["chrf"] - 0.3)
    moved.baseline.write_text(json.dumps(baseline | {"least_old": 100}))
    tuned = translations(moved.folder, corrections)
    train(moved.folder, TEN_UPDATES, "--lr 0.05")
    scores = json.loads(moved.choice.read_text())["chrf"]
    assert max(scores.values()) > scores["start"] and translations(moved.folder, corrections) == tuned


@torch.no_grad()
def drift_of(run, *checkpoints):
    new, old = (restore(replace(ModelFolder.open(run.folder), chosen=each)) for each in (checkpoints, ("start0.pt",)))
    return float(drift(new.model, old.model, batches_of(run.anchor, "valid", new.task)))


def test_an_export_is_held_to_its_own_translations(run, corrections, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("adv_mask_mt.runs.own_pairs.MOST_STEPS", 1)
    export(run.folder, model := tmp_path / "export")
    new, free, flags = Run(tmp_path / "new"), Run(tmp_path / "free"), "--max-update 20 --lr 0.01"
    train(corrections, "--from", model, flags, "--out", new.folder)
    sources, targets = (
        [new.vocabulary.dictionary(language).pieces(text[row].tolist()[:-1]) for row in range(len(text))]
        for text, language in zip(new.anchor.pairs("valid", ("de", "en")), ("de", "en"), strict=True)
    )
    assert targets == [beam[0].pieces for _, beam in sorted(adv_mask_mt.load(model, beam=1).engine.search(sources))]
    assert chrf(new.folder, corrections) > chrf(model, corrections)

    train(corrections, "--from", model, flags, "--replay-ratio 0 --optimizer muon --out", free.folder)
    assert not free.anchor.folder.exists()
    shutil.copytree(new.anchor.folder, free.anchor.folder)
    assert 0 < drift_of(new, *new.chosen()) < 1.2 * MOST_DRIFT
    assert drift_of(new, "checkpoint_last.pt") < drift_of(free, "checkpoint_last.pt") / 4

    name = "encoder.embed_tokens.weight"
    first, last = (read_weights(path).model[name] for path in (new.start(0), new.last_checkpoint))
    used = {index for text in find_data(new).pairs("train", ("de", "en")) for row in text for index in row.tolist()}
    assert {*(first != last).any(dim=1).nonzero().flatten().tolist()} == used
    blend = replace(ModelFolder.open(new.folder), chosen=("checkpoint_last.pt", *["start0.pt"] * 4))
    assert torch.allclose(translating_weights(blend).model[name], first + (last - first) / 5, atol=1e-6)

    moved, next_run = Run(new.folder.rename(tmp_path / "moved")), Run(tmp_path / "next")
    train(moved.folder, TEN_UPDATES, "--lr 0.05 --weight-decay 100")  # which ruins the weights
    assert moved.history().updates == 30 and moved.chosen() == ("start20.pt",)
    train(corrections, "--from", moved.folder, "--dry-run --out", next_run.folder)
    assert f"--anchor-data {next_run.anchor} " in capsys.readouterr().out.splitlines()[-1]


def test_a_dry_run_of_an_extension_obeys_typed_flags_and_changes_nothing(run, capsys):
    def files():
        return {path: path.read_bytes() for path in run.folder.rglob("*") if path.is_file()}

    before = files()
    train(run.folder, TEN_UPDATES, "--save-interval-updates 3 --patience 2 --dry-run")
    printed = capsys.readouterr().out
    assert all(f" --{flag} " in printed for flag in ("max-update 70", "save-interval-updates 3", "patience 2"))
    assert files() == before


def test_a_run_whose_start_cannot_be_scored_is_not_extended(run, old_data, tmp_path, in_process):
    data = shutil.copytree(old_data, tmp_path / "data")
    run.command.write_text(run.command.read_text().replace(str(old_data), str(data)))
    (data / "text" / "valid.en").write_text("One line.\n")
    before = run.ending(), run.chosen()
    in_process("train", run.folder, TEN_UPDATES).refused("valid.en")
    assert (run.ending(), run.chosen()) == before


def test_more_pre_training_is_kept_and_is_no_start_to_beat(corrections, tmp_path):
    data = prepare(tmp_path, PAIRS[:30], PAIRS[30:35], 330, "--mono-source", corrections.parent / "train.de")
    first, new = Run(tmp_path / "first"), Run(tmp_path / "new")
    train(data, "--recipe demo --max-update 2 --mono-objective mass", SMALL, "--out", first.folder)
    train(first.folder, TEN_UPDATES)
    train(corrections, "--from", first.folder, "--max-update 2 --out", new.folder)
    assert read_weights(new.start(0)).update == 12 and not new.baseline.exists() and not new.replay.folder.exists()


def test_the_printed_command_makes_a_run_that_translates(run, corrections, tmp_path, capsys):
    train(corrections, "--from", run.folder, "--max-update 1 --dry-run --out", new := tmp_path / "new")
    forked(*capsys.readouterr().out.splitlines()[-1].split(" ", 1)).ok()
    assert chrf(new, corrections) == pytest.approx(chrf(run.folder, corrections), abs=2)


def test_a_refused_plan_leaves_nothing(run, corrections, tmp_path, in_process):
    in_process("train", corrections, "--from", run.folder, "--recipe demo --lrr 1 --out", tmp_path / "new").refused(
        "--lrr"
    )
    assert not (tmp_path / "new").exists()
