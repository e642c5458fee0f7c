"""Which interval a recipe gets, and the validation loss in the tables."""

import json
from functools import partial
from types import SimpleNamespace

import pytest

from adv_mask_mt.comparison.results import Results, are_paired
from adv_mask_mt.evaluation.counts import Scorer
from adv_mask_mt.evaluation.significance import bootstrap, difference
from adv_mask_mt.reports import tables
from adv_mask_mt.reports.tables import write_reports
from tests.comparison.helpers import Page, made_up

RATES = {"plain": 0.3, "good": 0.05}


@pytest.fixture(autouse=True)
def few_resamples(monkeypatch):
    monkeypatch.setattr(tables, "bootstrap", partial(bootstrap, resamples=50))
    p_values = (number / 100 for number in range(1, 100))
    monkeypatch.setattr(Scorer, "paired_test", lambda *_: next(p_values))


@pytest.mark.parametrize(
    ("first", "second", "paired"),
    [
        ({1: "a", 2: "a"}, {1: "a", 2: "a"}, True),
        ({1: "a"}, {1: "a"}, False),
        ({1: "a", 2: "a"}, {1: "a", 3: "a"}, False),
        ({1: "a", 2: "a"}, {1: "a", 2: "a", 3: "a"}, False),
        ({1: "a", 2: "a"}, {1: "b", 2: "b"}, False),
        ({1: None, 2: None}, {1: None, 2: None}, False),
        ({1: None, 2: None}, {1: "a", 2: "a"}, False),
        ({1: None, 2: "a", 3: "a"}, {1: None, 2: "a", 3: "a"}, False),
    ],
)
def test_pairing_needs_the_same_seeds_the_same_model_and_no_run_from_before_pairing(first, second, paired):
    runs = [{seed: SimpleNamespace(pairing=side[seed]) for seed in side} for side in (first, second)]
    assert are_paired(*runs) == are_paired(*runs[::-1]) == paired


def test_one_table_holds_both_kinds_of_interval_and_names_them(tmp_path):
    results = made_up(RATES, pairing="a model")
    results.merge(made_up({"wider": 0.2}, pairing="another model"), "")
    results.merge(made_up({"old": 0.1}), "")
    table, _ = tables.make_tables(results)
    plain, *rows = table.rows
    for row, paired in zip(rows, (True, False, False), strict=True):
        for name in ("bleu", "chrf"):
            assert row.against(plain)[name] == difference(row.systems[name], plain.systems[name], paired)
    assert [(cells["Seeds"], cells["Valid loss"], cells["Δ loss"]) for cells in table.cells[1:]] == [
        ("3 paired", "3.070 ± 0.010", "-0.250 (-0.251, -0.249) ▼"),
        ("3 unpaired", "3.220 ± 0.010", "-0.100 (-0.123, -0.077) ▼"),
        ("3 unpaired", "–", "–"),
    ]

    markdown, page = write_reports(results, tmp_path), Page(tmp_path / "report.html")
    for report in (markdown, page.text):
        assert report.count("3 paired") == 2 and report.count("Δ loss") == 1  # the noisy source has no loss
        assert "-0.250 (-0.251, -0.249) ▼" in report
    assert "good (paired)" in page.text and "old (unpaired)" in page.text


def test_old_runs_that_gain_new_seeds_stay_unpaired_and_are_stored_as_they_were(tmp_path):
    results, path = made_up(RATES, [1]), tmp_path / "results.json"
    results.merge(made_up(RATES, [2, 3], pairing="a model"), "")
    results.write(path)
    stored = json.loads(path.read_text())
    old, new, *_ = stored["runs"]
    assert stored["version"] == 1 and new.keys() - old.keys() == {"pairing", "valid_loss"}
    read = Results.read(path)
    assert read.runs == results.runs
    mixed, all_old = (tables.make_tables(each)[0] for each in (read, made_up(RATES)))
    assert mixed.rows[1].against(mixed.rows[0]) == all_old.rows[1].against(all_old.rows[0])
    assert "Valid loss" not in mixed.cells[1]


def test_a_loss_has_no_interval_with_one_seed_and_no_difference_without_the_baselines():
    results = made_up(RATES, [1], pairing="a model")
    cells = tables.make_tables(results)[0].cells[1]
    assert (cells["Seeds"], cells["Valid loss"], cells["Δ loss"]) == ("1", "3.060", "-0.250")
    results.runs["plain", 1].valid_loss = None
    cells = tables.make_tables(results)[0].cells[1]
    assert (cells["Valid loss"], cells["Δ loss"]) == ("3.060", "–")


def test_the_p_values_of_many_seeds_become_a_range():
    assert tables.make_tables(made_up(RATES, range(4)))[0].cells[1]["Paired p"] == "0.010 to 0.040"
