"""The weights that translate are chosen by validation chrF when training ends."""

import json
import shutil

import pytest
import sacrebleu

import adv_mask_mt
from adv_mask_mt.cli.main import main
from adv_mask_mt.convert.export import export
from adv_mask_mt.model.folder import ModelFolder
from tests.support import toy
from tests.support.commands import forked, words

pytestmark = [pytest.mark.system, pytest.mark.usefixtures("forked_trainer")]

SMALL = "--encoder-embed-dim 32 --encoder-layers 1 --decoder-layers 1 --mask-strategy none --warmup-updates 10"
WORST_IS_BEST = "--maximize-best-checkpoint-metric --validate-interval 5 --save-interval 5 --total-num-update 100"


@pytest.fixture(scope="module")
def finished(toy_data, tmp_path_factory):
    """A run whose checkpoint_best.pt is an early one, as it is once the validation loss has turned upwards."""
    folder = tmp_path_factory.mktemp("chosen")
    forked(
        "adv-mask-mt", "train", toy_data, "--recipe demo --lr 0.02 --max-update 40 --out", folder, SMALL, WORST_IS_BEST
    ).ok()
    return folder


@pytest.fixture
def run(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "run")


def chrf(model):
    sources, references = zip(*toy.pairs(16, seed=2), strict=True)
    return sacrebleu.corpus_chrf(adv_mask_mt.load(model).translate(sources), [references]).score


def weights(model):
    return adv_mask_mt.load(model).description


def test_the_run_and_its_export_translate_with_the_candidate_of_the_highest_chrf(run, tmp_path):
    scores = json.loads((run / "choice.json").read_text())["chrf"]
    assert scores.keys() == {"best", "last", "average"}
    for name in ("best", "last"):
        assert scores[name] == pytest.approx(chrf(run / "checkpoints" / f"checkpoint_{name}.pt"), abs=0.01)
    assert chrf(run) == pytest.approx(max(scores.values()), abs=0.01) and chrf(run) > scores["best"] + 1
    export(run, tmp_path / "export")
    assert chrf(tmp_path / "export") == pytest.approx(chrf(run), abs=0.01)


def test_a_run_with_no_choice_takes_its_best_loss_until_train_ends_again(run):
    recorded = (run / "choice.json").read_bytes()
    (run / "choice.json").unlink()
    assert "checkpoint_best.pt (update 5)" in weights(run) and "checkpoint_last" not in weights(run)
    assert main(["train", str(run)]) == 0
    assert (run / "choice.json").read_bytes() == recorded


def test_a_choice_lapses_when_the_run_trains_further_and_is_then_made_anew(run):
    recorded = (run / "choice.json").read_bytes()
    assert main(words("train", run, "--max-update 45")) == 0
    assert ModelFolder.open(run).chosen and "(update 45)" in weights(run)
    (run / "choice.json").write_bytes(recorded)
    assert not ModelFolder.open(run).chosen


def test_a_run_that_keeps_no_last_checkpoint_chooses_again_too(toy_data, tmp_path):
    flags = "--recipe demo --no-last-checkpoints --max-tokens 64 --save-interval-updates 2 --total-num-update 4"
    for updates in (2, 4):
        assert main(words("train", toy_data, flags, SMALL, f"--max-update {updates} --out", tmp_path)) == 0
    assert "average" in json.loads((tmp_path / "choice.json").read_text())["chrf"]


@pytest.mark.parametrize(("count", "used"), [(0, "checkpoint_best.pt"), (1, "checkpoint_last.pt")])
def test_a_recipes_average_last_is_obeyed(run, toy_data, tmp_path, count, used):
    (recipe := tmp_path / "mine.yaml").write_text(f"extends: demo\ntranslate: {{average-last: {count}}}")
    assert (
        main(words("train", toy_data, "--recipe", recipe, "--lr 0.02 --max-update 40 --out", run, SMALL, WORST_IS_BEST))
        == 0
    )
    assert used in weights(run) and "average" not in weights(run).replace(str(run), "")
