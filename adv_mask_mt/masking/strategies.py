"""The registry of mask strategies. A new strategy is a subclass of `Masker` and a line here."""

import pkgutil
from typing import Any

from adv_mask_mt.errors import InputError

STRATEGIES = {
    "reinforce": "reinforce:ReinforceMasker",
    "actor_critic": "actor_critic:ActorCriticMasker",
    "token": "random_masks:TokenMasker",
    "word": "random_masks:WordMasker",
    "span": "random_masks:SpanMasker",
    "rare": "random_masks:RareMasker",
    "rare_word": "random_masks:RareWordMasker",
}
LEARNERS = ("reinforce", "actor_critic")


def strategy_class(name: str) -> Any:
    if name not in STRATEGIES:
        raise InputError(f"{name!r} is not a mask strategy. The strategies are: {', '.join(STRATEGIES)}")
    return pkgutil.resolve_name(f"{__package__}.{STRATEGIES[name]}")


def make_strategy(name: str, **settings: Any) -> Any:
    """Build a strategy by name. `settings` are the fields of `MaskSettings`, such as `rate` and `width`."""
    from adv_mask_mt.masking.masker import MaskSettings

    return strategy_class(name)(MaskSettings(**settings))
