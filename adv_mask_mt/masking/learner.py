"""The base class of the strategies that learn, and the feedback that they learn from."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor, nn

from adv_mask_mt.masking.entropy import NEGLECT_WEIGHT, adapted
from adv_mask_mt.masking.groups import first_pieces, whole_words
from adv_mask_mt.masking.masker import Choice, Masker, MaskSettings, Sentences
from adv_mask_mt.masking.optimizer import GuardedAdam, sum_over_workers
from adv_mask_mt.masking.policy import full_precision
from adv_mask_mt.masking.sampling import Draw, first_pick_entropy, first_pick_neglect, sample_positions, uniform_entropy

BASELINE_DECAY = 0.9


@dataclass(frozen=True)
class PolicyChoice(Choice):
    draw: Draw  # of tokens, or of the first pieces of words
    entropy: Tensor  # (batch,), of the first pick
    uniform_entropy: Tensor  # (batch,), what a uniform policy would have
    bonus: Tensor  # (batch,), for each pick

    def entropy_log(self) -> dict[str, Tensor]:
        return {"entropy": self.entropy.detach().sum(), "uniform_entropy": self.uniform_entropy.sum()}


@dataclass(frozen=True)
class Response:
    """Per-sentence losses and encoder states, computed in eval mode."""

    losses: Tensor  # (batch,)
    states: Tensor  # (batch, length, width)


TryMask = Callable[[Tensor | None], Response]  # runs the model under a mask, or clean for None


@dataclass(frozen=True)
class Feedback:
    """The feedback on one batch: rewards for the chosen mask, a way to try other masks, or both."""

    sentences: Sentences
    choice: Any = None  # what `choose` returned for these sentences
    rewards: Tensor | None = None  # (batch, length), read at the positions that `choice` masks
    try_mask: TryMask | None = None
    dummy: bool = False  # true for a batch that only keeps a worker in step: it is measured, and teaches nothing


class Learner(Masker):
    """A policy that seeks the highest reward. `policy(features, padding)` gives each position a score.

    In each update, call `choose` and `learn` for each batch, and then `step`.

    Rewards are measured from their running mean, in running standard deviations, so that the weight of the entropy
    bonus means the same for any reward. The running figures come from earlier steps only, which keeps the gradient
    unbiased and the same on any number of workers. So does the weight of the bonus, which adapts after each step.
    """

    picks_words = False

    def __init__(self, settings: MaskSettings, policy: nn.Module) -> None:
        super().__init__(settings)
        self.policy = policy
        self.optimizer = GuardedAdam(policy.parameters(), self.lr)
        self.history = torch.zeros(3)  # a count of rewards, their sum and the sum of their squares
        self.pending = torch.zeros(5)  # the same for the next step, and then its entropy and a uniform policy's
        self.bonus = torch.zeros(2)  # the state of `adapted`

    def configure(self, **changes: Any) -> None:
        """Change settings that leave the policy's shape as it is."""
        self.settings = replace(self.settings, **changes)
        self.optimizer.set_lr(self.lr)

    def choose(self, sentences: Sentences) -> PolicyChoice:
        return self._draw(self._scores(sentences), sentences)

    @abstractmethod
    def learn(self, feedback: Feedback) -> dict[str, Tensor]:
        """Gather what the next `step` applies, and return sums to log."""

    @torch.no_grad()
    def compare(self, sentences: Sentences, try_mask: TryMask) -> dict[str, Tensor]:
        """Try the policy's mask, and one of as many picks at random, on each sentence. Return sums to log."""
        scores = self._scores(sentences)
        learned = self._draw(scores, sentences)
        random = self._draw(torch.zeros_like(scores), sentences, learned.draw.mask.sum(dim=1))
        counted, reward = learned.mask.any(dim=1), self._reward(try_mask)
        ours, chance = (reward(try_mask(each.mask)).masked_fill(~counted, 0.0).sum() for each in (learned, random))
        return {"learned_reward": ours, "random_reward": chance, "compared": counted.sum()}

    @property
    def usual_lr(self) -> float:
        return 1e-3

    @property
    def lr(self) -> float:
        return self.usual_lr if self.settings.lr is None else self.settings.lr

    @property
    def wants_step(self) -> bool:
        """False while a replay buffer has room. `step` may be called earlier all the same."""
        return True

    def most_masks(self, length: int) -> int:
        return length if self.picks_words else super().most_masks(length)  # one word can fill the row

    def chances(self, sentence: Sentences, draws: int) -> Tensor:
        """Estimate each token's chance of being hidden, which has no closed form. A batch of one gives (length,)."""
        copies = replace(sentence, maskable=sentence.maskable.expand(draws, -1))  # the other parts broadcast
        return self._draw(self._scores(sentence).expand(draws, -1), copies).mask.float().mean(dim=0)

    def step(self, skip: Tensor | None = None) -> None:
        """Update the policy, unless the scalar `skip` is true. Every worker must call this."""
        sum_over_workers([*self.optimizer.gradients(), self.pending])
        count, rewards, (entropy, uniform) = self.pending[0], self.pending[:3], self.pending[3:]
        unusable = (count == 0) | ~self.pending.isfinite().all()
        stepped = self.optimizer.step(count, unusable if skip is None else unusable | skip)
        self.history.copy_(torch.where(stepped, BASELINE_DECAY * self.history + rewards, self.history))
        if self.settings.entropy_weight is None:
            bonus = adapted(self.bonus, entropy, uniform, self.settings.entropy)
            self.bonus.copy_(torch.where(stepped, bonus, self.bonus))
        self.zero_grad()

    def zero_grad(self) -> None:
        self.optimizer.zero_grad()
        self.pending.zero_()

    def reset_optimizer(self) -> None:
        """Keep the policy's weights, and forget the optimiser's state, the baseline and the bonus's weight."""
        self.optimizer.reset()
        self.history.zero_()
        self.bonus.zero_()

    def state_dict(self) -> dict[str, Any]:
        weights = {"policy": self.policy.state_dict(), "optimizer": self.optimizer.state_dict()}
        return weights | {"baseline": self.history, "bonus": self.bonus}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.policy.load_state_dict(state["policy"])
        self.optimizer.load_state_dict(state.get("optimizer", {}))
        self.history.copy_(state["baseline"])
        self.bonus.copy_(state.get("bonus", torch.zeros(2)))

    def _reward(self, try_mask: TryMask) -> Callable[[Response], Tensor]:
        """Return what turns the response to a mask into each sentence's reward."""
        return lambda response: response.losses.float()

    def _scores(self, sentences: Sentences) -> Tensor:
        self._move_to(sentences.maskable.device)
        with full_precision(sentences.maskable):
            return self.policy(sentences.features, sentences.padding)

    def _candidates(self, sentences: Sentences) -> Tensor:
        return first_pieces(sentences) if self.picks_words else sentences.maskable

    def _draw(self, scores: Tensor, sentences: Sentences, counts: Tensor | None = None) -> PolicyChoice:
        candidates = self._candidates(sentences)
        draw = sample_positions(scores, candidates, self.counts(candidates) if counts is None else counts)
        mask = whole_words(draw.mask, sentences) if self.picks_words else draw.mask
        entropy, bonus = self._entropy_and_bonus(scores, candidates)
        return PolicyChoice(mask, draw, entropy, uniform_entropy(candidates), bonus)

    def _entropy_and_bonus(self, scores: Tensor, candidates: Tensor) -> tuple[Tensor, Tensor]:
        """Both are (batch,). The bonus is what a row earns for each pick, beside its reward, for exploring."""
        entropy = first_pick_entropy(scores, candidates)
        if self.settings.entropy_weight is not None:
            return entropy, self.settings.entropy_weight * entropy
        return entropy, self.bonus[0] * entropy - NEGLECT_WEIGHT * first_pick_neglect(scores, candidates)

    def _gather(self, loss: Tensor, rewards: Tensor, counted: Tensor, entropy: Tensor, uniform: Tensor) -> None:
        """Add the gradient of a summed loss to the next step. `rewards` is 0 where `counted` is false."""
        with full_precision(loss):
            loss.backward()
        parts = counted, rewards, rewards.square(), entropy.detach(), uniform
        self.pending += torch.stack([part.sum() for part in parts])

    def _standardised(self, rewards: Tensor, baseline: Tensor | None = None) -> Tensor:
        """The default baseline is the running mean. Until there is a history to compare with, every result is 0."""
        count = self.history[0]
        mean, mean_square = self.history[1:] / count
        deviation = (mean_square - mean.square()).clamp_min(1e-8).sqrt()
        return torch.where(count > 0, (rewards - (mean if baseline is None else baseline)) / deviation, 0.0)

    def _move_to(self, device: torch.device) -> None:
        if self.history.device != device:
            moments = self.optimizer.state_dict()
            self.optimizer = GuardedAdam(self.policy.to(device).parameters(), self.lr)
            self.optimizer.load_state_dict(moments)
            self.history, self.pending, self.bonus = (
                each.to(device) for each in (self.history, self.pending, self.bonus)
            )
