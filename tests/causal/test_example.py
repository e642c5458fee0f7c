"""examples/causal: the study on the tiny encoder, and the tables of the committed results."""

import importlib
import re
import runpy
import shutil

import pytest

from adv_mask_mt.causal.scores import COUNTS, span_score
from adv_mask_mt.comparison.results import unpack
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

    rejected, *chosen = study.STUDY_FORMAT.read(tmp_path / "toy.json")["runs"].values()
    assert rejected["valid_f1"] < chosen[0]["valid_f1"] and "test_counts" not in rejected
    assert [(each["flags"], each["seed"]) for each in chosen] == [({}, 1), ({}, 2)]
    assert all(span_score(unpack(each["test_counts"], (40, COUNTS)).sum(axis=0)).f1 > 50 for each in chosen)

    shutil.rmtree(tmp_path / "runs")
    study.Study(*arguments).complete()
    assert not (tmp_path / "runs").exists()


def test_the_readmes_means_and_intervals_are_those_of_the_committed_results(study, capsys, monkeypatch):
    monkeypatch.setattr("sys.argv", ["tables.py"])
    runpy.run_path(str(EXAMPLES / "causal" / "tables.py"), run_name="__main__")
    figure = re.compile(r"(?<=\|) *([\d.]+ ± [\d.]+|[+-][\d.]+ \([^)]*\))")
    shown = set(figure.findall((EXAMPLES / "causal" / "README.md").read_text()))
    assert shown and shown <= set(figure.findall(capsys.readouterr().out))
