"""Holding a policy at a set entropy, by adapting the weight of its entropy bonus."""

import torch
from torch import Tensor

# The weight sets how fast the entropy changes, so a sum of past errors alone would swing. The present error damps it.
PROPORTIONAL_GAIN, INTEGRAL_GAIN = 8.0, 0.1
# Below 0 the bonus is a penalty, which sharpens a policy whose reward is too noisy to do so. The bounds keep a target
# that is long out of reach from building up a sum that would take as long to undo.
LEAST_SUM, MOST_SUM = -0.5, 10.0
# The gradients of the reward and of the entropy vanish with a token's chance. With those alone, a sharp policy is slow
# to return to a token that it has dropped, though the model forgets it, and soon earns less than random masks.
NEGLECT_WEIGHT = 0.25


def adapted(bonus: Tensor, entropy: Tensor, uniform_entropy: Tensor, target: float) -> Tensor:
    """One step of a proportional-integral controller, on the entropies of one update.

    bonus and the result: (2,), the weight and the sum of past errors that is part of it. The rest are scalars.
    """
    error = torch.where(uniform_entropy > 0, target - entropy / uniform_entropy, 0.0)
    past = (bonus[1] + INTEGRAL_GAIN * error).clamp(LEAST_SUM, MOST_SUM)
    return torch.stack([past + PROPORTIONAL_GAIN * error, past])
