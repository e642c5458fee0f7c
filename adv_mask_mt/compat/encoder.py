"""Each of fairseq's encoder layers holds a second copy of its weights, for a fast path that no longer runs.

The copies never get a gradient, which stops DDP, and they fill memory and checkpoints. Stock fairseq rebuilds them
from the real weights whenever it loads a model, so it reads checkpoints without them too.
"""

from typing import Any

from fairseq.modules.transformer_layer import TransformerEncoderLayerBase
from torch import nn

DEAD_COPIES = [f"{part}_{kind}" for part in ("in_proj", "out_proj", "fc1", "fc2") for kind in ("weight", "bias")]


def _ignore_copies(_layer: nn.Module, state: dict[str, Any], prefix: str, *_: Any) -> None:
    for name in DEAD_COPIES:
        state.pop(prefix + name, None)


def remove_dead_copies(model: nn.Module) -> None:
    for layer in model.modules():
        if isinstance(layer, TransformerEncoderLayerBase):
            for name in DEAD_COPIES:
                delattr(layer, name)
            layer.register_load_state_dict_pre_hook(_ignore_copies)
