"""Imports torch and fairseq once, and runs each command that fork_client.py sends in a fork of itself.

A fresh process spends about five seconds on those imports. The plug-in is not preloaded, so a fork is stock fairseq
until its command says otherwise. A variable that is read on import, such as OMP_NUM_THREADS, has no effect in a
fork, and of PYTHONPATH only a sitecustomize.py counts.

Usage: python -u -m tests.support.fork_server LISTENING_DESCRIPTOR PYTHON_STAND_IN. It ends with its standard input.
"""

import atexit
import gc
import importlib
import json
import multiprocessing
import os
import resource
import runpy
import select
import signal
import socket
import sys
import threading
from contextlib import suppress
from pathlib import Path

from fairseq import options
from fairseq.dataclass.utils import convert_namespace_to_omegaconf

from adv_mask_mt.comparison import jobs
from adv_mask_mt.compat.patching import Overlay
from tests.support import composing, hydra_shortcut

BIN = Path(sys.executable).parent
PRELOADED = ["fairseq.trainer", "torch._dynamo", "tensorboardX", "sacrebleu", "sacremoses", "yaml"]
PRELOADED += ["ctranslate2.converters", "pydantic.type_adapter", "transformers.models.bert.modeling_bert"]
PRELOADED += ["adv_mask_mt.corpus.databin", "adv_mask_mt.model.folder", "adv_mask_mt.translate.translator"]


def preload():
    for name in PRELOADED:
        importlib.import_module(name)
    hydra_shortcut.install()
    args = options.parse_args_and_arch(options.get_training_parser(), ["data", "--arch", "transformer"])
    convert_namespace_to_omegaconf(args)  # hydra's first call loads its plug-ins and fills its parser's caches
    composing.install()
    # The jobs of `compare` keep these imports too.
    jobs.multiprocessing = Overlay(multiprocessing, get_context=lambda _: multiprocessing.get_context("fork"))
    gc.freeze()  # or each fork's collector would go through all of this, and so copy it


def reap():
    """Collect the forks that have ended. Ignoring SIGCHLD would hide their CPU time from `time`."""
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


def serve(listener):
    """Return a client's connection in a new process, once for each client."""
    while sys.stdin not in select.select([listener, sys.stdin], [], [])[0]:
        client, _ = listener.accept()
        if not os.fork():
            listener.close()
            return client
        client.close()
        reap()
    reap()
    os._exit(0)


def supervise(process_id, client):
    """Pass the client's signals on to the command, and the command's status back. If the client dies, so does it."""

    def pass_signals_on():
        with suppress(OSError):
            while number := client.recv(1):
                os.kill(process_id, number[0])
            os.kill(process_id, signal.SIGKILL)

    threading.Thread(target=pass_signals_on, daemon=True).start()
    with suppress(OSError):
        client.sendall(b"%d\n" % os.waitstatus_to_exitcode(os.waitpid(process_id, 0)[1]))
    os._exit(0)


def execute(program, *arguments):
    for folder in filter(None, os.getenv("PYTHONPATH", "").split(os.pathsep)):
        for path in Path(folder).glob("sitecustomize.py"):
            runpy.run_path(str(path))
    arguments = list(arguments) if program == "python" else [str(BIN / program), *arguments]
    sys.argv = arguments[arguments[0] == "-u" :]
    if sys.argv[0] == "-m":
        del sys.argv[0]
        runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
    elif sys.argv[0] == "-c":
        exec(sys.argv.pop(1), {"__name__": "__main__"})
    else:
        runpy.run_path(sys.argv[0], run_name="__main__")


def exit_status(command):
    """Run the command, and treat its exceptions as Python does."""
    try:
        try:
            execute(*command)
        except Exception:
            sys.excepthook(*sys.exc_info())
            return 1
    except SystemExit as stop:
        if not isinstance(stop.code, int | None):
            print(stop.code, file=sys.stderr)
            return 1
        return stop.code or 0
    return 0


def main(descriptor, python):
    preload()
    client = serve(socket.socket(fileno=int(descriptor)))
    _, streams, _, _ = socket.recv_fds(client, 1, 3)
    with client.makefile("rb", buffering=0) as file:
        command, folder, environment, size_limit = json.loads(file.readline())
    if process_id := os.fork():
        for stream in streams:
            os.close(stream)
        supervise(process_id, client)

    client.close()
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    resource.setrlimit(resource.RLIMIT_FSIZE, size_limit)
    sys.dont_write_bytecode |= size_limit[0] != resource.RLIM_INFINITY  # an import would leave a truncated .pyc
    sys.executable = python  # so the trainer that `train` starts, and torchrun's workers, are forks too
    status = exit_status(command)

    # End as Python does, but skip the slow teardown of every module.
    threading._shutdown()
    atexit._run_exitfuncs()
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError, ValueError):
            stream.flush()
    os._exit(status)


if __name__ == "__main__":
    main(*sys.argv[1:])
