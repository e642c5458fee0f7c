"""Running the real commands: with `run` in a fresh process, or with `forked`, which saves seconds each time.

Importing this module does not import torch, since xdist's controller needs it too.
"""

import atexit
import functools
import json
import os
import shlex
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PYTHON = sys.executable
BIN = Path(PYTHON).parent
OBSERVER = Path(__file__).with_name("observer.py")
BRIEFLY_TIMED = OBSERVER.with_name("briefly_timed.py")
TIMEOUT = 400
SHARED_FORKS = "ADV_MASK_MT_TEST_FORKS"  # the variable in which xdist's controller names its server

PLUGIN = "--user-dir adv_mask_mt --task adversarial_mask_translation"
MODEL = (
    "--arch transformer --encoder-layers 1 --decoder-layers 1 --encoder-embed-dim 32 --encoder-ffn-embed-dim 32 "
    "--encoder-attention-heads 2 --decoder-attention-heads 2 --share-all-embeddings"
)
TRAINING = (
    "--optimizer adam --lr 0.003 --lr-scheduler inverse_sqrt --warmup-updates 3 --batch-size 8 --num-workers 0 "
    "--log-format json --log-interval 1"
)
_starting = threading.Lock()


@dataclass
class Result:
    status: int
    output: str

    def ok(self):
        assert self.status == 0, self.output[-4000:]
        return self

    def refused(self, *phrases):
        """Exit status 2, no traceback, and a last line that holds every phrase."""
        assert self.status == 2, self.output[-4000:]
        assert "Traceback" not in self.output
        for phrase in phrases:
            assert str(phrase) in self.output.strip().splitlines()[-1]

    def logged(self, source):
        marker = f"| INFO | {source} | "
        return [json.loads(line.split(marker)[1]) for line in self.output.splitlines() if marker + "{" in line]


def words(*parts):
    """Strings are split as a shell would; anything else is one word."""
    return [word for part in parts for word in (shlex.split(part) if isinstance(part, str) else [str(part)])]


def run(program, *parts, stdin="", environment=None, **options):
    """Start an installed command afresh."""
    done = subprocess.run(
        [str(BIN / program), *words(*parts)],
        input=stdin,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=TIMEOUT,
        env={**os.environ, **(environment or {})},
        **options,
    )
    return Result(done.returncode, done.stdout)


def python(code, *parts, **options):
    return run("python", "-c", shlex.quote(code), *parts, **options)


@functools.cache
def _start_fork_server():
    folder = tempfile.mkdtemp()  # a TemporaryDirectory would be collected, and so removed, in any fork of this process
    address = f"{folder}/socket"
    programs = ("python", "adv-mask-mt", *(path.name for path in BIN.glob("fairseq-*")))
    for program in programs:
        client = shlex.join([PYTHON, "-IS", str(OBSERVER.with_name("fork_client.py")), address, program])
        Path(folder, program).write_text(f'#!/bin/sh\nexec {client} "$@"\n')
        Path(folder, program).chmod(0o755)
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(address)
        listener.listen()
        server = subprocess.Popen(
            [PYTHON, "-u", "-m", "tests.support.fork_server", str(listener.fileno()), f"{folder}/python"],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            pass_fds=[listener.fileno()],
            cwd=ROOT,
            start_new_session=True,
        )
    atexit.register(shutil.rmtree, folder)
    atexit.register(server.communicate)
    return Path(folder)


def forks():
    """A folder like BIN, whose `python`, `adv-mask-mt` and `fairseq-*` run in forks. See fork_server.py."""
    with _starting:
        return Path(os.getenv(SHARED_FORKS) or _start_fork_server())


def forked(program, *parts, **options):
    return run(forks() / program, *parts, **options)


class Started:
    """A forked `fairseq-COMMAND`. Any `requests` go to observer.py."""

    def __init__(self, command, *parts, **requests):
        program = [forks() / "python", OBSERVER] if requests else [forks() / f"fairseq-{command}"]
        self.log = tempfile.TemporaryFile("a+")  # noqa: SIM115  (closed in `wait`)
        self.process = subprocess.Popen(
            [*program, *words(*parts)],
            stdin=subprocess.DEVNULL,
            stdout=self.log,
            stderr=self.log,
            env={**os.environ, "OBSERVER": json.dumps(requests, default=str)},
        )

    def wait(self):
        with self.log:
            try:
                self.process.wait(TIMEOUT)
            finally:
                self.process.kill()
            self.log.seek(0)
            return Result(self.process.returncode, self.log.read())


def fairseq(command, *parts, **requests):
    return Started(command, *parts, **requests).wait()


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@dataclass
class Training:
    """A run folder in which `fairseq-train` trains the tiny model, on CPU workers or on GPUs."""

    data: Path
    folder: Path
    device: str = "cpu"

    def flags(self, *parts):
        self.folder.mkdir(exist_ok=True)
        cpu = "--cpu" if self.device == "cpu" else ""
        return shlex.join(words(self.data, PLUGIN, MODEL, TRAINING, cpu, "--save-dir", self.path().parent, *parts))

    def run(self, *parts, workers=1, **requests):
        """Return rank 0's result, once every worker has ended with the same status."""
        address = f"--distributed-init-method tcp://127.0.0.1:{free_port()} --distributed-no-spawn"
        started = []
        for rank in range(workers):
            placement = f"{address} --distributed-rank {rank} --device-id {rank}" if workers > 1 else ""
            flags = self.flags(f"--distributed-world-size {workers}", placement, *parts)
            started.append(Started("train", flags, record=self.folder, **requests))
        results = [each.wait() for each in started]
        assert len({result.status for result in results}) == 1, "\n".join(each.output[-3000:] for each in results)
        return results[0]

    def updates(self, rank=0):
        return [json.loads(line) for line in (self.folder / f"{rank}.jsonl").read_text().splitlines()]

    def trail(self, rank=0):
        """The hashes of all weights after each update."""
        return [(entry["update"], entry["model"], entry["head"], entry["policy"]) for entry in self.updates(rank)]

    def weights(self, rank=0):
        import torch

        return torch.load(self.folder / f"{rank}.pt", map_location="cpu")

    def path(self, name="checkpoint_last.pt"):
        return self.folder / "checkpoints" / name

    def checkpoint(self, name="checkpoint_last.pt"):
        from adv_mask_mt.compat.stack import load_data_only

        return load_data_only(self.path(name))
