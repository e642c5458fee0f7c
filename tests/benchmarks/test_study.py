"""benchmarks/masks: its tables, and that the committed results are those of today's recipes."""

import functools
import importlib.util
import json
import os
import subprocess
from dataclasses import asdict
from pathlib import Path
from unittest.mock import patch

import pytest

from adv_mask_mt.comparison.differences import are_paired
from adv_mask_mt.comparison.results import Results
from adv_mask_mt.compat.patching import wrap
from adv_mask_mt.recipes import load_recipe
from adv_mask_mt.recipes.flags import parse_flags
from adv_mask_mt.scoring.significance import difference
from adv_mask_mt.translation import config
from tests.comparison.helpers import made_up
from tests.recipes.helpers import expanded

pytestmark = pytest.mark.system

STUDY = Path(__file__).parents[2] / "benchmarks" / "masks"
FILES = sorted((STUDY / "results").glob("*.json"))
read_once = functools.cache(Results.read)


@pytest.fixture(scope="module")
def tables():
    spec = importlib.util.spec_from_file_location("mask_tables", STUDY / "tables.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    known = []

    def remembered(stock, results):
        """Resample each file once, and skip the p-values: they take most of the time, and no table here shows them."""
        if not any(each is results for each, _ in known):
            with patch("adv_mask_mt.reports.tables.paired_test"):
                known.append((results, stock(results)))
        return next(scores for each, scores in known if each is results)

    wrap(module, "scores_of", remembered)
    return module


@pytest.fixture(scope="module")
def ranking():
    """The search's recipes, best first."""
    runs = json.loads((STUDY / "results" / "search.json").read_text())["runs"]
    return [run["recipe"] for run in sorted(runs, key=lambda run: -run["scores"]["valid"]["clean"]["bleu"]["score"])]


def recipe(name):
    candidate = STUDY / "recipes" / f"{name}.yaml"
    return load_recipe(str(candidate) if candidate.exists() else name)


def cells(table):
    return [[cell.strip(" `") for cell in line.strip("|").split("|")] for line in table.splitlines()[2:]]


def test_a_learned_recipe_is_set_against_the_random_one_that_it_alone_differs_from(tables):
    results = made_up({"plain": 0.5, "other-rate": 0.4, "words": 0.3, "random": 0.2, "learned": 0.02, "alone": 0.1})
    for name, flags in {
        "plain": {"mask-strategy": ["none"]},
        "other-rate": {"mask-strategy": ["token"], "mask-rate": ["0.3"]},
        "words": {"mask-strategy": ["word"]},
        "random": {"mask-strategy": ["token"]},
        "learned": {"mask-strategy": ["reinforce"], "policy-credit": ["token"]},
        "alone": {"mask-strategy": ["reinforce"], "mask-rate": ["0.5"]},
    }.items():
        results.recipes[name]["train"] |= flags

    recipes, controls = map(cells, tables.tables(results))
    assert [row[0] for row in recipes] == ["learned", "alone", "random", "words", "other-rate", "plain"]
    ((learned, control, change, _),) = controls
    bleu = {row[0]: float(row[1].split()[0]) for row in recipes}
    assert (learned, control) == ("learned", "random")
    assert float(change.split()[0]) == pytest.approx(bleu["learned"] - bleu["random"], abs=0.02)


def test_paired_results_add_the_loss_and_the_kind_of_interval(tables):
    results = made_up({"random": 0.2, "learned": 0.1}, seeds=(1, 2), pairing="a model")
    results.recipes["random"]["train"]["mask-strategy"] = ["token"]
    (learned, random), (control,) = map(cells, tables.tables(results))
    assert (learned[5], learned[-1], random[-1]) == ("3.115", "paired", "–")
    assert control[2] == learned[2] and control[-2:] == ["-0.100 (-0.104, -0.096) ▼", "paired"]


def test_a_lone_recipe_has_no_column_of_differences(tables):
    (table,) = tables.tables(made_up({"plain": 0.5}))
    (alone,) = cells(table)
    _, beside = cells(next(tables.tables(made_up({"plain": 0.5, "better": 0.1}))))
    assert "Δ" not in table
    assert alone[:2] == beside[:2] and len(alone) == len(beside) - 1


@pytest.mark.parametrize("file", FILES, ids=lambda file: file.stem)
def test_the_pages_show_the_tables_of_the_committed_results(tables, file):
    pages = "".join(page.read_text() for page in STUDY.glob("*.md"))
    for table in tables.tables(read_once(file)):
        assert f"\n\n{table}\n\n" in pages


@pytest.mark.parametrize(("part", "label"), [("screen", "Idea"), ("confirm", "Corpus")])
def test_the_readme_shows_the_tables_of_the_paired_study(tables, part, label):
    assert f"\n\n{tables.paired_table(part, label)}\n\n" in (STUDY / "README.md").read_text()


@pytest.mark.parametrize("file", sorted((STUDY / "paired" / "results").glob("*.json")), ids=lambda file: file.stem)
def test_the_paired_results_follow_the_protocol(tables, file):
    results = read_once(file)
    random, learned = results.recipes
    split, seeds = ("valid", [1, 2]) if file.stem.startswith("screen") else ("test", [3, 4, 5, 6, 7, 8])
    assert tables.control_of(learned, results.recipes) == random
    assert list(results.splits) == [split] and list(results.runs_of(random)) == seeds
    assert are_paired(results.runs_of(learned), results.runs_of(random))


@pytest.mark.parametrize("file", FILES, ids=lambda file: file.stem)
def test_a_measured_run_can_be_repeated_from_its_record_whatever_its_recipe_says_today(file, tmp_path):
    for settings in Results.read(file).recipes.values():
        flags = {flag: " ".join(words) if words else True for flag, words in settings["train"].items()}
        (tmp_path / "again.yaml").write_text(json.dumps({"train": flags, "translate": settings["translate"]}))
        again = load_recipe(str(tmp_path / "again.yaml"))
        assert (again.flags, asdict(again.decoding)) == (settings["train"], settings["translate"])
        args = expanded(again.name)
        assert args.max_update == int(flags["max-update"])
        if args.task == "adversarial_mask_translation":
            config.check(args)


def test_every_candidate_is_reported_and_none_saw_the_test_set(ranking):
    assert {path.stem for path in (STUDY / "recipes").glob("*.yaml")} <= set(ranking)
    assert set(Results.read(STUDY / "results" / "search.json").splits) == {"valid"}


def test_the_recommended_recipe_is_the_winner_of_the_search(ranking):
    assert recipe("recommended").flags == recipe(ranking[0]).flags


@pytest.mark.parametrize("stage", ["search", "test", "iwslt14", "multi30k"])
def test_each_stage_asks_for_runs_that_fairseq_accepts_and_for_all_that_are_committed(stage, tmp_path):
    spy = tmp_path / "adv-mask-mt"
    spy.write_text("#!/bin/sh\nshift 2\nprintf '%s\\t' \"$@\"\necho\n")
    spy.chmod(0o755)
    environment = {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    commands = subprocess.check_output([STUDY / "run.sh", stage, "data", "out"], env=environment, text=True)

    asked = set()
    for command in commands.splitlines():
        flags = parse_flags(command.strip().split("\t"))
        recipes, seeds, _, _ = (flags.pop(name, []) for name in ("recipes", "seeds", "split", "out"))
        for name in recipes:
            args = expanded(name, [word for flag, values in flags.items() for word in (f"--{flag}", *values)])
            assert args.max_tokens == (2048 if stage == "multi30k" else 1024)
            asked |= {(Path(name).stem, int(seed)) for seed in seeds}
    assert asked
    committed = Results.read(STUDY / "results" / f"{stage}.json")
    assert set(committed.runs) <= asked and committed.flags == flags


def test_the_headline_figures_are_those_of_the_test_runs(tables):
    scores = tables.scores_of(read_once(STUDY / "results" / "test.json"))
    bleu = {name: clean.systems["bleu"] for name, (clean, _) in scores.items()}
    readme = " ".join((STUDY.parents[1] / "README.md").read_text().replace("\N{MINUS SIGN}", "-").split())
    changes = [difference(bleu["paper"], bleu["random-token"]), difference(bleu["random-views-fewer"], bleu["plain"])]
    for file in (STUDY / "paired" / "results").glob("confirm-*.json"):
        learned, _ = tables.scores_of(read_once(file))["words-learned"]
        changes.append(learned.differences["bleu"])
    for change in changes:
        assert f"{change.value:+.2f} BLEU ({change.low:+.2f} to {change.high:+.2f})" in readme
