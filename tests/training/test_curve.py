"""The curve of chrF that a training records."""

import shutil
import signal

import pytest
from sacrebleu.metrics import CHRF

import adv_mask_mt
from adv_mask_mt.runs.history import History, read_entries
from tests.support import toy
from tests.support.commands import Training

pytestmark = pytest.mark.system

# Batches are of eight pairs. --max-tokens only makes them seem large enough to pay for a point.
FLAGS = "--max-update 41 --max-tokens 2000 --mask-strategy token --validate-interval 100 --save-interval 100"


def points(training, *flags, **requests):
    metrics = training.folder / "metrics.jsonl"
    result = training.run(FLAGS, "--metrics-file", metrics, *flags, **requests)
    assert result.status in (0, 128 + signal.SIGTERM), result.output
    entries = History(read_entries(metrics, metrics)).entries
    return {update: (each["chrf"], each["parts"]) for (update, kind), each in entries.items() if kind == "chrf"}


def test_the_curve_changes_no_weight_resumes_exactly_and_ends_with_the_models_own_score(toy_data, tmp_path):
    whole, stopped = (Training(toy_data, tmp_path / name) for name in ("whole", "stopped"))
    curve = points(whole, "--chrf-points 5")
    assert list(curve) == [9, 18, 27, 36, 41]
    assert not points(stopped, signal=[20, 0, signal.SIGTERM])
    assert points(stopped, "--chrf-points 5") == {update: curve[update] for update in (27, 36, 41)}
    assert stopped.trail() == whole.trail()

    shutil.copytree(toy_data, whole.folder / "data")
    sources, references = zip(*toy.pairs(16, seed=2), strict=True)
    found = dict(adv_mask_mt.load(whole.path(), beam=1).engine.search([line.split() for line in sources]))
    cut = [" ".join(found[row][0].pieces[:10]) for row in range(16)]  # at 5/4 of the longest reference, with its end
    assert curve[41][0] == round(CHRF().corpus_score(cut, [references]).score, 2)


def test_small_batches_pay_for_fewer_points_and_only_one_worker_records_them(toy_data, tmp_path):
    training = Training(toy_data, tmp_path)
    assert list(points(training, "--chrf-points 12 --max-tokens 600 --max-update 14", workers=2)) == [9, 14]
    assert training.trail(0) == training.trail(1)
    assert (tmp_path / "metrics.jsonl").read_text().count('"parts"') == 2
