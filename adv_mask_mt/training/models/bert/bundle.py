"""An export's own copy of BERT, in a folder beside its checkpoint."""

from argparse import Namespace
from collections.abc import Callable
from pathlib import Path
from typing import Any

BERT_FOLDER = "bert"
BUNDLED = f"./{BERT_FOLDER}"  # an export's --bert. Training records a folder by its absolute path, so never as this.


def load_with_bert(stock: Callable[..., dict[str, Any]], path: str, *args: Any, **kwargs: Any) -> dict[str, Any]:
    """A model is not told where its checkpoint lies, so the path is completed as the checkpoint is read."""
    state = stock(path, *args, **kwargs)
    model = getattr(state.get("cfg"), "model", None)
    if isinstance(model, Namespace) and vars(model).get("bert") == BUNDLED:
        model.bert = str(Path(path).resolve().with_name(BERT_FOLDER))
    return state
