import json
import shlex
from pathlib import Path

from tests.support.commands import Result


def read_json(path):
    return json.loads(Path(path).read_text(encoding="utf-8"))


def read_lines(path):
    return Path(path).read_text(encoding="utf-8").splitlines()


def logged(run, source):
    """The entries of a run's train.log from `train_inner`, `train` or `valid`."""
    return Result(0, Path(run, "train.log").read_text(encoding="utf-8")).logged(source)


def restricted(found, expected):
    """`found` with only the keys that `expected` has, at every depth. A later release may add keys."""
    if not (isinstance(found, dict) and isinstance(expected, dict)):
        return found
    return {key: restricted(found[key], expected[key]) for key in expected if key in found}


def assert_holds(found, expected):
    __tracebackhide__ = True
    assert restricted(found, expected) == expected, f"{restricted(found, expected)} is not {expected}"


def dry_run(command, *parts):
    """The arguments that `adv-mask-mt train` would give to `fairseq-train`."""
    program, *arguments = shlex.split(command("train", *parts, "--dry-run").ok().output)
    assert program == "fairseq-train"
    return arguments
