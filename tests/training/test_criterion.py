import math
from argparse import Namespace

import pytest
import torch
from fairseq.criterions.label_smoothed_cross_entropy import LabelSmoothedCrossEntropyCriterion
from fairseq.data import Dictionary
from fairseq.models.transformer import TransformerModel
from fairseq.optim import AMPOptimizer
from fairseq.optim.sgd import SGD
from omegaconf import OmegaConf
from torch.nn.functional import cross_entropy

from adv_mask_mt.errors import InputError
from adv_mask_mt.model.vocabulary import Vocabulary
from adv_mask_mt.training import config
from adv_mask_mt.training.batches import SourceVocabulary, reversed_direction
from adv_mask_mt.training.models.adapter import Adapter, adapt
from tests.support import toy

STRATEGIES = ["reinforce", "actor_critic", "token", "word", "span", "rare"]
BOS, PAD, EOS = 0, 1, 2


def inputs_of(module, training=True):
    seen = []
    module.register_forward_pre_hook(
        lambda _, arguments: seen.append(arguments[0]) if module.training == training else None
    )
    return seen


def has_gradient(parameters):
    return any(parameter.grad is not None and parameter.grad.any() for parameter in parameters)


def sgd(model, criterion):
    settings = OmegaConf.create({"lr": [0.001], "momentum": 0.0, "weight_decay": 0.0})
    return SGD(settings, [*model.parameters(), *criterion.parameters()])


@pytest.mark.parametrize("options", [{}, {"ignore_prefix_size": 1, "report_accuracy": True}])
def test_without_masks_the_loss_and_gradients_are_those_of_stock_fairseq(options):
    task, model, criterion = toy.build(mask_strategy="none", **options)
    stock_model = TransformerModel.build_model(toy.model_args(), task)
    stock_model.load_state_dict(model.state_dict())
    sample = toy.batch()
    loss, size, log = criterion(model, sample)
    stock_loss, stock_size, stock_log = LabelSmoothedCrossEntropyCriterion(task, False, 0.1, **options)(
        stock_model, sample
    )
    (loss + stock_loss).backward()

    assert size == stock_size
    assert {key: float(log[key]) for key in stock_log} == pytest.approx({k: float(v) for k, v in stock_log.items()})
    for name, parameter in model.named_parameters():
        torch.testing.assert_close(parameter.grad, stock_model.get_parameter(name).grad, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize("left_pad", [True, False])
def test_padding_and_sentence_ends_are_never_masked(strategy, left_pad):
    _, model, criterion = toy.build(mask_strategy=strategy, mask_rate=1.0)
    sample = toy.batch(toy.pairs(200, 0), left_pad_source=left_pad, left_pad_target=left_pad)
    clean = sample["net_input"]["src_tokens"].clone()
    sources, targets = inputs_of(model.encoder), inputs_of(model.decoder)
    loss, _, log = criterion(model, sample)

    protected = (clean == PAD) | (clean == EOS)
    assert torch.equal(sources[0][protected], clean[protected])
    assert log["masked"] == log["maskable"] == (~protected).sum()
    assert (sources[0][~protected] == BOS).float().mean() == pytest.approx(0.8, abs=0.05)
    assert not torch.isin(sources[0][~protected], torch.tensor([1, 2, 3])).any()
    assert torch.equal(targets[0], sample["net_input"]["prev_output_tokens"])
    assert torch.equal(sample["net_input"]["src_tokens"], clean)
    assert loss.isfinite()


def test_the_actors_reward_is_the_rise_in_each_sentences_translation_loss_with_dropout_off():
    _, model, criterion = toy.build(
        mask_strategy="actor_critic", mask_rate=0.5, policy_samples=2, model={"dropout": 0.3}
    )
    sources, sample = inputs_of(model.encoder, training=False), toy.batch()
    _, _, log = criterion(model, sample)
    assert model.training and len(sources) == 3  # the clean source once, and each of the two masks

    def losses(source):
        logits, _ = model.eval()(**{**sample["net_input"], "src_tokens": source})
        return cross_entropy(logits.transpose(1, 2), sample["target"], ignore_index=PAD, reduction="none").sum(dim=1)

    clean, *masked = map(losses, sources[:])
    expected = (torch.cat(masked) / clean.repeat(2) - 1).clamp_min(0)
    torch.testing.assert_close(criterion.masker.pending[2], expected.square().sum())
    assert log["ratio_reward"].item() == pytest.approx(expected.sum().item(), abs=1e-4) and expected.any()

    criterion.masker.step()
    assert criterion.masker.policy.critic.weight.any() and not has_gradient(model.parameters())


@pytest.mark.parametrize("credit", ["sentence", "token"])
@pytest.mark.parametrize("consistency", [0.0, 1.0])
def test_no_gradient_crosses_between_policy_and_translator(credit, consistency):
    _, model, criterion = toy.build(policy_credit=credit, consistency_weight=consistency)
    policy, translator = list(criterion.masker.policy.parameters()), [*model.parameters(), *criterion.parameters()]
    for _ in range(2):  # the score layer starts at zero, and would hide a leak
        criterion(model, toy.batch())
        criterion.masker.step()
    assert not {id(parameter) for parameter in policy} & {id(parameter) for parameter in translator}

    loss, _, _ = criterion(model, toy.batch())  # runs the policy's backward pass
    assert has_gradient(policy[:1]) and all(parameter.grad is None for parameter in translator)
    criterion.masker.zero_grad()
    loss.backward()
    assert has_gradient(translator) and not has_gradient(policy)


@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize("flags", [{}, {"pretrain_updates": 1}, {"consistency_weight": 1.0}])
def test_a_batch_with_nothing_to_mask_gives_finite_losses(strategy, flags):
    _, model, criterion = toy.build(mask_strategy=strategy, **flags)
    loss, _, log = criterion(model, toy.batch([("", "t1")] * 3))
    loss.backward()
    if criterion.learner:
        criterion.learner.step()
    criterion.reduce_metrics([log])
    assert log["masked"] == 0
    assert all(torch.as_tensor(value).isfinite() for value in log.values())
    assert all(parameter.grad.isfinite().all() for parameter in [*model.parameters(), *criterion.parameters()])


def test_the_loss_is_the_weighted_sum_of_its_logged_parts():
    _, model, criterion = toy.build(mlm_weight=0.3, consistency_weight=2.0, mask_rate=0.4)
    sources, sample = inputs_of(model.encoder), toy.batch()
    loss, _, log = criterion(model, sample)
    masked, clean = sources[0].chunk(2)
    assert torch.equal(clean, sample["net_input"]["src_tokens"]) and not torch.equal(masked, clean)
    assert min(log["mlm_loss"], log["divergence"]) > 0
    torch.testing.assert_close(loss, log["translation_loss"] + 0.3 * log["mlm_loss"] + 2 * log["divergence"])


@pytest.mark.parametrize(("share", "views"), [(0.0, "111111"), (0.34, "212112"), (0.5, "212121"), (1.0, "222222")])
def test_a_share_of_the_updates_has_two_views_and_the_rest_the_masked_one(share, views):
    _, model, criterion = toy.build(consistency_weight=1.0, two_view_share=share, mask_rate=0.4)
    sources, sample = inputs_of(model.encoder), toy.batch()
    clean = sample["net_input"]["src_tokens"]
    for criterion.update in range(6):
        criterion(model, sample)
    assert "".join(str(len(source) // len(clean)) for source in sources) == views
    assert not any(torch.equal(source[: len(clean)], clean) for source in sources)


def test_only_training_samples_the_softmax():
    losses = {}
    for share in (0.1, 1.0):
        _, model, criterion = toy.build(mask_strategy="none", sampled_softmax=share)
        losses[share] = [criterion.train(mode)(model, toy.batch())[0] for mode in (True, False)]
    assert losses[0.1][0] != losses[1.0][0] and losses[0.1][1] == losses[1.0][1]


def test_the_mlm_loss_is_that_of_the_hidden_tokens_in_the_masked_view():
    _, model, criterion = toy.build(mask_rate=1.0, consistency_weight=1.0)
    sources, sample = inputs_of(model.encoder), toy.batch()
    _, _, log = criterion(model, sample)
    masked, clean = sources[0].chunk(2)
    states = criterion.mlm_head(model.encoder(masked)["encoder_out"][0].transpose(0, 1))
    logits = states @ model.encoder.embed_tokens.weight.t() + criterion.mlm_head.bias
    expected = cross_entropy(logits[clean > EOS], clean[clean > EOS], reduction="sum")
    torch.testing.assert_close(log["mlm_loss"], expected)


@pytest.mark.parametrize(
    ("flags", "source"),
    [
        ({}, "mlm_loss"),
        ({"consistency_weight": 1.0}, "divergence"),
        ({"consistency_weight": 1.0, "policy_reward": "mlm"}, "mlm_loss"),
        ({"consistency_weight": 1.0, "pretrain_updates": 1}, "mlm_loss"),
        ({"consistency_weight": 1.0, "two_view_share": 0.5}, "mlm_loss"),
        ({"mlm_weight": 0.0}, "nll_loss"),
    ],
)
def test_the_reward_is_the_loss_that_the_flags_name(flags, source):
    _, model, criterion = toy.build(mask_rate=1.0, **flags)
    _, _, log = criterion(model, toy.batch([("s1 s2 s3", "t1 t2")]))  # three picks, and three target tokens
    torch.testing.assert_close(log["reward"], log[source])


@pytest.mark.parametrize(
    "flags", [{}, {"consistency_weight": 1.0}, {"mlm_weight": 0.0}, {"policy_reward": "guessable"}]
)
def test_the_comparison_with_random_masks_measures_that_reward_in_bits(flags):
    _, model, criterion = toy.build(mask_rate=1.0, mask_corruption="blank", **flags)
    criterion.update = toy.COMPARE_EVERY - 1
    _, _, log = criterion(model, toy.batch([("s1 s2 s3", "t1 t2")]))
    for name in ("learned_reward", "random_reward"):
        torch.testing.assert_close(log[name], log["reward"] / 3 / math.log(2))


def test_the_comparison_changes_no_training(learner):
    outcomes = []
    for update in (0, toy.COMPARE_EVERY - 1):
        _, model, criterion = toy.build(mask_strategy=learner, decoder_mask_rate=0.2, model={"dropout": 0.3})
        criterion.update = update
        criterion(model, toy.batch())[0].backward()
        gradients = [parameter.grad for parameter in (*model.parameters(), *criterion.learner.policy.parameters())]
        outcomes.append([*gradients, criterion.learner.pending, torch.rand(3)])
    torch.testing.assert_close(*outcomes, atol=0, rtol=0)


def test_the_guessable_reward_is_low_for_a_token_that_is_certain_and_for_one_that_is_hopeless():
    def reward(bias):
        task, model, criterion = toy.build(policy_reward="guessable", mask_rate=1.0, mask_corruption="blank")
        with torch.no_grad():
            criterion.mlm_head.bias[task.source_dictionary.index("s1")] = bias
        _, _, log = criterion(model, toy.batch([("s1", "t1")]))
        torch.testing.assert_close(log["reward"], log["mlm_loss"] * (-log["mlm_loss"]).exp())
        return log["reward"].item()

    assert max(reward(-20.0), reward(20.0)) < 1e-3 < 0.1 < reward(3.0)


def test_simcut_blanks_both_inputs_and_translates_the_clean_pair():
    flags = {"mask_corruption": "blank", "decoder_mask_rate": 0.3, "consistency_loss": "clean", "mlm_weight": 0.0}
    _, model, criterion = toy.build(mask_strategy="token", consistency_weight=3.0, **flags)
    sources, targets, sample = inputs_of(model.encoder), inputs_of(model.decoder), toy.batch(toy.pairs(300, 0))
    _, _, log = criterion(model, sample)
    for (masked, clean), rate in [(sources[0].chunk(2), 0.15), (targets[0].chunk(2), 0.3)]:
        changed = masked != clean
        assert (masked[changed] == BOS).all() and (clean[changed] > EOS).all()
        assert changed.sum() / (clean > EOS).sum() == pytest.approx(rate, abs=0.03)
    torch.testing.assert_close(log["translation_loss"], criterion.eval()(model, sample)[0])


def test_both_directions_alternate_after_pretraining_and_then_stop():
    task, model, criterion = toy.build(
        mask_strategy="token", mask_rate=0.0, pretrain_updates=1, bidirectional_updates=4
    )
    rows = [("s1 s2 s3 s4", "t1"), ("s5", "t2 t3")]
    sizes = [task.train_step(toy.batch(rows), model, criterion, sgd(model, criterion), n)[1] for n in range(7)]
    assert sizes == [5, 5, 7, 5, 7, 5, 5]
    swapped = reversed_direction(toy.batch(rows), task.source_dictionary)
    collated = toy.batch([row[::-1] for row in rows])
    torch.testing.assert_close(criterion.eval()(model, swapped)[0], criterion(model, collated)[0])


def test_pretraining_leaves_the_decoder_alone_and_masking_ends_on_time():
    _, model, criterion = toy.build(pretrain_updates=2, mask_until_update=4, consistency_weight=1.0)
    phases = []
    for criterion.update in range(6):
        model.zero_grad()
        loss, _, log = criterion(model, toy.batch())
        loss.backward()
        assert all(parameter.grad is not None for parameter in model.parameters())
        phases.append((has_gradient(model.decoder.parameters()), "masked" in log, "divergence" in log))
    assert phases == [(False, True, False)] * 2 + [(True, True, True)] * 2 + [(True, False, False)] * 2


def test_further_inputs_reach_the_encoder_once_for_each_view():
    _, model, criterion = toy.build(mask_strategy="token", consistency_weight=1.0)
    sample, seen = toy.batch(), {}
    further = sample["net_input"]["token_embeddings"] = torch.randn(*sample["net_input"]["src_tokens"].shape, 16)
    model.encoder.register_forward_pre_hook(lambda _, __, named: seen.update(named), with_kwargs=True)
    criterion(model, sample)
    assert torch.equal(seen["token_embeddings"], torch.cat([further, further]))


def test_a_model_of_another_class_trains_through_the_adapter_that_it_registers():
    class Other(TransformerModel):
        pass

    @adapt.register(Other)
    class Silent(Adapter):
        def decode(self, views, encoded):
            return 0 * super().decode(views, encoded)

    task, model, criterion = toy.build(mask_strategy="none")
    model.__class__ = Other
    _, size, log = criterion(model, toy.batch())
    assert log["nll_loss"].item() == pytest.approx(size * math.log(len(task.target_dictionary)))


def test_every_parameter_gets_a_gradient_under_layerdrop():
    _, model, criterion = toy.build(mlm_weight=0.0, model={"encoder_layerdrop": 1.0, "decoder_layerdrop": 1.0})
    criterion(model, toy.batch())[0].backward()
    assert all(parameter.grad is not None for parameter in [*model.parameters(), *criterion.parameters()])


def test_validation_is_clean_translation_whatever_the_strategy():
    losses = set()
    for flags in [{"mask_strategy": "none"}, {"mask_rate": 0.9, "consistency_weight": 3.0, "pretrain_updates": 5}]:
        task, model, criterion = toy.build(**flags)
        losses.add(task.valid_step(toy.batch(), model, criterion.eval())[0].item())
    assert len(losses) == 1


def test_the_policys_gradient_is_cleared_with_the_translators_and_ignores_dummy_batches():
    task, model, criterion = toy.build(mask_rate=1.0)
    optimizer, sample = sgd(model, criterion), toy.batch([("s1 s2 s3", "t1")])

    def pending_picks(**options):
        task.train_step(sample, model, criterion, optimizer, 0, **options)
        return criterion.masker.pending[0]

    assert pending_picks() == 3
    assert pending_picks(ignore_grad=True) == 3
    assert pending_picks() == 6
    optimizer.zero_grad()  # as after running out of memory
    assert pending_picks() == 3


def test_an_amp_overflow_skips_the_policy():
    task, model, criterion = toy.build()
    cfg = OmegaConf.create({"optimizer": {}, "common": {"fp16_init_scale": 128, "min_loss_scale": 1e-4}})
    optimizer = AMPOptimizer(cfg, None, sgd(model, criterion))
    for overflow in (True, False):
        optimizer.zero_grad()
        task.train_step(toy.batch(), model, criterion, optimizer, 0)
        if overflow:
            model.decoder.layers[0].fc1.bias.grad[0] = torch.inf
        task.optimizer_step(optimizer, model, 0)
        model.decoder.layers[0].fc1.bias.data.zero_()
        assert (criterion.masker.history[0] == 0) == overflow


def test_beam_search_never_emits_the_mask_symbol():
    task, model, _ = toy.build()
    model.decoder.output_projection.register_forward_hook(
        lambda _, __, logits: logits.index_fill(-1, torch.tensor(0), 50)
    )
    generator = task.build_generator([model.eval()], Namespace(beam=2, max_len_b=4))
    for hypotheses in task.inference_step(generator, [model], toy.batch()):
        assert BOS not in hypotheses[0]["tokens"]


@pytest.mark.parametrize("pieces", ["▁un believ able ▁cat s ▁go", "un@@ believ@@ able cat@@ s go"])
def test_word_starts_are_read_from_either_kind_of_subword(pieces):
    symbols = Dictionary()
    tokens = symbols.encode_line(pieces).long()[None]
    symbols.pad_to_multiple_(16)
    vocabulary = SourceVocabulary(symbols, Vocabulary(None))
    assert vocabulary.describe(tokens, tokens).word_starts[0, :-1].tolist() == [True, False, False, True, False, True]
    assert vocabulary.replacements == range(4, 10)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"mask_rate": 15.0}, "--mask-rate"),
        ({"mask_rate": -0.1}, "--mask-rate"),
        ({"mask_rate": float("nan")}, "--mask-rate"),
        ({"mlm_weight": -1.0}, "--mlm-weight"),
        ({"policy_heads": 0}, "--policy-heads"),
        ({"pretrain_updates": 5, "mask_strategy": "none"}, "--pretrain-updates"),
        ({"pretrain_updates": 5, "mlm_weight": 0.0}, "--pretrain-updates"),
        ({"pretrain_updates": 5, "mask_until_update": 4}, "--mask-until-update 4"),
        ({"policy_entropy": 80.0}, "--policy-entropy"),
        ({"policy_entropy": 0.7, "policy_entropy_weight": 0.5}, "--policy-entropy-weight"),
        ({"policy_samples": 0}, "--policy-samples"),
        ({"policy_reward": "mlm", "mask_strategy": "actor_critic"}, "--policy-reward"),
        ({"policy_reward": "divergence"}, "--consistency-weight"),
        ({"policy_reward": "divergence", "consistency_weight": 1.0, "two_view_share": 0.5}, "--two-view-share"),
        ({"two_view_share": 1.5}, "--two-view-share"),
        ({"subword_dropout": 10.0}, "--subword-dropout"),
        ({"sampled_softmax": 0.0}, "--sampled-softmax"),
        ({"policy_reward": "mlm", "mlm_weight": 0.0}, "--mlm-weight"),
        ({"policy_reward": "guessable", "mlm_weight": 0.0}, "--mlm-weight"),
    ],
)
def test_contradictory_flags_are_refused(flags, message):
    with pytest.raises(InputError, match=message):
        config.check(config.AdversarialMaskConfig(**flags))
