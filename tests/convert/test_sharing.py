"""Models go to other people: an export tells them no counts, and a model from them touches nothing outside it."""

import pytest
import torch

import adv_mask_mt
from adv_mask_mt.cli.main import main
from adv_mask_mt.convert.export import export
from adv_mask_mt.convert.restoring import read_policy_checkpoint, restore_training
from adv_mask_mt.errors import InputError
from tests.convert.untrained import LINES, write_run

pytestmark = pytest.mark.system


@pytest.fixture
def run(tmp_path):
    return write_run(tmp_path / "run")


@pytest.mark.parametrize("engine", ["fairseq", "ctranslate2"])
def test_an_export_has_its_own_dictionaries_and_no_counts(run, tmp_path, engine):
    symbols = [line.split()[0] for line in (run / "data/dict.src.txt").read_text().splitlines()]
    for language in ("src", "tgt", "other"):
        (run / f"data/dict.{language}.txt").write_text("".join(f"{each} {n}\n" for n, each in enumerate(symbols)))
    export(run, out := tmp_path / "export", engine)
    written = {path.name: path.read_text().splitlines() for path in out.glob("dict.*")}
    assert written == {name: [f"{each} 1" for each in symbols] for name in ("dict.src.txt", "dict.tgt.txt")}
    assert adv_mask_mt.load(out).translate(LINES[:1]) == adv_mask_mt.load(run).translate(LINES[:1])


@pytest.mark.parametrize("link", ["cache", "cache/.lock", "cache/ctranslate2.zip"])
def test_the_cache_follows_no_link(run, tmp_path, link):
    (outside := tmp_path / "outside").mkdir()
    (marker := outside / "marker").write_text("kept")
    (run / link).parent.mkdir(exist_ok=True)
    (run / link).symlink_to(outside if link == "cache" else marker)
    adv_mask_mt.load(run)
    assert (list(outside.iterdir()), marker.read_text()) == ([marker], "kept")


def test_a_page_follows_no_link_out_of_the_run(run, tmp_path):
    (page := run / "report.html").symlink_to(marker := tmp_path / "marker")
    assert main(["report", str(run), "--out", str(page)]) == 2
    assert not marker.exists()


def test_a_checkpoint_cannot_choose_a_criterion_that_writes(run, tmp_path):
    path, marker = run / "checkpoints/checkpoint_last.pt", tmp_path / "marker"
    state = torch.load(path, weights_only=False)
    state["cfg"]["task"]["mask_strategy"] = "reinforce"
    ranking = {"_name": "sentence_ranking", "ranking_head_name": "a", "save_predictions": str(marker), "num_classes": 2}
    state["cfg"]["criterion"], state["criterion"] = ranking, {"weight": torch.zeros(1)}
    torch.save(state, path)
    with pytest.raises(InputError, match=path.name):
        restore_training(read_policy_checkpoint(path), path, run / "data")
    assert not marker.exists()


def test_a_checkpoint_cannot_set_up_a_task_through_a_speech_model(tmp_path):
    run = write_run(tmp_path / "run", w2v_path="speech.pt")
    with pytest.raises(InputError, match=f"{run}/checkpoints "):
        adv_mask_mt.load(run)
