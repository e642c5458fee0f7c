"""`adv-mask-mt train`, and the folder that it keeps."""

import json
import os
import re
import shutil
import signal
import subprocess
import time
from contextlib import closing
from pathlib import Path

import pytest

from adv_mask_mt.compat.stack import load_data_only
from adv_mask_mt.corpus.databin import DataBin
from adv_mask_mt.errors import InputError
from adv_mask_mt.model.decoding import Decoding
from adv_mask_mt.recipes import load_recipe
from adv_mask_mt.runs.calibration import is_calibrated
from adv_mask_mt.runs.folder import Run, Settings
from adv_mask_mt.runs.plan import Plan
from adv_mask_mt.runs.progress import Progress
from tests.support import toy
from tests.support.commands import BIN, forked, forks, free_port, run, words
from tests.support.files import file_size_limit
from tests.support.tensorboard import recorded

FLAGS = {"lr": ["0.001"], "max-update": ["10"]}
TWO_GPUS = "import torch; torch.cuda.device_count = lambda: 2"
SLOW_DISK = """
import time
from tensorboardX.event_file_writer import EventsWriter

write = EventsWriter.write_event
EventsWriter.write_event = lambda *arguments: time.sleep(0.05) or write(*arguments)
"""
FORKED_WORKERS = """
import functools
torch.multiprocessing.spawn = functools.partial(torch.multiprocessing.start_processes, start_method="fork")
"""


@pytest.fixture
def started(toy_data, tmp_path):
    folder = Run(tmp_path / "run")
    folder.begin(DataBin(toy_data), Settings("demo", FLAGS))
    folder.checkpoints.mkdir()
    (folder.checkpoints / "checkpoint_last.pt").touch()
    return folder


def saved_update(folder):
    return load_data_only(folder / "checkpoints" / "checkpoint_last.pt")["optimizer_history"][-1]["num_updates"]


@pytest.mark.system
def test_ctrl_c_saves_a_second_run_is_refused_and_the_same_command_resumes(toy_data, tmp_path):
    command = ("train", toy_data, "--recipe demo --total-num-update 1000 --out", tmp_path)
    with subprocess.Popen(
        [forks() / "adv-mask-mt", *words(*command, "--max-update 100000")], stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            assert any(line.startswith("update 10 of 100000: loss") for line in process.stderr)
            forked("adv-mask-mt", *command).refused(tmp_path)
        finally:
            process.send_signal(signal.SIGINT)
        said = process.stderr.read()
    assert process.returncode == 128 + signal.SIGINT
    stopped = saved_update(tmp_path)
    assert f"update {stopped}" in said

    resumed = forked("adv-mask-mt", *command, f"--max-update {stopped + 3}").ok()
    assert "fairseq-train " in resumed.output and re.search("--max-update .*100000", resumed.output)
    assert saved_update(tmp_path) == stopped + 3
    assert f"@ {stopped} updates)" in (tmp_path / "train.log").read_text()


@pytest.mark.system
@pytest.mark.parametrize("stop_at", ["Timing a few updates", "update 10 "])
def test_train_waits_without_torch_and_a_signal_ends_all_of_its_processes(toy_data, tmp_path, stop_at):
    flags = words("train", toy_data, "--hours 0.05 --out", tmp_path / "run")
    with subprocess.Popen([BIN / "adv-mask-mt", *flags], stderr=subprocess.PIPE, text=True) as process:
        try:
            assert any(line.startswith(stop_at) for line in process.stderr)
            assert "libtorch" not in Path(f"/proc/{process.pid}/maps").read_text()
        finally:
            process.terminate()
        said = process.stderr.read()  # which ends when no process holds the pipe
    assert process.returncode == 128 + signal.SIGTERM and "Traceback" not in said
    assert Run(tmp_path / "run").started == (stop_at == "update 10 ")


@pytest.mark.system
def test_killing_train_outright_makes_the_trainer_save_and_leave(toy_data, tmp_path):
    flags = words("train", toy_data, "--recipe demo --max-update 100000 --save-interval 100000 --out", tmp_path)
    with subprocess.Popen([forks() / "adv-mask-mt", *flags], stderr=subprocess.PIPE, text=True) as process:
        assert any(line.startswith("update 10 ") for line in process.stderr)
        process.kill()
    deadline = time.monotonic() + 60
    while not (tmp_path / "checkpoints" / "checkpoint_last.pt").exists() and time.monotonic() < deadline:
        time.sleep(0.1)
    assert saved_update(tmp_path) >= 10


@pytest.mark.system
def test_under_torchrun_the_workers_share_the_recipes_batch(toy_data, tmp_path):
    launch = f"--nproc-per-node 2 --master-addr 127.0.0.1 --master-port {free_port()} -m adv_mask_mt"
    command = ("train", toy_data, "--recipe demo --cpu --max-update 2 --out", tmp_path)
    forked("python", "-m torch.distributed.run", launch, *command).ok()
    cfg = load_data_only(tmp_path / "checkpoints" / "checkpoint_last.pt")["cfg"]
    assert (cfg["distributed_training"]["distributed_world_size"], cfg["dataset"]["max_tokens"]) == (2, 512)


@pytest.mark.system
def test_workers_that_fairseq_spawns_get_every_safeguard(toy_data, tmp_path):
    """This is how `train` runs on a machine with two GPUs."""

    def train(flags, setup):
        (tmp_path / "sitecustomize.py").write_text(TWO_GPUS + setup)
        workers = f"--cpu --distributed-world-size 2 --distributed-init-method tcp://127.0.0.1:{free_port()}"
        command = ("train", toy_data, "--recipe demo", workers, flags, "--out", tmp_path / "run")
        return forked("adv-mask-mt", *command, environment={"PYTHONPATH": str(tmp_path)})

    train("--lr 1e9 --no-save", FORKED_WORKERS).refused("--lr")  # a worker's refusal reaches the user as one message
    train("--pretrain-updates 2 --max-update 4 --warmup-updates 10 --log-format simple", SLOW_DISK).ok()
    state = load_data_only(tmp_path / "run" / "checkpoints" / "checkpoint_last.pt")
    assert [update for update, _ in Run(tmp_path / "run").history().curve("valid", "loss")] == [3, 4]
    assert state["adv_mask_mt"]["version"] == 1
    assert state["last_optimizer_state"]["param_groups"][0]["lr"] == pytest.approx(0.006 * 2 / 10)
    newest = max((tmp_path / "run" / "tensorboard" / "train").iterdir())
    assert {(4, "loss"), (4, "train_wall")} <= recorded(newest)
    assert "handle is closed" not in (tmp_path / "run" / "train.log").read_text()


@pytest.mark.system
@pytest.mark.parametrize(("flags", "full"), [("", "tensorboard"), ("--tensorboard-logdir ''", "metrics.jsonl")])
def test_a_disk_that_fills_with_figures_ends_training_with_one_message(toy_data, tmp_path, flags, full):
    """An update adds more to TensorBoard's file than to metrics.jsonl."""
    only_updates = "--no-save --disable-validation --max-tokens 32 --log-interval 1 --max-update 300"
    command = ("train", toy_data, "--recipe demo", only_updates, flags, "--out", tmp_path)
    limit, program = 20_000, forks() / "adv-mask-mt"
    with file_size_limit(limit):
        result = run(program, *command)
    result.refused(tmp_path, "File too large")
    assert result.output.count("File too large") == 1
    filled = {path.relative_to(tmp_path).parts[0] for path in tmp_path.rglob("*") if path.stat().st_size == limit}
    assert filled == {full, "train.log"}  # a full log does not stop training


def test_repeating_a_restart_resumes_it(started, toy_data):
    restart = {"restore-file": ["old.pt"], "reset-optimizer": []}
    assert started.without_spent_restart(restart) == restart
    started.begin(DataBin(toy_data), Settings("demo", FLAGS | restart))
    assert started.without_spent_restart(FLAGS | restart) == FLAGS
    started.begin(DataBin(toy_data), Settings("demo", FLAGS))


def test_a_run_keeps_its_precision_on_other_hardware(toy_data, tmp_path):
    folder = Run(tmp_path)
    folder.begin(DataBin(toy_data), Settings("demo", FLAGS, Decoding(), {"fp16": []}))
    assert folder.device_flags({}) == {}
    folder.checkpoints.mkdir()
    (folder.checkpoints / "checkpoint_last.pt").touch()
    folder.begin(DataBin(toy_data), Settings("demo", FLAGS, Decoding(), {}))
    assert folder.device_flags({}) == {"fp16": []}


def test_a_users_own_vocabulary_folder_is_left_alone(toy_data, tmp_path):
    (tmp_path / "vocabulary").mkdir()
    (tmp_path / "vocabulary" / "notes.txt").touch()
    with pytest.raises(InputError, match=str(tmp_path / "vocabulary")):
        Run(tmp_path).begin(DataBin(toy_data), Settings("demo", FLAGS))
    assert (tmp_path / "vocabulary" / "notes.txt").exists()


def test_progress_shows_only_new_figures_and_counts_past_a_million(capsys, tmp_path):
    metrics = tmp_path / "metrics.jsonl"
    metrics.write_text('{"kind": "valid", "update": 5, "time": 0, "loss": 9}\n')
    with closing(Progress(2_000_000, metrics)) as progress:
        with metrics.open("a") as file:
            file.write('{"kind": "train_inner", "update": 1000000, "time": 0, "loss": 3.0}\n')
        progress.read("2026-01-01 00:00:00 | WARNING | fairseq | take care")
    assert capsys.readouterr().err == "update 1000000 of 2000000: loss 3\ntake care\n"


def test_other_settings_are_named_and_change_nothing(started, toy_data):
    record = started.record.read_bytes()
    with pytest.raises(InputError, match=r"--dropout .*0\.1.*--lr .*0\.001.*0\.5"):
        started.begin(DataBin(toy_data), Settings("demo", {**FLAGS, "lr": ["0.5"], "dropout": ["0.1"]}))
    assert started.record.read_bytes() == record


def test_other_data_is_named(started, tmp_path):
    other = toy.write_data_bin(tmp_path / "other", toy.pairs(9, 5), toy.pairs(16, seed=2))
    with pytest.raises(InputError, match=r" train.src-tgt.src.bin, train.src-tgt.tgt.bin\."):
        started.begin(DataBin(other), Settings("demo", FLAGS))


def test_moved_data_and_a_longer_run_resume(started, toy_data, tmp_path):
    moved = shutil.copytree(toy_data, tmp_path / "moved")
    started.begin(DataBin(moved), Settings("demo", {"lr": ["1e-3"], "max-update": ["99"]}, Decoding(beam=2)))
    assert started.decoding().beam == 2


def test_bf16_may_change_when_a_run_resumes(started, toy_data):
    for flags in ({**FLAGS, "cpu-bf16": ["auto"]}, FLAGS):
        started.begin(DataBin(toy_data), Settings("demo", flags))
        assert started.settings().flags == flags


def test_settings_may_change_until_the_first_checkpoint(started, toy_data):
    shutil.rmtree(started.checkpoints)
    started.begin(DataBin(toy_data), Settings("demo", {"lr": ["0.5"]}))
    assert json.loads(started.record.read_text())["flags"] == {"lr": ["0.5"]}


def test_a_newer_run_folder_is_refused(started, toy_data):
    started.record.write_text(json.dumps({**json.loads(started.record.read_text()), "version": 2}))
    with pytest.raises(InputError, match=r"run\.json.* 2 "):
        started.begin(DataBin(toy_data), Settings("demo", FLAGS))


@pytest.mark.parametrize("lone", [{"source-lang": ["tgt"]}, {"target-lang": ["src"]}, {"target-lang": ["fr"]}])
def test_a_lone_language_is_refused_if_another_direction_would_be_trained(toy_data, tmp_path, lone):
    plan = Plan.of(Run(tmp_path / "run"), toy_data, load_recipe("demo"), lone)
    with pytest.raises(InputError, match="src-tgt"):
        plan.rehearsed()
    assert not plan.run.exists

    plan.run.begin(plan.data, plan.stages[0].settings)  # as a release that ignored the language did
    plan.run.checkpoints.mkdir()
    plan.run.last_checkpoint.touch()
    assert plan.rehearsed() is plan


@pytest.mark.parametrize("flags", [{"source-lang": ["src"]}, {"source-lang": ["tgt"], "target-lang": ["src"]}])
def test_the_languages_that_are_given_are_trained(toy_data, tmp_path, flags):
    [stage] = Plan.of(Run(tmp_path / "run"), toy_data, load_recipe("demo"), flags).rehearsed().stages
    assert [stage.args.source_lang] == flags["source-lang"]


@pytest.mark.system
def test_a_folder_without_data_is_refused(tmp_path):
    forked("adv-mask-mt", "train", tmp_path, "--recipe demo --out", tmp_path / "run").refused(tmp_path, "prepare")
    assert not (tmp_path / "run").exists()


@pytest.mark.system
def test_a_run_is_finished_and_logged_after_its_terminal_has_gone(mono_data, tmp_path):
    terminal, output = os.openpty()
    os.close(terminal)
    flags = "--recipe demo --max-update 12 --log-interval 1 --out"
    subprocess.run([forks() / "adv-mask-mt", *words("train", mono_data, flags, tmp_path)], stdout=output, stderr=output)
    os.close(output)
    assert Run(tmp_path).has_chosen and is_calibrated(Run(tmp_path))
    assert '"num_updates": "12"' in Run(tmp_path).log.read_text()
