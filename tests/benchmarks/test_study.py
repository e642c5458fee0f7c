"""benchmarks/masks: its tables, and the runs that it asks for."""

import importlib.util
import os
import subprocess
from pathlib import Path

import pytest

from adv_mask_mt.recipes import load_recipe
from adv_mask_mt.recipes.flags import parse_flags
from tests.comparison.helpers import made_up
from tests.recipes.helpers import expanded

pytestmark = pytest.mark.system

STUDY = Path(__file__).parents[2] / "benchmarks" / "masks"


@pytest.fixture(scope="module")
def tables():
    spec = importlib.util.spec_from_file_location("mask_tables", STUDY / "tables.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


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


def test_the_paired_table_sets_each_learned_arm_against_its_control(tables):
    results = made_up({"random": 0.2, "learned": 0.1}, seeds=(1, 2), pairing="a model")
    ((name, *figures),) = cells(tables.paired_table({"words": results}))
    random, learned, change = (float(cell.split()[0]) for cell in figures[:3])
    assert name == "words" and 0 < change == pytest.approx(learned - random, abs=0.02)


def test_the_recommended_recipe_is_a_candidate_of_the_search():
    assert load_recipe("recommended").flags == load_recipe(str(STUDY / "recipes" / "random-views-fewer.yaml")).flags


@pytest.mark.parametrize("stage", ["search", "test", "iwslt14", "multi30k"])
def test_each_stage_asks_for_runs_that_fairseq_accepts(stage, tmp_path):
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
