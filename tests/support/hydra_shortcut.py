"""Makes fairseq read its flags faster, in the test process and in forks. Fresh processes do without it.

hydra 1.0 and omegaconf 2.0 spend over a second of each start on copies that they then throw away, on parsing the same
settings again, and on reading the source of their callers.
"""

import copy
import functools
import inspect

from hydra._internal import config_loader_impl, utils
from hydra.core.override_parser.overrides_parser import OverridesParser
from omegaconf import DictConfig, OmegaConf, basecontainer

from adv_mask_mt.compat.patching import Overlay


def _copy_without_parent(node):
    """Stock omegaconf copies the whole tree above a setting that it assigns, and then gives it a new parent."""
    parent = getattr(node, "__dict__", {}).get("_parent")
    return copy.deepcopy(node, {id(parent): parent})


def _merge_in_place(first, *others):
    """hydra has no further use for the first."""
    if not isinstance(first, DictConfig):
        return OmegaConf.merge(first, *others)
    first.merge_with(*others)
    return first


_parse_rule, _parsed = OverridesParser.parse_rule, {}


def _parse_once(parser, text, rule):
    """A fork inherits the server's results, which cover nearly all of fairseq's defaults."""
    if (text, rule) not in _parsed:
        _parsed[text, rule] = _parse_rule(parser, text, rule)
    return copy.copy(_parsed[text, rule])


def install():
    OverridesParser.parse_rule = _parse_once
    utils.inspect = Overlay(inspect, stack=functools.partial(inspect.stack, context=0))
    basecontainer.copy = Overlay(copy, deepcopy=_copy_without_parent)
    config_loader_impl.OmegaConf = Overlay(OmegaConf, merge=_merge_in_place)
