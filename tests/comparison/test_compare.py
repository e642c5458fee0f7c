"""`adv-mask-mt compare`, with real training."""

import json
import pickle
import re
import shutil
import signal
from dataclasses import replace
from functools import partial

import pytest

from adv_mask_mt.comparison.compare import compare
from adv_mask_mt.comparison.results import Results
from adv_mask_mt.comparison.trial import Trial, _device_name
from adv_mask_mt.corpus.databin import DataBin
from adv_mask_mt.errors import InputError
from adv_mask_mt.evaluation.scores import score
from adv_mask_mt.recipes import load_recipe
from adv_mask_mt.recipes.flags import parse_flags
from adv_mask_mt.reports.tables import write_reports
from adv_mask_mt.runs.held_out import read_held_out
from adv_mask_mt.text.reader import read_lines
from tests.comparison.helpers import MARKUP, Page
from tests.support.commands import python
from tests.support.comparisons import SMALL


@pytest.fixture
def out(comparison, tmp_path):
    """A copy that a test may change."""
    return shutil.copytree(comparison.out, tmp_path / "out")


@pytest.fixture
def command(in_process):
    return partial(in_process, "compare")


def again(comparison, out, recipes=2, split="valid", flags=SMALL):
    return compare(
        comparison.data,
        [str(path) for path in comparison.recipes[:recipes]],
        [7],
        out,
        write_reports,
        split,
        flags.split(),
    )


def files_of_runs(out):
    return {path: path.stat().st_mtime_ns for path in (out / "runs").rglob("*")}


def test_ctrl_c_starts_no_more_runs_and_the_same_command_resumes(comparison):
    assert (comparison.stopped.status, comparison.stopped.runs) == (128 + signal.SIGINT, ["control-seed7"])
    log = (comparison.out / "runs" / "control-seed7" / "train.log").read_text()
    (resumed_at,) = re.findall(r"Loaded checkpoint .* @ (\d+) updates", log)
    assert 0 < int(resumed_at) < 60 and "'seed': 7," in log
    training = Results.read(comparison.out / "results.json").runs["control", 7]
    assert training.updates == 60
    assert training.seconds == pytest.approx(sum(map(float, re.findall(r"done training in (\S+)", log))), abs=1)
    assert training.curves["valid"][-1][1] < training.curves["valid"][0][1]


def test_a_failed_run_is_reported_and_the_others_are_kept(comparison):
    assert comparison.resumed.status == 2 and "Traceback" not in comparison.resumed.output
    assert re.search("broken, seed 7.*--lr", comparison.resumed.output)
    assert list(Results.read(comparison.out / "results.json").recipes) == ["control", MARKUP]
    assert (comparison.out / "table.md").read_text() in comparison.resumed.output
    page = Page(comparison.out / "report.html")
    assert page.is_inert() and MARKUP in page.text


def test_the_scores_are_those_of_the_translations_and_no_text_is_stored(comparison):
    stored = (comparison.out / "results.json").read_text()
    references = list(read_lines(comparison.data / "text" / "valid.en"))
    for source, found in json.loads(stored)["runs"][0]["scores"]["valid"].items():
        hypotheses = list(read_lines(comparison.out / "runs" / "control-seed7" / f"valid.{source}.hyp"))
        expected = score(hypotheses, references)
        assert found["bleu"]["score"] == round(expected.bleu.score, 4)
        assert found["chrf"]["score"] == round(expected.chrf.score, 4) > 5
        assert not any(line in stored for line in [*hypotheses, *references, str(comparison.out.parent)])


def test_a_run_records_its_pairing_and_the_loss_of_the_checkpoint_that_was_scored(comparison):
    control, learned = Results.read(comparison.out / "results.json").runs.values()
    assert control.pairing and control.pairing == learned.pairing
    (update,) = re.findall(r"with .*\(update (\d+)\)", (comparison.out / "runs/control-seed7/job.log").read_text())
    assert control.valid_loss == dict(control.curves["valid"])[int(update)]
    assert f" {control.valid_loss:.3f} |" in (comparison.out / "table.md").read_text()


def test_a_jobs_log_leads_nowhere_outside(comparison, out, tmp_path):
    (log := out / "runs" / "control-seed7" / "job.log").unlink()
    log.symlink_to(tmp_path / "marker")
    with pytest.raises(InputError, match=log.name):
        again(comparison, out, split="test")
    assert not (tmp_path / "marker").exists()


def test_a_run_that_an_earlier_release_began_is_not_paired(comparison, out, monkeypatch):
    setting, held_out = Results.read(out / "results.json"), read_held_out(DataBin(comparison.data), "valid", "de", "en")
    recipe = replace(load_recipe(str(comparison.recipes[0])), name="control")
    trial = Trial(comparison.data, out, recipe, 7, parse_flags(SMALL.split()), held_out, setting)
    trial.results.unlink()
    (trial.run.folder / "paired").unlink()
    monkeypatch.setattr("adv_mask_mt.comparison.trial.launch", lambda *_: 0)  # no update is left to make
    assert trial.execute() == 0
    before, after = (results.runs[trial.key] for results in (setting, Results.read(trial.results)))
    assert before.pairing and (after.pairing, after.valid_loss) == (None, before.valid_loss)


def test_the_test_set_is_scored_only_when_asked_for_and_without_training_again(comparison, out):
    assert list(Results.read(out / "results.json").splits) == ["valid"] and not list(out.rglob("test.*"))
    log = out / "runs" / "control-seed7" / "train.log"
    before = log.read_bytes()
    status, table = again(comparison, out, recipes=1, split="test")
    assert status == 0 and log.read_bytes() == before
    runs = Results.read(out / "results.json").runs
    assert [set(runs[name, 7].scores) for name in ("control", MARKUP)] == [{"valid", "test"}, {"valid"}]
    assert re.findall(r"(?m)^### \D*(\d+)", table) == ["12", "12", "20", "20"]  # sentences, clean and noisy


def test_finished_runs_are_not_done_again_even_if_their_results_were_never_gathered(comparison, out):
    before = files_of_runs(out)
    (out / "results.json").unlink()
    assert again(comparison, out, flags=SMALL.replace("60", "060")) == (0, (comparison.out / "table.md").read_text())
    assert files_of_runs(out) == before


def test_other_settings_are_refused_for_finished_and_for_half_trained_runs(comparison, out):
    with pytest.raises(InputError, match=r"results\.json.*--max-update"):
        again(comparison, out, flags=f"{SMALL} --max-update 200")
    for path in list(out.rglob("results.json")):
        path.unlink()
    with pytest.raises(InputError, match=r"control-seed7.*--max-update"):
        again(comparison, out, flags=f"{SMALL} --max-update 200")


def test_a_run_whose_model_is_elsewhere_is_not_trained_again_for_another_split(comparison, out):
    shutil.rmtree(out / "runs")
    with pytest.raises(InputError, match="control-seed7"):
        again(comparison, out, split="test")


@pytest.mark.parametrize(
    ("recipes", "flags", "message"),
    [
        (["demo", "demo"], "", "demo"),
        (["demo", "missing"], "", "missing"),
        (["demo", "convs2s"], "--mask-rate 0.1", "convs2s.*--mask-rate"),
        (["demo"], "--seed 3", "--seeds"),
        (["demo"], "-s fr", r"\bfr\b"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(comparison, tmp_path, recipes, flags, message):
    with pytest.raises(InputError, match=message):
        compare(comparison.data, recipes, [1], tmp_path / "out", write_reports, further_flags=flags.split())
    assert not (tmp_path / "out").exists()


def test_a_job_gets_its_threads_before_it_imports_torch(command, comparison, tmp_path, monkeypatch):
    started = []

    def run_jobs(trials, slots, stop):
        started.append((trials, slots))
        yield from ()

    monkeypatch.setattr("adv_mask_mt.comparison.compare.run_jobs", run_jobs)
    flags = (comparison.data, "--recipes", comparison.recipes[0], "--seeds 7 --out", tmp_path / "out", SMALL)
    command(*flags, "--threads 0").refused("--threads")
    command(*flags, "--threads 2 --jobs 1").ok()
    [([trial], [slot])] = started
    assert slot["OMP_NUM_THREADS"] == slot["MKL_NUM_THREADS"] == "2"
    (tmp_path / "job").write_bytes(pickle.dumps(trial))
    code = "import pickle, sys; pickle.load(open(sys.argv[1], 'rb')); sys.exit('torch' in sys.modules)"
    python(code, tmp_path / "job").ok()


def test_the_results_name_the_threads_that_a_run_had(comparison, monkeypatch):
    monkeypatch.setattr("torch.get_num_threads", lambda: 2)
    assert Results.read(comparison.out / "results.json").runs["control", 7].device.startswith("one thread of ")
    assert _device_name().startswith("2 threads of ")


def test_merging_needs_only_the_results_file(command, comparison, tmp_path):
    file = shutil.copyfile(comparison.out / "results.json", tmp_path / "committed.json")
    command("--merge", file, "--out", tmp_path / "report").ok()
    for name in ("table.md", "report.html"):
        assert (tmp_path / "report" / name).read_text() == (comparison.out / name).read_text()
    command("--merge", file, "--seeds 1 --out", tmp_path).refused("--merge")


@pytest.mark.parametrize("name", ["compare", "masks"])
def test_help_does_not_import_torch(name):
    code = (
        "import atexit, sys; atexit.register(lambda: print('torch' in sys.modules)); "
        "from adv_mask_mt.cli.main import main; main()"
    )
    assert python(code, name, "--help").ok().output.endswith("\nFalse\n")
