"""Learning to mask whole words by actor-critic (Zhao, Zuo, Liang, Yuan, Zhang and Zuo, 2022)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from adv_mask_mt.masking.learner import Feedback, Learner, Response, TryMask
from adv_mask_mt.masking.masker import MaskSettings
from adv_mask_mt.masking.policy import full_precision
from adv_mask_mt.masking.sampling import pick_log_probs, uniform_entropy

ADVANTAGES = ("sentence", "paper")
# A model that has learned a sentence by heart has a clean loss of almost 0, and the ratio would know no bounds.
LEAST_LOSS, MOST_REWARD = 1e-3, 10.0


def ratio_reward(masked_losses: Tensor, clean_losses: Tensor) -> Tensor:
    """The relative rise in the loss that a mask caused, or 0 if the loss did not rise."""
    return (masked_losses.float() / clean_losses.float().clamp_min(LEAST_LOSS) - 1).clamp(0, MOST_REWARD)


def mean_state(states: Tensor, padding: Tensor) -> Tensor:
    """states: (batch, length, width). padding: (batch, length). Result: (batch, width)."""
    return states.float().masked_fill(padding[..., None], 0).sum(dim=1) / (~padding).sum(dim=1, keepdim=True)


class ActorCritic(nn.Module):
    """Two linear heads, each on a projection of the encoder's output. The actor starts uniform, and the critic at 0.

    They share no weight: the critic's far larger error can drive a common projection to a constant, from which the
    actor can tell no word from another.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.for_actor, self.for_critic = (nn.Sequential(nn.Linear(width, width), nn.Tanh()) for _ in range(2))
        self.score = nn.Linear(width, 1, bias=False)
        self.critic = nn.Linear(width, 1)
        for parameter in (*self.score.parameters(), *self.critic.parameters()):
            nn.init.zeros_(parameter)

    def forward(self, states: Tensor, padding: Tensor) -> Tensor:
        """The actor. states: (batch, length, width), which gets no gradient. Result: (batch, length)."""
        return self.score(self.for_actor(states.detach().float())).squeeze(-1)

    def value(self, mean_states: Tensor) -> Tensor:
        """The critic: the reward to expect from a sentence. mean_states: (batch, width). Result: (batch,)."""
        return self.critic(self.for_critic(mean_states)).squeeze(-1)


@dataclass(frozen=True)
class Transitions:
    """A row for each mask that was tried."""

    states: Tensor  # (rows, length, width)
    candidates: Tensor  # (rows, length), the first pieces of the maskable words
    picks: Tensor  # (rows, length), the action
    ranks: Tensor  # (rows, length), the order in which it was drawn
    rewards: Tensor  # (rows,)
    others: Tensor  # (rows,), the summed rewards of the other masks that were tried on the same sentence
    before: Tensor  # (rows, width), the mean state of the clean sentence
    after: Tensor  # (rows, width), and of the masked one

    @classmethod
    def joined(cls, parts: Sequence["Transitions"]) -> "Transitions":
        """Shorter rows are padded with positions that are no candidates."""

        def join(tensors: list[Tensor]) -> Tensor:
            if tensors[0].dim() == 1:
                return torch.cat(tensors)
            length = max(tensor.size(1) for tensor in tensors)
            return torch.cat([pad(each, [0, 0] * (each.dim() - 2) + [0, length - each.size(1)]) for each in tensors])

        return cls(*(join([getattr(part, field.name) for part in parts]) for field in fields(cls)))

    def __getitem__(self, rows: Tensor) -> "Transitions":
        return Transitions(*(getattr(self, field.name)[rows] for field in fields(self)))


class ActorCriticMasker(Learner):
    """`learn` tries several masks on each sentence and gathers their gradient, or buffers them for `step`."""

    reads_encoder = True
    picks_words = True
    policy: ActorCritic

    def __init__(self, settings: MaskSettings) -> None:
        super().__init__(settings, ActorCritic(settings.width))
        self.buffer: list[Transitions] = []
        self.replayable = not settings.buffer_size

    @torch.no_grad()
    def learn(self, feedback: Feedback) -> dict[str, Tensor]:
        """It has a reward of its own, the loss ratio, so it learns only from feedback that can try a mask."""
        if feedback.try_mask is None:
            return {}
        sentences, reward = feedback.sentences, self._reward(feedback.try_mask)
        scores, candidates = self._scores(sentences), self._candidates(sentences)
        before = mean_state(sentences.features, sentences.padding)
        counts = self.counts(candidates)  # the same for each mask of a sentence, so that their rewards compare
        choices = [self._draw(scores, sentences, counts) for _ in range(self.settings.samples)]
        responses = [feedback.try_mask(choice.mask) for choice in choices]
        counted = (counts > 0).expand(len(choices), -1)
        rewards = torch.stack([reward(response) for response in responses]).masked_fill(~counted, 0.0)
        tried = []
        for choice, response, own in zip(choices, responses, rewards, strict=True):
            action, after = (choice.draw.mask, choice.draw.ranks), mean_state(response.states, sentences.padding)
            others = rewards.sum(dim=0) - own
            tried.append(Transitions(sentences.features, candidates, *action, own, others, before, after))
        if self.settings.buffer_size and not feedback.dummy:
            self.buffer += tried
        elif not feedback.dummy:
            with torch.enable_grad():
                self._replay(Transitions.joined(tried))

        with full_precision(before):
            errors = (self.policy.value(before) - rewards).square() * counted
        return {
            "ratio_reward": rewards.sum(),
            "critic_loss": errors.sum(),
            "trials": counted.sum(),
            **choices[0].entropy_log(),
        }

    @property
    def wants_step(self) -> bool:
        return sum(len(each.rewards) for each in self.buffer) >= self.settings.buffer_size

    def step(self, skip: Tensor | None = None) -> None:
        """A worker with an empty buffer takes the same steps, on the others' gradients."""
        if not self.settings.buffer_size:
            return super().step(skip)
        transitions = Transitions.joined(self.buffer) if self.buffer else None
        count = 0 if transitions is None else len(transitions.rewards)
        for rows in torch.randperm(count, device=self.history.device).tensor_split(self.settings.replay_batches):
            if transitions is not None:
                self._replay(transitions[rows])
            super().step(skip)

    def zero_grad(self) -> None:
        super().zero_grad()
        self.buffer = []

    def _reward(self, try_mask: TryMask) -> Callable[[Response], Tensor]:
        clean_losses = try_mask(None).losses
        return lambda response: ratio_reward(response.losses, clean_losses)

    def _advantages(self, batch: Transitions, value: Tensor) -> Tensor:
        """`sentence` measures a reward from the mean of its sentence's others, among which the critic counts as one.

        In the paper's, the two values nearly cancel, because the critic learns from clean states only.
        """
        if self.settings.advantage == "paper":
            return self._standardised(batch.rewards + self.policy.value(batch.after) - value)
        return self._standardised(batch.rewards, baseline=(batch.others + value) / self.settings.samples)

    def _replay(self, batch: Transitions) -> None:
        """The actor may have changed since it acted, so the actions' log-probabilities are computed anew."""
        picks = batch.picks.sum(dim=1)
        with full_precision(picks):
            scores = self.policy(batch.states, ~batch.candidates)
            value = self.policy.value(batch.before)
            advantages = self._advantages(batch, value).detach()
        log_probs = pick_log_probs(scores, batch.candidates, batch.picks, batch.ranks).sum(dim=1)
        entropy, bonus = self._entropy_and_bonus(scores, batch.candidates)
        critic_losses = (value - batch.rewards).square() * (picks > 0)
        loss = (critic_losses - advantages * log_probs - picks * bonus).sum()
        self._gather(loss, batch.rewards, picks > 0, entropy, uniform_entropy(batch.candidates))
