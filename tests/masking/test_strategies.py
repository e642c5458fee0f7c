import copy
from dataclasses import replace

import pytest
import torch

from adv_mask_mt.masking import Feedback, Response, Sentences, make_strategy
from adv_mask_mt.masking.groups import first_pieces
from adv_mask_mt.masking.strategies import STRATEGIES

WIDTH, SYMBOLS, PLANTED = 16, 20, torch.tensor([3, 11])
EMBEDDINGS = torch.randn(SYMBOLS, WIDTH, generator=torch.Generator().manual_seed(0))


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def masker(name, **settings):
    return make_strategy(name, width=WIDTH, **settings)


def sentences(rows=32, length=12):
    """Return tokens, and the batch: padded on the left, with a last position that may not be masked."""
    tokens = torch.randint(SYMBOLS, (rows, length))
    padding = torch.arange(length) < torch.randint(length // 2, (rows, 1))
    maskable = ~padding & (torch.arange(length) < length - 1)
    return tokens, Sentences(EMBEDDINGS[tokens], padding, maskable, torch.rand(rows, length) < 0.6, tokens)


def train(learner, updates, reward=lambda tokens: 2 + 3 * torch.isin(tokens, PLANTED) + torch.randn(tokens.shape)):
    for _ in range(updates):
        tokens, batch = sentences()
        log = learner.learn(Feedback(batch, learner.choose(batch), reward(tokens)))
        learner.step()
    return log


def planted_share(learner):
    tokens, batch = sentences(rows=2000)
    return torch.isin(tokens, PLANTED)[learner.choose(batch).mask].float().mean().item()


@pytest.mark.parametrize("name", STRATEGIES)
@pytest.mark.parametrize("rate", [0.0, 0.15, 0.4, 1.0])
def test_every_strategy_keeps_the_rate_and_the_bound(name, rate):
    _, batch = sentences(rows=4000)
    strategy = masker(name, rate=rate)
    mask = strategy.choose(batch).mask
    assert not (mask & ~batch.maskable).any()
    units = first_pieces(batch) if name == "rare_word" else batch.maskable  # rare words are longer than others
    assert (mask & units).sum() / units.sum() == pytest.approx(rate, abs=0.007)
    assert mask.sum(dim=1).max() <= strategy.most_masks(12)


@pytest.mark.parametrize("name", STRATEGIES)
def test_rounding_down_makes_the_rate_a_cap_for_every_sentence(name):
    _, batch = sentences(rows=500, length=40)
    batch = replace(batch, word_starts=~batch.padding)
    mask = masker(name, rate=0.2, round_down=True).choose(batch).mask
    assert torch.equal(mask.sum(dim=1), batch.maskable.sum(dim=1) // 5)


@pytest.mark.parametrize("name", ["word", "actor_critic"])
def test_a_masked_word_loses_all_its_pieces(name):
    _, batch = sentences(rows=500)
    mask = masker(name, rate=0.3).choose(batch).mask
    continues = batch.maskable[:, 1:] & batch.maskable[:, :-1] & ~batch.word_starts[:, 1:]
    assert torch.equal(mask[:, 1:][continues], mask[:, :-1][continues])
    assert mask[:, 1:][continues].any()


def test_spans_are_longer_than_chance_and_favour_no_end():
    _, batch = sentences(rows=8000, length=40)
    masks = {name: masker(name).choose(batch).mask for name in ("span", "token")}
    run_length = {name: mask.sum() / (mask[:, 1:] & ~mask[:, :-1]).sum() for name, mask in masks.items()}
    assert run_length["token"] < 1.25 < 2 < run_length["span"]
    first = batch.padding.sum(dim=1, keepdim=True)
    assert masks["span"].gather(1, first).float().mean() == pytest.approx(
        masks["span"][:, -2].float().mean().item(), abs=0.02
    )


def test_rare_masks_a_token_by_the_root_of_the_rank_of_its_words_rarest_piece():
    ranks = torch.tensor([3, 15, 0, 99, 5000]).expand(20_000, -1)
    maskable, starts = ranks < 5000, (ranks > 0) & (ranks < 5000)  # the words are 3, 15 + 0 and 99
    mask = masker("rare", rate=0.25).choose(Sentences(ranks, ranks < 0, maskable, starts, ranks)).mask
    assert mask.float().mean(dim=0).tolist() == pytest.approx([2 / 20, 4 / 20, 4 / 20, 10 / 20, 0], abs=0.01)


def test_rare_word_masks_whole_words_by_the_same_roots():
    ranks = torch.tensor([3, 15, 0, 99, 5000]).expand(20_000, -1)
    maskable, starts = ranks < 5000, (ranks > 0) & (ranks < 5000)
    mask = masker("rare_word", rate=1 / 3).choose(Sentences(ranks, ranks < 0, maskable, starts, ranks)).mask
    assert mask.float().mean(dim=0).tolist() == pytest.approx([2 / 16, 4 / 16, 4 / 16, 10 / 16, 0], abs=0.01)
    assert mask[:, 1].equal(mask[:, 2])


def test_the_policy_starts_uniform(learner):
    choice = masker(learner).choose(sentences()[1])
    torch.testing.assert_close(choice.entropy, choice.uniform_entropy)


def test_the_policy_scores_a_sentence_alike_with_padding_on_either_side():
    policy = masker("reinforce").policy
    torch.nn.init.normal_(policy.score.weight)
    features, junk = torch.randn(1, 5, WIDTH), torch.randn(1, 3, WIDTH)
    padding = torch.arange(8)[None] >= 5
    right = policy(torch.cat([features, junk], dim=1), padding)[:, :5]
    left = policy(torch.cat([junk, features], dim=1), padding.flip(1))[:, 3:]
    torch.testing.assert_close(left, right)


@pytest.mark.parametrize("credit", ["sentence", "token"])
@pytest.mark.system
def test_the_policy_finds_the_planted_tokens(credit):
    learner = masker("reinforce", credit=credit, lr=3e-3)
    assert planted_share(learner) == pytest.approx(0.1, abs=0.02)
    train(learner, 150)
    assert planted_share(learner) > 0.3


@pytest.mark.system
def test_the_entropy_bonus_holds_off_collapse():
    entropy = {}
    for weight in (0.0, 2.0):
        log = train(masker("reinforce", lr=1e-2, entropy_weight=weight), 100)
        entropy[weight] = log["entropy"] / log["uniform_entropy"]
    assert entropy[0.0] < 0.5 < 0.85 < entropy[2.0]


@pytest.mark.system
@pytest.mark.parametrize(("target", "signal"), [(0.5, 3.0), (0.9, 3.0), (0.7, 0.0)])
def test_the_entropy_is_held_whether_the_reward_is_clear_or_all_noise(target, signal):
    learner = masker("reinforce", layers=1, lr=3e-3, entropy=target)
    train(learner, 200, lambda tokens: signal * torch.isin(tokens, PLANTED) + torch.randn(tokens.shape))
    choice = learner.choose(sentences(rows=500)[1])
    assert choice.entropy.sum().item() / choice.uniform_entropy.sum() == pytest.approx(target, abs=0.07)


@pytest.mark.parametrize(("entropy_weight", "pulled_back"), [(None, True), (2.0, False)])
def test_a_chance_that_has_vanished_is_pulled_back_unless_the_weight_is_fixed(learner, entropy_weight, pulled_back):
    strategy, (tokens, batch) = masker(learner, entropy_weight=entropy_weight), sentences(rows=200)
    batch, dropped = replace(batch, word_starts=~batch.padding), torch.tensor(-20.0, requires_grad=True)
    strategy.policy.forward = lambda states, _: dropped * (states == EMBEDDINGS[PLANTED[0]]).all(dim=-1)
    strategy.learn(Feedback(batch, try_mask=lambda _: Response(torch.ones(len(tokens)), batch.features)))
    assert dropped.grad < -1 if pulled_back else abs(dropped.grad) < 1e-3


def test_the_comparison_gives_random_masks_as_many_picks_and_teaches_nothing(learner):
    strategy, (tokens, batch), masks = masker(learner), sentences(rows=4000), []
    batch, planted = replace(batch, word_starts=~batch.padding), torch.isin(tokens, PLANTED)
    strategy.policy.forward = lambda *_: 20.0 * planted

    def try_mask(mask):
        masks.append(batch.padding & False if mask is None else mask)
        return Response(1.0 + (masks[-1] & planted).sum(dim=1), batch.features)

    log, (*_, learned, random) = strategy.compare(batch, try_mask), masks
    assert torch.equal(learned.sum(dim=1), random.sum(dim=1)) and log["compared"] == learned.any(dim=1).sum()
    assert planted[random].float().mean() == pytest.approx(0.1, abs=0.015)
    assert log["learned_reward"] - log["random_reward"] == planted[learned].sum() - planted[random].sum() > 1000
    assert not strategy.pending.any()


def test_the_baseline_allows_for_the_number_of_masks():
    learner = masker("reinforce", entropy_weight=0.0)
    train(learner, 1, reward=lambda tokens: torch.full(tokens.shape, 4.0))
    tokens, batch = sentences()
    choice = learner.choose(batch)
    assert len(set(choice.mask.sum(dim=1).tolist())) > 1
    assert learner.learn(Feedback(batch, choice, torch.full(tokens.shape, 4.0)))["policy_loss"] == 0


@pytest.mark.parametrize("bad", [torch.nan, torch.inf])
@pytest.mark.parametrize("earlier_updates", [0, 3])
def test_a_reward_that_is_not_finite_teaches_nothing(bad, earlier_updates):
    learner = masker("reinforce")
    if earlier_updates:
        train(learner, earlier_updates)
    before = copy.deepcopy(learner.state_dict())
    train(learner, 1, reward=lambda tokens: torch.full(tokens.shape, bad))
    for part in ("policy", "baseline", "bonus", "optimizer")[: 4 if earlier_updates else 3]:
        torch.testing.assert_close(learner.state_dict()[part], before[part], atol=0, rtol=0)
    train(learner, 3)
    assert all(parameter.isfinite().all() for parameter in learner.policy.parameters())
    assert not torch.equal(learner.policy.score.weight, before["policy"]["score.weight"])
