"""examples/causal: the study on the tiny encoder, and its tables."""

import importlib
import shutil

import numpy as np
import pytest

from adv_mask_mt.causal.scores import COUNTS, span_score
from adv_mask_mt.comparison.results import pack, unpack
from tests.support.commands import ROOT

pytestmark = pytest.mark.system

EXAMPLES = ROOT / "examples"


@pytest.fixture
def study(monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES / "causal")
    return importlib.import_module("study")


def test_the_study_tests_only_what_validation_chose_and_repeats_nothing(study, encoder, tagged_data, tmp_path):
    flags = {"encoder": encoder, "lr": 3e-3, "head_lr": 1e-2, "batch_size": 32, "warmup_epochs": 1, "max_epoch": 4}
    part = study.Part("toy", flags, (1, 2), ("word",), ({"mask_rate": 1.0, "mask_probability": 1.0}, {}))
    arguments = part, tagged_data, tmp_path / "runs", tmp_path / "toy.json"
    study.Study(*arguments).complete()

    rejected, *chosen = study.STUDY_FORMAT.read(tmp_path / "toy.json", dict)["runs"].values()
    assert rejected["valid_f1"] < chosen[0]["valid_f1"] and "test_counts" not in rejected
    assert [(each["flags"], each["seed"]) for each in chosen] == [({}, 1), ({}, 2)]
    assert all(span_score(unpack(each["test_counts"], (40, COUNTS)).sum(axis=0)).f1 > 50 for each in chosen)

    shutil.rmtree(tmp_path / "runs")
    study.Study(*arguments).complete()
    assert not (tmp_path / "runs").exists()


def test_the_table_sets_learned_masks_against_random_words(study):
    def run(strategy, right):
        counts = np.tile([right, 4, 4], (10, COUNTS // 3))  # right, predicted and true, for each tag and for spans
        return {"strategy": strategy, "best_epoch": 1, "test_sentences": 10, "test_counts": pack(counts)}

    random, learned = importlib.import_module("tables").test_rows("semeval", [run("word", 2), run("actor_critic", 3)])
    assert [float(cell.split()[0]) for cell in (random[3], learned[3], learned[4])] == [50, 75, 25]


def test_the_table_of_masks_shows_the_last_epochs_of_the_tested_runs(study):
    log = {"entropy_curve": "1.00 0.93 0.91 0.90", "learned_rewards": [0, 1, 2, 3], "random_rewards": [9, 1, 1, 2]}
    rejected = {"strategy": "actor_critic", "seed": 2, "mask_rates": [0.1, 0.2], **log}
    [row] = importlib.import_module("tables").mask_rows("semeval", [rejected, rejected | {"test_counts": ""}])
    assert row[2:] == ["2", "15.0%", "0.93, 0.91, 0.90", "1.00 / 1.00, 2.00 / 1.00, 3.00 / 2.00"]
