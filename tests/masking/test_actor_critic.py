"""A toy model, whose loss doubles with each planted word that is hidden from it."""

import copy

import pytest
import torch

from adv_mask_mt.masking import Feedback, Response, Sentences, make_strategy
from adv_mask_mt.masking.actor_critic import MOST_REWARD, Transitions, ratio_reward
from adv_mask_mt.masking.sampling import pick_log_probs, sample_positions

WIDTH, SYMBOLS, PLANTED = 16, 20, torch.tensor([3, 11])
EMBEDDINGS = torch.randn(SYMBOLS, WIDTH, generator=torch.Generator().manual_seed(0))


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def masker(name="actor_critic", **settings):
    return make_strategy(name, width=WIDTH, **{"rate": 0.2, "round_down": True, **settings})


def sentences(rows=32, length=10):
    tokens, everywhere = torch.randint(SYMBOLS, (rows, length)), torch.ones(rows, length, dtype=torch.bool)
    return tokens, Sentences(EMBEDDINGS[tokens], ~everywhere, everywhere, everywhere)


def explore(learner, clean_loss=1.0, learn=True, offset=0.0, **shape):
    tokens, batch = sentences(**shape)

    def trial(mask):
        mask, harm = (batch.padding, 0.0) if mask is None else (mask, offset)  # which any mask does
        losses = clean_loss * 2.0 ** (mask & torch.isin(tokens, PLANTED)).sum(dim=1)
        return Response(losses + harm, batch.features.masked_fill(mask[..., None], 0))

    return learner.learn(Feedback(batch, try_mask=trial, dummy=not learn))


def train(learner, updates):
    for _ in range(updates):
        explore(learner)
        learner.step()


def planted_share(learner):
    tokens, batch = sentences(rows=2000)
    return torch.isin(tokens, PLANTED)[learner.choose(batch).mask].float().mean().item()


def test_the_reward_is_the_relative_rise_in_loss_and_is_bounded():
    masked, clean = torch.tensor([3.0, 1.0, 0.5, 0.0, 5.0]), torch.tensor([2.0, 1.0, 1.0, 0.0, 0.0])
    assert ratio_reward(masked, clean).tolist() == [0.5, 0, 0, 0, MOST_REWARD]


@pytest.mark.system
def test_exploring_finds_the_planted_words(learner):
    strategy = masker(learner, lr=3e-3, entropy_weight=0.1)
    assert planted_share(strategy) == pytest.approx(0.1, abs=0.02)
    train(strategy, 100)
    assert planted_share(strategy) > 0.35  # a perfect policy has 0.45, since many sentences hold fewer than two


@pytest.mark.system
def test_a_sharp_actor_returns_to_words_that_it_had_dropped():
    def practise(updates, planted_harm):
        for _ in range(updates):
            tokens, batch = sentences()
            harms = 2.5 + tokens / SYMBOLS + planted_harm * torch.isin(tokens, PLANTED)

            def trial(mask, harms=harms, batch=batch):
                return Response(1 + (harms * (batch.padding if mask is None else mask)).sum(dim=1), batch.features)

            learner.learn(Feedback(batch, try_mask=trial))
            learner.step()

    learner = masker(lr=1e-2, entropy=0.7)
    practise(150, planted_harm=-2)
    assert planted_share(learner) < 0.02
    practise(45, planted_harm=2)
    assert planted_share(learner) > 0.15  # chance is 0.1


@pytest.mark.system
def test_the_critics_error_falls_below_that_of_the_best_constant():
    def error_and_variance():
        log = explore(learner, rows=4000)
        variance = torch.cat([tried.rewards for tried in learner.buffer]).var()
        learner.zero_grad()
        return (log["critic_loss"] / log["trials"]).item(), variance.item()

    learner = masker(lr=3e-3, entropy_weight=0.1, buffer_size=1)
    train(learner, 40)
    early, _ = error_and_variance()
    train(learner, 300)
    late, variance = error_and_variance()
    assert late < 0.7 * early and late < 0.5 * variance


def test_each_sentence_gets_several_different_masks():
    learner = masker(samples=4, buffer_size=1)
    assert explore(learner, rows=5)["trials"] == 20
    assert len({tuple(tried.picks.flatten().tolist()) for tried in learner.buffer}) == 4


def test_the_buffer_fills_with_rows_of_any_length_and_is_dealt_into_steps():
    learner = masker(samples=2, buffer_size=40, replay_batches=4)
    explore(learner, rows=10, length=7)
    explore(learner, rows=10, learn=False)
    assert not learner.wants_step
    explore(learner, rows=10, length=15)
    assert learner.wants_step
    learner.step()
    assert learner.optimizer.state_dict()[0]["step"] == 4 and not learner.buffer
    assert all(parameter.isfinite().all() for parameter in learner.policy.parameters())


def test_an_old_action_is_scored_by_the_current_actor():
    everywhere, later = torch.ones(1, 3, dtype=torch.bool), torch.tensor([[0.5, 0.3, 0.2]])
    draw = sample_positions(torch.tensor([[0.0, 50.0, 100.0]]), everywhere, torch.tensor([2]))
    log_probs = pick_log_probs(later.log(), everywhere, draw.mask, draw.ranks)
    assert log_probs.exp()[0].tolist() == pytest.approx([1, 0.3 / 0.8, 0.2])


def lead_after_one_step(advantage, reward, others=0.0, after=0.0):
    """How far a picked word's score rises above the other's. The critic values the clean sentence at 1."""
    learner = masker(entropy_weight=0.0, lr=0.01, buffer_size=1, advantage=advantage)
    learner.history = torch.tensor([1.0, 0.0, 1.0])  # rewards of mean 0 and deviation 1
    learner.policy.value = lambda states: states[:, 0]
    states, both, first = EMBEDDINGS[None, :2], torch.tensor([[True, True]]), torch.tensor([[True, False]])
    outcome = torch.tensor([reward]), torch.tensor([others]), torch.ones(1, WIDTH), torch.full((1, WIDTH), after)
    learner.buffer = [Transitions(states, both, first, torch.tensor([[0, 1]]), *outcome)]
    learner.step()
    picked, other = learner.policy(states, ~both)[0]
    return picked - other


@pytest.mark.parametrize(("reward", "after", "sign"), [(2, 1, 1), (2, -2, -1), (0, 2, 1), (0, 0.5, -1)])
def test_the_papers_advantage_is_the_reward_plus_the_rise_in_value(reward, after, sign):
    assert lead_after_one_step("paper", reward, after=after).sign() == sign


@pytest.mark.parametrize(("reward", "others", "sign"), [(2, 4.9, 1), (2, 5.1, -1), (0.4, 0, 1), (0.3, 0, -1)])
def test_the_default_baseline_is_the_mean_of_the_sentences_other_rewards_and_its_value(reward, others, sign):
    assert lead_after_one_step("sentence", reward, others).sign() == sign


def test_that_baseline_makes_the_gradient_less_noisy_where_sentences_differ():
    def variance(advantage):
        torch.manual_seed(0)
        learner, gradients = masker(advantage=advantage, lr=0.0, entropy_weight=0.0), []
        learner.policy.critic.bias.data.fill_(1.7)  # the mean reward, which a critic learns first
        for _ in range(40):
            explore(learner, offset=3 * torch.rand(32))
            gradients.append(learner.policy.score.weight.grad.clone())
            learner.step()
        return torch.cat(gradients[1:]).var(dim=0).sum()

    assert variance("sentence") < 0.75 * variance("paper")


def test_a_loss_that_is_nan_teaches_nothing():
    learner = masker()
    train(learner, 3)
    before = copy.deepcopy(learner.state_dict())
    explore(learner, clean_loss=torch.nan)
    learner.step()
    torch.testing.assert_close(learner.state_dict(), before, atol=0, rtol=0)
