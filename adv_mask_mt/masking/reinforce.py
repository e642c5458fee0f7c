"""Learning to mask by REINFORCE (Lio, Li and Chien, 2022)."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from adv_mask_mt.masking.masker import Choice, Masker, MaskSettings, Sentences
from adv_mask_mt.masking.optimizer import GuardedAdam, sum_over_workers
from adv_mask_mt.masking.policy import MaskPolicy, full_precision
from adv_mask_mt.masking.sampling import first_pick_entropy, mask_counts, sample_positions

CREDITS = ("sentence", "token")
BASELINE_DECAY = 0.9


@dataclass(frozen=True)
class PolicyChoice(Choice):
    log_probs: Tensor  # (batch, length), of each pick
    entropy: Tensor  # (batch,), of the first pick
    uniform_entropy: Tensor  # (batch,), what a uniform policy would have


def surrogate(log_probs: Tensor, advantages: Tensor, credit: str) -> Tensor:
    """Return the scalar whose gradient estimates that of the expected reward, summed over the batch.

    log_probs, advantages: (batch, length), both 0 away from the picks. With `sentence` credit every pick answers for
    the whole row, which is unbiased. With `token` credit it answers for itself alone, which ignores how picks affect
    each other but is far less noisy.
    """
    if credit == "sentence":
        advantages = advantages.sum(dim=1, keepdim=True)
    return (advantages * log_probs).sum()


class ReinforceMasker(Masker):
    """A policy that seeks the highest reward, held back from collapse by an entropy bonus.

    A pick's advantage is its reward less the running mean for one pick, over the running standard deviation. So a
    row's baseline grows with its number of masks, and the entropy weight means the same for any reward. The running
    figures come from earlier updates only, which keeps the estimate unbiased and the same on any number of workers.
    """

    learns = True

    def __init__(self, settings: MaskSettings) -> None:
        super().__init__(settings)
        self.policy = MaskPolicy(settings.width, settings.layers, settings.heads)
        self.optimizer = GuardedAdam(self.policy.parameters(), settings.lr)
        # Each holds a count of picks, the sum of their rewards and the sum of the squares.
        self.history = torch.zeros(3)
        self.pending = torch.zeros(3)

    def choose(self, sentences: Sentences) -> PolicyChoice:
        maskable = sentences.maskable
        self._move_to(maskable.device)
        with full_precision(maskable):
            scores = self.policy(sentences.features, sentences.padding)
        draw = sample_positions(scores, maskable, mask_counts(maskable, self.settings.rate))
        uniform_entropy = maskable.sum(dim=1).clamp_min(1).log()
        return PolicyChoice(draw.mask, draw.log_probs, first_pick_entropy(scores, maskable), uniform_entropy)

    def reward(self, choice: PolicyChoice, rewards: Tensor, learn: bool = True) -> dict[str, Tensor]:
        rewards = rewards.detach().float().masked_fill(~choice.mask, 0.0)
        advantages = self._standardised(rewards).masked_fill(~choice.mask, 0.0)
        picks = choice.mask.sum(dim=1)
        objective = surrogate(choice.log_probs, advantages, self.settings.credit)
        loss = -objective - self.settings.entropy_weight * (picks * choice.entropy).sum()
        if learn:
            with full_precision(rewards):
                loss.backward()
            self.pending += torch.stack([picks.sum(), rewards.sum(), rewards.square().sum()])
        return {
            "reward": rewards.sum(),
            "policy_loss": loss.detach(),
            "entropy": choice.entropy.detach().sum(),
            "uniform_entropy": choice.uniform_entropy.sum(),
        }

    def step(self, skip: Tensor | None = None) -> None:
        sum_over_workers([*self.optimizer.gradients(), self.pending])
        picks = self.pending[0]
        unusable = (picks == 0) | ~self.pending.isfinite().all()
        stepped = self.optimizer.step(picks, unusable if skip is None else unusable | skip)
        self.history = torch.where(stepped, BASELINE_DECAY * self.history + self.pending, self.history)
        self.zero_grad()

    def zero_grad(self) -> None:
        self.optimizer.zero_grad()
        self.pending.zero_()

    def reset_optimizer(self) -> None:
        self.optimizer.reset()
        self.history.zero_()

    def state_dict(self) -> dict[str, Any]:
        return {"policy": self.policy.state_dict(), "optimizer": self.optimizer.state_dict(), "baseline": self.history}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.policy.load_state_dict(state["policy"])
        self.optimizer.load_state_dict(state["optimizer"])
        self.history.copy_(state["baseline"])

    def _standardised(self, rewards: Tensor) -> Tensor:
        """Until there is a history to compare with, every advantage is 0."""
        count = self.history[0]
        mean, mean_square = self.history[1:] / count
        deviation = (mean_square - mean.square()).clamp_min(1e-8).sqrt()
        return torch.where(count > 0, (rewards - mean) / deviation, 0.0)

    def _move_to(self, device: torch.device) -> None:
        if self.history.device != device:
            moments = self.optimizer.state_dict()
            self.optimizer = GuardedAdam(self.policy.to(device).parameters(), self.settings.lr)
            self.optimizer.load_state_dict(moments)
            self.history, self.pending = self.history.to(device), self.pending.to(device)
