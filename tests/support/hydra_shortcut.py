"""Makes fairseq read its flags faster, in the test process and in forks. Fresh processes do without it.

hydra 1.0 and omegaconf 2.0 spend over a second of each start on copies that they then throw away, on parsing the same
settings again, and on reading the source of their callers.
"""

import copy
import inspect
import traceback

from hydra._internal import config_loader_impl, utils
from hydra.core.override_parser.overrides_parser import OverridesParser
from omegaconf import DictConfig, OmegaConf, ValueNode, _utils, base, basecontainer, dictconfig, listconfig, nodes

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


def _stack():
    """`inspect.stack` would look for each frame's file among all the modules."""
    frames = traceback.walk_stack(inspect.currentframe().f_back)
    return [
        inspect.FrameInfo(each, each.f_code.co_filename, line, each.f_code.co_name, None, None) for each, line in frames
    ]


_stock_kind = _utils.get_value_kind


def _value_kind(value, return_match_list=False):
    """Answer at once for a plain value, for which omegaconf imports, builds types and searches."""
    held = value._value() if isinstance(value, ValueNode) else value
    plain = held is None or type(held) in (bool, int, float) or (type(held) is str and not {"$", "?"} & set(held))
    if plain or (isinstance(held, DictConfig) and type(vars(held).get("_content")) is dict):
        return (_utils.ValueKind.VALUE, None) if return_match_list else _utils.ValueKind.VALUE
    return _stock_kind(value, return_match_list)


def _copy_metadata(metadata, memo):
    """All but two of its fields are types and plain values."""
    copied = object.__new__(type(metadata))
    vars(copied).update(vars(metadata), flags=copy.copy(metadata.flags), resolver_cache=metadata.resolver_cache.copy())
    return copied


def install():
    for module in (_utils, base, basecontainer, dictconfig, listconfig, nodes):
        module.get_value_kind = _value_kind
    base.Metadata.__deepcopy__ = _copy_metadata
    OverridesParser.parse_rule = _parse_once
    utils.inspect = Overlay(inspect, stack=_stack)
    basecontainer.copy = Overlay(copy, deepcopy=_copy_without_parent)
    config_loader_impl.OmegaConf = Overlay(OmegaConf, merge=_merge_in_place)
