"""One real comparison, which the tests of `compare` and `masks` share."""

import os
import pickle
import signal
import subprocess
from types import SimpleNamespace

import pytest
from filelock import FileLock

from adv_mask_mt.corpus.synthetic import write_corpus
from tests.comparison.helpers import MARKUP, wait_for
from tests.support.commands import forked, forks, words

SMALL = "--cpu --encoder-layers 1 --decoder-layers 1 --max-tokens 256 --warmup-updates 10 --max-update 60"
RECIPES = {
    "control": "mask-strategy: none",
    MARKUP: "policy-layers: 1\n  policy-lr: 0.003",
    "broken": "lr: 1000",
}


@pytest.fixture(scope="session")
def comparison(tmp_path_factory):
    """The first of xdist's workers to need it makes it for all."""
    shared = tmp_path_factory.getbasetemp()
    if "PYTEST_XDIST_WORKER" in os.environ:
        shared = shared.parent
    made = shared / "comparison.pickle"
    with FileLock(made.with_suffix(".lock")):
        if not made.exists():
            made.write_bytes(pickle.dumps(make_comparison(tmp_path_factory.mktemp("comparison"))))
    return pickle.loads(made.read_bytes())


def make_comparison(folder):
    """Three recipes on the validation set, stopped by Ctrl-C and resumed. One recipe fails."""
    text, data, out = folder / "text", folder / "data", folder / "out"
    write_corpus(text, {"train": 500, "valid": 20, "test": 12})
    for path in text.glob("*.de"):
        path.write_text(path.read_text().replace("\n", " <script>\n"))
    splits = [word for split in ("train", "valid", "test") for word in (f"--{split}", text / split)]
    forked("adv-mask-mt", "prepare -s de -t en --subwords subword-nmt --vocab-size 900 --out", data, *splits).ok()
    recipes = [folder / f"{name}.yaml" for name in RECIPES]
    for path, flags in zip(recipes, RECIPES.values(), strict=True):
        path.write_text(f"extends: demo\ntrain:\n  {flags}\ntranslate:\n  beam: 1\n")

    command = ("compare", data, "--recipes", *recipes, "--seeds 7 --split valid --out", out, SMALL)
    with subprocess.Popen([forks() / "adv-mask-mt", *words(*command, "--jobs 1")]) as process:
        try:
            wait_for("train_inner", out / "runs" / "control-seed7" / "train.log")
        finally:
            process.send_signal(signal.SIGINT)
    stopped = SimpleNamespace(status=process.returncode, runs=[path.name for path in (out / "runs").iterdir()])
    resumed = forked("adv-mask-mt", *command, "--jobs 2")
    return SimpleNamespace(data=data, out=out, recipes=recipes, stopped=stopped, resumed=resumed)
