"""Choosing tokens to hide, and learning to choose them. This is plain torch: docs/method.md shows it in your own loop.

Every random draw comes from torch's generator, the only one that fairseq reseeds at each update. No function reads a
value back from the device. The public names load on first use, so that `--help` can list the strategies without torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from adv_mask_mt.masking.corruption import corrupt
    from adv_mask_mt.masking.learner import Feedback, Learner, Response
    from adv_mask_mt.masking.masker import Sentences
    from adv_mask_mt.masking.strategies import make_strategy

__all__ = ["Feedback", "Learner", "Response", "Sentences", "corrupt", "make_strategy"]


def __getattr__(name: str) -> Any:
    modules = {"corrupt": "corruption", "make_strategy": "strategies", "Sentences": "masker"}
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{modules.get(name, 'learner')}"), name)
