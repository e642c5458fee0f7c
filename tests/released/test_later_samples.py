"""Open the formats that release adf6230 added: a run's command, synthetic pairs and a tagger's vocabulary."""

import json
from pathlib import Path

import pytest

from tests.released.helpers import logged, read_lines

pytestmark = [pytest.mark.usefixtures("samples"), pytest.mark.parametrize("samples", ["adf6230"], indirect=True)]


@pytest.mark.parametrize("run", ["planned", "staged"])
def test_a_stored_run_gives_the_same_translations(command, run):
    assert command("translate", run, "--input input.de --cpu").ok().output.splitlines() == read_lines(f"{run}.en")


def test_the_planned_run_keeps_its_plan(command):
    assert "--max-update 500" in command("train planned --dry-run").ok().output


@pytest.mark.usefixtures("forked_trainer")
def test_the_staged_run_goes_on_and_repeats_no_stage(command):
    def earlier_stages():
        return {path: path.read_bytes() for path in Path("staged/stages").rglob("*") if path.is_file()}

    before = earlier_stages()
    command("train staged --max-update 310").ok()
    assert earlier_stages() == before
    assert [int(entry["num_updates"]) for entry in logged("staged", "train_inner")] == list(range(10, 311, 10))


def test_the_stored_word_tagger_finds_the_same_spans(command):
    found = command("causal extract word-tagger --input input.causal --cpu").ok().output.splitlines()
    assert list(map(json.loads, found)) == list(map(json.loads, read_lines("word-tagger.jsonl"))) != []
