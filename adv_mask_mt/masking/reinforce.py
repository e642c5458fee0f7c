"""Learning to mask by REINFORCE (Lio, Li and Chien, 2022)."""

from torch import Tensor

from adv_mask_mt.masking.learner import Feedback, Learner
from adv_mask_mt.masking.masker import MaskSettings
from adv_mask_mt.masking.policy import MaskPolicy

CREDITS = ("sentence", "token")


def surrogate(log_probs: Tensor, advantages: Tensor, credit: str) -> Tensor:
    """Return the scalar whose gradient estimates that of the expected reward, summed over the batch.

    log_probs, advantages: (batch, length), both 0 away from the picks. With `sentence` credit every pick answers for
    the whole row, which is unbiased. With `token` credit it answers for itself alone, which ignores how picks affect
    each other but is far less noisy.
    """
    if credit == "sentence":
        advantages = advantages.sum(dim=1, keepdim=True)
    return (advantages * log_probs).sum()


class ReinforceMasker(Learner):
    """Each pick has a reward, so a row's baseline grows with its masks. An entropy bonus prevents collapse."""

    def __init__(self, settings: MaskSettings) -> None:
        super().__init__(settings, MaskPolicy(settings.width, settings.layers, settings.heads))

    @property
    def usual_lr(self) -> float:
        """Adam moves a wide Transformer's scores further in a step, which makes its entropy swing."""
        return super().usual_lr * min(1.0, 128 / self.settings.width)

    def learn(self, feedback: Feedback) -> dict[str, Tensor]:
        """With no rewards given, it tries a mask, and rewards each pick with its sentence's masked loss."""
        choice, rewards = feedback.choice or self.choose(feedback.sentences), feedback.rewards
        if rewards is None:
            if feedback.try_mask is None:
                raise ValueError("reinforce needs feedback with `rewards` or with `try_mask`")
            rewards = feedback.try_mask(choice.mask).losses[:, None].expand_as(choice.mask)
        rewards = rewards.detach().float().masked_fill(~choice.mask, 0.0)
        advantages = self._standardised(rewards).masked_fill(~choice.mask, 0.0)
        objective = surrogate(choice.draw.log_probs, advantages, self.settings.credit)
        loss = -objective - (choice.mask.sum(dim=1) * choice.bonus).sum()
        if not feedback.dummy:
            self._gather(loss, rewards, choice.mask, choice.entropy, choice.uniform_entropy)
        sums = {"reward": rewards.sum(), "policy_loss": loss.detach(), "picks": choice.mask.sum()}
        return sums | choice.entropy_log()
