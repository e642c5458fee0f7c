"""fairseq calls `eval` on some settings, such as ConvS2S's layer list, and reads those settings from checkpoints.

That would let a checkpoint run code although its pickle is checked. Inside fairseq, `eval` takes literals only.
"""

import ast
import sys
from typing import Any

from adv_mask_mt.errors import InputError

_ALLOWED = (
    *(ast.Expression, ast.Constant, ast.List, ast.Tuple, ast.Dict, ast.Load),
    *(ast.BinOp, ast.UnaryOp, ast.Add, ast.Sub, ast.Mult, ast.Div, ast.USub, ast.UAdd),
)


def evaluate_literal(text: str) -> Any:
    """Evaluate literals and arithmetic on them, such as `[(512, 3)] * 9 + [(1024, 3)] * 4`."""
    tree = ast.parse(str.strip(text), mode="eval")  # for what is not text, fairseq expects a TypeError
    if not all(isinstance(node, _ALLOWED) for node in ast.walk(tree)):
        raise InputError(f"the setting {text!r} holds code, and only plain values are accepted")
    return eval(compile(tree, "<setting>", "eval"), {"__builtins__": {}})


def install() -> None:
    for name, module in list(sys.modules.items()):
        if name.startswith("fairseq."):
            vars(module).setdefault("eval", evaluate_literal)
