import gc
import logging
import os
import shutil
import signal
import sys
import tempfile
from pathlib import Path

import pytest

from adv_mask_mt.compat.patching import Overlay
from tests.support import hydra_shortcut
from tests.support.commands import SHARED_FORKS, Result, forks, words

pytest_plugins = ["tests.support.comparisons"]

# Test processes run side by side, and workers talk on the loopback interface only.
os.environ["OMP_NUM_THREADS"] = "1"
os.environ["GLOO_SOCKET_IFNAME"] = "lo0" if sys.platform == "darwin" else "lo"
# A shell makes a background job ignore Ctrl-C, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


# A test that needs one of these is a system test, with no need to say so.
SYSTEM_FIXTURES = {"comparison", "public_data", "samples"}
SLOWEST_FILES = ["test_end_to_end.py", "test_compare.py", "test_workers.py", "test_train.py", "test_training.py"]


def pytest_configure(config):
    """Only `-m cuda` sees the GPUs. Many commands take one where they can, and the other tests expect a CPU."""
    if not config.option.markexpr.startswith("cuda"):
        os.environ["CUDA_VISIBLE_DEVICES"] = ""
    config.option.loadscopereorder = False  # xdist would start with the files that have the most tests
    hydra_shortcut.install()
    if not hasattr(config, "workerinput"):
        defaults = os.environ["ADV_MASK_MT_TEST_DEFAULTS"] = tempfile.mkdtemp()  # see composing.py
        config.add_cleanup(lambda: shutil.rmtree(defaults))
    if config.getoption("numprocesses", 0) and config.option.markexpr != "not system":
        os.environ[SHARED_FORKS] = str(forks())  # xdist's workers share one server, which starts while they collect


def pytest_collection_finish():
    if "fairseq" in sys.modules:
        from tests.support import composing

        composing.install()
    gc.freeze()  # or every full collection would go through torch and fairseq again


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(items):
    """Slow files run first and files of unit tests last, so that xdist's workers end together."""
    for item in items:
        if SYSTEM_FIXTURES.intersection(item.fixturenames):
            item.add_marker(pytest.mark.system)
    yield
    slow = {item.path for item in items if item.get_closest_marker("system")}
    places = {name: place for place, name in enumerate(SLOWEST_FILES)}
    items.sort(key=lambda item: (item.path not in slow, places.get(item.path.name, len(places)), item.path))


@pytest.fixture
def forked_trainer(monkeypatch):
    """Makes `train`, called in this process, start its trainer as a fork."""
    monkeypatch.setattr("adv_mask_mt.runs.processes.sys", Overlay(sys, executable=str(forks() / "python")))


@pytest.fixture
def in_process(capsys, monkeypatch):
    """Run `adv-mask-mt` in this process. The result holds standard output, or the messages of a failure."""
    from adv_mask_mt.cli.main import main

    logger = logging.getLogger("adv_mask_mt")
    for name in ("handlers", "propagate"):  # the command sets them for good
        monkeypatch.setattr(logger, name, getattr(logger, name))

    def run(*parts):
        capsys.readouterr()
        status = main(words(*parts))
        printed = capsys.readouterr()
        return Result(status, printed.err if status else printed.out)

    return run


@pytest.fixture(scope="session")
def public_data():
    """The folder of public corpora, which the repository may not hold."""
    folder = os.environ.get("ADV_MASK_MT_TEST_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("set ADV_MASK_MT_TEST_DATA to a folder of the public corpora (see docs/development.md)")
    return Path(folder).resolve()


@pytest.fixture(scope="session", params=["cpu", pytest.param("cuda", marks=pytest.mark.cuda)])
def device(request):
    """Runs a test on the CPU, and again on a GPU if there is one."""
    import torch

    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("needs an NVIDIA GPU, and `-m cuda`")
    return request.param


@pytest.fixture(scope="session", params=["reinforce", "actor_critic"])
def learner(request):
    """Runs a test with each strategy that learns."""
    return request.param


@pytest.fixture(scope="session")
def two_devices(device):
    """Two CPU workers on gloo, and two GPUs on NCCL if there are."""
    import torch

    if device == "cuda" and torch.cuda.device_count() < 2:
        pytest.skip("needs two NVIDIA GPUs")
    return device


@pytest.fixture(scope="session")
def toy_data(tmp_path_factory):
    """Seven batches of eight pairs, so that two workers end an epoch unevenly. One batch has nothing to mask."""
    from tests.support import toy

    train = toy.pairs(48, seed=1) + [("", "t1")] * 8
    return toy.write_data_bin(tmp_path_factory.mktemp("toy") / "data", train, toy.pairs(16, seed=2))


@pytest.fixture(scope="session")
def mono_data(tmp_path_factory):
    """Sixty prepared pairs of the demo's synthetic corpus, with other sentences as monolingual text on both sides."""
    from adv_mask_mt.cli.main import main
    from adv_mask_mt.corpus.synthetic import write_corpus

    text = tmp_path_factory.mktemp("mono")
    write_corpus(text, {"train": 60, "valid": 12, "mono": 200})
    flags = f"--train {text}/train --valid {text}/valid --mono-source {text}/mono.de --mono-target {text}/mono.en"
    assert main(f"prepare -s de -t en {flags} --vocab-size 450 --out {text}/data".split()) == 0
    return text / "data"
