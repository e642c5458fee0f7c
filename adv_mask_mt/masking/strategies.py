"""The strategies by name. A new one is a subclass of `Masker` and a line here."""

from adv_mask_mt.masking.actor_critic import ActorCriticMasker
from adv_mask_mt.masking.masker import Masker
from adv_mask_mt.masking.random_masks import SpanMasker, TokenMasker, WordMasker
from adv_mask_mt.masking.reinforce import ReinforceMasker

STRATEGIES: dict[str, type[Masker]] = {
    "reinforce": ReinforceMasker,
    "actor_critic": ActorCriticMasker,
    "token": TokenMasker,
    "word": WordMasker,
    "span": SpanMasker,
}
