"""The pool of jobs, with jobs that only sleep."""

import os
import signal
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import pytest

from adv_mask_mt.comparison.jobs import make_slots, run_jobs
from adv_mask_mt.errors import InputError
from adv_mask_mt.system.signals import StopRequest
from tests.comparison.helpers import wait_for


@dataclass
class Chore:
    log: Path

    def announce(self):
        pass

    def execute(self):
        print(os.environ["OMP_NUM_THREADS"], os.environ["CUDA_VISIBLE_DEVICES"], flush=True)
        if self.log.name == "refuses":
            raise InputError("a bad flag")
        if self.log.name == "dies":
            os.kill(os.getpid(), signal.SIGKILL)
        if self.log.name == "waits":
            signal.signal(signal.SIGTERM, lambda *_: sys.exit("saved"))
            print("ready", flush=True)
            time.sleep(60)
        return 0


def test_each_visible_gpu_or_else_each_core_gets_a_job(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4,7")
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 1, 2}, raising=False)
    for arguments, devices in {(2,): ["4", "7"], (2, 3): ["4", "7", "4"], (0,): [""] * 3, (0, 1): [""]}.items():
        assert [slot["CUDA_VISIBLE_DEVICES"] for slot in make_slots(*arguments)] == devices


def test_jobs_with_more_threads_share_out_the_cores(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 1, 2, 3, 4}, raising=False)
    for (jobs, threads), slots in {(None, 2): 2, (None, 8): 1, (3, 2): 3}.items():
        assert [slot["OMP_NUM_THREADS"] for slot in make_slots(0, jobs, threads)] == [str(threads)] * slots


@pytest.mark.system
def test_jobs_that_fail_give_their_reasons_and_free_their_slots(tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4,7")
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    jobs = [Chore(tmp_path / name) for name in ("refuses", "dies", "works")]
    failures = {job.log.name: failure for job, failure in run_jobs(jobs, make_slots(2), StopRequest())}
    assert isinstance(failures["refuses"], InputError) and str(failures["refuses"]) == "a bad flag"
    assert not isinstance(failures["dies"], InputError) and f"-9; see {tmp_path / 'dies'}" in str(failures["dies"])
    assert failures["works"] is None
    assert [job.log.read_text() for job in jobs[:2]] == ["1 4\n", "1 7\n"]


@pytest.mark.system
def test_a_job_is_told_to_stop_when_its_parent_is_killed_outright(tmp_path):
    code = (
        f"from {__name__} import *; "
        f"list(run_jobs([Chore(Path({str(tmp_path / 'waits')!r}))], make_slots(0, 1), StopRequest()))"
    )
    with subprocess.Popen([sys.executable, "-c", code], cwd=Path(__file__).parents[2]) as parent:
        try:
            wait_for("ready", tmp_path / "waits")
        finally:
            parent.kill()
    wait_for("saved", tmp_path / "waits", seconds=20)
