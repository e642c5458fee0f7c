"""Spares most of the rest of hydra's time at each start, in the test process and in forks.

hydra builds the defaults of the chosen task, model, optimiser and so on, and then assigns the flags. The defaults of
each such choice are built once in a test run, and shared through a folder.
"""

import functools
import hashlib
import os
import pickle
import sys
from contextlib import suppress
from pathlib import Path

from fairseq.dataclass import utils
from fairseq.dataclass.constants import ChoiceEnum, StrEnum
from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.experimental import compose


class _Pickler(pickle.Pickler):
    """fairseq's enumerations are all named Choices, and cannot be imported."""

    def reducer_override(self, value):
        if isinstance(value, type) and StrEnum in value.__bases__:
            return _rebuilt, (tuple(value.__members__),)
        return NotImplemented


@functools.cache
def _rebuilt(names):
    return ChoiceEnum(names)


def _defaults(name, choices, strict):
    key = repr((name, choices, strict, "adv_mask_mt.training.plugin" in sys.modules))
    path = Path(os.environ["ADV_MASK_MT_TEST_DEFAULTS"], hashlib.sha256(key.encode()).hexdigest())
    if path.exists():
        return pickle.loads(path.read_bytes())
    cfg, partial = compose(name, choices, strict), path.with_suffix(f".{os.getpid()}")
    with suppress(OSError):  # some tests limit the size of files
        with partial.open("wb") as file:
            _Pickler(file).dump(cfg)
        partial.replace(path)
    return cfg


def _compose(name, overrides, strict):
    parsed = OverridesParser.create().parse_overrides(overrides)
    if any(each.is_sweep_override() for each in parsed):  # which hydra refuses
        return compose(name, overrides, strict)
    cfg = _defaults(name, [each.input_line for each in parsed if "." not in each.key_or_group], strict)
    ConfigLoaderImpl._apply_overrides_to_config([each for each in parsed if "." in each.key_or_group], cfg)
    return cfg


def install():
    utils.compose = _compose
