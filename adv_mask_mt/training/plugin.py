"""All that `--user-dir adv_mask_mt` adds to fairseq. compat/patching.py gives the reason for each patch."""

import ast
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from types import TracebackType
from typing import Any

from fairseq import checkpoint_utils, options
from fairseq.data import data_utils
from fairseq.distributed import utils as distributed_utils

from adv_mask_mt.compat import importing, stack  # noqa: F401  (importing `stack` applies it)
from adv_mask_mt.compat.patching import wrap
from adv_mask_mt.corpus.databin import DataBin
from adv_mask_mt.errors import InputError
from adv_mask_mt.training import adafactor, config, task  # noqa: F401  (importing them registers them)
from adv_mask_mt.training.models import evolved, rotary, weighted  # noqa: F401
from adv_mask_mt.training.models.bert import model  # noqa: F401
from adv_mask_mt.training.models.pretrained import adapter  # noqa: F401
from adv_mask_mt.training.safeguards import checkpoints, loop
from adv_mask_mt.training.safeguards.trainer import LOOP, SafeTrainer, fairseq_loop

_ALLOWED = (
    *(ast.Expression, ast.Constant, ast.List, ast.Tuple, ast.Dict, ast.Load),
    *(ast.BinOp, ast.UnaryOp, ast.Add, ast.Sub, ast.Mult, ast.Div, ast.USub, ast.UAdd),
)


def evaluate_literal(text: str) -> Any:
    """Evaluate literals and arithmetic on them, such as `[(512, 3)] * 9 + [(1024, 3)] * 4`.

    fairseq calls `eval` on such settings, and reads them from checkpoints, which could then run code.
    """
    tree = ast.parse(str.strip(text), mode="eval")  # for what is not text, fairseq expects a TypeError
    if not all(isinstance(node, _ALLOWED) for node in ast.walk(tree)):
        raise InputError(f"the setting {text!r} holds code, and only plain values are accepted")
    return eval(compile(tree, "<setting>", "eval"), {"__builtins__": {}})


def _languages(stock: Callable[[str], Sequence[str | None]], path: str) -> Sequence[str | None]:
    manifest = DataBin(Path(path)).manifest()
    return (manifest.source_lang, manifest.target_lang) if manifest else stock(path)


def _report(stock: Callable[..., None], kind: type, error: BaseException, trace: TracebackType | None) -> None:
    """Bad input gets one message and exit status 2."""
    if not isinstance(error, InputError) or hasattr(sys, "ps1"):  # never end an interactive session
        return stock(kind, error, trace)
    print(f"error: {error}", file=sys.stderr)
    sys.exit(2)


def install() -> None:
    """Apply the patches. It is safe to call again."""
    for name, module in list(sys.modules.items()):
        if name.startswith("fairseq."):
            vars(module).setdefault("eval", evaluate_literal)
    wrap(data_utils, "infer_language_pair", _languages)
    wrap(options, "add_optimization_args", config.add_reporting_flags)
    wrap(checkpoint_utils, "load_checkpoint_to_cpu", checkpoints.load)
    wrap(checkpoint_utils, "load_model_ensemble_and_task", checkpoints.load_ensemble)
    modules = [getattr(getattr(module, "__spec__", None), "name", "") for module in list(sys.modules.values())]
    if any(name.startswith("fairseq_cli.") for name in modules):
        wrap(sys, "excepthook", _report)
    importing.AFTER_IMPORT[LOOP] = install
    if LOOP in modules:
        fairseq_loop().Trainer = SafeTrainer
        wrap(fairseq_loop(), "train", loop.train_epoch)
        wrap(distributed_utils, "call_main", loop.call_main)
