"""Results files: merging them, and the reports that are made from nothing else."""

import json
import re
import statistics

import pytest

from adv_mask_mt.comparison import compare
from adv_mask_mt.comparison.results import Results, unequal_budgets
from adv_mask_mt.errors import InputError
from adv_mask_mt.evaluation.scores import score
from adv_mask_mt.reports.tables import make_notes, make_tables, write_reports
from tests.comparison.helpers import MARKUP, REFERENCES, Page, made_up, translations

RATES = {"plain": 0.3, "good": 0.05}


def merge(paths, out, first=()):
    return compare.merge(paths, out, write_reports, first)


def saved(results, path):
    results.write(path)
    return path


def notes(results):
    return make_notes(results, make_tables(results))


def test_the_table_holds_the_mean_the_spread_the_difference_and_the_time():
    clean, noisy = make_tables(made_up(RATES))
    bleu = {name: [score(translations(RATES[name], n), REFERENCES).bleu.score for n in (1, 2, 3)] for name in RATES}
    name, seeds, mean, change, p_values, *_, updates, time = clean.cells[1].values()
    assert (name, seeds, updates, time) == ("good", "3 unpaired", "100", "2.0 min")
    assert mean == f"{statistics.mean(bleu['good']):.2f} ± {statistics.stdev(bleu['good']):.2f}"
    assert change.startswith(f"+{statistics.mean(bleu['good']) - statistics.mean(bleu['plain']):.2f} (+")
    assert change.endswith("▲") and p_values == "0.001, 0.001, 0.001"
    assert noisy.rows[1].systems["bleu"].mean < clean.rows[1].systems["bleu"].mean


def test_one_seed_claims_no_significance_and_says_why():
    results = made_up(RATES, seeds=[1])
    assert make_tables(results)[0].cells[1]["Δ BLEU"].endswith(") †")
    assert any("†" in note for note in notes(results))
    assert not any("†" in note for note in notes(made_up(RATES, seeds=[1, 2])))


def test_unequal_budgets_and_devices_are_pointed_out():
    results = made_up(RATES, seeds=[1])
    assert "--max-update 100" in notes(results)[0] and "good" not in notes(results)[0]
    results.recipes["good"]["train"]["max-update"] = ["200"]
    results.runs["good", 1].device = "a GPU"
    budgets, *_, devices = notes(results)
    assert re.search("--max-update.*100.*plain.*200.*good", budgets) and "a GPU" in devices and "a core" in devices


@pytest.mark.system
def test_results_from_two_machines_merge_into_those_of_one(tmp_path):
    parts = [saved(made_up(RATES, seeds), tmp_path / f"{seeds[0]}.json") for seeds in ([3], [1, 2])]
    table = merge(parts, tmp_path / "all")
    whole = saved(made_up(RATES), tmp_path / "whole.json")
    assert (tmp_path / "all" / "results.json").read_bytes() == whole.read_bytes()
    assert merge([whole, tmp_path / "all"], tmp_path / "again") == table == (tmp_path / "all" / "table.md").read_text()


def test_results_of_a_recipe_that_once_set_bf16_take_more_seeds():
    stored = made_up(RATES, [1])
    stored.recipes["good"]["train"]["cpu-bf16"] = ["auto"]
    stored.merge(made_up(RATES, [2]), "other.json")
    assert len(stored.runs) == 4


def test_another_recipe_can_be_made_the_baseline(tmp_path):
    file = saved(made_up(RATES, [1, 2]), tmp_path / "a.json")
    assert re.search(r"\| plain .*▼", merge([file], tmp_path / "out", ["good"]))
    with pytest.raises(InputError, match="best"):
        merge([file], tmp_path / "out", ["best"])


def test_a_run_gains_another_splits_scores_but_not_those_of_another_training():
    results, retrained = made_up(RATES, [1], "valid"), made_up(RATES, [1], "test")
    retrained.runs["good", 1].seconds = 1.0
    results.merge(retrained, "elsewhere")
    assert set(results.runs["plain", 1].scores) == {"valid", "test"}
    assert set(results.runs["good", 1].scores) == {"valid"}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda other: other.data["sha256"].update({"train.bin": "1"}), "train.bin"),
        (lambda other: other.data["languages"].reverse(), "languages"),
        (lambda other: other.splits["test"]["sha256"].update(references="1"), "references"),
        (lambda other: other.splits["test"]["signatures"].update(bleu="tok:none"), "bleu"),
        (lambda other: other.flags.update(lr=["1"]), "--lr"),
        (lambda other: other.recipes["good"]["translate"].update(beam=1), "good.*beam"),
    ],
)
def test_results_from_other_data_or_settings_are_refused_and_nothing_changes(tmp_path, change, message):
    ours, other = saved(made_up(RATES, [1]), tmp_path / "results.json"), made_up(RATES, [2])
    before = ours.read_bytes()
    change(other)
    with pytest.raises(InputError, match=rf"other\.json.*{message}"):
        merge([saved(other, tmp_path / "other.json")], tmp_path)
    assert ours.read_bytes() == before


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda record: record.update(version=2), "version 2"),
        (lambda record: record.pop("runs"), "runs"),
        (lambda record: record["data"].pop("languages"), "data.languages"),
        (lambda record: record["recipes"]["plain"].update(train=5), "recipes.plain.train"),
        (lambda record: record["splits"]["test"].pop("signatures"), "splits.test.signatures"),
        (lambda record: record["runs"][0].update(recipe="other"), "other"),
        (lambda record: record["runs"][0]["curves"].update(train="1:2:3"), "runs.0.curves"),
        (lambda record: record["runs"][0].update(valid_loss="nan"), "runs.0.valid_loss"),
        (lambda record: record["splits"]["test"].update(sentences=39), ""),
        (lambda record: record["runs"][0]["scores"]["test"]["clean"]["bleu"].update(counts="AAAA"), ""),
    ],
)
def test_a_newer_or_damaged_file_is_refused(tmp_path, change, message):
    path = saved(made_up({"plain": 0.3}, [1]), tmp_path / "results.json")
    record = json.loads(path.read_text())
    change(record)
    path.write_text(json.dumps(record))
    with pytest.raises(InputError, match=rf"results\.json.*{message}"):
        Results.read(path)


def test_a_recipes_name_stays_text_in_the_page_and_its_charts(tmp_path):
    name = f"_{MARKUP}$x^$"
    merge([saved(made_up({"plain": 0.3, name: 0.1}, [1]), tmp_path / "a.json")], tmp_path)
    page = Page(tmp_path / "report.html")
    assert page.is_inert() and page.tags.count("svg") == 4
    charts = re.findall(r"(?s)<svg.*?</svg>", (tmp_path / "report.html").read_text())
    assert name in page.text and all("_&lt;script&gt;alert(1)&lt;script&gt;$x^$" in chart for chart in charts)


def test_a_recipes_name_stays_text_in_markdown(tmp_path):
    results = made_up({"plain": 0.3, "<b>a|b\n*c* [d](e)": 0.1}, [1])
    markdown = write_reports(results, tmp_path)
    assert markdown.count(r"&lt;b&gt;a\|b \*c\* \[d\](e)") == 3  # two tables and the note on seeds
    assert {len(re.findall(r"(?<!\\)\|", line)) for line in markdown.splitlines() if line.startswith("|")} == {10}


def test_an_earlier_stage_that_another_recipe_lacks_is_another_budget():
    plain = {"train": {"max-update": ["3"]}}
    assert unequal_budgets({"a": plain, "b": {"train": {"max-update": ["03"]}}}) is None
    assert "staged" in unequal_budgets({"a": plain, "staged": plain | {"stage first": {}}})


@pytest.mark.parametrize(
    ("changes", "equal"),
    [
        ({"max-update": ["050"], "mask-strategy": ["token"]}, True),
        ({"max-update": ["51"]}, False),
        ({}, False),
        ({"max-update": ["50"], "max-tokens": ["64"]}, False),
        ({"max-update": ["50"], "data": ["another"]}, False),
    ],
)
def test_earlier_stages_are_compared_by_their_budgets(changes, equal):
    results = made_up(RATES, seeds=[1])
    results.recipes["plain"]["stage first"] = {"max-update": ["50"]}
    results.recipes["good"]["stage renamed"] = changes
    assert (unequal_budgets(results.recipes) is None) == equal
    assert (notes(results)[0] == unequal_budgets(results.recipes)) != equal
