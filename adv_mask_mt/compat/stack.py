"""The patches without which stock fairseq cannot run on a current Python and torch, or find this package.

Importing this module applies them, and the start-up hook imports it whenever fairseq is imported. They change no
result, and patching.py gives the reason for each.
"""

import functools
import importlib
import os
import pkgutil
from argparse import Namespace
from collections.abc import Callable, Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from fairseq import checkpoint_utils, models, utils
from fairseq.dataclass import initialize
from fairseq.distributed import utils as distributed_utils
from fairseq.models import distributed_fairseq_model
from fairseq.models.transformer import transformer_encoder
from fairseq.modules import transformer_layer
from fairseq.modules.transformer_layer import TransformerEncoderLayerBase
from hydra._internal import utils as hydra_utils
from hydra.core import plugins as hydra_plugins
from packaging.version import Version
from torch import nn

import adv_mask_mt
from adv_mask_mt.compat.patching import Overlay, wrap

# All that a fairseq checkpoint holds beside tensors and plain values. The arrays are `--eval-bleu`'s n-gram counts.
CHECKPOINT_TYPES: list[Any] = [
    Namespace,
    np.ndarray,
    np.dtype,
    np.dtypes.Int64DType,
    np.dtypes.Float64DType,
    np.empty(0).__reduce__()[0],
    (np.empty(0).__reduce__()[0], "numpy.core.multiarray._reconstruct"),  # its name in files written with numpy 1
]
DEAD_COPIES = [f"{part}_{kind}" for part in ("in_proj", "out_proj", "fc1", "fc2") for kind in ("weight", "bias")]


def load_data_only(file: Any, **kwargs: Any) -> Any:
    """torch refuses the objects above. Allow those and no others, whatever the environment asks for."""
    with torch.serialization.safe_globals(CHECKPOINT_TYPES):
        return torch.load(file, weights_only=True, **kwargs)


def _without_fast_path(stock: Callable[..., None], layer: nn.Module, *args: Any, **kwargs: Any) -> None:
    stock(layer, *args, **kwargs)
    vars(layer)["can_use_fastpath"] = False


def _ignore_copies(_layer: nn.Module, state: dict[str, Any], prefix: str, *_: Any) -> None:
    for name in DEAD_COPIES:
        state.pop(prefix + name, None)


def remove_dead_copies(model: nn.Module) -> None:
    """Each encoder layer holds a second copy of its weights, for the fast path that no longer runs.

    The copies get no gradient, which stops DDP, and they fill checkpoints. Stock fairseq rebuilds them as it loads.
    """
    for layer in model.modules():
        if isinstance(layer, TransformerEncoderLayerBase) and hasattr(layer, DEAD_COPIES[0]):
            for name in DEAD_COPIES:
                delattr(layer, name)
            layer.register_load_state_dict_pre_hook(_ignore_copies)


def _ddp_on_any_device(module: nn.Module, **kwargs: Any) -> nn.Module:
    if next(module.parameters()).device.type == "cpu":
        kwargs.update(device_ids=None, output_device=None)
    return nn.parallel.DistributedDataParallel(module, **kwargs)


def _walk_packages(*args: Any, **kwargs: Any) -> Iterator[tuple[Any, str, bool]]:
    loader = SimpleNamespace(load_module=importlib.import_module)
    finder = SimpleNamespace(find_module=lambda _name: loader)
    return ((finder, name, is_package) for _, name, is_package in pkgutil.walk_packages(*args, **kwargs))


def _import_user_module(stock: Callable[[Any], None], args: Any) -> None:
    """Let our name stand for the installed package, from any folder."""
    user_dir = getattr(args, "user_dir", None)
    if user_dir is None or Path(user_dir).name != adv_mask_mt.__name__:
        return stock(args)
    adv_mask_mt.register()
    source = Path(user_dir, "__init__.py")
    if os.sep in user_dir.rstrip(os.sep) and source.exists() and not source.samefile(adv_mask_mt.__file__):
        from adv_mask_mt.errors import InputError

        raise InputError(
            f"--user-dir {user_dir} is not the installed copy, {Path(adv_mask_mt.__file__).parent}. "
            "Install that copy, or put its parent folder on PYTHONPATH."
        )


def _add_defaults(stock: Callable[[Any], None], cfg: Any) -> None:
    if Path(cfg.common.user_dir or "").name == adv_mask_mt.__name__:
        utils.import_user_module(cfg.common)
    stock(cfg)


def _build_model(stock: Callable[..., nn.Module], cfg: Any, *args: Any, **kwargs: Any) -> nn.Module:
    if getattr(cfg, "arch", None) == "transformer_rotary":
        importlib.import_module("adv_mask_mt.training.models.rotary")  # which registers it, and patches nothing
    return stock(cfg, *args, **kwargs)


def _raise_again(value: BaseException, **_: object) -> None:
    raise value


checkpoint_utils.torch = Overlay(torch, load=load_data_only)
# Resuming on several workers unpickles what our own rank 0 sends, never a file.
distributed_utils.torch = Overlay(torch, load=functools.partial(torch.load, weights_only=False))
distributed_fairseq_model.DistributedDataParallel = _ddp_on_any_device
vars(hydra_plugins)["pkgutil"] = Overlay(pkgutil, walk_packages=_walk_packages)
vars(hydra_utils)["print_exception"] = _raise_again
if (_version := Version(torch.__version__)).is_prerelease:  # the encoder cannot parse 2.8.0a0, as in NVIDIA's images
    transformer_encoder.torch = transformer_layer.torch = Overlay(torch, __version__=_version.base_version)
wrap(TransformerEncoderLayerBase, "__init__", _without_fast_path)
wrap(utils, "import_user_module", _import_user_module)
wrap(models, "build_model", _build_model)
wrap(initialize, "add_defaults", _add_defaults)
