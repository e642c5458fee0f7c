"""The arithmetic of benchmarks/time_to_bleu.py."""

import importlib
from pathlib import Path

import pytest

PEERS = {
    "fairseq": [(100, 20.0), (600, 29.0), (1200, 29.5)],
    "eole": [(100, 22.0), (900, 30.0), (1000, 29.8), (1190, 30.0)],
}


@pytest.fixture
def load(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    return importlib.import_module


@pytest.fixture
def report(load):
    return load("time_to_bleu_report")


def test_the_goal_is_the_best_score_of_a_peer_when_first_reached(report):
    assert report.goal_of({**PEERS, "ours": [(50, 35.0)]}) == ("eole", 30.0, 900)
    assert report.goal_of({**PEERS, "marian": [(800, 30.0)]}) == ("marian", 30.0, 800)


@pytest.mark.parametrize(
    ("ours", "ratio"),
    [([(100, 29.99), (450, 33.0)], 0.5), ([(225, 30.0), (450, 33.0)], 0.25), ([(100, 29.99)], None), ([], None)],
)
def test_the_ratio_uses_our_first_point_at_the_goal_without_interpolating(report, ours, ratio):
    assert report.ratio_of({**PEERS, "ours": ours}) == ratio


def test_the_table_joins_our_runs_and_leaves_out_what_is_not_scored(report):
    def run(toolkit, curve):
        points = [{"seconds": seconds, "bleu": bleu} for seconds, bleu in curve]
        cost = {"seconds": curve[-1][0], "cpu_seconds": 2 * curve[-1][0], "peak_mb": 500}
        return {"toolkit": toolkit, "version": "1", "parameters": 1000, "points": points, **cost}

    runs = {name: run(name, curve) for name, curve in PEERS.items()}
    runs |= {"long": run("ours", [(300, 31.0)]), "short": run("ours", [(150, 29.2)]), "marian": {"toolkit": "marian"}}
    verdict, _, _, _, *rows = report.table(runs).splitlines()
    assert verdict == "Goal: 30.00 BLEU, by Eole at 900 s. adv-mask-mt reached it in 0.33 of that time."
    assert [[cell.strip() for cell in row.split("|")[3:7]] for row in rows] == [
        ["31.00", "300 s", "300 s", "150 s"],
        ["29.50", "1,200 s", "not reached", "600 s"],
        ["30.00", "900 s", "900 s", "900 s"],
    ]


def test_a_run_races_only_against_its_own_seed(report):
    runs = {
        "a": {"toolkit": "fairseq", "seed": 1, "points": []},
        "b": {"toolkit": "ours", "seed": 1, "points": []},
        "c": {"toolkit": "fairseq", "seed": 2, "points": []},
        "d": {"toolkit": "fairseq", "seed": 3},
        "e": {"toolkit": "ours", "seed": 3, "points": []},
    }
    assert {seed: list(race) for seed, race in report.races_of(runs).items()} == {1: ["a", "b"], 2: ["c"]}


def test_no_checkpoint_after_the_limit_is_scored(load):
    assert load("time_to_bleu").counts_at([15, 48, 99.9, 100.1], limit=100) == [1, 2, 3]


def test_a_diverged_run_does_not_win_the_search(load):
    assert load("time_to_bleu").best_rate({"0.002": 5.9, "0.004": 5.7, "0.008": None}) == 0.004


def test_a_peer_that_never_reaches_half_of_the_goal_has_failed(report):
    curves = {**PEERS, "marian": [(100, 14.9), (1200, 0.1)], "ours": [(50, 3.0)]}
    assert report.failed_peers(curves) == {"marian"}
