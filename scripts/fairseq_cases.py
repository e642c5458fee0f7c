"""Run the translation cases of fairseq's own tests beside the plug-in. From the top of the checkout:

    python -m scripts.fairseq_cases PATH/test_binaries.py [CASE ...]

The file is tests/test_binaries.py in fairseq's repository at tag v0.12.2. fairseq's source distribution lacks it, but
that of fairseq-fixed 0.12.3.1 has it (unpack that, and do not install it). If no utils.py stands beside the file,
fairseq_helpers.py serves.

The cases run three times: in stock fairseq, after `adv_mask_mt.register()`, and with our task for `translation`. Each
time they share one process, so whatever a training leaves behind meets the next. The status is 1 if a case passes in
stock fairseq and fails with us. With our task, only the cases of a plain Transformer must pass: it refuses other
models, and the cases with a task of their own are skipped.
"""

import contextlib
import importlib.util
import io
import logging
import sys
import unittest
import warnings
from argparse import ArgumentParser
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import pairwise
from pathlib import Path
from types import ModuleType
from unittest.mock import patch

from fairseq import options

import adv_mask_mt
from tests.support import hydra_shortcut

MODES = ("stock", "registered", "our task")
CLASSES = ("TestTranslation", "TestStories", "TestOptimizers", "TestActivationCheckpointing")
TASK = "adversarial_mask_translation"
# fairseq tries these on convolutions or an LSTM alone, so each runs once more, as transformer_raw and so on.
FOR_ANY_MODEL = ("raw", "update_freq", "max_positions", "generation", "eval_bleu", "optimizers")
TRANSFORMER = "--arch transformer --encoder-layers 1 --decoder-layers 1 --encoder-embed-dim 8 --decoder-embed-dim 8"
PLAIN_TRANSFORMERS = ("test_transformer", "test_activation", "transformer")  # how those cases' names begin


def load(name: str, path: Path) -> ModuleType:
    spec = importlib.util.spec_from_file_location(name, path)
    sys.modules[name] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def cases(path: Path) -> dict[str, unittest.TestCase]:
    helpers = path.with_name("utils.py")
    load("tests.utils", helpers if helpers.exists() else Path(__file__).with_name("fairseq_helpers.py"))
    module = load("test_binaries", path)
    kinds = [getattr(module, name) for name in CLASSES]
    found = {name: kind(name) for kind in kinds for name in unittest.defaultTestLoader.getTestCaseNames(kind)}
    return found | {f"transformer_{name}": found[f"test_{name}"] for name in FOR_ANY_MODEL}


def parse_changed(stock, task: str, as_transformer: bool, parser: ArgumentParser, flags: list[str]):
    """fairseq's own cases generate with no --task, which means `translation`. Those that we add name the task."""
    named = [value for flag, value in pairwise(flags) if flag == "--task"]
    if task == TASK and set(named) - {"translation"}:
        raise unittest.SkipTest("it has a task of its own")
    if as_transformer:
        flags = [*flags, *(TRANSFORMER.split() if "--arch" in flags else ["--task", task])]
        if "--encoder-hidden-size" in flags:  # the LSTM's
            at = flags.index("--encoder-hidden-size")
            del flags[at : at + 2]
    return stock(parser, [task if word == "translation" else word for word in flags])


def is_due(name: str, mode: str) -> bool:
    return mode != "our task" or name.startswith(PLAIN_TRANSFORMERS)


def run(path: Path, mode: str, names: list[str]) -> dict[str, str]:
    hydra_shortcut.install()
    found = cases(path)
    warnings.simplefilter("ignore")  # of fairseq's age
    logging.getLogger().handlers = [logging.NullHandler()]
    if mode != "stock":
        adv_mask_mt.register()
    task = TASK if mode == "our task" else "translation"
    outcomes = {}
    for name in names or found:
        result = unittest.TestResult()
        parse = partial(parse_changed, options.parse_args_and_arch, task, name.startswith("transformer"))
        with patch.object(options, "parse_args_and_arch", parse), contextlib.redirect_stdout(io.StringIO()):
            found[name].run(result)
        outcomes[name] = "skipped" if result.skipped else "passed" if result.wasSuccessful() else "failed"
        print(f"{mode:12}{name:60}{outcomes[name]}", flush=True)
        for _, trace in result.errors + result.failures:
            print(trace if is_due(name, mode) else trace.strip().splitlines()[-1], file=sys.stderr)
    print(f"{mode}:", ", ".join(f"{count} {outcome}" for outcome, count in Counter(outcomes.values()).items()))
    return outcomes


def main() -> int:
    parser = ArgumentParser(description="Run fairseq's translation tests without the plug-in, and with it.")
    parser.add_argument("path", type=Path, help="fairseq's tests/test_binaries.py")
    parser.add_argument("cases", nargs="*", metavar="CASE", help="such as test_transformer; by default, all")
    args = parser.parse_args()
    if not args.path.is_file():
        parser.error(f"{args.path}: no such file")
    outcomes = {}
    for mode in MODES:
        with ProcessPoolExecutor(1) as pool:
            outcomes[mode] = pool.submit(run, args.path, mode, args.cases).result()
    sound = [name for name, outcome in outcomes["stock"].items() if outcome == "passed"]
    due = [(name, mode) for name in sound for mode in MODES if is_due(name, mode)]
    broken = [f"{name} ({mode})" for name, mode in due if outcomes[mode][name] != "passed"]
    print("broken by the plug-in:", ", ".join(broken) or "none")
    return int(bool(broken))


if __name__ == "__main__":
    sys.exit(main())
